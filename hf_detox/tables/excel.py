"""Rows from and to xlsx workbooks."""

import datetime
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.escape import unescape

from hf_detox.tables.cells import cell_text
from hf_detox.tables.decoding import blocks
from hf_detox.tables.formats import Layout, Row, offer
from hf_detox.tables.grids import Line, holding, named_rows, top_of

MOST_ROWS = 1_048_575  # under a header
LONGEST_CELL = 32_767
FIRST_YEAR = 1900  # Excel shows an earlier date as ####
LARGEST_NUMBER = 10**15  # Excel keeps 15 digits, and would round a long id

_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def sheet_rows(path: Path, expected: Sequence[str], layout: Layout, notes: set[str]) -> Iterator[Row]:
    """A formula is read as the value that was saved with it or, without one, as it was typed."""
    data = io.BytesIO(b"".join(blocks(path)))
    try:
        saved, typed = (load_workbook(data, read_only=True, data_only=only) for only in (True, False))
        sheets = {sheet.title: (sheet, typed[sheet.title]) for sheet in saved.worksheets}
        tops = {title: top for title, views in sheets.items() if (top := top_of(_lines(*views)))}
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise ValueError(f"{path} is not a workbook that can be read ({error}). Save it again as xlsx.") from error
    if not tops:
        return
    named = [title for title, top in tops.items() if holding(top, expected)]
    chosen = [title for title in tops if title == layout.sheet] if layout.sheet else named or list(tops)
    if len(chosen) != 1:
        problem = f"has no rows in a sheet '{layout.sheet}'" if layout.sheet else "has several sheets"
        raise ValueError(
            f"{path} {problem}. It has: {', '.join(tops)}. Save one alone. To choose one, {offer('--sheet')}."
        )
    if len(tops) > 1:
        notes.add(f"Only the sheet '{chosen[0]}' of {path} was read.")
    yield from named_rows(_lines(*sheets[chosen[0]]), path, expected, notes, "Give every column a name.", pad=True)


def _lines(saved: Any, typed: Any) -> Iterator[Line]:
    for sheet in (saved, typed):
        sheet.reset_dimensions()  # some programs record too small a size, which would cut the sheet short
    for number, rows in enumerate(zip(saved.iter_rows(), typed.iter_rows(values_only=True), strict=True), 1):
        yield number, list(map(_value, *rows))


def _value(saved: Any, typed: Any) -> Any:
    """pandas saves a text that starts with "=" as a formula with no value. One that gave "" has the type "str"."""
    value = getattr(typed, "text", typed) if saved.value is None and saved.data_type != "str" else saved.value
    return unescape(value) if isinstance(value, str) else value


def write_sheet(path: Path, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for cells in chain([names], rows):
        sheet.append([cell if _is_native(cell) else _string_cell(sheet, cell) for cell in cells])
    book.save(path)


def stored_text(value: Any) -> str:
    """`value` as a workbook stores it. openpyxl would cut one over the limit without a word."""
    text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value))
    if len(text) > LONGEST_CELL:
        raise ValueError(f"a cell of {len(text):,} characters is over xlsx's limit of {LONGEST_CELL:,}")
    return text


def _is_native(value: Any) -> bool:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", FIRST_YEAR) >= FIRST_YEAR
    return value is None or (isinstance(value, int | float) and abs(value) < LARGEST_NUMBER)


def _string_cell(sheet: Any, value: Any) -> Any:
    cell = WriteOnlyCell(sheet, stored_text(value))
    cell.data_type = "s"  # or else "=1+1" is a formula and "#N/A" an error
    return cell
