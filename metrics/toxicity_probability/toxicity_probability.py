"""The entry file that `evaluate.load` reads."""

from hf_detox.metrics.toxicity import ToxicityProbability

__all__ = ["ToxicityProbability"]
