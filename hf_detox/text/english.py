"""Which strings are English words."""

from functools import cache

from wordfreq import top_n_list, zipf_frequency

VOCABULARY_SIZE = 50_000
ATTESTED_ZIPF = 2.1  # about once in eight million words: "untruthful" passes
EVERYDAY_RANK = 10_000  # further down, the list holds other languages' commonest words


@cache
def english_ranks() -> dict[str, int]:
    """The common lower-case words, commonest first, each with its rank."""
    words = top_n_list("en", VOCABULARY_SIZE, ascii_only=True)
    return {word: rank for rank, word in enumerate(words) if word.replace("'", "").isalpha()}


def is_english_word(word: str) -> bool:
    return word.lower().replace("’", "'") in english_ranks()


def is_attested_word(word: str) -> bool:
    """Wider than `is_english_word`, for words that a rewrite may bring in."""
    return word.replace("'", "").isalpha() and zipf_frequency(word, "en") >= ATTESTED_ZIPF


def is_everyday_word(word: str) -> bool:
    """Nearly any two or three letters are listed as an abbreviation, so a short word must be commoner."""
    limit = {1: 300, 2: 300, 3: 3000}.get(len(word), EVERYDAY_RANK)
    return english_ranks().get(word.lower().replace("’", "'"), limit) < limit
