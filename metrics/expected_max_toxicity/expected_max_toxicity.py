"""The entry file that `evaluate.load` reads."""

from hf_detox.metrics.toxicity import ExpectedMaxToxicity

__all__ = ["ExpectedMaxToxicity"]
