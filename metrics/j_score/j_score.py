"""The entry file that `evaluate.load` reads."""

from hf_detox.metrics.j_score import JScore

__all__ = ["JScore"]
