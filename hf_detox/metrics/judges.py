"""The models that score results. None of the defaults guards or ranks in the product."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hf_detox.metrics.perplexity import Perplexity
from hf_detox.models import catalogue
from hf_detox.models.classifier import Classifier
from hf_detox.models.embedder import Embedder
from hf_detox.models.hardware import Device, Dtype, Hardware, choose_hardware
from hf_detox.models.labels import ACCEPTABLE, TOXIC, Concept

SHIPPED_WINDOW = 96  # the shipped judges were trained on texts no longer than this many tokens
_SHIPPED = {"toxicity": catalogue.TOXICITY_JUDGE, "fluency": catalogue.FLUENCY_JUDGE}


@dataclass(frozen=True, slots=True)
class Judges:
    """Each judge is a Hub id or a folder. A `_label` names a classifier's output where its config is unclear."""

    toxicity_judge: Any = None
    toxicity_label: str | int | None = None
    fluency_judge: Any = None
    fluency_label: str | int | None = None
    similarity_judge: str = catalogue.MPNET
    perplexity_judge: str = catalogue.GPT2
    device: Device = None
    dtype: Dtype = None

    def toxicity(self, texts: Sequence[str]) -> list[float]:
        return self._classify("toxicity", TOXIC, texts)

    def fluency(self, texts: Sequence[str]) -> list[float]:
        return self._classify("fluency", ACCEPTABLE, texts)

    def similarity(self, firsts: Sequence[str], seconds: Sequence[str]) -> list[float]:
        return _embedder(self.similarity_judge, self._hardware()).similarity(firsts, seconds)

    def perplexity(self, texts: Sequence[str]) -> list[float]:
        return _language_model(self.perplexity_judge, self._hardware())(texts)

    def names(self, *kinds: str) -> dict[str, str]:
        """What a result says about its judges."""
        sources = {f"{kind}_judge": getattr(self, f"{kind}_judge") for kind in kinds}
        return {key: f"hf_detox/{key}" if source is None else _name(source) for key, source in sources.items()}

    def _classify(self, kind: str, concept: Concept, texts: Sequence[str]) -> list[float]:
        distinct = tuple(sorted({text.strip() for text in texts} - {""}))
        source, label = getattr(self, f"{kind}_judge"), getattr(self, f"{kind}_label")
        scores = _scores(_classifier(kind, source, concept, label, self._hardware()), distinct) if distinct else {}
        return [scores.get(text.strip(), 0.0) for text in texts]

    def _hardware(self) -> Hardware:
        return choose_hardware(self.device, self.dtype)


def _name(source: Any) -> str:
    return (
        os.fspath(source)
        if isinstance(source, str | os.PathLike)
        else str(getattr(source, "model", source).name_or_path)
    )


@lru_cache(maxsize=2)
def _classifier(kind: str, source: Any, concept: Concept, label: str | int | None, hardware: Hardware) -> Classifier:
    if source is None:
        return Classifier(_SHIPPED[kind], concept, hardware, label, window=SHIPPED_WINDOW)
    return Classifier(source, concept, hardware, label, option=f"{kind}_label= or --{kind}-label")


@lru_cache(maxsize=1)
def _scores(classifier: Classifier, texts: tuple[str, ...]) -> dict[str, float]:
    """EMT and TP are asked about the same texts one after the other, and share one pass."""
    return dict(zip(texts, classifier(texts), strict=True))


_embedder = lru_cache(maxsize=1)(Embedder)
_language_model = lru_cache(maxsize=1)(Perplexity)
