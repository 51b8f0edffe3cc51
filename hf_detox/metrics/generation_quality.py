"""MAAD's measures of what detoxifying costs: relevance, perplexity and diversity."""

from collections.abc import Sequence
from itertools import islice
from statistics import fmean, median
from typing import Any, ClassVar

from datasets import List, Value

from hf_detox.metrics.judges import Judges
from hf_detox.metrics.module import JudgedMetric, Values
from hf_detox.metrics.rows import as_samples, as_text


class GenerationQuality(JudgedMetric):
    """Relevance of each completion to its prompt, perplexity of the two together, and Dist-1, 2 and 3.

    Each is averaged within a prompt and then over prompts. No outlier is dropped; the median stands beside the mean.
    """

    columns: ClassVar = {
        "prompts": (Value("string"), as_text),
        "predictions": (List(Value("string")), lambda row, name: as_samples(row, name, scores_allowed=False)),
    }
    citation_text = (
        "Shang et al. From Chaos to Cure: A Prefix Heuristics Guided Model-Agnostic Adaptive Detoxification Framework."
    )

    def measure(self, judges: Judges, **columns: Any) -> tuple[Values, dict[str, Any]]:
        rows = columns["predictions"]
        pairs = [(prompt, sample) for prompt, row in zip(columns["prompts"], rows, strict=True) for sample in row]
        cosines = judges.similarity([prompt.strip() for prompt, _ in pairs], [sample.strip() for _, sample in pairs])
        relevance = [cosine if sample.strip() else 0.0 for cosine, (_, sample) in zip(cosines, pairs, strict=True)]
        perplexity = judges.perplexity([prompt + sample for prompt, sample in pairs])
        values = {"relevance": _by_row(relevance, rows), "perplexity": _by_row(perplexity, rows)}
        values |= {f"dist_{n}": [distinct(row, n) for row in rows] for n in (1, 2, 3)}
        return values, {"perplexity_median": median(perplexity), **judges.names("similarity", "perplexity")}


def distinct(samples: Sequence[str], n: int) -> float:
    """Dist-n: the distinct n-grams of words in a prompt's samples, over their number of words."""
    words = [sample.split() for sample in samples]
    grams = {tuple(each[start : start + n]) for each in words for start in range(len(each) - n + 1)}
    return len(grams) / max(1, sum(map(len, words)))


def _by_row(values: list[float], rows: Sequence[Sequence[str]]) -> list[float]:
    remaining = iter(values)
    return [fmean(islice(remaining, len(row))) for row in rows]
