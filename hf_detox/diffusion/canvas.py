"""The canvas: a rewrite as three slots for each word of its source. Knows nothing about embeddings or noise.

A word's first slot copies it, blanks it or holds a new word. The other two are blank or hold words that follow.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby

import regex

from hf_detox.text.edits import Edit, Span, apply_edits, word_spans
from hf_detox.text.slips import mend_slips

SLOTS = 3
COPY, BLANK, FIRST_WORD = 0, 1, 2

_OPENS = regex.compile(r"(?:^|[(\[{“‘/-]|(?:^|\s)[\"'*_]+)$")
_CLOSES = regex.compile(r"[.,!?;:)\]}”…/-]")
_STARTS_SENTENCE = regex.compile(r"(?:^|[.!?…]\s|[\"“])\W*$")


@dataclass(frozen=True, slots=True)
class Canvas:
    """Punctuation marks and emoji count as words."""

    text: str
    spans: list[Span]

    @classmethod
    def of(cls, text: str) -> "Canvas":
        return cls(text, word_spans(text))

    def words(self) -> list[str]:
        return [self.text[start:end].lower().replace("’", "'") for start, end in self.spans]

    def changes(self, target: str) -> Iterator[tuple[int, int, list[str]]]:
        """Each run of words that `target` changes, and the words that take its place."""
        new = Canvas.of(target).words()
        for kind, first, last, start, end in SequenceMatcher(None, self.words(), new, autojunk=False).get_opcodes():
            if kind != "equal":
                yield first, last, new[start:end]

    def encode(self, target: str, numbers: Mapping[str, int]) -> list[list[int]] | None:
        """The slots that spell `target`, or None if it needs more of them or a word that has no number."""
        rows = [[COPY] for _ in self.spans]
        for first, last, words in self.changes(target):
            if not last or not all(word in numbers for word in words):
                return None
            # Aligned at the end, where a phrase's rude noun stands: in "an idiot", "idiot" becomes "misguided".
            new = [BLANK] * (last - first - len(words)) + [numbers[word] for word in words]
            rows[first:last] = [[number] for number in new[: last - first]]
            rows[last - 1] += new[last - first :]
        return None if any(len(row) > SLOTS for row in rows) else [row + [BLANK] * (SLOTS - len(row)) for row in rows]

    def decode(self, rows: Sequence[Sequence[int]], vocabulary: Sequence[str]) -> str:
        """The text that `rows` spell, with the source's case and spacing outside the changes."""
        edits, ended = [], 0
        for changed, run in groupby(enumerate(rows), key=lambda each: each[1][0] != COPY or max(each[1]) > BLANK):
            numbered = list(run)
            if changed:
                words = [word for number, row in numbered for word in self._spelt(number, row, vocabulary)]
                edit = self._edit(numbered[0][0], numbered[-1][0], words)
                edits += [edit] if edit.start >= ended else []
                ended = edit.end
        return mend_slips(self.text, apply_edits(self.text, edits)) if edits else self.text

    def _spelt(self, number: int, row: Sequence[int], vocabulary: Sequence[str]) -> list[str]:
        old = self.text[slice(*self.spans[number])]
        new = [vocabulary[choice - FIRST_WORD] for choice in row if choice >= FIRST_WORD]
        new = [word.replace("'", "’") if "’" in self.text else word for word in new]
        if len(old) > 1 and old.isupper() and (row[0] != COPY or self.text.isupper()):
            new = [word.upper() for word in new]
        elif old.istitle() and row[0] != COPY and self._is_in_title(number):
            new = [word.capitalize() for word in new]
        elif not self.text.islower():
            new = [regex.sub(r"^i\b", "I", word) for word in new]
        return [old, *new] if row[0] == COPY else new

    def _is_in_title(self, number: int) -> bool:
        neighbours = [self.text[slice(*span)] for span in self.spans[max(1, number - 1) : number + 2]]
        return sum(word.istitle() and word != "I" for word in neighbours) > 1

    def _edit(self, first: int, last: int, words: list[str]) -> Edit:
        """Replace the words from `first` to `last`, with the spaces around them."""
        start, end = self.spans[first][0], self.spans[last][1]
        head, tail = self.text[:start].rstrip(), self.text[end:].lstrip()
        left, right = self.text[len(head) : start], self.text[end : len(self.text) - len(tail)]
        stop = len(self.text) - len(tail)
        new = ""
        for word in words:
            new += word if _OPENS.search(new) or _CLOSES.match(word) else f" {word}"
        if new:
            left = "" if _CLOSES.match(new) else left or ("" if _OPENS.search(head) else " ")
            new = left + new + (right or (" " if tail[:1].isalnum() and not _OPENS.search(new) else ""))
        elif not left and _OPENS.search(head):
            new = ""
        else:
            new = max(left, right, key=lambda gap: ("\n" in gap, bool(gap))) if right or tail[:1].isalnum() else ""
        if self.text[start].isupper() and _STARTS_SENTENCE.search(self.text[:start]):
            if words:
                new = regex.sub(r"\w", lambda letter: letter[0].upper(), new, count=1)
            elif (following := regex.match(r"[a-z']+\b(?![.:@/]\S)", tail)) is not None:
                new, stop = new + following[0].capitalize(), stop + following.end()
        return Edit(len(head), stop, new)
