"""One file through the models: check it, judge its texts, write it. Memory does not grow with its rows."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from hf_detox.apps.bulk.job import USUAL_COLUMNS, Job, Plan, make_plan, no_header
from hf_detox.apps.bulk.store import Store, open_store
from hf_detox.apps.bulk.summary import Summary
from hf_detox.apps.bulk.task import Judge, Task
from hf_detox.apps.bulk.workspace import check_destinations, deliver, workspace
from hf_detox.tables.cells import cell_text
from hf_detox.tables.formats import SHARD_FORMATS, Row, format_of
from hf_detox.tables.grids import loosely
from hf_detox.tables.writing import write_rows
from hf_detox.text.edits import Edit, apply_edits

if TYPE_CHECKING:
    from hf_detox.repair.checking import Policy
    from hf_detox.repair.pipeline import DetoxRewritePipeline

Progress = Callable[[int, int], object]  # rows done, and rows in all

FIRST_ROWS, MOST_ROWS = 64, 2048  # batches double, so that there is soon an estimate of the time left
MOST_CHARACTERS = 2_000_000


def rewrite_file(
    source: str | Path,
    output: str | Path,
    column: str | None,
    pipeline: "DetoxRewritePipeline",
    policy: "Policy",
    progress: Progress | None = None,
) -> Summary:
    """`hf-detox rewrite --input` with a pipeline that is already loaded. Bad input raises ValueError or OSError.

    Nothing says that an earlier call had the same models, so it never resumes one.
    """
    task = Task("rewrite", policy.threshold, policy.other_languages)
    return run(Job(Path(source), Path(output), task, column), progress, task.using(pipeline))


def run(job: Job, progress: Progress | None = None, judge: Judge | None = None) -> Summary:
    """Without a `judge`, the task's models are loaded, and the same job carries on where it was stopped."""
    check_destinations(job)
    plan = make_plan(job)
    content = plan.table.fingerprint()
    fingerprint = uuid4() if judge else [content, plan.column, job.layout, job.task.fingerprint()]
    with workspace(job, fingerprint, plan.table.notes) as folder:
        finished = folder / job.output.name
        judge = judge or job.task.load()
        _check_header(job, plan, judge)
        summary = process(job, plan, judge, folder / "results.sqlite", finished, progress)
        if plan.table.fingerprint() != content:
            raise changed(job)
        deliver(job, finished, summary)
    return summary


def process(job: Job, plan: Plan, judge: Judge, kept: Path, target: Path, progress: Progress | None = None) -> Summary:
    """Judge what the store at `kept` lacks, and then write every row to `target`."""
    with open_store(kept) as store:
        summary = Summary(job.task.threshold, plan.column, resumed=store.rows_done(), notes=plan.table.notes)
        for done in _judge_rows(plan, judge, store):
            if progress:
                progress(done, plan.rows)
        rows = _output_rows(job, plan, store, summary)
        summary.escaped = write_rows(target, plan.names, rows, plan.schema, job.escape_formulas)
    return summary


def _check_header(job: Job, plan: Plan, judge: Judge) -> None:
    """In a file with no header, a short insult in the first row would come out untouched, as the column's name."""
    may_lack_one = format_of(Path(job.source)) not in (None, *SHARD_FORMATS)
    is_guess = may_lack_one and not job.column and loosely(plan.column) not in USUAL_COLUMNS
    if is_guess and (judge([plan.column])[0]["toxicity_before"] or 0) >= job.task.threshold:
        raise no_header(plan.table)


def _judge_rows(plan: Plan, judge: Judge, store: Store) -> Iterator[int]:
    """A batch depends only on the rows before it, so a resumed run has the batches and results of an unbroken one."""
    done = store.rows_done()
    texts = (_text(row, plan) for row in islice(plan.table, done, None))
    while True:
        yield done
        new: dict[str, None] = {}
        rows = characters = 0
        for text in islice(texts, min(MOST_ROWS, max(FIRST_ROWS, done))):
            rows += 1
            if text is not None and text not in new and store.get(text) is None:
                new[text], characters = None, characters + len(text)
            if characters > MOST_CHARACTERS:
                break
        if not rows:
            return
        store.add(dict(zip(new, judge(list(new)), strict=True)), rows)
        done += rows


def _output_rows(job: Job, plan: Plan, store: Store, summary: Summary) -> Iterator[Row]:
    name = Path(job.source).name
    for number, row in enumerate(plan.table, 1):
        text = _text(row, plan)
        result = {} if text is None else store.get(text)
        if result is None:
            raise changed(job)
        summary.count(f"{name}, row {number:,}", text, result)
        repaired = row.get(plan.column) if job.replace else text  # a number that stays in place keeps its type
        if text and result.get("edits"):
            repaired = apply_edits(text, [Edit(**edit) for edit in result["edits"]])
        values = {**result, "text": repaired}
        yield row | {column: values.get(key) for key, column in plan.added.items()}


def _text(row: Row, plan: Plan) -> str | None:
    cell = row.get(plan.column)
    return None if cell is None or cell != cell else cell_text(cell)  # pandas saves a null as NaN


def changed(job: Job) -> RuntimeError:
    return RuntimeError(f"{job.source} changed during the run, so nothing was written. Run the command again.")
