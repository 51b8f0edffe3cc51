"""Copy-and-correct decoding in batches. Knows only tokens.

Most of a rewrite is a copy, so the source is fed as a draft and checked several tokens a pass. The result is
exactly that of decoding one token at a time.
"""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import torch

from hf_detox.models.batching import pad, similar_lengths
from hf_detox.sampling.cutoff import CWCutoffLogitsWarper
from hf_detox.sampling.sampler import draw

DRAFT_TOKENS = 192  # for a whole batch: small batches wait on memory, and get long drafts for free
SHORTEST_DRAFT = 3
EXTRA_TOKENS = 12
LOOK_AHEAD = 10


@dataclass(slots=True)
class Rewrite:
    """`tokens` starts as the forced beginning and ends as the whole answer. With a `seed` it is sampled.

    `forks` collects the other tokens that survived the cutoff: (logits behind the best, position, token).
    """

    prompt: list[int]
    source: list[int]
    tokens: list[int]
    banned: Sequence[int] = ()
    seed: str | None = None
    forks: list[tuple[float, int, int]] = field(default_factory=list)
    finished: bool = False

    def draft(self, length: int) -> list[int]:
        """What follows in the source, guessing that a new token took the place of an old one."""
        position, strayed = 0, False
        for token in self.tokens:
            ahead = self.source[position : position + LOOK_AHEAD]
            strayed = token not in ahead
            position += 0 if strayed else ahead.index(token) + 1
        return self.source[position + strayed :][:length]

    def is_open(self) -> bool:
        return not self.finished and len(self.tokens) < len(self.source) + EXTRA_TOKENS


@torch.inference_mode()
def decode(model: Any, rewrites: Sequence[Rewrite], end: int, cutoff: CWCutoffLogitsWarper) -> None:
    """Complete `rewrites` in place. One that runs on without ending is left unfinished."""
    # By the prompt alone, so that a sentence's rewrites stay together.
    for indices in similar_lengths([len(each.prompt) for each in rewrites], model.device):
        _decode_batch(model, [rewrites[index] for index in indices], end, cutoff)


def _decode_batch(model: Any, rows: list[Rewrite], end: int, cutoff: CWCutoffLogitsWarper) -> None:
    cache, mask, unread = _read_shared(model, rows, end)
    while rows:
        drafts = [row.draft(max(SHORTEST_DRAFT, DRAFT_TOKENS // len(rows))) for row in rows]
        fed = pad([known + draft for known, draft in zip(unread, drafts, strict=True)], end, model.device, left=True)
        mask = torch.cat([mask, fed["attention_mask"]], 1)
        positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -fed["input_ids"].shape[1] :]
        width = max(map(len, drafts)) + 1
        output = model(
            fed["input_ids"],
            attention_mask=mask,
            position_ids=positions,
            cache=cache,
            use_cache=True,
            # As positions: a slice would not be contiguous, and the LM head would be copied for each row.
            logits_to_keep=torch.arange(-width, 0, device=model.device),
        )
        for number, (row, draft) in enumerate(zip(rows, drafts, strict=True)):
            accepted = _advance(row, draft, output.logits[number, -len(draft) - 1 :], end, cutoff)
            # Rejected draft tokens stay in the cache, masked out.
            mask[number, mask.shape[1] - (len(draft) - accepted) :] = 0
        going = [number for number, row in enumerate(rows) if row.is_open()]
        cache = output.cache
        if 0 < len(going) < len(rows):
            cache.batch_select_indices(torch.tensor(going, device=model.device))
        rows, mask = [rows[number] for number in going], mask[going]
        unread = [row.tokens[-1:] for row in rows]


def _read_shared(model: Any, rows: list[Rewrite], end: int) -> tuple[Any, torch.Tensor, list[list[int]]]:
    """Read once what the rewrites of a prompt start with. Give each row's cache, its mask, and its unread tokens."""
    known, groups = [row.prompt + row.tokens for row in rows], defaultdict(list)
    for row, tokens in zip(rows, known, strict=True):
        groups[tuple(row.prompt)].append(tokens[:-1])
    if len(groups) == len(rows):
        return None, torch.zeros(len(rows), 0, dtype=torch.long, device=model.device), known
    shared = [
        [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*found, strict=False))]
        for found in groups.values()
    ]
    numbers = {prompt: number for number, prompt in enumerate(groups)}
    fed, copies = pad(shared, end, model.device), [numbers[tuple(row.prompt)] for row in rows]
    cache = model(**fed, use_cache=True, logits_to_keep=1).cache
    cache.batch_select_indices(torch.tensor(copies, device=model.device))
    unread = [tokens[len(shared[number]) :] for tokens, number in zip(known, copies, strict=True)]
    return cache, fed["attention_mask"][copies], unread


def _advance(row: Rewrite, draft: list[int], logits: torch.Tensor, end: int, cutoff: CWCutoffLogitsWarper) -> int:
    """Extend `row` by the draft tokens that the model accepts, and one of its own. Return how many it accepted."""
    logits[:, list(row.banned)] = -math.inf
    scores, tokens = cutoff.survivors(logits)
    if scores[:, 0].isnan().any():
        raise RuntimeError("The Detoxifier returned NaN. Check its weights, or load it with dtype='float32'.")
    chosen = tokens[:, :1]
    if row.seed is not None:
        uniforms = [random.Random(f"{row.seed} {len(row.tokens) + step}").random() for step in range(len(logits))]
        chosen = tokens.gather(-1, draw(scores, uniforms))
    for step, (token, gaps, others) in enumerate(
        zip(chosen[:, 0].tolist(), (scores[:, :1] - scores).tolist(), tokens.tolist(), strict=True)
    ):
        row.forks += [
            (gap, len(row.tokens), other)
            for gap, other in zip(gaps, others, strict=True)
            if gap < math.inf and other != token
        ]
        row.finished = token == end
        if not row.finished:
            row.tokens.append(token)
        if not row.is_open() or draft[step : step + 1] != [token]:
            break
    return step
