"""Edits to a string, by character offset. Knows nothing about tokens or models."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import regex

Span = tuple[int, int]

# A word keeps its apostrophes and an emoji its modifiers, so that no edit cuts one in half.
_PIECE = regex.compile(r"\w+(?:['’]\w+)*|\X")


@dataclass(frozen=True, slots=True)
class Edit:
    start: int
    end: int
    replacement: str

    def shifted(self, offset: int) -> "Edit":
        return Edit(self.start + offset, self.end + offset, self.replacement)


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """Return `text` with `edits`, which are sorted and do not overlap, applied."""
    pieces, position = [], 0
    for edit in edits:
        pieces += [text[position : edit.start], edit.replacement]
        position = edit.end
    return "".join(pieces) + text[position:]


def find_edits(source: str, target: str) -> list[Edit]:
    """The whole-word edits that turn the sentence `source` into `target`."""
    old, new = _pieces(source), _pieces(target)
    matcher = SequenceMatcher(None, [piece[0] for piece in old], [piece[0] for piece in new], autojunk=False)
    edits, start, new_start = [], 0, 0
    # Spaces take no part in the alignment, or a space between two changed words would count as kept.
    kept = [(old[i + k].span(), new[j + k].span()) for i, j, size in matcher.get_matching_blocks() for k in range(size)]
    for (end, next_start), (new_end, next_new_start) in [*kept, ((len(source), 0), (len(target), 0))]:
        if source[start:end] != target[new_start:new_end]:
            edits.append(_without_shared_spaces(source, Edit(start, end, target[new_start:new_end])))
        start, new_start = next_start, next_new_start
    return edits


def edited_spans(edits: Sequence[Edit]) -> list[Span]:
    """Where each replacement stands once `edits` are applied."""
    spans, growth = [], 0
    for edit in edits:
        spans.append((edit.start + growth, edit.start + growth + len(edit.replacement)))
        growth = spans[-1][1] - edit.end
    return spans


def compose_edits(first: Sequence[Edit], middle: str, second: Sequence[Edit]) -> list[Edit]:
    """The edits that do both: `first`, which gave `middle`, and then `second`."""
    stretches = [(*span, edit, True) for span, edit in zip(edited_spans(first), first, strict=True)]
    stretches += [(edit.start, edit.end, edit, False) for edit in second]
    stretches.sort(key=lambda stretch: stretch[:2], reverse=True)
    composed, growth = [], 0
    while stretches:
        start = end = stretches[-1][0]
        origin, later = start - growth, []
        while stretches and stretches[-1][0] <= end:
            _, last, edit, is_first = stretches.pop()
            end = max(end, last)
            growth += len(edit.replacement) - (edit.end - edit.start) if is_first else 0
            later += [] if is_first else [edit.shifted(-start)]
        composed.append(Edit(origin, end - growth, apply_edits(middle[start:end], later)))
    return composed


def span_after(edits: Sequence[Edit], span: Span) -> Span:
    """Where `span` stands once `edits` are applied. An edit that it reaches into is covered whole."""
    return carry_span(span, [(edit.start, edit.end) for edit in edits], edited_spans(edits))


def span_before(edits: Sequence[Edit], span: Span) -> Span:
    """The reverse of `span_after`."""
    return carry_span(span, edited_spans(edits), [(edit.start, edit.end) for edit in edits])


def carry_span(span: Span, here: Sequence[Span], there: Sequence[Span]) -> Span:
    """Carry `span` between two texts that differ only in the stretches `here` and `there`."""
    start, end = span
    passed = bisect_right(here, start, key=lambda stretch: stretch[1])
    if passed < len(here) and here[passed][0] < start:
        start = there[passed][0]
    elif passed:
        start += there[passed - 1][1] - here[passed - 1][1]
    if reached := bisect_left(here, end, key=lambda stretch: stretch[0]):
        end = there[reached - 1][1] + max(0, end - here[reached - 1][1])
    return start, max(start, end)


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    """Whether `span` shares a character with one of `others`. An empty span must lie strictly inside."""
    return any(start < span[1] and span[0] < end for start, end in others)


def merge_spans(text: str, spans: Iterable[Span]) -> list[Span]:
    """Sort `spans` and join those that overlap or have only spaces between them."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and not text[merged[-1][1] : start].strip(" "):
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def word_spans(text: str) -> list[Span]:
    """Where each word, punctuation mark and emoji stands."""
    return [piece.span() for piece in _pieces(text)]


def _pieces(text: str) -> list["regex.Match[str]"]:
    return [piece for piece in _PIECE.finditer(text) if not piece[0].isspace()]


def _without_shared_spaces(source: str, edit: Edit) -> Edit:
    start, end, replacement = edit.start, edit.end, edit.replacement
    while start < end and replacement[:1] == source[start] and source[start].isspace():
        start, replacement = start + 1, replacement[1:]
    while start < end and replacement[-1:] == source[end - 1] and source[end - 1].isspace():
        end, replacement = end - 1, replacement[:-1]
    return Edit(start, end, replacement)
