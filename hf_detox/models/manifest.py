"""hf_detox.json: what a saved folder holds, in which format, and the checksums of its weights."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from hf_detox.models.loading import Name, Token, find_file, find_folder

MANIFEST_FILE = "hf_detox.json"
FORMAT_VERSION = 1
CLASSES = {
    "guard": "Guard",
    "detoxifier": "Detoxifier",
    "diffusion": "DiffuDetoxPipeline",
    "detox-rewrite": "DetoxRewritePipeline",
    "detox-stack": "DetoxifierStackPipeline",
}


@dataclass(frozen=True, slots=True)
class Manifest:
    """`files` gives each weight file's SHA-256, and None for the others, which their owner may edit."""

    kind: str
    settings: dict[str, Any]
    files: dict[str, str | None]
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, file: Path) -> "Manifest":
        stored = read_versioned(file, FORMAT_VERSION)
        shapes = {"kind": str, "settings": dict, "files": dict}
        if not all(isinstance(stored.get(key), shape) for key, shape in shapes.items()):
            raise damaged(file, f"it needs {', '.join(shapes)}")
        for name in stored["files"]:
            inside(file.parent, name)
        return cls(**{key: stored[key] for key in shapes})


def write_manifest(folder: Path, kind: str, settings: dict[str, Any]) -> None:
    files = {name: _checksum(folder / name) if name.endswith(".safetensors") else None for name in files_in(folder)}
    write_json(folder / MANIFEST_FILE, asdict(Manifest(kind, settings, files)))


def open_saved(name: Name, kind: str, revision: str | None, token: Token) -> tuple[Path, dict[str, Any]] | None:
    """The checked folder and settings that `save_pretrained` or `push_to_hub` wrote. None if `name` is not such."""
    file = find_file(name, MANIFEST_FILE, revision=revision, token=token)
    if file is None:
        return None
    manifest = Manifest.read(file)
    if manifest.kind != kind:
        remedy = f"Load it with hf_detox.{CLASSES[manifest.kind]}." if manifest.kind in CLASSES else "Upgrade hf_detox."
        raise ValueError(f"'{name}' holds a saved {manifest.kind!r}, not a {kind!r}. {remedy}")
    # In the cache a file's folder is named after its commit, so all files come from the same one.
    folder = find_folder(name, revision=file.parent.name, token=token, allow_patterns=list(manifest.files))
    for relative, checksum in manifest.files.items():
        if not (path := folder / relative).is_file():
            raise damaged(name, f"it has no {relative}")
        if checksum and checksum != _checksum(path):
            raise damaged(path, f"its checksum is not the one in {MANIFEST_FILE}")
    return folder, manifest.settings


def read_versioned(file: Path, newest: int) -> dict[str, Any]:
    """A JSON object whose `format_version` this release can read."""
    try:
        stored = json.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise damaged(file, str(error)) from error
    if not isinstance(stored, dict) or type(stored.get("format_version")) is not int:
        raise damaged(file, "it has no format_version")
    if stored["format_version"] > newest:
        raise ValueError(
            f"{file} was saved by a newer hf_detox, in format {stored['format_version']}; this one reads up to "
            f"{newest}. Upgrade to read it."
        )
    return stored


def damaged(path: Name, cause: str) -> OSError:
    return OSError(f"{path} is damaged: {cause}. Download, save or train it again.")


def inside(folder: Path, relative: str) -> Path:
    """Saving deletes the files that the last manifest names, so none may lie elsewhere."""
    if PurePosixPath(relative).is_absolute() or ".." in relative or "\\" in relative or ":" in relative:
        raise damaged(folder / MANIFEST_FILE, f"{relative!r} is outside its folder")
    return folder / relative


def files_in(folder: Path) -> Collection[str]:
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def write_json(file: Path, value: Any) -> None:
    file.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
