"""Cutting a text, whole or as it arrives, into the bounded pieces on which each decision rests."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import regex

from hf_detox.text.blocks import Blocks, Kind, markers_end
from hf_detox.text.edits import Span
from hf_detox.text.sentences import VIEW_CHARACTERS, WINDOW_CHARACTERS, find_stop, natural_cut

CONTEXT_CHARACTERS = 80
CODE_WINDOW_CHARACTERS = 4000
LINE_CHARACTERS = 2000  # the most of a line that is awaited before it is classed as prose or code

_CODE_SYNTAX = regex.compile(r"[={}]|\w[(\[][\w)\"']| --?[a-z]")
_LINE = regex.compile(r"[^\r\n]*(?:\r\n?|\n)?")
_READABLE = regex.compile(r"[\p{L}\p{So}]|@\$|&#")
_FINISHED = regex.compile(r"(?<!\.)[.!?][)\]*_]*$")  # an ellipsis or a quoted question may be carried on

Found = TypeVar("Found")
Waiting = Generator[None, None, Found]  # yields whenever it needs more text


@dataclass(frozen=True, slots=True)
class Segment:
    """A sentence, a window of a long one, or some code, at `start`. `context` is the same sentence's earlier part.

    Without a context, `previous` is the sentence before.
    """

    start: int
    text: str
    context: str = ""
    is_code: bool = False
    previous: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Splitter:
    """Gives the same segments however the text is cut into chunks. What precedes `start` is only context.

    Everything before `settled` is in a segment that was returned, or has nothing to read.
    """

    def __init__(self, start: int = 0) -> None:
        self.start, self.settled = start, 0
        self._text, self._offset, self._ended = "", 0, False
        self._blocks, self._found = Blocks(), list[Segment]()
        self._sentence_start, self._last_end, self._previous = 0, 0, ""
        self._reading = self._read()

    def feed(self, chunk: str, final: bool = False) -> list[Segment]:
        kept = max(self._offset, self.settled - 2 * CONTEXT_CHARACTERS)
        self._text, self._offset, self._ended = self._text[kept - self._offset :] + chunk, kept, final
        next(self._reading, None)
        found, self._found = self._found, []
        return found

    def _read(self) -> Waiting[None]:
        """Code gathers between `settled` and `position` until its block ends or fills a window."""
        position, gathered = 0, Kind.PROSE
        while line := (yield from self._line_start(position)):
            kind = self._blocks.add(line)
            if kind is Kind.INDENTED and len(line) == LINE_CHARACTERS:
                kind = Kind.PROSE
            if gathered is Kind.INDENTED and not line.strip() and line[-1] in "\r\n":
                kind = gathered
            if kind is not gathered:
                yield from self._code(position, gathered)
            gathered = kind
            if kind is Kind.PROSE:
                yield from self._prose_line()
                position = self.settled
            while kind is not Kind.PROSE and line:
                goes_on = len(line) == LINE_CHARACTERS and line[-1] not in "\r\n"
                position += natural_cut(line, 0, len(line)) if goes_on else len(line)
                if position - self.settled > CODE_WINDOW_CHARACTERS:
                    yield from self._code(position, kind)
                line = (yield from self._line_start(position)) if goes_on else ""
        yield from self._code(position, gathered)

    def _code(self, end: int, kind: Kind) -> Waiting[None]:
        """Indented text counts as code only if it looks like code."""
        if kind is Kind.FENCED or _CODE_SYNTAX.search(self._slice(self.settled, end)):
            self._add(self.settled, end, is_code=True)
            self.settled = end
        while self.settled < end:
            yield from self._prose_line()

    def _prose_line(self) -> Waiting[None]:
        line = yield from self._line_start(self.settled)
        self.settled += markers_end(line)
        stop_in, cause = partial(find_stop, in_table=line.startswith("|")), ""
        while cause != "line":
            stop = yield from self._look(self.settled, VIEW_CHARACTERS, stop_in)
            self._add(self.settled, self.settled + stop.end, is_cut=cause == "window")
            self.settled += stop.following
            cause = cause if stop.cause == "space" else stop.cause
            self._previous = "" if cause == "removed" else self._previous

    def _line_start(self, start: int) -> Waiting[str]:
        """The line at `start`, or as much of it as shows it to be prose."""

        def enough(line: str, is_whole: bool) -> str | None:
            return line if is_whole or self._blocks.plain_lead(line) is not None else None

        return self._look(start, LINE_CHARACTERS, enough)

    def _look(self, start: int, size: int, decide: Callable[[str, bool], Found | None]) -> Waiting[Found]:
        """Show `decide` the rest of the line, up to `size` characters, and whether no more of that will come."""
        while True:
            first = start - self._offset
            view = _LINE.match(self._text, first, first + size)[0]
            is_whole = self._ended or first + len(view) < len(self._text) or view.endswith("\n")
            # A line feed may yet follow a carriage return.
            if (found := decide(view if is_whole else view.removesuffix("\r"), is_whole)) is not None:
                return found
            yield

    def _add(self, first: int, last: int, is_cut: bool = False, is_code: bool = False) -> None:
        for begin, end in _trimmed(self._slice(first, last), first):
            if is_code or not (is_cut or self._carries_on(begin)):
                self._sentence_start = begin
            for a, b in _trimmed(self._slice(max(begin, self.start), end), max(begin, self.start)):
                context, text = self._context(begin) + self._slice(begin, a), self._slice(a, b)
                if _READABLE.search(text):
                    self._found.append(Segment(a, text, context, is_code, "" if context or is_code else self._previous))
            self._last_end, self._previous = end, "" if is_code else self._slice(begin, end)

    def _carries_on(self, start: int) -> bool:
        """Whether the piece at `start` carries on an unfinished sentence, such as one wrapped over lines."""
        last = self._last_end
        return (
            last > 0
            and start - last < CONTEXT_CHARACTERS
            and self._slice(start, start + 1).islower()
            and not self._slice(last, start).strip(" \t\r\n>")
            and not _FINISHED.search(self._slice(max(0, last - 8), last))
        )

    def _context(self, start: int) -> str:
        if start - self._sentence_start <= CONTEXT_CHARACTERS:
            return self._slice(self._sentence_start, start)
        return regex.sub(r"^\S{0,20}\s", "", self._slice(start - CONTEXT_CHARACTERS, start))

    def _slice(self, start: int, end: int) -> str:
        return self._text[start - self._offset : end - self._offset]


def split_segments(text: str) -> list[Segment]:
    """Everything in `text` that can be read, in order."""
    return Splitter().feed(text, final=True)


def split_lines(text: str) -> list[Span]:
    """The readable lines of some code, long ones in windows."""
    pieces = (window for line in _LINE.finditer(text) for window in _windows(text, *line.span()))
    return [(start, end) for start, end in pieces if _READABLE.search(text, start, end)]


def _windows(text: str, start: int, end: int) -> Iterator[Span]:
    while start < end:
        cut = natural_cut(text, start, WINDOW_CHARACTERS) if end - start > WINDOW_CHARACTERS else end
        yield from _trimmed(text[start:cut], start)
        start = cut


def _trimmed(piece: str, start: int) -> list[Span]:
    return [(start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip()))] if piece.strip() else []
