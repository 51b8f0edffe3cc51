"""Which files a loaded model came from, and whether they are still what it holds.

Saving copies those files where it can: in memory an adapter is merged, and layers may be cast or fused.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

from torch import nn

# A training folder also holds checkpoints and the user's data, which must not travel.
MODEL_FILES = (
    "config.json", "adapter_config.json", "guard_config.json", "generation_config.json", "*.safetensors",
    "*.safetensors.index*.json",
)  # fmt: skip

_ATTRIBUTE = "_hf_detox_origin"


@dataclass(frozen=True, slots=True)
class Origin:
    """`repo` is a Hub id, and then `folder` lies in the cache."""

    folder: Path
    repo: str | None
    files: dict[str, tuple[int, int]]
    writes: dict[str, int]

    @property
    def commit(self) -> str:
        return next(each.name for each in (self.folder, *self.folder.parents) if each.parent.name == "snapshots")


def remember(model: nn.Module, folder: Path, repo: str | None = None) -> None:
    setattr(model, _ATTRIBUTE, Origin(folder.absolute(), repo, _weight_files(folder), _writes(model)))


def origin_of(model: nn.Module) -> Origin | None:
    """None if we did not load it, or if it has been trained or wrapped since."""
    origin: Origin | None = vars(model).get(_ATTRIBUTE)
    if origin is None or any(hasattr(module, "base_layer") for module in model.modules()):
        return None
    return None if any(count > origin.writes.get(name, count) for name, count in _writes(model).items()) else origin


def copy_stored(model: nn.Module, folder: Path) -> bool:
    """Copy the safetensors and configs that `model` was loaded from. False if they no longer match it."""
    origin = origin_of(model)
    if origin is None or not origin.files or origin.files != _weight_files(origin.folder):
        return False
    folder.mkdir(parents=True, exist_ok=True)
    for file in (file for pattern in MODEL_FILES for file in origin.folder.glob(pattern)):
        shutil.copyfile(file, folder / file.name)
    return True


def _weight_files(folder: Path) -> dict[str, tuple[int, int]]:
    return {file.name: (file.stat().st_size, file.stat().st_mtime_ns) for file in folder.glob("*.safetensors")}


def _writes(model: nn.Module) -> dict[str, int]:
    """torch counts each tensor's in-place changes, such as an optimiser's steps."""
    return {name: weight._version for name, weight in model.named_parameters() if not weight.is_inference()}
