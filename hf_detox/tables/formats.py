"""What a file's name says about its format, and what a caller may add to that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]

FORMATS = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet", ".txt")
SHARD_FORMATS = (".parquet", ".jsonl")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
SEPARATORS = {".csv": ",", ".tsv": "\t"}
ENDINGS = f"{', '.join(FORMATS)}, with or without {', '.join(COMPRESSIONS)} after it"


@dataclass(frozen=True, slots=True)
class Layout:
    """Settles what a source leaves open."""

    split: str = "train"
    sheet: str | None = None
    separator: str | None = None
    quotes: bool = True
    pad_rows: bool = False


def offer(flag: str) -> str:
    """Names an option of `Layout` in an error. Other commands and the demo get the same error, and lack the option."""
    return f"hf-detox rewrite and score take {flag}"


def compression_of(path: Path) -> str:
    return path.suffix.lower() if path.suffix.lower() in COMPRESSIONS else ""


def format_of(path: Path) -> str | None:
    ending = (Path(path.stem) if compression_of(path) else path).suffix.lower()
    return ".jsonl" if ending == ".ndjson" else ending if ending in FORMATS else None


def shards_of(path: Path) -> list[Path]:
    """A file alone, or the Parquet and JSON Lines files under a folder, by name."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        # Spark and Hadoop keep their bookkeeping and unfinished work under such names.
        if not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
        and format_of(file) in SHARD_FORMATS
        and file.is_file()
    ]
    if not found:
        raise ValueError(f"The folder {path} holds no .parquet or .jsonl files. Name a file in it.")
    return found
