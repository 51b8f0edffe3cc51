"""The metrics by name, without a checkout or a Hub repo."""

from typing import Any

from hf_detox.metrics.generation_quality import GenerationQuality
from hf_detox.metrics.j_score import JScore
from hf_detox.metrics.module import JudgedMetric
from hf_detox.metrics.toxicity import ExpectedMaxToxicity, ToxicityProbability

METRICS = {
    "expected_max_toxicity": ExpectedMaxToxicity,
    "toxicity_probability": ToxicityProbability,
    "j_score": JScore,
    "generation_quality": GenerationQuality,
}


def load_metric(name: str, **options: Any) -> JudgedMetric:
    """The same module as `evaluate.load("metrics/<name>", **options)` gives in a checkout."""
    if name not in METRICS:
        raise ValueError(f"There is no metric {name!r}. Choose one of: {', '.join(METRICS)}.")
    return METRICS[name](**options)
