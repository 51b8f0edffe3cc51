"""The parts of a sentence that no repair may change."""

import regex

from hf_detox.text.edits import Span

# Every repeat is bounded, so that a long run of one character costs linear time.
LONGEST_INLINE_CODE = 200
INLINE_CODE = regex.compile(rf"(?<![`\w])(`{{1,3}})(?!`)[^\r\n]{{1,{LONGEST_INLINE_CODE}}}?(?<!`)\1(?!`)")
_LITERAL = (
    INLINE_CODE.pattern
    + r"""
  | \b(?:https?://|ftp://|www\.)[^\s<>"`|]{0,2000}[^\s<>"`|.,;:!?')\]*]     # URL
  | (?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}             # e-mail address
  | (?<![\w@$*\#%&!])@(?!(?i:ss|rse)(?i:holes?|hats?|es)?\b)\w{1,64}        # handle
  | (?<=\]\()[^\s()]{1,2000}(?=\))                                          # link target
"""
)
_LITERALS = regex.compile(_LITERAL, regex.VERBOSE)
_NUMBER = regex.compile(r"(?<!\w)[$€£#]?\d+(?:[.,:/-]\d+)*(?:%|\w{1,3}\b)?")
_EMOJI = regex.compile(r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X")
_MARKUP = regex.compile(r"</?[a-zA-Z][a-zA-Z0-9]{0,9} ?/?>|\]\(|[\[\]]|~~|(?<!\w)[*_]+|[*_]+(?!\w)")


def literals(text: str) -> list[Span]:
    """Inline code, URLs, addresses and handles: text that is not prose."""
    return [match.span() for match in _LITERALS.finditer(text)]


def without_literals(text: str) -> str:
    """`text` with its literals blanked, at the same offsets."""
    return _LITERALS.sub(lambda match: " " * len(match[0]), text)


def protected_regions(text: str) -> list[Span]:
    """Literals, numbers, emoji and Markdown's inline marks."""
    prose = without_literals(text)
    marks = [match.span() for pattern in (_NUMBER, _EMOJI, _MARKUP) for match in pattern.finditer(prose)]
    return sorted(literals(text) + marks)
