"""The same run as a Ray Data stage. Its items are whole shards, so each keeps its rows' order and types."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hf_detox.apps.bulk.job import Job, make_plan, survey
from hf_detox.apps.bulk.run import Progress, changed, process
from hf_detox.apps.bulk.summary import Summary
from hf_detox.apps.bulk.task import Judge
from hf_detox.apps.bulk.workspace import check_destinations, deliver, move_whole, workspace
from hf_detox.tables.formats import SHARD_FORMATS, compression_of, format_of, shards_of
from hf_detox.tables.journal import digest, write_whole
from hf_detox.tables.writing import output_format

Shard = dict[str, str]  # the path of its `source`, and its `name` in the output folder


@dataclass
class Worker:
    """Lives as long as its Ray actor, and so loads the models once. A restarted one takes up the shard's store."""

    job: Job
    folder: Path

    def __call__(self, shard: Shard) -> dict[str, str]:
        try:
            if not self.receipt(shard).exists():
                self._process(shard)
        except (ValueError, OSError, RuntimeError) as error:  # Ray would bury the message in its tracebacks
            return {**shard, "error": str(error)}
        return {**shard, "error": ""}

    def receipt(self, shard: Shard) -> Path:
        """Holds the shard's summary, once its output is in place."""
        return self.folder / f"{digest(shard['name'])}.json"

    @cached_property
    def _judge(self) -> Judge:
        return self.job.task.load()

    def _process(self, shard: Shard) -> None:
        receipt = self.receipt(shard)
        job = replace(self.job, source=Path(shard["source"]), output=self.folder / "shards" / shard["name"])
        kept, unfinished = receipt.with_suffix(".sqlite"), receipt.with_name(f"{receipt.stem}-{job.output.name}")
        summary = Summary(job.task.threshold)
        if _has_rows(job):
            summary = process(job, make_plan(job), self._judge, kept, unfinished)
            job.output.parent.mkdir(parents=True, exist_ok=True)
            move_whole(unfinished, job.output)
        write_whole(receipt, summary.to_json())
        kept.unlink(missing_ok=True)


def run_on_ray(job: Job, address: str, workers: int | None, progress: Progress) -> Summary:
    """Every node must see the input and the output's folder under the same paths."""
    if address == "local":
        raise ValueError("--ray joins a cluster and starts none. Start one, and pass its address or 'auto'.")
    check_destinations(job, is_folder=True)
    shards = _shards(job)
    parts = (replace(job, source=shard["source"]) for shard in shards)
    first = next(filter(_has_rows, parts), None)
    if first is None:
        raise ValueError(f"{job.source} has no rows.")
    _, _, column = survey(first.table(), job.column)
    task = replace(job.task, guard=_anywhere(job.task.guard), detoxifier=_anywhere(job.task.detoxifier))
    stamps, summary = _stamps(shards), Summary(task.threshold, column)
    with workspace(job, [stamps, column, job.replace, task.fingerprint()], summary.notes) as folder:
        worker = Worker(replace(job, task=task, column=column), folder)
        pending = [shard for shard in shards if not worker.receipt(shard).exists()]
        first_done = len(shards) - len(pending)
        progress(first_done, len(shards))
        for done, _ in enumerate(_stage(worker, pending, address, workers) if pending else (), first_done + 1):
            progress(done, len(shards))
        new = {shard["name"] for shard in pending}
        for shard in shards:
            found = Summary.from_json(worker.receipt(shard).read_text(encoding="utf-8"))
            summary.merge(found if shard["name"] in new else replace(found, resumed=found.rows))
        if _stamps(_shards(job)) != stamps:
            raise changed(job)
        deliver(job, folder / "shards", summary)
    return summary


def _stage(worker: Worker, shards: list[Shard], address: str, workers: int | None) -> Iterator[None]:
    """Yields as each shard is finished."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address.startswith(("127.0.0.1:", "localhost:")):
        # Or Ray swaps a loopback address for the machine's public one, and listens there.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray.data

    try:
        connection = ray.init(address, logging_level=logging.WARNING, log_to_driver=False)
    except (ray.exceptions.RayError, ConnectionError) as error:
        raise ConnectionError(f"Cannot join the Ray cluster at '{address}'. ({error})") from error
    with connection:
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        ray.data.DataContext.get_current().enable_progress_bars = False
        resources = ray.cluster_resources()
        size = min(len(shards), workers or int(resources.get("GPU") or resources.get("CPU") or 1))
        results = ray.data.from_items(shards, override_num_blocks=len(shards)).map(
            Worker,
            fn_constructor_args=(worker.job, worker.folder),
            compute=ray.data.ActorPoolStrategy(size=size, max_tasks_in_flight_per_actor=1),
            num_cpus=1,
            num_gpus=1 if resources.get("GPU") else 0,
        )
        for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
            for message in batch["error"]:
                if message:
                    raise RuntimeError(message)
                yield


def _shards(job: Job) -> list[Shard]:
    source, ending = Path(job.source).absolute(), format_of(job.output) and output_format(job.output)
    files = shards_of(source) if source.exists() else []
    if not files or format_of(files[0]) not in SHARD_FORMATS or ending not in (None, *SHARD_FORMATS):
        raise ValueError(
            f"--ray reads and writes Parquet or JSON Lines shards, so it cannot make {job.output} from {job.source}. "
            "Pass a folder of them, and the name of a folder to write."
        )
    names = [file.relative_to(source if source.is_dir() else source.parent) for file in files]
    if ending:
        bare = (name.with_suffix("") if compression_of(name) else name for name in names)
        names = [name.with_suffix(ending + compression_of(job.output)) for name in bare]
    if len(set(names)) < len(names):
        raise ValueError(f"Two shards of {job.source} differ only in their endings. Rename one.")
    return [{"source": str(file), "name": str(name)} for file, name in zip(files, names, strict=True)]


def _stamps(shards: list[Shard]) -> list[Any]:
    """A corpus is too large for one machine to hash."""
    return [(shard, (stat := os.stat(shard["source"])).st_size, stat.st_mtime_ns) for shard in shards]


def _has_rows(job: Job) -> bool:
    return next(iter(job.table()), None) is not None


def _anywhere(model: str | None) -> str | None:
    """A worker has another working directory."""
    return str(Path(model).absolute()) if model and Path(model).is_dir() else model
