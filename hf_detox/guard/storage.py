"""The guard's files, with the classifier that scores in its place if it has one."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from transformers import AutoModelForSequenceClassification, TextClassificationPipeline

from hf_detox.guard.network import CONFIG_FILE, WEIGHTS_FILE, GuardNetwork
from hf_detox.guard.reader import Reader
from hf_detox.models import catalogue
from hf_detox.models.cards import weights_card
from hf_detox.models.classifier import Classifier
from hf_detox.models.hardware import Hardware
from hf_detox.models.labels import TOXIC
from hf_detox.models.loading import Token, find_file, load_model, load_tokenizer
from hf_detox.models.manifest import open_saved
from hf_detox.models.origin import copy_stored
from hf_detox.models.saving import Contents, store_model, stored_model

_USAGE = """```python
import hf_detox

guard = hf_detox.Guard.from_pretrained("REPO")
print(guard("what the hell is this"))
```"""
_LIMITS = "English only. Sarcasm, veiled threats and stereotypes with no rude word may pass."


class Scorer(NamedTuple):
    """A caller's classifier, as a model or a pipeline, and its toxic label."""

    source: Any
    label: str | int | None


def load_guard(
    source: Any, label: str | int | None, hardware: Hardware, revision: str | None, token: Token
) -> tuple[Reader, Scorer | None]:
    home: Any = catalogue.GUARD
    home_revision = None
    if isinstance(source, str | os.PathLike):
        if saved := open_saved(source, "guard", revision, token):
            home, entry = saved[0], saved[1].get("classifier")
            source, revision = stored_model(entry, home) if entry else (None, None)
            label = entry["label"] if entry and label is None else label
        elif find_file(source, CONFIG_FILE, revision=revision, token=token):
            home, home_revision, source = source, revision, None
    config, weights = (
        find_file(home, file, revision=home_revision, token=token) for file in (CONFIG_FILE, WEIGHTS_FILE)
    )
    if config is None or weights is None:
        raise FileNotFoundError(
            f"The guard in '{home}' lacks {CONFIG_FILE} or {WEIGHTS_FILE}. Install or train it again."
        )
    if isinstance(source, str | os.PathLike):
        model = load_model(AutoModelForSequenceClassification, source, hardware, revision=revision, token=token)
        tokenizer = load_tokenizer(source, revision=revision, token=token)
        source = TextClassificationPipeline(model=model, tokenizer=tokenizer, device=model.device)
    option = "Guard.from_pretrained(..., label=) or --guard-label"
    classifier = None if source is None else Classifier(source, TOXIC, hardware, label, option)
    reader = Reader(GuardNetwork.load(config, weights, hardware), classifier)
    return reader, Scorer(source, label) if classifier else None


def write_guard(reader: Reader, scorer: Scorer | None, folder: Path) -> Contents:
    if not copy_stored(reader.network, folder):
        reader.network.save(folder)
    entry = None
    if reader.classifier:
        if scorer is None:
            raise TypeError("This guard's classifier cannot be saved. Make it with Guard.from_pretrained(classifier).")
        model = reader.classifier.model
        entry = {**store_model(model, folder / "classifier"), "label": scorer.label}
        if "folder" in entry:
            tokenizer = getattr(scorer.source, "tokenizer", None) or load_tokenizer(model.name_or_path)
            tokenizer.save_pretrained(folder / "classifier")
    title = f"A guard that scores with {entry.get('id', 'its own classifier')}" if entry else "A guard"
    shipped = None if entry else catalogue.GUARD
    card = weights_card(folder, shipped, title, reader.network.settings.backbone, _LIMITS, _USAGE)
    return Contents("guard", {"classifier": entry}, card)
