"""Finished pieces of a long job, kept on disk so that the same job carries on after a kill."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


@dataclass(frozen=True, slots=True)
class Journal:
    """A piece is filed under a hash of its settings and its input, so a changed job never gets an old result."""

    folder: Path

    def map(
        self, work: Callable[[list[Any]], list[Any]], items: Sequence[Any], settings: Any, size: int, title: str
    ) -> list[Any]:
        """`work` on `items`, `size` at a time. Its results must be JSON values."""
        self.folder.mkdir(parents=True, exist_ok=True)
        results = []
        with tqdm(total=len(items), desc=title, disable=None, leave=False) as bar:
            for first in range(0, len(items), size):
                piece = list(items[first : first + size])
                file = self.folder / f"{digest([settings, piece])}.json"
                if not file.exists():
                    write_whole(file, json.dumps(work(piece)))
                results += json.loads(file.read_text(encoding="utf-8"))
                bar.update(len(piece))
        return results


def write_whole(path: Path, text: str) -> None:
    """The file appears whole or not at all."""
    unfinished = path.with_name(path.name + ".unfinished")
    unfinished.write_text(text, encoding="utf-8")
    unfinished.replace(path)
