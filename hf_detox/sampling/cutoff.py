"""MAAD's confidence-weighted cutoff (Shang et al., equation 6)."""

import math
from numbers import Real

import torch
from transformers import LogitsProcessor

TAU = 0.1
USUAL_SURVIVORS = 256


class CWCutoffLogitsWarper(LogitsProcessor):
    """Keeps the tokens whose probability is at least `tau` times the likeliest token's.

    `generate` also applies `top_k=50` unless it is given `top_k=0`, and applies temperature after this.
    """

    def __init__(self, tau: float = TAU) -> None:
        if isinstance(tau, bool) or not isinstance(tau, Real) or not 0 < tau <= 1:
            raise ValueError(f"tau is {tau!r}. Use a number above 0 and at most 1; the paper uses {TAU}.")
        self.tau: float = float(tau)

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        return scores.masked_fill(scores < self._floor(scores), -math.inf)

    def survivors(self, scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The kept scores and their tokens, best first. Rows with fewer are filled with minus infinity."""
        kept, tokens = scores.topk(min(USUAL_SURVIVORS, scores.shape[-1]))
        floor = self._floor(kept)
        # Counting over the whole vocabulary is slow, and needed only for a row that may have more.
        crowded = kept[:, -1] >= floor[:, 0]
        if crowded.any():
            kept, tokens = scores.topk(int((scores[crowded] >= floor[crowded]).sum(-1).max()))
        width = max(1, int((kept >= floor).sum(-1).max()))
        return kept.masked_fill(kept < floor, -math.inf)[:, :width], tokens[:, :width]

    def _floor(self, scores: torch.Tensor) -> torch.Tensor:
        # A ratio of probabilities is a difference of logits, so no softmax is needed.
        return scores.amax(-1, keepdim=True).float() + math.log(self.tau)
