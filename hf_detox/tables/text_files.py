"""Rows from CSV, TSV, JSON Lines and plain lines. Cells stay as typed."""

import csv
import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from hf_detox.tables.decoding import text_lines
from hf_detox.tables.formats import SEPARATORS, Layout, Row, format_of, offer
from hf_detox.tables.grids import FENCE, TITLE_ROWS, Line, header_at, holding, loosely, named_rows, top_of, width

LONGEST_CELL = 2**31 - 1
SAMPLE_LINES = 2000
NO_SEPARATOR = "\uffff"  # not a character
# Without the padding, one short line such as a title makes a table look like a single column.
SNIFF = """
    SELECT Delimiter FROM sniff_csv(?, null_padding=true, ignore_errors=true, quote='"', escape='"', comment='')
"""


def json_rows(path: Path, notes: set[str]) -> Iterator[Row]:
    for number, line in enumerate(text_lines(path, notes), 1):
        if not line.strip() or FENCE.fullmatch(line):
            continue
        try:
            row = json.loads(line.lstrip("\ufeff"))  # files that were joined keep their byte-order marks
        except json.JSONDecodeError as error:
            raise ValueError(
                f"Line {number} of {path} is not JSON ({error.msg}). Put one object on each line."
            ) from None
        if not isinstance(row, dict):
            raise ValueError(f"Line {number} of {path} is not a JSON object. Put one object on each line.")
        yield row


def plain_rows(path: Path, expected: Sequence[str], layout: Layout, notes: set[str]) -> Iterator[Row]:
    """One text a line, unless it is a table that Excel saved as "Text", with tabs."""
    top = top_of(enumerate(line.split("\t") for line in text_lines(path, notes)))
    tabbed = [line for line in top if len(line[1]) > 1]
    if layout.separator or (2 * len(tabbed) > len(top) and holding(tabbed, expected)):
        yield from delimited_rows(path, expected, layout, notes)
        return
    held: list[Row] = []  # blank lines count only if text follows
    for line in text_lines(path, notes):
        held.append({"text": line.rstrip("\r\n")})
        if line.strip():
            yield from held
            held = []


def delimited_rows(path: Path, expected: Sequence[str], layout: Layout, notes: set[str]) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_CELL)
    lines = text_lines(path, notes)
    sample = list(islice(lines, SAMPLE_LINES))
    separator = layout.separator or _separator(sample, path, expected)
    remedy = f"Quote cells that hold {separator!r}. If something else separates them, {offer('--separator')}."
    cells = _cells(chain(sample, lines), separator, layout.quotes, path)
    return named_rows(cells, path, expected, notes, remedy, layout.pad_rows)


def _cells(lines: Iterable[str], separator: str, quotes: bool, path: Path) -> Iterator[Line]:
    reader = csv.reader(
        lines, delimiter=separator, strict=True, quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"Line {start} of {path} is broken ({error}). Put the cell in quotes, and double those inside it. "
            f"If quotes are just text in this file, {offer('--no-quotes')}."
        ) from None


def _separator(sample: list[str], path: Path, expected: Sequence[str]) -> str:
    """Texts' punctuation can mislead the sniffer, so it also gets the header alone, and a guess must divide that."""
    usual = SEPARATORS.get(format_of(path) or "", "\t")
    likely = [line for line in sample[:TITLE_ROWS] if any(loosely(name) in loosely(line) for name in expected)]
    headers = {}
    for separator in filter(None, (usual, _sniff(likely[:1] or sample[:1]), _sniff(sample))):
        top = top_of(enumerate(csv.reader(sample, delimiter=separator)))
        headers[separator] = top[header_at(top, expected)] if top else (0, [""])
    named = {separator for separator, header in headers.items() if holding([header], expected)}
    if dividing := [separator for separator, (_, cells) in headers.items() if width(cells) > 1]:
        return min(dividing, key=lambda separator: (separator not in named, headers[separator][0]))
    if usual in named:
        return NO_SEPARATOR  # with a single column, Excel leaves commas bare wherever it separates with semicolons
    if any(mark in headers[usual][1][0] for mark in ",;\t"):
        raise ValueError(
            f"Cannot tell what separates the cells of {path}. Check its quotes, or save it with commas. "
            f"To name the separator, {offer('--separator')}."
        )
    return usual


def _sniff(sample: list[str]) -> str | None:
    """DuckDB only finds the separator: its reader skips leading rows that are narrower than later ones."""
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        file = Path(folder, "sample")
        file.write_text("".join(line.rstrip("\r\n") + "\n" for line in sample), encoding="utf-8")
        try:
            return str(database.execute(SNIFF, [str(file)]).fetchall()[0][0])
        except duckdb.Error:
            return None  # the parser then names the broken line
