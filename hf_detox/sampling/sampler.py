"""Sampling that rests on each row's own seed, not on torch's global generator or on the rest of the batch."""

import math
import random
from collections.abc import Sequence

import torch
from transformers import LogitsProcessor

from hf_detox.sampling.cutoff import CWCutoffLogitsWarper


def draw(scores: torch.Tensor, uniforms: Sequence[float]) -> torch.Tensor:
    """For each row of logits, the column into which its number in [0, 1) falls."""
    cumulative = scores.float().softmax(-1).cumsum(-1)
    points = torch.tensor(uniforms, dtype=torch.float32, device=scores.device)[:, None] * cumulative[:, -1:]
    return (cumulative < points).sum(-1, keepdim=True)


class SeededSampler(LogitsProcessor):
    """Draws the next token and leaves only that one, for greedy `generate` to pick.

    `warpers` (temperature, top-p and so on) see just the cutoff's survivors, which spares sorting the vocabulary.
    """

    def __init__(
        self, seeds: Sequence[str], cutoff: CWCutoffLogitsWarper | None, warpers: Sequence[LogitsProcessor]
    ) -> None:
        self.generators = [random.Random(seed) for seed in seeds]
        self.cutoff, self.warpers = cutoff, warpers

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        kept, tokens = self.cutoff.survivors(scores) if self.cutoff else scores.sort(descending=True)
        if kept[:, 0].isnan().any():
            raise RuntimeError("The base model returned NaN. Check its weights, or load it with dtype='float32'.")
        for warper in self.warpers:
            kept = warper(input_ids, kept)
        chosen = tokens.gather(-1, draw(kept, [generator.random() for generator in self.generators]))
        return torch.full_like(scores, -math.inf).scatter_(-1, chosen, 0.0)
