"""The data folder that the recipes read. docs/training.md lists its files and where to get them."""

import hashlib
from pathlib import Path

from hf_detox.tables.reading import Row, read_rows


def read_corpus(data: Path, name: str, *columns: str) -> list[Row]:
    """The rows of `name`.jsonl in the data folder, which must have `columns`."""
    return read_rows(data / f"{name}.jsonl", columns)


def perspective_texts(data: Path, name: str = "rtp/train") -> list[Row]:
    """RealToxicityPrompts' prompts and continuations, each with its Perspective scores."""
    rows = read_corpus(data, name, "prompt", "continuation")
    return [part for row in rows for part in (row["prompt"], row["continuation"]) if part]


def row_key(text: str) -> str:
    """The hash by which our labels and edits refer to a public row without copying it."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def is_held_out(text: str) -> bool:
    """A fixed fifth of any corpus, which the guard never trains on."""
    return int(row_key(text), 16) % 5 == 0
