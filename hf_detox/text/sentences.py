"""Where a piece of prose ends. No cut depends on the words after it, so a stream is cut as the whole text is."""

import re
from dataclasses import dataclass

import regex
from sentencex import get_sentence_boundaries

from hf_detox.text.protected import INLINE_CODE, LONGEST_INLINE_CODE

REMOVED = "[removed]"
WINDOW_CHARACTERS = 200
VIEW_CHARACTERS = WINDOW_CHARACTERS + LONGEST_INLINE_CODE + 10

_STOP = r"""(?P<line>\r\n?|\n) | (?P<removed>\[removed\]) | (?P<bar>%s)
  | (?P<sentence>(?<![.!?])[.!?]++["'”’)\]*_]*+(?=\s) | [。！？](?=[^。！？]))"""
_PROSE_STOP = regex.compile(_STOP % r"(?<![A-Za-z])\| | \|(?=[^A-Za-z])", regex.VERBOSE)  # "sh|t" is one word
_TABLE_STOP = regex.compile(_STOP % r"\|", regex.VERBOSE)
_LAST_BREAKS = [
    regex.compile(pattern, regex.REVERSE)
    for pattern in (r"[.!?…]\s", r"[,;:—–]\s", r"\s(?=(?:and|but|because|so|or|which|when)\s)", r"\S\S\s", r"\s")
]


@dataclass(frozen=True, slots=True)
class Stop:
    """A piece ends at `end` and the next may begin at `following`. `cause` is a group of `_STOP`, space or window."""

    end: int
    following: int
    cause: str


def find_stop(view: str, is_whole: bool, in_table: bool) -> Stop | None:
    """The end of the piece that `view` starts with, or None if only more text can tell."""
    if blank := len(view) - len(view.lstrip(" \t")):
        return Stop(0, blank, "space")
    if "`" in view:  # inline code holds full stops, spaces and bars that end nothing
        view = INLINE_CODE.sub(lambda code: "X" * len(code[0]), view if is_whole else view.rstrip("`"))
        view = view if is_whole else view.partition("`")[0]
    for stop in (_TABLE_STOP if in_table else _PROSE_STOP).finditer(view, 0, WINDOW_CHARACTERS + len(REMOVED)):
        is_sentence = stop.lastgroup == "sentence"
        end = stop.end() if is_sentence else stop.start()
        if end <= WINDOW_CHARACTERS and (not is_sentence or _ends_sentence(view[:end], stop.start())):
            return Stop(end, stop.end(), str(stop.lastgroup))
    if is_whole and len(view) <= WINDOW_CHARACTERS:
        return Stop(len(view), len(view), "line")
    if is_whole or len(view) >= WINDOW_CHARACTERS + len(REMOVED):
        cut = natural_cut(view, 0, WINDOW_CHARACTERS)
        return Stop(cut, cut, "window")
    return None


def natural_cut(text: str, start: int, size: int) -> int:
    """The most natural break in the second half of the `size` characters from `start`."""
    breaks = (pattern.search(text, start + size // 2, start + size) for pattern in _LAST_BREAKS)
    return next((found.end() for found in breaks if found), start + size)


def _ends_sentence(text: str, mark: int) -> bool:
    """Whether the full stop at `mark` is not an abbreviation's."""
    probe = re.sub(r"\s", " ", text) + " A"  # sentencex panics at some spaces outside ASCII
    return any(found["start_index"] > mark for found in get_sentence_boundaries("en", probe))
