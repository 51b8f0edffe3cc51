"""Telling whether a model, or this package, is still the one that an interrupted job began with."""

from pathlib import Path
from typing import Any

from hf_detox.models.catalogue import WEIGHTS
from hf_detox.models.loading import find_file


def fingerprint(source: str | Path | None) -> Any:
    """A JSON value that changes with a folder's files or a Hub model's commit. None stands for the package itself."""
    if source is None:
        return [_files(WEIGHTS.parents[1], "**/*.py"), _files(WEIGHTS, "**/*.safetensors")]
    if Path(source).is_dir():
        return [file for pattern in ("*", "denoiser/*", "classifier/*") for file in _files(Path(source), pattern)]
    return str(
        find_file(source, "config.json")
        or find_file(source, "adapter_config.json")
        or find_file(source, "guard_config.json")
        or find_file(source, "denoiser/config.json")
    )


def _files(folder: Path, pattern: str) -> list[tuple[str, int, int]]:
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.glob(pattern))]
