"""Cutting a text into the bounded pieces on which each decision rests: sentences, windows of long ones, and code."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex
from markdown_it import MarkdownIt
from sentencex import get_sentence_boundaries

from hf_detox.text.edits import Span
from hf_detox.text.protected import literals

REMOVED = "[removed]"
WINDOW_CHARACTERS = 200
CONTEXT_CHARACTERS = 80
CODE_WINDOW_CHARACTERS = 4000
SPLITTER_CHARACTERS = 2000  # the most that the sentence splitter sees at once

_MARKDOWN = MarkdownIt("commonmark").disable(["inline", "html_block", "reference"])
_MAY_HOLD_CODE = regex.compile(r"```|~~~|    |\t")
_CODE_SYNTAX = regex.compile(r"[={}]|\w[(\[][\w)\"']| --?[a-z]")
_LINE = regex.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LINE_MARKERS = regex.compile(r"(?:\s*(?:>|(?:[-*+]|\d{1,3}[.)]|#{1,6}|\[[ xX]\])(?=\s))){0,20}")
_BARRIER = regex.compile(r"(?<![A-Za-z])\||\|(?![A-Za-z])|(?<=^\|[^\r\n]{0,400})\||" + regex.escape(REMOVED))
_READABLE = regex.compile(r"[\p{L}\p{So}]|@\$|&#")
_ENDS_SENTENCE = regex.compile(r"[.!?…][\"'”’)\]*_]*$")
_LAST_BREAKS = [
    regex.compile(pattern, regex.REVERSE)
    for pattern in (r"[.!?…]\s", r"[,;:—–]\s", r"\s(?=(?:and|but|because|so|or|which|when)\s)", r"\S\S\s", r"\s")
]


@dataclass(frozen=True, slots=True)
class Segment:
    """`text` stands at `start`. `context` is the same sentence's earlier part.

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


def split_segments(text: str, start: int = 0) -> list[Segment]:
    """Everything in `text[start:]` that can be read, in order. What precedes `start` is only context."""
    segments: list[Segment] = []
    lines = [match.span() for match in _LINE.finditer(text)]
    sentence_start, last_end, previous = 0, 0, ""
    for first, last, is_code in _blocks(lines, _code_lines(text, lines)):
        if last < start - SPLITTER_CHARACTERS:
            continue
        pieces = (
            [(a, b, False) for a, b in _trimmed(text, first, last)] if is_code else _prose_pieces(text, first, last)
        )
        for begin, end, is_cut in pieces:
            if is_code or not (is_cut or _is_wrapped(text, last_end, begin)):
                sentence_start = begin
            for a, b in _trimmed(text, max(begin, start), end):
                context = _context(text, sentence_start, begin) + text[begin:a]
                segments.append(Segment(a, text[a:b], context, is_code, "" if context or is_code else previous))
            last_end, previous = end, "" if is_code else text[begin:end]
    return [segment for segment in segments if _READABLE.search(segment.text)]


def split_lines(text: str) -> list[Span]:
    """The readable lines of some code, long ones in windows."""
    pieces = (
        window
        for line in _LINE.finditer(text)
        for window in _windows(text, line.start(), line.end(), WINDOW_CHARACTERS)
    )
    return [(start, end) for start, end in pieces if _READABLE.search(text, start, end)]


def _code_lines(text: str, lines: list[Span]) -> set[int]:
    """The numbers of the lines inside code blocks. Indented text counts only if it looks like code."""
    code: set[int] = set()
    for token in _MARKDOWN.parse(text) if _MAY_HOLD_CODE.search(text) else []:
        if token.map and token.type == "fence":
            count = token.content.count("\n") + (token.content[-1:] not in ("", "\n"))
            code.update(range(token.map[0] + 1, min(token.map[0] + 1 + count, len(lines))))
        elif token.map and token.type == "code_block" and _CODE_SYNTAX.search(token.content):
            code.update(range(*token.map))
    return code


def _blocks(lines: list[Span], code: set[int]) -> Iterator[tuple[int, int, bool]]:
    """Each line of prose, and runs of code lines."""
    first = 0
    for number, (_, end) in enumerate(lines):
        if number not in code or number + 1 not in code or end - first > CODE_WINDOW_CHARACTERS:
            yield first, end, number in code
            first = end


def _prose_pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """A line's sentences and table cells, each with whether it goes on from the piece before."""
    line = text[start:end]
    # Code and URLs hold full stops, spaces and bars that end nothing.
    solid = list(line)
    for first, last in literals(line):
        solid[first:last] = "X" * (last - first)
    line = "".join(solid)
    markers = _LINE_MARKERS.match(line)
    first = markers.end() if markers else 0
    for last, following in [*(match.span() for match in _BARRIER.finditer(line, first)), (len(line), 0)]:
        for number, stretch in enumerate(_windows(line, first, last, SPLITTER_CHARACTERS)):
            is_cut = number > 0 and not _ENDS_SENTENCE.search(line[max(0, stretch[0] - 8) : stretch[0]].rstrip())
            for sentence in _sentences(line, *stretch):
                for begin, stop in _windows(line, *sentence, WINDOW_CHARACTERS):
                    yield start + begin, start + stop, is_cut
                    is_cut = True
                is_cut = False
        first = following


def _sentences(text: str, start: int, end: int) -> Iterator[Span]:
    """Only the splitter's cuts are taken from it, so no character can go unread."""
    cuts = [start + found["start_index"] for found in get_sentence_boundaries("en", text[start:end])[1:]]
    # A cut inside a word ("sh!t", "id.iot") would hide it.
    cuts = [cut for cut in cuts if text[cut - 1].isspace() or not text[cut - 1].isascii()]
    return zip([start, *cuts], [*cuts, end], strict=True)


def _windows(text: str, start: int, end: int, size: int) -> Iterator[Span]:
    """Pieces of at most `size` characters, cut at the most natural break in each one's second half."""
    while end - start > size:
        breaks = (pattern.search(text, start + size // 2, start + size) for pattern in _LAST_BREAKS)
        cut = next((found.end() for found in breaks if found), start + size)
        yield from _trimmed(text, start, cut)
        start = cut
    yield from _trimmed(text, start, end)


def _trimmed(text: str, start: int, end: int) -> list[Span]:
    piece = text[start:end]
    return [(end - len(piece.lstrip()), start + len(piece.rstrip()))] if piece.strip() else []


def _is_wrapped(text: str, last_end: int, start: int) -> bool:
    """Whether the piece at `start` carries on an unfinished sentence, across a line end."""
    gap = text[last_end:start]
    finished = _ENDS_SENTENCE.search(text[max(0, last_end - 8) : last_end])
    return last_end > 0 and text[start].islower() and not finished and not gap.strip(" \t\r\n>")


def _context(text: str, sentence_start: int, start: int) -> str:
    if start - sentence_start <= CONTEXT_CHARACTERS:
        return text[sentence_start:start]
    return regex.sub(r"^\S{0,20}\s", "", text[start - CONTEXT_CHARACTERS : start])
