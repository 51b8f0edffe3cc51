"""Any Hub text classifier as a function from texts to the probability of one concept."""

import os
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from hf_detox.models.batching import Windows, encoder_limit
from hf_detox.models.hardware import Hardware
from hf_detox.models.labels import TOXIC, Concept, find_readout
from hf_detox.models.loading import load_model, load_tokenizer
from hf_detox.models.packing import freeze
from hf_detox.models.threads import inference


class Classifier:
    """`source` is a Hub id, a folder, a model or a text-classification pipeline.

    A long text is read in windows and scores as its worst: the most toxic, or the least acceptable.
    """

    def __init__(
        self,
        source: Any,
        concept: Concept,
        hardware: Hardware,
        label: str | int | None = None,
        option: str = "label=",
        window: int | None = None,
    ) -> None:
        if isinstance(source, str | os.PathLike):
            self.model = load_model(AutoModelForSequenceClassification, source, hardware)
            freeze(self.model)
            tokenizer = load_tokenizer(source)
        elif hasattr(model := getattr(source, "model", source) if hasattr(source, "task") else source, "config"):
            self.model = model.eval()
            tokenizer = getattr(source, "tokenizer", None) or load_tokenizer(model.name_or_path)
        else:
            raise TypeError(
                f"A {type(source).__name__} is not a classifier. Pass a Hub id, a folder, a model or a pipeline."
            )
        self.readout = find_readout(self.model.config.id2label, self.model.config.problem_type, concept, label, option)
        self.windows = Windows(tokenizer, window or encoder_limit(self.model, tokenizer))
        self.worst = max if concept is TOXIC else min

    @inference()
    def __call__(self, texts: Sequence[str]) -> list[float]:
        distinct = list(dict.fromkeys(texts))
        scores: dict[str, float] = {}
        for batch in self.windows.batches(distinct, self.model.device):
            found = self.readout(finite(self.model(**batch.inputs).logits)).tolist()
            for owner, score in zip(batch.owners, found, strict=True):
                scores[distinct[owner]] = self.worst(score, scores.get(distinct[owner], score))
        return [scores.get(text, 0.0) for text in texts]


def finite(logits: torch.Tensor) -> torch.Tensor:
    """NaN is below every threshold, so a broken model would otherwise pass everything."""
    if not logits.isfinite().all():
        raise RuntimeError("A classifier returned NaN or infinity. Check its weights, or load it with dtype='float32'.")
    return logits
