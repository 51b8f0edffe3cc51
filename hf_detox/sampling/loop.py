"""The sampling loop that takes the place of `generate`'s own, for a model that reads trees."""

from typing import Any

import torch

from hf_detox.sampling.sampler import SeededSampler
from hf_detox.sampling.tree import Ask, TokenTree

LONGEST_ROW = 512  # a step walks each row from its start


def sample_tree(
    sampler: SeededSampler, prompts: list[list[int]], model: Any, input_ids: torch.Tensor, logits_processor: Any,
    stopping_criteria: Any, generation_config: Any, **model_kwargs: Any,
) -> torch.Tensor:  # fmt: skip
    """With its first two arguments bound, a `custom_generate`. Ended rows are dropped, and equal ones read as one."""
    rows = [list(prompt) for prompt in prompts]
    tree, going = TokenTree(model), list(range(len(rows)))
    while going:
        logits, places = tree.logits([Ask(rows[row]) for row in going])
        if logits_processor:  # these expect every row, in its place
            scores = logits.new_zeros(len(rows), logits.shape[1], dtype=torch.float32)
            scores[going] = logits[places].float()
            logits, places = logits_processor(input_ids, scores)[going], list(range(len(going)))
        column = torch.full_like(input_ids[:, :1], generation_config.pad_token_id)
        column[going] = chosen = sampler.choose(logits, places, going)
        for row, token in zip(going, chosen[:, 0].tolist(), strict=True):
            rows[row].append(token)
        input_ids = torch.cat([input_ids, column], 1)
        has_ended = stopping_criteria(input_ids, None).tolist()
        going = [row for row in going if not has_ended[row]]
    return input_ids
