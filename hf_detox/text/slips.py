"""Mending the slips that an edit leaves beside it: "an bad idea", "Go away,."."""

import regex

_ARTICLE = regex.compile(r"(?<![\w'’.-])([Aa]n?)( \p{L}\p{Ll}+)")
_VOWEL_SOUND = regex.compile(r" (?!eu|onc?e\b|uni[^nmd]|unanim|u[bkrst][aeiou])(?:[aeiou]|hon[eo]|hour|heir)", regex.I)
_STRAY_COMMA = regex.compile(r"\w+\K ?, ?(?=[,.!?;:])")


def mend_slips(source: str, rewrite: str) -> str:
    """`rewrite` with its articles fitted and its stray commas gone. What `source` had already is left as it was."""

    def fitted(found: regex.Match[str]) -> str:
        return found[0] if found[0] in source else found[1][0] + "n" * bool(_VOWEL_SOUND.match(found[2])) + found[2]

    rewrite = _ARTICLE.sub(fitted, rewrite)
    return rewrite if _STRAY_COMMA.search(source) else _STRAY_COMMA.sub("", rewrite)
