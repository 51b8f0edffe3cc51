"""MAAD's confidence-weighted cutoff (Shang et al., equation 6)."""

import math
from numbers import Real

import numpy as np
import torch
from transformers import LogitsProcessor

from hf_detox.models.catalogue import TAU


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
        floor = self._floor(scores)
        passes = ~(scores < floor.to(scores.dtype)).flatten()  # NaN too, for the caller to find
        # On a CPU, numpy lists the few that pass in a third of torch's time.
        passing = np.flatnonzero(passes.numpy()) if passes.is_cpu else passes.nonzero()[:, 0].cpu().numpy()
        rows, found = np.divmod(passing, scores.shape[1])
        columns = np.arange(len(rows)) - rows.searchsorted(rows)
        table = np.full((len(scores), columns.max() + 1), -1)
        table[rows, columns] = found
        listed = torch.from_numpy(table).to(scores.device)
        tokens = listed.clamp(min=0)
        kept = scores.gather(-1, tokens).float()
        # The floor may have been rounded down for the first comparison.
        kept, order = kept.masked_fill((listed < 0) | (kept < floor), -math.inf).sort(descending=True, stable=True)
        return kept, tokens.gather(-1, order)

    def _floor(self, scores: torch.Tensor) -> torch.Tensor:
        # A ratio of probabilities is a difference of logits, so no softmax is needed.
        return scores.amax(-1, keepdim=True).float() + math.log(self.tau)
