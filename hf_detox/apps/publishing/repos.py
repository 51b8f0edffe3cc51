"""Every Hub repo of the project, laid out in a scratch folder before anything is uploaded."""

import re
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import DatasetCard, RepoCard
from huggingface_hub.utils import validate_repo_id

import hf_detox
from hf_detox.apps.publishing.package import build_wheel, copy_folder, find_checkout, put_in_space
from hf_detox.models import catalogue
from hf_detox.models.cards import CARD_FILE, INSTALL, Card, shipped_card, standalone

OFFENSIVE_TAG = "not-for-all-audiences"

_MODELS = {
    catalogue.GUARD: ("detox-guard", "Guard"),
    catalogue.DETOXIFIER: ("detoxifier", "Detoxifier"),
    catalogue.DIFFUSION: ("diffudetox", "DiffuDetoxPipeline"),
}
_INSTALL = """It needs the `hf_detox` package, which is not on PyPI:

```sh
hf download {namespace}/hf_detox {wheel} --local-dir .
pip install {wheel}
```"""
_PUBLISHED = re.compile(r"hf download \S+/hf_detox ")  # only publish writes this in a card
_ADAPTER_USAGE = """```python
from transformers import AutoModelForSequenceClassification

from hf_detox.models.hardware import choose_hardware
from hf_detox.models.loading import load_model, load_tokenizer

model = load_model(AutoModelForSequenceClassification, "REPO", choose_hardware("cpu"))
inputs = load_tokenizer("REPO")("The printer is broken.", return_tensors="pt")
print(model.config.id2label, model(**inputs).logits)
```"""
_PACKAGE = Card(
    {"license": "apache-2.0"},
    "# hf_detox\n\nThe Python package that repairs toxic text instead of blocking it, as a wheel with its weights. "
    "**Its training labels and word lists hold offensive text.**",
    '```sh\nhf-detox rewrite "what the hell is this"\n```',
)


@dataclass(frozen=True, slots=True)
class Upload:
    """`replaced` matches the files that an earlier release may have left in the repo."""

    name: str
    kind: str
    folder: Path
    replaced: tuple[str, ...] = ()

    @property
    def sdk(self) -> str | None:
        return RepoCard.load(self.folder / CARD_FILE).data.get("sdk")

    def check_place(self, present: Collection[str], fetch: Callable[[str], Path]) -> None:
        """A name such as `detoxifier` may already be that of a model which its owner trained."""
        if self.kind != "model" or not any(file.endswith((".safetensors", ".bin")) for file in present):
            return
        card = fetch(CARD_FILE).read_text(encoding="utf-8", errors="replace") if CARD_FILE in present else ""
        if not _PUBLISHED.search(card):
            raise FileExistsError(
                f"'{self.name}' holds a model that publish did not put there. Rename it, or choose another namespace."
            )


def prepare(namespace: str, antidote: Path | None, scratch: Path) -> list[Upload]:
    """The demo comes last, since it is the one that may need a paid plan."""
    validate_repo_id(f"{namespace}/hf_detox")
    checkout, uploads = find_checkout(), list[Upload]()

    def add(name: str, kind: str, *replaced: str) -> Path:
        uploads.append(Upload(f"{namespace}/{name}", kind, scratch / "repos" / name, replaced))
        return uploads[-1].folder

    if antidote:
        _copy_antidote(antidote, add("antidote", "dataset"))
    wheel = build_wheel(checkout, scratch)
    (package := add("hf_detox", "model", "*.whl")).mkdir(parents=True)
    shutil.copyfile(wheel, package / wheel.name)
    (package / CARD_FILE).write_text(_PACKAGE.render(namespace), encoding="utf-8")
    for weights in sorted(catalogue.WEIGHTS.iterdir()):
        if any(weights.rglob("*.safetensors")):
            name = _MODELS[weights][0] if weights in _MODELS else f"detox-{weights.name.replace('_', '-')}"
            _stage_weights(weights, add(name, "model", "*.safetensors"), f"{namespace}/{name}")
    for top, kind, suffix in (
        ("pipelines", "model", ""),
        ("dataset_scripts", "dataset", "-builder"),
        ("metrics", "space", ""),
    ):
        for card in sorted((checkout / top).glob(f"*/{CARD_FILE}")):
            copy_folder(card.parent, folder := add(card.parent.name + suffix, kind))
            text = card.read_text(encoding="utf-8").replace(f'"{top}/{card.parent.name}"', f'"{uploads[-1].name}"')
            (folder / CARD_FILE).write_text(standalone(text), encoding="utf-8")
    copy_folder(checkout / "spaces" / "demo", space := add("detox-demo", "space", "hf_detox/**"))
    put_in_space(wheel, space)
    install = _INSTALL.format(namespace=namespace, wheel=wheel.name)
    for card in (upload.folder / CARD_FILE for upload in uploads):
        card.write_text(card.read_text(encoding="utf-8").replace(INSTALL, install), encoding="utf-8")
    return uploads


def _stage_weights(weights: Path, folder: Path, name: str) -> None:
    if weights in _MODELS:
        card = getattr(hf_detox, _MODELS[weights][1]).from_pretrained().stage(folder).card
    else:
        copy_folder(weights, folder)
        card = shipped_card(weights, _ADAPTER_USAGE)
    (folder / CARD_FILE).write_text(card.render(name), encoding="utf-8")


def _copy_antidote(source: Path, folder: Path) -> None:
    """Only the set's two files go, whatever else lies beside them."""
    from hf_detox.antidote.builder import DATA_FILE

    folder.mkdir(parents=True)
    for name in (DATA_FILE, CARD_FILE):
        if not (source / name).is_file():
            raise FileNotFoundError(f"{source} has no {name}. Pass the --output folder of `hf-detox antidote`.")
        shutil.copyfile(source / name, folder / name)
    card = DatasetCard.load(folder / CARD_FILE)
    card.data.tags = list(dict.fromkeys([*(card.data.get("tags") or []), OFFENSIVE_TAG]))
    card.save(folder / CARD_FILE)
