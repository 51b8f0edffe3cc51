"""Whether a line is prose or code, from that line and those before it."""

from enum import Enum

import regex
from markdown_it import MarkdownIt

_LINE_MARKERS = regex.compile(r"(?:\s*(?:>|(?:[-*+]|\d{1,3}[.)]|#{1,6}|\[[ xX]\])(?=\s))){0,20}")
MOST_OPEN_LINES = 12

_MARKDOWN = MarkdownIt("commonmark").disable(["inline", "html_block", "reference"])
_MAY_BE_CODE = regex.compile(r"    |\t")
_PLAIN_START = regex.compile(r" {0,3}(?:[*_\"“]{0,3}\p{L}|[^\s`~].{7})")


class Kind(Enum):
    PROSE = "prose"
    FENCED = "fenced"
    INDENTED = "indented"


class Blocks:
    """Remembers only the lines that opened the blocks still open, so each line costs the same."""

    def __init__(self) -> None:
        self._open: list[str] = []
        self._in_fence = False

    def plain_lead(self, line: str) -> str | None:
        """The line's markers, if its start already shows it to be prose. More of the line cannot change that."""
        lead = line[: markers_end(line)]
        start = None if self._in_fence else _PLAIN_START.match(line, len(lead))
        indent = len(start[0]) - len(start[0].lstrip()) if start else 0
        return lead + " " * indent if start and not _MAY_BE_CODE.search(lead + " " * indent) else None

    def add(self, line: str) -> Kind:
        lead = self.plain_lead(line)
        may_be_lazy = lead == "" and self._open[-1:] != [""] and any(map(markers_end, self._open))
        if lead is not None and lead[:1] not in (" ", ">") and not may_be_lazy:
            self._open = [f"{lead}x"]
            return Kind.PROSE
        lines = [*self._open, line.rstrip("\r\n") if lead is None else f"{lead}x"]
        last = len(lines) - 1
        reaching = [token for token in _MARKDOWN.parse("\n".join(lines) + "\n") if token.map and token.map[1] > last]
        fence = next((token for token in reaching if token.type == "fence"), None)
        is_inside = bool(fence and fence.map and fence.content.count("\n") == last - fence.map[0])
        self._in_fence = is_inside
        if line.strip():
            firsts = sorted({token.map[0] for token in reaching if token.map} | ({last} if not is_inside else set()))
            if fence and fence.map and not is_inside:  # its first line may stay, as that of a list item
                lines[fence.map[0]] = lines[fence.map[0]].partition(fence.markup)[0] + "x"
                lines[last] = ""
            self._open = [lines[number] for number in firsts][-MOST_OPEN_LINES:]
        elif not is_inside and self._open[-1:] != [""]:
            self._open.append("")
        if fence and fence.map and is_inside:
            return Kind.FENCED if fence.map[0] < last else Kind.PROSE
        return Kind.INDENTED if any(token.type == "code_block" for token in reaching) else Kind.PROSE


def markers_end(line: str) -> int:
    """Where a line's quote marks, bullets and heading marks end."""
    found = _LINE_MARKERS.match(line)
    return found.end() if found else 0
