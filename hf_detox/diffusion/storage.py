"""The diffusion pipeline's files, with the entry files that `DiffusionPipeline.from_pretrained` looks for."""

from pathlib import Path
from typing import Any

import diffusers

from hf_detox.models import catalogue
from hf_detox.models.cards import weights_card
from hf_detox.models.manifest import write_json
from hf_detox.models.origin import copy_stored
from hf_detox.models.saving import Contents

_ENTRIES = {
    "pipeline.py": "DiffuDetoxPipeline",
    "denoiser/denoiser.py": "Denoiser",
    "scheduler/scheduler.py": "TextEmbeddingScheduler",
}
_ENTRY = '''"""An entry file for diffusers. It needs hf_detox: see README.md."""

from hf_detox.diffusion.{module} import {name}

__all__ = ["{name}"]
'''
_USAGE = """```python
import hf_detox

pipe = hf_detox.DiffuDetoxPipeline.from_pretrained("REPO")
print(pipe("The damn printer is broken.").texts)
```

`DiffusionPipeline.from_pretrained("REPO", trust_remote_code=True)` gives the same. To have each rewrite checked, use
`pipeline("detox-rewrite", method="diffusion", detoxifier="REPO")`."""
_LIMITS = "it verifies nothing, and writes only the words of its vocabulary. Use it through the loop."


def write_diffusion(pipeline: Any, folder: Path) -> Contents:
    if not copy_stored(pipeline.denoiser, folder / "denoiser"):
        pipeline.denoiser.save_pretrained(folder / "denoiser")
    pipeline.scheduler.save_pretrained(folder / "scheduler")
    pipeline.tokenizer.save_pretrained(folder / "tokenizer")
    index = {
        "_class_name": ["pipeline", "DiffuDetoxPipeline"],
        "_diffusers_version": diffusers.__version__,
        "denoiser": ["denoiser", "Denoiser"],
        "scheduler": ["scheduler", "TextEmbeddingScheduler"],
        "tokenizer": ["transformers", type(pipeline.tokenizer).__name__],
    }
    write_json(folder / "model_index.json", index)
    for file, name in _ENTRIES.items():
        (folder / file).write_text(_ENTRY.format(module=Path(file).stem, name=name), encoding="utf-8")
    backbone = pipeline.denoiser.config.backbone
    card = weights_card(folder, catalogue.DIFFUSION, "A DiffuDetox pipeline", backbone, _LIMITS, _USAGE)
    return Contents("diffusion", {}, card)
