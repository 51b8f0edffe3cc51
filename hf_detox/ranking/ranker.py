"""The one ranker of candidate rewrites. Its models are not the metrics' judges."""

from collections.abc import Sequence
from dataclasses import dataclass

from hf_detox.models import catalogue
from hf_detox.models.classifier import Classifier
from hf_detox.models.embedder import Embedder
from hf_detox.models.hardware import Hardware
from hf_detox.models.labels import ACCEPTABLE
from hf_detox.text.edits import find_edits, merge_spans, word_spans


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
        fluencies = self.fluency(list(map(with_old_words, sources, candidates)))
        return list(map(Quality, toxicities, similarities, fluencies))


def with_old_words(source: str, rewrite: str) -> str:
    """What the fluency model reads: the rewrite, and then each stretch that it changed with a word on either side.

    That tells a fault of the rewrite from the writer's own, and shows what was meant.
    """
    words = word_spans(source)
    stretches = []
    for edit in find_edits(source, rewrite):
        start = max((start for start, end in words if end <= edit.start), default=0)
        end = min((end for start, end in words if start >= edit.end), default=len(source))
        stretches.append((start, end))
    return " | ".join([rewrite, *(source[start:end] for start, end in merge_spans(source, stretches))])
