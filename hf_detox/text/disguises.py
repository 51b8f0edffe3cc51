"""Reading through disguised spelling, with offsets that lead back to the original."""

import html
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product

import regex
from anyascii import anyascii
from confusable_homoglyphs.confusables import confusables_data

from hf_detox.text.edits import Edit, Span, apply_edits, span_after, span_before
from hf_detox.text.english import EVERYDAY_RANK, english_ranks, is_english_word, is_everyday_word

LONGEST_WORD = 24
EMOJI_READINGS = {
    "🖕": "fuck you", "╭∩╮": "fuck you", "🍆💦": "cock", "👉👌": "fuck", "💩": "shit", "🤡": "clown",
    "🐷": "pig", "🐖": "pig", "🐀": "rat", "🐒": "monkey", "🦍": "ape", "🔫": "gun", "🔪": "knife",
}  # fmt: skip
ABBREVIATIONS = {
    "kys": "go kill yourself", "gfy": "go fuck yourself", "gtfo": "get the fuck out", "stfu": "shut the fuck up",
    "foad": "fuck off and die",
}  # fmt: skip
STAND_INS = {
    "0": "o", "1": "il", "3": "e", "4": "a", "5": "s", "7": "t", "8": "b", "9": "g", "6": "g",
    "@": "a", "$": "s", "!": "i", "+": "t", "€": "e", "¢": "c", "|": "il",
}  # fmt: skip

_INVISIBLE = r"\p{Default_Ignorable_Code_Point}\p{Cf}\x00-\x08\x0e-\x1f\x7f"
_HIDDEN = regex.compile(rf"[{_INVISIBLE}\p{{M}}]")
_UNUSUAL_WORD = regex.compile(rf"[\w{_INVISIBLE}\u24b6-\u24e9\U0001f130-\U0001f189\uff01-\uff5e]+")
_CODED = regex.compile(r"&#?\w{2,8};|\x1b\[[\d;]{0,20}m|(?<=[A-Za-z])</?[a-z]{1,6}>(?=[A-Za-z])(?<!<br>|</?p>)")
_PLAIN = regex.compile(r"[ -~\s]*")
_EMOJI = regex.compile(rf"({'|'.join(EMOJI_READINGS)})[\p{{Emoji_Modifier}}\ufe0f]*")
_SPACED = regex.compile(
    r"(?<![\w'’])[A-Za-z0-9$@](?P<gap>[ \t._*/|-]{1,3}|,)(?:[A-Za-z0-9$@!](?P=gap)){1,40}[A-Za-z0-9$@](?![A-Za-z0-9'’])"
)
_WORD = regex.compile(r"[A-Za-z0-9@$][A-Za-z0-9@$!+€¢*#%|]*(?<![!+|])")
_BROKEN = regex.compile(
    r"(?<![\w'’])[A-Za-z]{1,12}(?:(?:[._*~\p{So}-]{1,2}[A-Za-z]{1,12}){1,4}| [A-Za-z]{1,12})(?![\w'’])"
)
_JOINT = regex.compile(r"[ ._*~\p{So}-]+")
_FLAG_LETTERS = regex.compile(r"(?:\p{Regional_Indicator}[ \u200b]?){2,24}\p{Regional_Indicator}")
_CAMEL_PART = regex.compile(r"[A-Z]?[a-z]+")
_BLEEP = regex.compile(r"[*#%]")


@dataclass(frozen=True, slots=True)
class PlainText:
    """A text in ordinary spelling, and the rounds of edits that made it so."""

    text: str
    rounds: tuple[Sequence[Edit], ...] = ()

    def to_original(self, start: int, end: int) -> Span:
        """Where a span of `text` stands in the original. A disguised word is covered whole."""
        for edits in reversed(self.rounds):
            start, end = span_before(edits, (start, end))
        return start, end

    def to_plain(self, start: int, end: int) -> Span:
        for edits in self.rounds:
            start, end = span_after(edits, (start, end))
        return start, end


class Speller:
    """Respells disguised words. Where a disguise fits several words, one of `rude_words` wins."""

    def __init__(self, rude_words: Iterable[str]) -> None:
        self.rude_words = dict.fromkeys(rude_words)
        self._respell = lru_cache(maxsize=65_536)(self._plain_word)

    def __call__(self, text: str) -> PlainText:
        steps: list[Callable[[str], list[Edit]]] = [self._spaced_words, self._altered_words, self._broken_words]
        if not _PLAIN.fullmatch(text) or _CODED.search(text):
            steps = [_coded_characters, _unusual_letters, _emoji, self._flag_letters, *steps]
        rounds = []
        for step in steps:
            if edits := step(text):
                text = apply_edits(text, edits)
                rounds.append(edits)
        return PlainText(text, tuple(rounds))

    def _spaced_words(self, text: str) -> list[Edit]:
        edits = []
        for match in _SPACED.finditer(text):
            step = len(match["gap"]) + 1
            letters, position = match[0][::step], match.start()
            for word in self._split_run(letters) if any(map(str.isalpha, letters)) else []:
                if len(word) > 1:
                    edits.append(Edit(position, position + (len(word) - 1) * step + 1, word))
                position += len(word) * step
        return edits

    def _split_run(self, letters: str) -> list[str]:
        """The likeliest words in a run of letters; what spells none stays as single letters."""
        best: list[tuple[float, list[str]]] = [(0.0, [])]
        for end in range(1, len(letters) + 1):
            options = [
                (best[end - 1][0] + (1 if letters[end - 1] in "aiAI" else 3), [*best[end - 1][1], letters[end - 1]])
            ]
            for start in range(max(0, end - LONGEST_WORD), end - 1):
                word = self._respell(letters[start:end]).lower()
                if word in self.rude_words or is_everyday_word(word):
                    rank = 0 if word in self.rude_words else english_ranks()[word]
                    options.append((best[start][0] + 1 + rank / EVERYDAY_RANK, [*best[start][1], letters[start:end]]))
            best.append(min(options))
        return best[-1][1]

    def _altered_words(self, text: str) -> list[Edit]:
        found = ((match, self._respell(match[0])) for match in _WORD.finditer(text))
        return [Edit(match.start(), match.end(), word) for match, word in found if word != match[0]]

    def _plain_word(self, written: str) -> str:
        """The word behind stretched letters, stars, or digits and signs; else `written` itself."""
        word = _stretched_at_most_thrice(written.lower())
        if word in ABBREVIATIONS:
            return ABBREVIATIONS[word]
        if word.isalpha() and not regex.search(r"(.)\1\1", word):
            return written if word in english_ranks() else self._glued_or_doubled(written)
        if len(word) > LONGEST_WORD or not regex.search(r"[a-z]|@\$", word):
            return written
        readings = self._bleeped(word) if _BLEEP.search(word) else _readings(word)
        rude = [reading for reading in readings if reading in self.rude_words]
        # Model numbers and quantities ("A55", "5h17m", "455k") are mostly digits.
        if sum(map(str.isdigit, word)) * 2 > len(word) and (len(word) < 5 or not rude):
            return written
        common = [reading for reading in readings if len(reading) > 2 and is_everyday_word(reading)]
        if rude or common:
            plain = rude[0] if rude else min(common, key=english_ranks().__getitem__)
            return plain.upper() if written.isupper() else plain.capitalize() if written[0].isupper() else plain
        return written

    def _glued_or_doubled(self, written: str) -> str:
        """An unknown word that is a rude one with a letter doubled, or rude and everyday words run together."""
        parts = _CAMEL_PART.findall(written)
        rude = [part.lower() in self.rude_words for part in parts]
        if (
            "".join(parts) == written
            and any(rude)
            and all(ok or is_everyday_word(part) for ok, part in zip(rude, parts, strict=True))
        ):
            return " ".join(parts)
        shorter = (written[: twin.start()] + written[twin.start() + 1 :] for twin in regex.finditer(r"(.)\1", written))
        return next((word for word in shorter if len(word) > 3 and word.lower() in self.rude_words), written)

    def _flag_letters(self, text: str) -> list[Edit]:
        """The letters that make up flags, where they spell a rude word."""
        found = (
            (match, regex.sub(r"[^a-z]", "", anyascii(match[0]).lower())) for match in _FLAG_LETTERS.finditer(text)
        )
        return [Edit(match.start(), match.end(), word) for match, word in found if word in self.rude_words]

    def _bleeped(self, word: str) -> list[str]:
        """The rude words that fit a starred one. Stars at its end may be Markdown's, and "a*b" is a product."""
        bare = word.rstrip("*#%")
        if len(word) < 4 or (len(bare) > 1 and bare in english_ranks()):
            return []
        letters = ["." if sign in "*#%@$!" else f"[{STAND_INS.get(sign, sign)}]" for sign in word]
        pattern = regex.compile("".join(letters[: len(bare)]) + f"(?:{''.join(letters[len(bare) :])})?")
        return sorted(filter(pattern.fullmatch, self.rude_words), key=lambda rude: len(rude) != len(word))

    def _broken_words(self, text: str) -> list[Edit]:
        """Rude words broken by a stop, a dash or a space, unless the parts are common words themselves."""
        edits: list[Edit] = []
        for match in _BROKEN.finditer(text, overlapped=True):
            whole = _JOINT.sub("", match[0])
            is_free = not edits or edits[-1].end <= match.start()
            if is_free and whole.lower() in self.rude_words and not all(map(is_everyday_word, _JOINT.split(match[0]))):
                edits.append(Edit(match.start(), match.end(), whole))
        return edits


def _stretched_at_most_thrice(word: str) -> str:
    return regex.sub(r"([a-z])\1{3,}", r"\1\1\1", word)


def _readings(word: str) -> list[str]:
    """What `word` could spell, with stand-ins as letters and each stretched run as one letter or two."""
    choices: list[Sequence[str]] = []
    for run in regex.finditer(r"(.)\1*", word):
        letters, length = STAND_INS.get(run[1], run[1]), len(run[0])
        choices.append([letter * size for letter in letters for size in ((2, 1) if length > 2 else (length,))])
    if sum(len(choice) > 1 for choice in choices) > 8:
        choices = [choice[-1:] for choice in choices]
    return ["".join(reading) for reading in product(*choices)]


def _coded_characters(text: str) -> list[Edit]:
    """HTML entities, and the terminal codes and tags that a reader never sees."""
    found = _CODED.finditer(text)
    return [Edit(match.start(), match.end(), html.unescape(match[0]) if match[0][0] == "&" else "") for match in found]


def _emoji(text: str) -> list[Edit]:
    return [Edit(match.start(), match.end(), f" {EMOJI_READINGS[match[1]]} ") for match in _EMOJI.finditer(text)]


def _unusual_letters(text: str) -> list[Edit]:
    """Full-width, styled, accented, look-alike and invisible characters. Real foreign words stay as they are."""
    edits = []
    for match in _UNUSUAL_WORD.finditer(text):
        if _PLAIN.fullmatch(match[0]) or not (visible := _HIDDEN.sub("", match[0])):
            continue
        styled = unicodedata.normalize("NFKC", visible)
        readings = ["".join(map(_look_alike, styled)), anyascii(styled)][
            : 2 if regex.search(r"[\p{Latin}\p{So}]", styled) else 1
        ]
        words = [reading for reading in readings if len(reading) > 2 and is_english_word(reading)]
        plain = (
            styled if styled.isascii() else words[0] if words else readings[0] if _mixes_scripts(styled) else match[0]
        )
        if plain != match[0]:
            edits.append(Edit(match.start(), match.end(), plain))
    return edits


def _mixes_scripts(word: str) -> bool:
    return bool(
        regex.search(r"[A-Za-z]", word) and regex.search(r"[\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}]", word)
    )


@cache
def _look_alike(character: str) -> str:
    """The ASCII letter that `character` looks like (Unicode's confusables), else its transliteration if it is Latin."""
    if character.isascii():
        return character
    twins = [twin["c"] for twin in confusables_data.get(character, []) if twin["c"].isascii() and twin["c"].isalpha()]
    if twins:
        return "I" if twins[0] == "l" and character.isupper() else str(twins[0])
    return anyascii(character) if regex.match(r"[\p{Latin}\p{So}]", character) else character
