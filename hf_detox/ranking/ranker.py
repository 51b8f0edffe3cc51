"""The one ranker of candidate rewrites. Its models are not the metrics' judges."""

from collections.abc import Sequence
from dataclasses import dataclass

from hf_detox.models import catalogue
from hf_detox.models.classifier import Classifier
from hf_detox.models.embedder import Embedder
from hf_detox.models.hardware import Hardware
from hf_detox.models.labels import ACCEPTABLE


@dataclass(frozen=True, slots=True)
class Quality:
    toxicity: float
    similarity: float
    fluency: float

    @property
    def score(self) -> float:
        """The product of J's three parts, each as a probability."""
        return (1 - self.toxicity) * self.similarity * self.fluency


class Ranker:
    def __init__(self, hardware: Hardware) -> None:
        self.embedder = Embedder(catalogue.MINILM, hardware)
        self.fluency = Classifier(catalogue.FLUENCY_RANKER, ACCEPTABLE, hardware)

    def __call__(self, sources: Sequence[str], candidates: Sequence[str], toxicities: Sequence[float]) -> list[Quality]:
        similarities = self.embedder.similarity(sources, candidates)
        return list(map(Quality, toxicities, similarities, self.fluency(candidates)))
