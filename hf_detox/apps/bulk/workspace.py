"""Where a run keeps its work until the output is whole, and which places it may write to."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hf_detox.apps.bulk.job import Job
from hf_detox.apps.bulk.report import report_page
from hf_detox.apps.bulk.summary import Summary
from hf_detox.tables.formats import SHARD_FORMATS, format_of
from hf_detox.tables.journal import digest


def check_destinations(job: Job, is_folder: bool = False) -> None:
    source = Path(job.source).resolve()
    if job.report and job.report.resolve().is_relative_to(job.output.resolve()):
        raise ValueError(f"The report {job.report} would take the place of the output. Give it another name.")
    for path in filter(None, (job.output, job.report)):
        is_inside = (path is job.output or format_of(path) in SHARD_FORMATS) and path.resolve().is_relative_to(source)
        if source.exists() and (is_inside or source.is_relative_to(path.resolve())):
            raise ValueError(f"Cannot write {path}: it overlaps the input. Choose another name.")
        if not path.exists():
            continue
        if source.exists() and path.samefile(source):
            raise ValueError(f"Cannot write {path}: it is the input. Choose another name.")
        if not job.overwrite:
            raise FileExistsError(f"{path} exists already. Choose another name, or pass --overwrite.")
        if not (path.is_file() or (is_folder and path is job.output and _holds_only_shards(path))):
            raise FileExistsError(f"{path} is not an earlier output, so it is not replaced. Choose another name.")


@contextmanager
def workspace(job: Job, fingerprint: Any, notes: set[str]) -> Iterator[Path]:
    """A folder beside the output, which stays unless the run succeeds. Each `fingerprint` has its own."""
    home = job.output.absolute().with_name(f"{job.output.name}.detox-progress")
    folder = home / digest(fingerprint)
    if home.exists() and not folder.exists():
        notes.add("An unfinished run had another input or other settings, so this one started from the beginning.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(home / "lock").acquire(blocking=False)
    except Timeout:
        raise RuntimeError(f"Another run is writing {job.output}. Wait for it, or choose another name.") from None
    with lock:
        yield folder
    shutil.rmtree(home, ignore_errors=True)


def deliver(job: Job, finished: Path, summary: Summary) -> None:
    """Move the finished output into place, and the report with it."""
    lost = summary.counts["withheld", "unsupported_language"]
    if lost and job.drops_originals and job.task.other_languages is None:
        raise ValueError(
            f"{lost:,} of {summary.rows:,} rows have text in another language, which would be lost. Nothing was "
            "written. Pass --other-languages pass to keep it unchecked, or --other-languages withhold to remove it."
        )
    check_destinations(job, finished.is_dir())  # hours may have passed
    if job.report:
        job.report.parent.mkdir(parents=True, exist_ok=True)
        page = job.report.with_name(f"{job.report.name}.unfinished")
        page.write_text(report_page(summary, job), encoding="utf-8", errors="replace")
    if finished.is_dir() and job.output.exists():
        job.output.rename(finished.with_name("replaced"))
    move_whole(finished, job.output)
    if job.report:
        move_whole(page, job.report)


def move_whole(finished: Path, target: Path) -> None:
    if finished.is_file():
        with finished.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave the name without the content
    finished.replace(target)


def _holds_only_shards(folder: Path) -> bool:
    return folder.is_dir() and all(path.is_dir() or format_of(path) in SHARD_FORMATS for path in folder.rglob("*"))
