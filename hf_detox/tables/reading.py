"""Rows from a user's file or a Hub dataset. Cells of text formats stay as typed."""

import csv
import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

Row = dict[str, Any]

TITLE_ROWS = 10
LONGEST_CELL = 2**31 - 1


def read_rows(
    source: str | Path, columns: Sequence[str] = (), split: str = "train", expected: Sequence[str] = ()
) -> list[Row]:
    """Every row of `source`, which must have `columns`. Their case and outer spaces do not matter.

    `expected` are further names by which a table's header may be known.
    """
    path = Path(source)
    reader = _READERS.get(path.suffix.lower())
    if path.is_file() and reader:
        rows = reader(path, [*columns, *expected])
    elif path.exists():
        raise ValueError(f"Cannot read {path}. Use a file that ends in one of: {', '.join(_READERS)}.")
    elif reader or isinstance(source, Path):
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    else:
        rows = _hub_rows(str(source), split)
    if not rows:
        raise ValueError(f"{source} has no rows.")
    for column in columns:
        found = find_column(rows, column)
        if found is None:
            raise ValueError(f"Column '{column}' is not in {source}. Its columns are: {', '.join(column_names(rows))}.")
        for row in rows:
            row[column] = row.get(found)
    return rows


def column_names(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def find_column(rows: Sequence[Row], wanted: str) -> str | None:
    """The column that `wanted` names, exactly or else in another case or with stray spaces."""
    names = column_names(rows)
    alike = (name for name in names if _loosely(name) == _loosely(wanted))
    return wanted if wanted in names else next(alike, None)


def decode(data: bytes, name: object) -> str:
    """Text from bytes saved as UTF-8, UTF-16 or Windows-1252."""
    with suppress(UnicodeDecodeError):  # a guess must never overrule valid UTF-8
        return data.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    # The "mess" limit is lifted because symbol-heavy text, which is common here, is still valid.
    best = from_bytes(data, cp_isolation=["utf_16", "cp1252"], threshold=100).best()
    if best is None:
        raise ValueError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(best)


def _lines(path: Path) -> list[str]:
    text = decode(path.read_bytes(), path).replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def _json_lines(path: Path) -> list[Row]:
    rows = []
    for number, line in enumerate(_lines(path), 1):
        if line.strip():
            try:
                rows.append(json.loads(line))
            except json.JSONDecodeError as error:
                raise ValueError(
                    f"Line {number} of {path} is not JSON ({error.msg}). Put one object on each line."
                ) from None
            if not isinstance(rows[-1], dict):
                raise ValueError(f"Line {number} of {path} is not a JSON object. Put one object on each line.")
    return rows


def _delimited(path: Path, expected: Sequence[str]) -> list[Row]:
    """The header is the first row that holds an `expected` name, so a title may stand above it."""
    lines = [f"{line}\n" for line in _lines(path)]
    # DuckDB only finds the separator: its reader skips leading rows that are narrower than later ones.
    reader = csv.reader(lines, delimiter=_separator(lines, path), strict=True)
    csv.field_size_limit(LONGEST_CELL)
    try:
        filled = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    except csv.Error as error:
        raise ValueError(f"Line {reader.line_num} of {path} is broken ({error}). Check its quotes.") from None
    wanted = set(map(_loosely, expected))
    start = next((at for at, (_, cells) in enumerate(filled[:TITLE_ROWS]) if wanted & set(map(_loosely, cells))), 0)
    header = filled[start][1] if filled else []
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"{path} has two columns named '{twice[0]}'. Rename one.")
    for line, cells in filled[start + 1 :]:
        if any(cells[len(header) :]):
            raise ValueError(
                f"Line {line} of {path} has more cells than the header. Quote cells that hold a separator."
            )
    return [dict(zip_longest(header, cells[: len(header)])) for _, cells in filled[start + 1 :]]


def _separator(lines: list[str], path: Path) -> str:
    import duckdb

    with tempfile.NamedTemporaryFile("w", encoding="utf-8", delete=False) as sample:
        sample.writelines(lines[:2000])
    try:
        with duckdb.connect() as database:
            query = "SELECT Delimiter FROM sniff_csv(?, ignore_errors=true)"
            return str(database.execute(query, [sample.name]).fetchall()[0][0])
    except duckdb.Error:
        raise ValueError(f"Cannot tell what separates the cells of {path}. Check its quotes and separators.") from None
    finally:
        Path(sample.name).unlink()


def _loosely(name: str) -> str:
    return name.strip().casefold()


def _parquet(path: Path) -> list[Row]:
    import pyarrow.parquet

    return list(pyarrow.parquet.read_table(path).to_pylist())


def _hub_rows(name: str, split: str) -> list[Row]:
    from datasets import load_dataset

    try:
        return list(load_dataset(name, split=split).to_list())
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise OSError(
            f"'{name}' is neither a file nor a Hub dataset that can be loaded. Check the name. ({cause})"
        ) from error


_READERS: dict[str, Callable[[Path, Sequence[str]], list[Row]]] = {
    ".jsonl": lambda path, _: _json_lines(path),
    ".csv": _delimited,
    ".tsv": _delimited,
    ".parquet": lambda path, _: _parquet(path),
    ".txt": lambda path, _: [{"text": line} for line in _lines(path)],
}


def column_values(rows: Sequence[Row], wanted: str | None, usual: Sequence[str], option: str) -> list[Any]:
    """The column `wanted`, else one with a `usual` name, else the only one. A cell's nested `text` is taken out."""
    names = column_names(rows)
    candidates = [wanted] if wanted else [*usual, *(names if len(names) == 1 else [])]
    found = next(filter(None, (find_column(rows, name) for name in candidates)), None)
    if found is None:
        problem = f"Column '{wanted}' is not in the data" if wanted else "It is not clear which column holds the text"
        raise ValueError(f"{problem}. Its columns are: {', '.join(names)}. Choose one with {option}.")
    return [
        cell["text"] if isinstance(cell, dict) and "text" in cell else cell for cell in (row.get(found) for row in rows)
    ]
