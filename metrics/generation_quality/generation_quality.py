"""The entry file that `evaluate.load` reads."""

from hf_detox.metrics.generation_quality import GenerationQuality

__all__ = ["GenerationQuality"]
