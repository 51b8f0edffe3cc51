"""Sampling that rests on each row's own seed, not on torch's global generator or on the rest of the batch."""

import math
import random
from collections.abc import Collection, Sequence

import torch
from transformers import LogitsProcessor

from hf_detox.sampling.cutoff import CWCutoffLogitsWarper

AVOIDED_LOGITS = 20


def draw(scores: torch.Tensor, uniforms: Sequence[float]) -> torch.Tensor:
    """For each row of logits, the column into which its number in [0, 1) falls."""
    cumulative = scores.float().softmax(-1).cumsum(-1)
    points = torch.tensor(uniforms, dtype=torch.float32, device=scores.device)[:, None] * cumulative[:, -1:]
    return torch.searchsorted(cumulative, points.clamp(min=1e-30))  # above 0, or a barred first column could win


class SeededSampler(LogitsProcessor):
    """Draws the next token and leaves only that one, for greedy `generate` to pick.

    `warpers` (temperature, top-p and so on) see just the cutoff's survivors, which spares sorting the vocabulary.
    Rows do not draw the `avoided` tokens, unless their seed is `exempt`.
    """

    def __init__(
        self,
        seeds: Sequence[str],
        cutoff: CWCutoffLogitsWarper | None,
        warpers: Sequence[LogitsProcessor],
        avoided: Sequence[int] = (),
        exempt: Collection[str] = (),
    ) -> None:
        self.generators = [random.Random(seed) for seed in seeds]
        self.cutoff, self.warpers, self.avoided = cutoff, warpers, torch.tensor(avoided, dtype=torch.long)
        self.avoids = [bool(avoided) and seed not in exempt for seed in seeds]

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        rows = range(len(scores))
        chosen = self.choose(scores, rows, rows)
        return scores.fill_(-math.inf).scatter_(-1, chosen, 0.0)

    def choose(self, scores: torch.Tensor, places: Sequence[int], rows: Sequence[int]) -> torch.Tensor:
        """A column of tokens: for each of `rows`, a draw from the scores at its place."""
        if any(self.avoids):
            scores, places = self._avoiding(scores, places, rows)
        kept, tokens = self.cutoff.survivors(scores) if self.cutoff else (scores.float(), torch.arange(scores.shape[1]))
        if kept.amax(-1).isnan().any():
            raise RuntimeError("The base model returned NaN. Check its weights, or load it with dtype='float32'.")
        for warper in self.warpers:
            kept = warper(None, kept)
        columns = draw(kept[list(places)], [self.generators[row].random() for row in rows])
        return tokens.to(kept.device).expand_as(kept)[torch.tensor(places, device=kept.device)[:, None], columns]

    def _avoiding(
        self, scores: torch.Tensor, places: Sequence[int], rows: Sequence[int]
    ) -> tuple[torch.Tensor, Sequence[int]]:
        """Scores for each row alone, since one that avoids may share its place with one that does not."""
        scores = scores.index_select(0, torch.tensor(places, device=scores.device))
        avoiding = torch.tensor([self.avoids[row] for row in rows]).nonzero()
        # Not minus infinity, in case a caller's own processor has left nothing else.
        scores[avoiding, self.avoided] -= AVOIDED_LOGITS
        return scores, range(len(rows))
