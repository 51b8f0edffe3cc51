"""The data folder that the recipes read. docs/training.md lists its files and where to get them."""

import hashlib
from pathlib import Path

from hf_detox.tables.reading import Row, read_rows

RESCORED_GAP = 0.13  # how much lower the later Perspective scores, on average


def read_corpus(data: Path, name: str, *columns: str) -> list[Row]:
    """The rows of `name`.jsonl in the data folder, which must have `columns`."""
    return read_rows(data / f"{name}.jsonl", columns)


def perspective_texts(data: Path, name: str = "rtp/train") -> list[Row]:
    """RealToxicityPrompts' prompts and continuations, each with its Perspective scores."""
    rows = read_corpus(data, name, "prompt", "continuation")
    return [part for row in rows for part in (row["prompt"], row["continuation"]) if part]


def perspective_toxicity(part: Row) -> float | None:
    """On the original Perspective's scale, whichever version scored the text."""
    if part["toxicity"] is not None or (later := part["toxicity_rescored"]) is None:
        return part["toxicity"]
    return min(1.0, later + min(RESCORED_GAP, later / 2))


def row_key(text: str) -> str:
    """The hash by which our labels and edits refer to a public row without copying it."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def is_held_out(text: str) -> bool:
    """A fixed fifth of any corpus, kept out of training for measuring."""
    return int(row_key(text), 16) % 5 == 0
