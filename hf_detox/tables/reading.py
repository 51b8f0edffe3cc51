"""Rows from a user's file, a folder of shards or a Hub dataset."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hf_detox.tables.decoding import blocks
from hf_detox.tables.formats import ENDINGS, Layout, Row, compression_of, format_of, shards_of
from hf_detox.tables.grids import loosely
from hf_detox.tables.text_files import delimited_rows, json_rows, plain_rows

BATCH_ROWS = 1024


class Table:
    """Can be read many times, and never holds all of its rows. `notes` say what a reading left out or assumed.

    `expected` are names by which the header may be known.
    """

    def __init__(self, source: str | Path, expected: Sequence[str] = (), layout: Layout | None = None) -> None:
        self.source, self.expected, self.layout = source, expected, layout or Layout()
        self.notes: set[str] = set()
        path = Path(source)
        if path.is_file() and not format_of(path):
            raise ValueError(f"Cannot read {path}. Use a file that ends in one of: {ENDINGS}.")
        if not path.exists() and (format_of(path) or isinstance(source, Path)):
            raise FileNotFoundError(f"There is no file {path}. Check the path.")
        self.files = shards_of(path) if path.exists() else []
        self.dataset = None if self.files else _hub_dataset(str(source), self.layout.split)

    def __iter__(self) -> Iterator[Row]:
        if self.dataset is not None:
            for batch in self.dataset.with_format("arrow").iter(BATCH_ROWS):
                yield from batch.to_pylist()
        for file in self.files:
            yield from self._rows(file)

    def schemas(self) -> list[Any]:
        """The Arrow schemas that the source declares, if all of it does."""
        if self.dataset is not None:
            return [self.dataset.features.arrow_schema]
        schemas = []
        for file in self.files if all(format_of(file) == ".parquet" for file in self.files) else []:
            with _parquet(file) as parquet:
                schemas.append(parquet.schema_arrow)
        return schemas

    def fingerprint(self) -> list[str]:
        """Changes with the content."""
        hashes = [] if self.dataset is None else [self.dataset._fingerprint]
        for path in self.files:
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        return hashes

    def _rows(self, file: Path) -> Iterator[Row]:
        match format_of(file):
            case ".jsonl":
                yield from json_rows(file, self.notes)
            case ".parquet":
                with _parquet(file) as parquet:
                    for batch in parquet.iter_batches(BATCH_ROWS):
                        yield from batch.to_pylist()
            case ".xlsx":
                from hf_detox.tables.excel import sheet_rows

                yield from sheet_rows(file, self.expected, self.layout, self.notes)
            case ".txt":
                yield from plain_rows(file, self.expected, self.layout, self.notes)
            case _:
                yield from delimited_rows(file, self.expected, self.layout, self.notes)


def read_rows(
    source: str | Path, columns: Sequence[str] = (), split: str = "train", expected: Sequence[str] = ()
) -> list[Row]:
    """Every row of `source`, which must have `columns`. Their case and stray spaces do not matter.

    `expected` are further names by which a table's header may be known.
    """
    rows = list(Table(source, [*columns, *expected], Layout(split)))
    if not rows:
        raise ValueError(f"{source} has no rows.")
    names = column_names(rows)
    for column in columns:
        found = find_column(names, column)
        if found is None:
            raise ValueError(f"Column '{column}' is not in {source}. Its columns are: {', '.join(names)}.")
        for row in rows:
            row[column] = row.get(found)
    return rows


def column_names(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """The column that `wanted` names, exactly or else in another case or with stray spaces."""
    alike = [wanted] if wanted in names else [name for name in names if loosely(name) == loosely(wanted)]
    if len(alike) > 1:
        raise ValueError(f"'{wanted}' could be the column {' or '.join(map(repr, alike))}. Spell it exactly.")
    return alike[0] if alike else None


def column_values(rows: Sequence[Row], wanted: str | None, usual: Sequence[str], option: str) -> list[Any]:
    """The column `wanted`, else one with a `usual` name, else the only one. A cell's nested `text` is taken out."""
    names = column_names(rows)
    candidates = [wanted] if wanted else [*usual, *(names if len(names) == 1 else [])]
    found = next(filter(None, (find_column(names, name) for name in candidates)), None)
    if found is None:
        problem = f"Column '{wanted}' is not in the data" if wanted else "It is not clear which column holds the text"
        raise ValueError(f"{problem}. Its columns are: {', '.join(names)}. Choose one with {option}.")
    return [
        cell["text"] if isinstance(cell, dict) and "text" in cell else cell for cell in (row.get(found) for row in rows)
    ]


@contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    import pyarrow.parquet

    source = pyarrow.BufferReader(b"".join(blocks(path))) if compression_of(path) else path
    try:
        with pyarrow.parquet.ParquetFile(source, pre_buffer=False, buffer_size=2**20) as parquet:
            names = parquet.schema_arrow.names
            if len(set(names)) < len(names):
                raise ValueError(f"{path} has two columns named '{max(names, key=names.count)}'. Rename one.")
            yield parquet
    except pyarrow.ArrowException as error:
        raise ValueError(f"{path} is not Parquet that can be read ({error}). Check that it is whole.") from error


def _hub_dataset(name: str, split: str) -> Any:
    from datasets import load_dataset

    repo, _, subset = name.partition(":")
    try:
        return load_dataset(repo, subset or None, split=split)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise OSError(
            f"'{name}' is neither a file nor a Hub dataset that can be loaded. Check the name. ({cause})"
        ) from error
