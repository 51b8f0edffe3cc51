"""From a grid of cells, as in a CSV file or a sheet, to rows under a header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, tee, zip_longest
from typing import Any

from hf_detox.tables.formats import Row, offer

Line = tuple[int, Sequence[Any]]  # where a row of cells starts, and the cells

TITLE_ROWS = 20
FENCE = re.compile(r"\s*```\w*\s*")  # around a table that was copied from Markdown


def loosely(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def width(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that holds something."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1] is not None and str(cells[at - 1]).strip()), 0)


def top_of(lines: Iterable[Line]) -> list[Line]:
    return list(islice((line for line in lines if width(line[1])), TITLE_ROWS))


def holding(top: Sequence[Line], expected: Sequence[str]) -> list[int]:
    """The indices of the rows that hold an `expected` name."""
    wanted = set(map(loosely, expected))
    return [at for at, (_, cells) in enumerate(top) if wanted & set(map(loosely, cells))]


def header_at(top: Sequence[Line], expected: Sequence[str]) -> int:
    """The header is the row that holds an `expected` name. A title is a lone cell above wider rows."""
    named = [at for at in holding(top, expected) if not _is_data(top, at, is_guess=len(expected) > 1)]
    candidates = named or [at for at, (_, cells) in enumerate(top) if not _is_fence(cells)] or [0]
    wide = next((at for at in candidates if width(top[at][1]) > 1), None)
    if wide is None:
        return candidates[0]
    # Above mostly lone cells, a wide row is a text of a single column, not a header.
    lone = [len(cells) == 1 for _, cells in top[wide + 1 :] if not _is_fence(cells)]
    return candidates[0] if not named and 2 * sum(lone) >= len(lone) else wide


def named_rows(
    lines: Iterator[Line], name: object, expected: Sequence[str], notes: set[str], remedy: str, pad: bool
) -> Iterator[Row]:
    """Blank rows and a title are left out. `remedy` is for a row with too many cells, and `pad` allows too few."""
    ahead, lines = tee(lines)
    top = top_of(ahead)
    del ahead  # or it would hold on to every row
    if not top:
        return
    start = header_at(top, expected)
    margin = min(_margin(cells) for _, cells in top[start:])  # a table need not start in the first column
    # The last column need not have a name, unless this row could also be a title that Excel padded.
    end = max(width(cells) for _, cells in (top[start:] if start in holding(top, expected) else [top[start]]))
    header = _names(top[start][1][margin:end], name)
    if start:
        notes.add(f"The header is line {top[start][0]} of {name}. What stands above it was left out as a title.")
    is_fenced = any(_is_fence(cells) for _, cells in top[:start])
    for number, cells in lines:
        # The only column's empty cell is saved as "", which is not a blank line.
        filled = width(cells) or (len(header) == 1 and cells == [""])
        if number <= top[start][0] or not filled or (is_fenced and _is_fence(cells)):
            continue
        is_outside, cells = bool(width(cells[:margin])), cells[margin:]
        if is_outside or filled > margin + len(header):
            raise ValueError(f"Line {number} of {name} has more cells than the header's {len(header)}. {remedy}")
        if len(cells) < len(header) and not pad:
            raise ValueError(
                f"Line {number} of {name} has only {len(cells)} of the header's {len(header)} cells. Quote cells that "
                "hold a line break, add the missing separators, or remove the line. "
                f"If its last cells are just empty, {offer('--pad-rows')}."
            )
        yield dict(zip_longest(header, cells[: len(header)]))


def _is_data(top: Sequence[Line], at: int, is_guess: bool) -> bool:
    """A name such as "comment" may also be a value. Taking its row for the header would drop the rows above."""
    number, cells = top[at]
    if is_guess and any(width(above) >= max(2, width(cells)) for _, above in top[:at]):
        return True
    if at == 0 or top[at - 1][0] < number - 1 or _is_fence(top[at - 1][1]) or _filled(top[at - 1][1]) < _filled(cells):
        return False
    # Only a title's one line, perhaps with a comma, is as full as the header right under it.
    return _filled(cells) > 2 or (at > 1 and (is_guess or _filled(cells) > 1))


def _filled(cells: Sequence[Any]) -> int:
    return sum(width([cell]) for cell in cells)


def _margin(cells: Sequence[Any]) -> int:
    return len(cells) - width(cells[::-1])


def _is_fence(cells: Sequence[Any]) -> bool:
    return width(cells) == 1 and bool(FENCE.fullmatch(str(cells[0])))


def _names(cells: Sequence[Any], name: object) -> list[str]:
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        found = "" if cell is None else str(cell)
        if found in names and found.strip():
            raise ValueError(f"{name} has two columns named '{found}'. Rename one.")
        names.append(f"unnamed_{number}" if found in names else found)
    return names
