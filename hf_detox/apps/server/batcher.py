"""Letting requests that arrive together share a model's batches."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any


class Batcher:
    """Runs `work` in a thread on everything that has queued up since its last run. It never waits for company.

    A result that is an exception is raised to its own caller.
    """

    def __init__(self, work: Callable[[list[Any]], Sequence[Any]]) -> None:
        self._work = work
        self._waiting: list[tuple[Any, asyncio.Future[Any]]] = []
        self._worker: asyncio.Task[None] | None = None

    def __call__(self, item: Any) -> asyncio.Future[Any]:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = [each for each in self._waiting if not each[1].cancelled()], []
            try:
                results = await asyncio.to_thread(self._work, [item for item, _ in batch])
            except asyncio.CancelledError:
                raise
            except BaseException as error:  # a panic in a compiled library is no Exception
                results = [error if isinstance(error, Exception) else RuntimeError()] * len(batch)
            for (_, future), result in zip(batch, results, strict=True):
                if not future.cancelled():
                    (future.set_exception if isinstance(result, Exception) else future.set_result)(result)
