"""What counts as a text, and the error for what does not."""

from collections.abc import Iterable, Mapping

MAX_CHARACTERS = 1_000_000


def checked_texts(inputs: object) -> list[str]:
    """One text or an iterable of them, as a list. Errors never quote the text."""
    if isinstance(inputs, Iterable) and not isinstance(inputs, str | bytes | Mapping):
        return [checked_text(text, f"Item {number}") for number, text in enumerate(inputs)]
    return [checked_text(inputs, "The input")]


def checked_text(text: object, name: str) -> str:
    if not isinstance(text, str):
        found = "None" if text is None else f"of type {type(text).__name__}"
        raise TypeError(f"{name} is {found}, not text. Pass a string or a list of strings.")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"{name} has {len(text):,} characters, over the limit of {MAX_CHARACTERS:,}. Split it up.")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"{name} is not valid Unicode at character {error.start}. Check its encoding.") from None
    return text
