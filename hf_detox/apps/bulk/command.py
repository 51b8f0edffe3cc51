"""The command line's side of a run on files: its options, the progress bar and the summary."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import typer
from tqdm import tqdm

from hf_detox.apps.bulk.task import Task
from hf_detox.apps.options import FILES, was_given
from hf_detox.apps.terminal import printable, show
from hf_detox.tables.formats import Layout


def wants_files(context: typer.Context) -> bool:
    """Whether the command is to run on files. An option that would do nothing is refused."""
    given = [each for each in context.command.params if was_given(context, str(each.name))]
    for_files = [each.opts[0] for each in given if getattr(each, "rich_help_panel", None) == FILES]
    if not for_files:
        return False
    if missing := [name for name in ("--input", "--output") if name not in for_files]:
        context.fail(f"{for_files[0]} needs {' and '.join(missing)}.")
    if context.params["text"] is not None or context.params["as_json"]:
        context.fail("A text and --json do not go with --input. For JSON, give --output a name that ends in .jsonl.")
    if "--workers" in for_files and "--ray" not in for_files:
        context.fail("--workers needs --ray.")
    return True


def run_on_files(task: Task, given: Mapping[str, Any]) -> None:
    """`given` holds the command's parameters by name."""
    from hf_detox.apps.bulk.cluster import run_on_ray
    from hf_detox.apps.bulk.job import Job
    from hf_detox.apps.bulk.run import run

    separator = "\t" if given["separator"] in ("tab", r"\t") else given["separator"]
    if separator is not None and len(separator) != 1:
        raise ValueError(f"--separator is {separator!r}. Use one character, or 'tab'.")
    job = Job(
        given["source"],
        Path(given["output"]),
        task,
        given["column"],
        replace=given.get("replace", False),
        escape_formulas=given["escape_formulas"],
        overwrite=given["overwrite"],
        report=Path(given["report"]) if given["report"] else None,
        layout=Layout(given["split"], given["sheet"], separator, given["quotes"], given["pad_rows"]),
    )
    try:
        with _progress_bar(" shards" if given["ray"] else " rows") as progress:
            summary = run_on_ray(job, given["ray"], given["workers"], progress) if given["ray"] else run(job, progress)
    except KeyboardInterrupt:
        typer.echo("Stopped. The same command carries on from here.", err=True)
        raise
    show(printable(f"{summary}\nWrote {' and '.join(str(path) for path in (job.output, job.report) if path)}"))


@contextmanager
def _progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """The bar starts at the first report, so that work done earlier does not count towards the rate."""
    bar = None

    def progress(done: int, total: int) -> None:
        nonlocal bar
        if bar is None:
            bar = stack.enter_context(tqdm(total=total, initial=done, unit=unit, disable=None))
        bar.update(done - bar.n)

    with ExitStack() as stack:
        yield progress
