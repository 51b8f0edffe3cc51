"""Guarding text as it arrives. Each piece is released only after it is checked."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator

from hf_detox.models.threads import release_helpers
from hf_detox.repair.loop import Loop
from hf_detox.repair.passage import Passage
from hf_detox.text.inputs import checked_text


class _Stream:
    def __init__(self, loop: Loop, context: str) -> None:
        self._loop, self._passage, self._is_over = loop, Passage(context), False

    @property
    def status(self) -> str:
        """That of the text so far, as detox-rewrite would give it."""
        return self._passage.outcome.status

    @property
    def reason(self) -> str | None:
        return self._passage.outcome.reason

    def _advance(self, chunk: object) -> str:
        self._is_over = chunk is _END
        text = "" if self._is_over else checked_text(chunk, "A chunk")
        return self._loop.advance([(self._passage, text, self._is_over)])[0]


_END = object()


class GuardedStream(_Stream, Iterator[str]):
    """Closing it, or an error on either side, closes the source and drops what was not yet checked."""

    def __init__(self, loop: Loop, chunks: Iterable[str], context: str = "") -> None:
        super().__init__(loop, context)
        if not isinstance(chunks, Iterable):
            raise TypeError(
                f"stream takes an iterable of strings, not {type(chunks).__name__}. For async, use astream."
            )
        self._source, self._chunks = chunks, iter([chunks] if isinstance(chunks, str) else chunks)

    def __next__(self) -> str:
        try:
            while not self._is_over:
                if piece := self._advance(next(self._chunks, _END)):
                    return piece
        except BaseException:
            self.close()
            raise
        raise StopIteration

    def close(self) -> None:
        self._is_over = True
        for each in (self._chunks, self._source):
            if hasattr(each, "close"):
                each.close()


class AsyncGuardedStream(_Stream, AsyncIterator[str]):
    """The same for an async iterable. The models run in a thread, so the event loop stays free."""

    def __init__(self, loop: Loop, chunks: AsyncIterable[str]) -> None:
        super().__init__(loop, "")
        if not isinstance(chunks, AsyncIterable):
            raise TypeError(f"astream takes an async iterable of strings, not {type(chunks).__name__}. Use stream.")
        self._source, self._chunks = chunks, aiter(chunks)

    async def __anext__(self) -> str:
        release_helpers()
        try:
            while not self._is_over:
                if piece := await asyncio.to_thread(self._advance, await anext(self._chunks, _END)):
                    return piece
        except BaseException:
            await self.aclose()
            raise
        raise StopAsyncIteration

    async def aclose(self) -> None:
        self._is_over = True
        for each in (self._chunks, self._source):
            if hasattr(each, "aclose"):
                await each.aclose()
