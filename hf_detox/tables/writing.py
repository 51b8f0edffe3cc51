"""Rows to a file in the format that its name gives."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import pyarrow
import pyarrow.parquet
from xopen import xopen

from hf_detox.tables.cells import as_json, cell_text, could_run, could_run_if_split
from hf_detox.tables.excel import MOST_ROWS, stored_text, write_sheet
from hf_detox.tables.formats import ENDINGS, SEPARATORS, Row, compression_of, format_of
from hf_detox.tables.reading import Table, column_names

GROUP_ROWS = 8192


def output_format(path: Path) -> str:
    found = format_of(path)
    if found is None:
        raise ValueError(f"Cannot tell a format from the name {path}. End it in one of: {ENDINGS}.")
    if found in (".xlsx", ".parquet") and compression_of(path):
        raise ValueError(f"A {found} file is compressed already. Name it {path.stem}.")
    return found


def check_fits(table: Table, path: Path) -> None:
    """Refuse a format that would lose part of `table`."""
    kind = output_format(path)
    for number, row in enumerate(table if kind in (".xlsx", ".txt") else (), 1):
        try:
            if kind == ".txt" and (len(row) > 1 or any({"\r", "\n"} & set(cell_text(cell)) for cell in row.values())):
                raise ValueError("plain lines hold one column and no line breaks")
            if kind == ".xlsx" and number > MOST_ROWS:
                raise ValueError(f"a sheet holds {MOST_ROWS:,} rows")
            for cell in row.values() if kind == ".xlsx" else ():
                stored_text(cell)
        except ValueError as error:
            raise ValueError(
                f"Row {number:,} of {table.source} does not fit in {path.name}: {error}. Write .csv or .jsonl."
            ) from None


def arrow_schema(table: Table) -> pyarrow.Schema:
    """The types that `table` declares, or else those that all of its values fit."""
    try:
        declared = table.schemas()
        schemas = declared or [
            pyarrow.table({name: [row.get(name) for row in group] for name in column_names(group)}).schema
            for group in _groups(table)
        ]
        schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
        # A rehearsal: an empty object, or a long id among fractions, would fail only after all the work.
        _write_parquet(pyarrow.MockOutputStream(), () if declared else table, schema)
        return schema
    except (pyarrow.ArrowException, OverflowError, UnicodeError) as error:
        raise ValueError(
            f"Parquet needs one type for each column, and {table.source} has values that fit none ({error}). "
            "Write .jsonl or .csv."
        ) from None


def write_rows(
    path: Path, names: Sequence[str], rows: Iterable[Row], schema: pyarrow.Schema | None = None, escape: bool = True
) -> int:
    """Returns how many cells got an apostrophe, so that no spreadsheet runs them. Parquet needs `schema`."""
    kind, grid = output_format(path), ([row.get(name) for name in names] for row in rows)
    if kind == ".xlsx":
        write_sheet(path, names, grid)
    elif kind == ".parquet":
        _write_parquet(path, rows, schema)
    else:
        # JSON may hold half of a surrogate pair, which UTF-8 cannot. This writes it as JSON spells it.
        with io.TextIOWrapper(xopen(path, "wb", threads=0), "utf-8", "backslashreplace", newline="") as file:
            if kind in SEPARATORS:
                return _write_delimited(file, chain([names], grid), SEPARATORS[kind], escape)
            lines = map(as_json, rows) if kind == ".jsonl" else (cell_text(cells[0]) for cells in grid)
            file.writelines(f"{line}\n" for line in lines)
    return 0


def _write_parquet(target: Any, rows: Iterable[Row], schema: pyarrow.Schema | None) -> None:
    with pyarrow.parquet.ParquetWriter(target, schema) as writer:
        for group in _groups(rows):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))


def _write_delimited(file: TextIO, grid: Iterable[Sequence[Any]], separator: str, escape: bool) -> int:
    plain, escaped = csv.writer(file, delimiter=separator), 0
    quoting = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL)
    for cells in grid:
        texts = [cell_text(cell) for cell in cells]
        risky = [escape and could_run(text) for text in texts]
        # A spreadsheet may split a CSV at semicolons and tabs as well as commas, but not inside quotes.
        writer = quoting if escape and separator == "," and any(map(could_run_if_split, texts)) else plain
        writer.writerow("'" * is_risky + text for text, is_risky in zip(texts, risky, strict=True))
        escaped += sum(risky)
    return escaped


def _groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rest = iter(rows)
    while group := list(islice(rest, GROUP_ROWS)):
        yield group
