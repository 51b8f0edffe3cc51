"""What a run is asked to do, and all that can be checked before a model loads."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow

from hf_detox.apps.bulk.task import COLUMNS, Task
from hf_detox.tables.formats import Layout, format_of
from hf_detox.tables.grids import loosely
from hf_detox.tables.reading import Table, find_column
from hf_detox.tables.writing import arrow_schema, check_fits, output_format

USUAL_COLUMNS = ("text", "comment", "comment_text", "message")
LONGEST_NAME = 2  # words
TYPES = {
    "toxicity_before": pyarrow.float64(),
    "toxicity_after": pyarrow.float64(),
    "spans": pyarrow.list_(pyarrow.list_(pyarrow.int64())),
}


@dataclass(frozen=True, slots=True)
class Job:
    source: str | Path
    output: Path
    task: Task
    column: str | None = None
    replace: bool = False
    escape_formulas: bool = True
    overwrite: bool = False
    report: Path | None = None
    layout: Layout = field(default_factory=Layout)

    def table(self) -> Table:
        return Table(self.source, [self.column] if self.column else USUAL_COLUMNS, self.layout)

    @property
    def drops_originals(self) -> bool:
        return self.replace or format_of(self.output) == ".txt"


@dataclass(frozen=True, slots=True)
class Plan:
    """`added` gives the column for each field of a result, and `names` are all of the output's columns."""

    table: Table
    rows: int
    column: str
    added: dict[str, str]
    names: list[str]
    schema: pyarrow.Schema | None


def make_plan(job: Job) -> Plan:
    """Reads the whole input, so that a broken last row stops the run now and not in an hour."""
    kind = output_format(job.output)
    if kind == ".txt" and job.task.name == "score":
        raise ValueError("Plain lines have no room for scores. Write .csv, .xlsx, .jsonl or .parquet.")
    table = job.table()
    rows, names, column = survey(table, job.column)
    added = COLUMNS[job.task.name]
    if job.drops_originals:
        added = {"text": column} if kind == ".txt" else {**added, "text": column}
    new = {key: name for key, name in added.items() if not (key == "text" and job.drops_originals)}
    if taken := [name for name in new.values() if name in names]:
        raise ValueError(f"{job.source} already has a column '{taken[0]}', which this would add. Rename it.")
    check_fits(table, job.output)
    schema = arrow_schema(table) if kind == ".parquet" else None
    if schema is not None:
        fields = [pyarrow.field(name, TYPES.get(key, pyarrow.string())) for key, name in new.items()]
        schema = pyarrow.schema([*schema, *fields], schema.metadata)
    return Plan(table, rows, column, added, [*names, *new.values()], schema)


def survey(table: Table, wanted: str | None) -> tuple[int, list[str], str]:
    """The number of rows, the columns, and the one that holds the text."""
    rows, names, nested = 0, dict[str, None](), dict[str, int]()
    worded, spaced = Counter[str](), Counter[str]()
    for rows, row in enumerate(table, 1):
        names.update(dict.fromkeys(row))
        for name, cell in row.items():
            if isinstance(cell, list | dict | bytes):
                nested.setdefault(name, rows)
            elif not wanted and isinstance(cell, str) and any(map(str.isalpha, cell)):
                worded[name] += 1
                spaced[name] = spaced[name] or _is_running_text(cell)
    if not rows:
        raise ValueError(f"{table.source} has no rows.")
    # Ids and labels have letters too. A usual name counts even over single words, or authors' names would win.
    usual = [name for name in worded if loosely(name) in USUAL_COLUMNS]
    texts = list(dict.fromkeys([*+spaced, *usual]) or worded or names)
    column = find_column(list(names), wanted) if wanted else texts[0] if len(texts) == 1 else None
    if column is None:
        problem = f"Column '{wanted}' is not in" if wanted else "It is not clear which column holds the text in"
        raise ValueError(f"{problem} {table.source}. Its columns are: {', '.join(names)}. Choose one with --column.")
    if not wanted and len(column.split()) > LONGEST_NAME:
        raise no_header(table)
    if column in nested:
        raise ValueError(
            f"Row {nested[column]:,} of {table.source} has a list, an object or bytes in '{column}'. "
            "Choose a column of text with --column."
        )
    _check_one_spelling(table, column, names)
    return rows, list(names), column


def no_header(table: Table) -> ValueError:
    return ValueError(
        f"The first row of {table.source} looks like a text, which would go unchecked as a header. "
        "Add a header, or give the column's name with --column."
    )


def _is_running_text(cell: str) -> bool:
    """A time such as "1/2/2024 3:00 PM" has spaces and letters, but not two words."""
    return not cell.isascii() or sum(any(map(str.isalpha, word)) for word in cell.split()) > 1


def _check_one_spelling(table: Table, column: str, names: Iterable[str]) -> None:
    """Joined exports may spell a key in two ways, and the texts under the other would pass as nulls."""
    others = {name for name in names if name != column and loosely(name) == loosely(column)}
    for number, row in enumerate(table if others else (), 1):
        if column not in row and (found := others & row.keys()):
            raise ValueError(
                f"Row {number:,} of {table.source} has '{min(found)}' in place of '{column}', so its text would go "
                "unchecked. Spell the name one way."
            )
