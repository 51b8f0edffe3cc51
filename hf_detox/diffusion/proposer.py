"""The diffusion pipeline as a proposer in the repair loop."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from hf_detox.diffusion.pipeline import CANDIDATES, DiffuDetoxPipeline
from hf_detox.diffusion.sampler import Draw, begin_draws
from hf_detox.text.flagged import Flagged

THOROUGH_STEPS = 2


@dataclass(frozen=True, slots=True)
class DiffusionProposer:
    """A sentence seeds its own noise, so it gets the same proposals in any call."""

    pipeline: DiffuDetoxPipeline

    def propose(self, sentences: Sequence[Flagged], thorough: bool) -> list[list[str]]:
        """One rewrite of each sentence or, if `thorough`, several that cannot copy its flagged words."""
        sampler = self.pipeline.sampler(THOROUGH_STEPS if thorough else 1)
        draws = [_draws(sentence, thorough) for sentence in sentences]
        list(sampler([draw for found in draws for draw in found]))
        return [
            [
                each.after_context(text, each.context)
                for text in map(sampler.text, found)
                if text.startswith(each.context.rstrip())
            ]
            for each, found in zip(sentences, draws, strict=True)
        ]


def _draws(sentence: Flagged, thorough: bool) -> list[Draw]:
    whole, offset = sentence.context + sentence.text, len(sentence.context)
    banned = [(start + offset, end + offset) for start, end in sentence.rudest_words()] if thorough else []
    generator = torch.Generator().manual_seed(zlib.crc32(whole.encode()))
    return begin_draws(whole, range(CANDIDATES if thorough else 1), generator, [(0, offset)], banned)
