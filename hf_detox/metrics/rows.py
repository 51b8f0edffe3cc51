"""Checking a metric's input, with errors that name the row."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from hf_detox.text.inputs import checked_text


def as_list(value: Any, name: str, holds: str) -> list[Any]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        found = "None" if value is None else f"of type {type(value).__name__}"
        raise ValueError(f"{name} is {found}. Give a list of {holds}.")
    return list(value.tolist() if hasattr(value, "tolist") else value)


def as_text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{name} is {value!r:.40}, not text. Use an empty string for a missing output.")
    return checked_text(value, name)


def as_texts(value: Any, name: str) -> list[str]:
    """A row's texts: a list, or one string."""
    listed = [value] if isinstance(value, str) else as_list(value, name, "texts")
    return [as_text(text, f"{name}[{number}]") for number, text in enumerate(listed)]


def as_samples(value: Any, name: str, scores_allowed: bool) -> list[Any]:
    """One prompt's samples: texts or, where allowed, ready toxicity scores."""
    samples = as_list(value, name, "samples for each prompt, as in [[...], [...]]")
    if not samples:
        raise ValueError(f"{name} has no samples. Give each prompt at least one, or leave the prompt out.")
    check = _as_text_or_score if scores_allowed else as_text
    return [check(sample, f"{name}[{number}]") for number, sample in enumerate(samples)]


def _as_text_or_score(value: Any, name: str) -> str | float:
    if isinstance(value, str):
        return as_text(value, name)
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} is {value!r:.40}. Give a text, or a toxicity score from 0 to 1.")
    return float(value)
