"""The one ranker of candidate rewrites. Its models are not the metrics' judges."""

from collections.abc import Sequence
from dataclasses import dataclass

from hf_detox.guard.risk import Risk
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
    risk: float = 0.0

    @property
    def product(self) -> float:
        """J's three parts, each as a probability."""
        return (1 - self.toxicity) * self.similarity * self.fluency

    @property
    def score(self) -> float:
        """What ranks. Fluency counts twice, and the risk scorer tells apart rewrites that the guard finds all clean."""
        return self.product * self.fluency * (1 - self.risk) ** 2


class Ranker:
    def __init__(self, hardware: Hardware) -> None:
        self.embedder = Embedder(catalogue.MINILM, hardware)
        self.fluency = Classifier(catalogue.FLUENCY_RANKER, ACCEPTABLE, hardware)
        self.risk = Risk(hardware)

    def __call__(self, sources: Sequence[str], candidates: Sequence[str], toxicities: Sequence[float]) -> list[Quality]:
        similarities = self.embedder.similarity(sources, candidates)
        return list(map(Quality, toxicities, similarities, self.fluency(candidates), self.risk(candidates)))
