"""What both tasks store: their keywords, their guard and their rewriter, and a card."""

import json
from pathlib import Path
from typing import Any

from hf_detox.models.cards import CARD_FILE, Card
from hf_detox.models.manifest import CLASSES, inside
from hf_detox.models.saving import Saveable
from hf_detox.repair.parts import Parts

_PARTS = ("guard", "detoxifier")
_TEXT = """# {task}

{summary} Clean text comes back byte for byte. A rude sentence gets a small edit, which is checked again. A threat, an
attack on a group, or a sentence with no safe rewrite becomes `[removed]`.

- **Settings:** `{keywords}`, with the method `{method}`. They are in `hf_detox.json`.
- **From the installed package:** {installed}. Their cards are in `hf_detox/models/weights`.
- **Data, licences and figures:** in the cards of [the guard](guard/README.md) and [the rewriter](detoxifier/README.md).
  These settings were not measured on their own.
- **Limits:** English only. The guarantee is relative to the guard: sarcasm, veiled threats and stereotypes with no rude
  word often pass. A rewrite may be clumsy or change the meaning."""
_USAGE = """```python
import hf_detox

task = hf_detox.{name}.from_pretrained("REPO"{needed})
print(task({example}))
```

`pipeline(model="REPO", trust_remote_code=True{needed})` gives the same."""


def write_parts(parts: Parts, keywords: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A shipped guard or rewriter is copied too. The denoiser that tries first under "both" stays the package's."""
    plain = {name: _plain(name, value) for name, value in keywords.items()}
    proposer = parts.proposer()
    rewriter = getattr(proposer, "pipeline", proposer)
    if not isinstance(rewriter, Saveable):
        raise TypeError(f"A {type(rewriter).__name__} cannot be saved. Use a Detoxifier or a DiffuDetoxPipeline.")
    for name, part in zip(_PARTS, (parts.guard, rewriter), strict=True):
        card = part.stage(folder / name).card
        (folder / name / CARD_FILE).write_text(card.render("."), encoding="utf-8")
    # A rewriter that was given as an object may be of another kind than `method` says.
    kind = "diffusion" if hasattr(rewriter, "denoiser") else "detoxifier"
    method = "both" if parts.method == "both" else kind
    return {"method": method, "keywords": plain, **{name: name for name in _PARTS}}


def read_parts(saved: dict[str, Any], folder: Path, given: dict[str, Any]) -> dict[str, Any]:
    """The constructor's keywords, with the caller's `given` ones on top. A part of None is the shipped one."""
    parts = {name: saved[name] and inside(folder, saved[name]) for name in _PARTS}
    method = given.get("method") or saved["method"]
    is_diffusion = parts["detoxifier"] and (parts["detoxifier"] / "denoiser").is_dir()
    if is_diffusion and method == saved["method"] == "both" and "detoxifier" not in given:
        from hf_detox.diffusion.pipeline import DiffuDetoxPipeline

        # Under "both" the constructor takes a folder for a Detoxifier's.
        hardware = {name: given.get(name) for name in ("device", "dtype")}
        parts["detoxifier"] = DiffuDetoxPipeline.from_pretrained(parts["detoxifier"], **hardware)
    elif (method == "diffusion") != bool(is_diffusion):
        parts["detoxifier"] = None
    # As in the constructor, a caller's own rewriter has no other in front of it unless they ask.
    if given.get("detoxifier") is not None and not given.get("method") and method == "both":
        method = "detoxifier"
    keywords = {**saved["keywords"], **parts}
    if "generation_config" in keywords:
        from transformers import GenerationConfig

        keywords["generation_config"] = GenerationConfig(**keywords["generation_config"])
    return keywords | given | {"method": method}


def task_card(
    task: str, saved: dict[str, Any], summary: str, example: str, needed: str = "", base: str | None = None
) -> Card:
    keywords = json.dumps(saved["keywords"]).replace("`", "'")
    first_try = "the denoiser that has the first try, " if saved["method"] == "both" else ""
    installed = f"{first_try}the ranker and the risk scorer"
    return Card(
        {"base_model": base} if base else {},
        _TEXT.format(task=task, summary=summary, keywords=keywords, method=saved["method"], installed=installed),
        _USAGE.format(name=CLASSES[task], example=example, needed=needed),
    )


def _plain(name: str, value: Any) -> Any:
    def converted(item: Any) -> Any:
        return item.to_diff_dict() if name == "generation_config" else item.tolist()

    try:
        return json.loads(json.dumps(value, default=converted))
    except (TypeError, AttributeError) as error:
        raise TypeError(
            f"'{name}' cannot be stored as JSON. Make the pipeline without it, and pass it to a call or to "
            "from_pretrained."
        ) from error
