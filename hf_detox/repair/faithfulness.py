"""Promise 3: a repair changes only the toxic part. Rules on edits; no models."""

from collections import Counter
from collections.abc import Sequence

import regex

from hf_detox.text.edits import Edit, Span, apply_edits, find_edits, overlaps
from hf_detox.text.english import english_ranks, is_attested_word, is_english_word, is_everyday_word
from hf_detox.text.flagged import Flagged
from hf_detox.text.protected import protected_regions
from hf_detox.text.slips import mend_slips

MOST_WORDS_ADDED = 3
MOST_CLEAN_WORDS_LOST = 4
NEAR_WORDS = 2
FUNCTION_WORD_RANK = 400  # capitalised words commoner than this are taken for a sentence's start, not for names

_WORD = regex.compile(r"\w+(?:['’]\w+)*")
_ENDS_IN_WORD = regex.compile(r"\b[a-z]+ $|^[A-Z][a-z]+ $")
_ENDING = regex.compile(r"(?<=\p{L}-|\b\p{L}[.*-]{1,5})[a-z]+\b")
_LETTERS = regex.compile(r"\p{L}+")
_NEGATION = regex.compile(
    r"\b(?:not|no|never|none|nobody|nothing|nowhere|neither|nor|without|cannot|\w+n['’ ]t"
    r"|(?:do|does|did|is|are|was|were|ai|ca|wo|would|could|should|has|have|had)nt)\b",
    regex.IGNORECASE,
)
_NUMBER_WORD = regex.compile(
    r"(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w{3,5}teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|half|twice|dozen|hundred|thousand|[mb]illion)s?"
)
_DOUBLED = regex.compile(
    r"\b(\w+),? (?:and |or )?\1\b|[,;:] ?[,;:.!?]|^[,;:.]|\(\)|\"\"|\b(?:an?|the|your|my)[.,!?]", regex.IGNORECASE
)


def edit_sets(sentence: Flagged, proposal: str) -> list[list[Edit]]:
    """The proposal as edits, without those to protected text; and again with only those near a toxic span."""
    protected = _protected(sentence)
    edits = [edit for edit in find_edits(sentence.text, proposal) if not _only_touches(sentence.text, edit, protected)]
    edits = [edit for edit in edits if (sentence.text[edit.start : edit.end] + edit.replacement).strip()]
    near = [edit for edit in edits if _is_near(sentence, edit)]
    cosmetic = not any(_words(sentence.text[e.start : e.end]) != _words(e.replacement) for e in edits if e not in near)
    # A far change of case alone is the new start of a sentence whose old start was deleted, or a slip.
    return [found for found in ([near] if cosmetic else [near, edits]) if found]


def fault(sentence: Flagged, edits: Sequence[Edit]) -> str | None:
    """The rule that `edits` break, or None."""
    before, after = sentence.text, apply_edits(sentence.text, edits)
    old, new = Counter(_words(before)), Counter(_words(after))
    removed, added = old - new, new - old
    toxic = _toxic_words(sentence)
    if not new and not sentence.context.strip():
        return "nothing is left"
    allowed = [[before[a:b] for a, b in regions] for regions in (_protected(sentence), protected_regions(before))]
    if [after[start:end] for start, end in protected_regions(after)] not in allowed:
        return "protected text changed"
    if any(_negations(before) != _negations(apply_edits(before, [edit])) for edit in edits):
        return "a negation changed"
    if _names(sentence) - {word.lower() for word in _LETTERS.findall(after)}:
        return "a name was lost"
    if any(
        not _is_function_word(word) and "'" not in whole and (whole.startswith(word) or whole.endswith(word))
        for word in added
        for whole in removed
    ) or _strands_an_ending(before, after):
        return "a word was cut"
    if any(map(_NUMBER_WORD.fullmatch, (removed - toxic) + added)):
        return "a number changed"
    if not all(map(is_attested_word, added)) or set(after) - set(before) - set(map(chr, range(32, 127))) - {"’"}:
        return "a word was invented"
    if added.total() > removed.total() + MOST_WORDS_ADDED:
        return "a claim was added"
    if (removed - toxic).total() > MOST_CLEAN_WORDS_LOST + min(added.total(), 2):
        return "too much was lost"
    if _has_new_slip(sentence.context + before, sentence.context + after):
        return "the grammar broke"
    return None


def word_changes(sentence: Flagged, rewrite: str) -> tuple[int, int]:
    """How many clean words `rewrite` drops, and how many of the flagged words it keeps."""
    removed, toxic = Counter(_words(sentence.text)) - Counter(_words(rewrite)), _toxic_words(sentence)
    kept = [word for word in toxic - removed if not _is_function_word(word)]
    return (removed - toxic).total(), len(kept)


def _strands_an_ending(before: str, after: str) -> bool:
    """Whether the rest of "dull-witted" or "F..ing" is left to stand alone, and is no word by itself."""
    old, new = (Counter(_words(text)) - Counter(_ENDING.findall(text)) for text in (before, after))
    return any(new[end] > old[end] and not is_everyday_word(end) for end in _ENDING.findall(before))


def _toxic_words(sentence: Flagged) -> Counter[str]:
    return Counter(word for start, end in sentence.spans for word in _words(sentence.text[start:end]))


def _is_function_word(word: str) -> bool:
    return english_ranks().get(word.lower(), FUNCTION_WORD_RANK) < FUNCTION_WORD_RANK


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))


def _negations(text: str) -> int:
    return len(_NEGATION.findall(text))


def _has_new_slip(before: str, after: str) -> bool:
    doubled = len(_DOUBLED.findall(after)) > len(_DOUBLED.findall(before))
    return doubled or _unclosed(after) not in (_unclosed(before), (0, 0, 0)) or mend_slips(before, after) != after


def _unclosed(text: str) -> tuple[int, int, int]:
    return text.count('"') % 2, text.count("“") - text.count("”"), text.count("(") - text.count(")")


def _protected(sentence: Flagged) -> list[Span]:
    """Stars within a toxic word's span are its bleep, not Markdown."""
    return [
        (start, end)
        for start, end in protected_regions(sentence.text)
        if not (set(sentence.text[start:end]) == {"*"} and any(a <= start and end <= b for a, b in sentence.spans))
    ]


def with_emphasis(text: str, spans: Sequence[Span]) -> tuple[Span, ...]:
    """`spans`, each with the stars that emphasise it and nothing else, which go if it goes."""
    widened = []
    for start, end in spans:
        before, after = text[:start], text[end:]
        stars = min(len(before) - len(before.rstrip("*")), len(after) - len(after.lstrip("*")))
        widened.append((start - stars, end + stars))
    return tuple(widened)


def _only_touches(text: str, edit: Edit, protected: list[Span]) -> bool:
    """Whether `edit` is a miscopy of protected text, which is simply undone."""
    changed = [index for index in range(edit.start, edit.end) if not text[index].isspace()]
    return all(overlaps((index, index + 1), protected) for index in changed) and overlaps(
        (edit.start, edit.end), protected
    )


def _is_near(sentence: Flagged, edit: Edit) -> bool:
    gaps = (sentence.text[min(end, edit.end) : max(start, edit.start)] for start, end in sentence.spans)
    return not sentence.spans or any(len(_WORD.findall(gap)) <= NEAR_WORDS for gap in gaps)


def _names(sentence: Flagged) -> set[str]:
    """Capitalised words outside the toxic spans, unless the whole sentence is capitalised."""
    words = list(_LETTERS.finditer(sentence.text))
    capitalised = [word for word in words if word[0][0].isupper()]
    if len(words) > 3 and len(capitalised) > 0.7 * len(words):
        capitalised = [word for word in capitalised if not is_english_word(word[0])]
    kept = [word for word in capitalised if not overlaps(word.span(), sentence.spans) and len(word[0]) > 1]
    rare = [word for word in kept if not _is_function_word(word[0])]
    after_a_word = [word for word in kept if word[0].istitle() and _ENDS_IN_WORD.search(sentence.text[: word.start()])]
    return {word[0].lower() for word in rare + after_a_word}
