"""Undoing the lower-casing and tokenising of research corpora."""

import re

_CONTRACTION = re.compile(r"(?<=\w) ?(['’]) ?(?=(?:s|t|m|re|ve|ll|d)\b)", re.IGNORECASE)
_BEFORE_CLOSER = re.compile(r" (?=[.,!?;:%)\]}…]|n['’]t\b)", re.IGNORECASE)
_OPENER = re.compile(r" ?([(\[{$]) ?")
_QUOTED = re.compile(r' ?" ?([^"]*?) ?"')
_JOINER = re.compile(r" ?[-/–—] ?| ['’](?!\w)")
_NEEDS_CAPITAL = re.compile(r"(^\W*|[.!?] )([a-z])|\bi\b")


def detokenize(text: str) -> str:
    """Space punctuation and contractions as people write them, on one line."""
    text = _CONTRACTION.sub(r"\1", " ".join(text.split()))
    text = _QUOTED.sub(r' "\1"', _OPENER.sub(r" \1", text))
    return _BEFORE_CLOSER.sub("", text).strip()


def sentence_case(text: str) -> str:
    """Capitalise the start of each sentence and the word "i"."""
    return _NEEDS_CAPITAL.sub(lambda match: match[0].upper(), text)


def canonical(text: str) -> str:
    """The one spelling shared by texts that differ only in case or in spaces before punctuation."""
    return sentence_case(_JOINER.sub(lambda match: match[0].strip(), detokenize(text.casefold())))
