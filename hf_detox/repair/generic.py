"""What lets `pipeline(model=repo, trust_remote_code=True)` open a saved task.

`pipeline()` insists on a config, a model and a class, so a saved task names these three. None of them is a language
model, which is why a saved stack cannot load as its bare base.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from transformers import PreTrainedConfig

import hf_detox
from hf_detox.models.loading import Name, Token
from hf_detox.models.manifest import CLASSES, write_json

ENTRY = '''"""The entry file for `pipeline(model=..., trust_remote_code=True)`. It needs hf_detox: see README.md."""

from hf_detox.repair.generic import SavedConfig, SavedPlace, SavedTask

__all__ = ["SavedConfig", "SavedPlace", "SavedTask"]
'''


class SavedConfig(PreTrainedConfig):
    model_type = "hf_detox"


@dataclass(frozen=True, slots=True)
class SavedPlace:
    """Stands in for the model, since only a model is told the revision and the token."""

    name: Name
    keywords: dict[str, Any]
    config_class: ClassVar[type] = SavedConfig

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """transformers calls this on every class that a repo names."""

    @classmethod
    def from_pretrained(cls, name: Name, revision: str | None = None, token: Token = None, **_: Any) -> "SavedPlace":
        return cls(name, {"revision": revision, "token": token})


class SavedTask:
    """Calling it gives the task's own pipeline."""

    _load_tokenizer = _load_processor = _load_feature_extractor = False
    _load_image_processor = _load_video_processor = False

    def __new__(cls, model: SavedPlace, task: str, **keywords: Any) -> Any:
        return getattr(hf_detox, CLASSES[task]).from_pretrained(model.name, **model.keywords, **keywords)


def write_entry(folder: Path, task: str) -> None:
    config = {
        "model_type": SavedConfig.model_type,
        "auto_map": {"AutoConfig": "pipeline.SavedConfig", "AutoModel": "pipeline.SavedPlace"},
        "custom_pipelines": {task: {"impl": "pipeline.SavedTask", "pt": ["AutoModel"], "type": "text"}},
    }
    write_json(folder / "config.json", config)
    (folder / "pipeline.py").write_text(ENTRY, encoding="utf-8")
