"""Copy-and-correct decoding in batches. Knows only tokens.

Most of a rewrite is a copy, so the source is fed as a draft and checked several tokens a pass. The result is
exactly that of decoding one token at a time. Only an alternative's end may be copied from the rewrite that it left.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import torch

from hf_detox.models.batching import batch_tokens
from hf_detox.models.threads import inference
from hf_detox.sampling.cutoff import CWCutoffLogitsWarper
from hf_detox.sampling.sampler import draw
from hf_detox.sampling.tree import Ask, TokenTree

DRAFT_TOKENS = 16  # for a whole batch: small batches wait on memory, and get long drafts for free
LOGITS_SCALE = 0.1  # each token that is checked takes a row of logits as wide as the vocabulary
SURE_COPY = 2  # tokens in a row
EXTRA_TOKENS = 12
LOOK_AHEAD = 10


@dataclass(slots=True)
class Rewrite:
    """`tokens` starts as the forced beginning and ends as the whole answer. With a `seed` it is sampled.

    `flagged` holds the tokens that begin toxic words, which it cannot write if it `bans` them.
    `forks` collects the other tokens that survived the cutoff: (logits behind the best, position, token).
    Once it ends, it starts up to `branches` `alternatives`, each with its `ending` from the fork on.
    """

    prompt: list[int]
    source: list[int]
    tokens: list[int]
    flagged: Sequence[int] = ()
    bans: bool = False
    seed: str | None = None
    branches: int = 0
    ending: Sequence[int] = ()
    alternatives: list["Rewrite"] = field(default_factory=list)
    forks: list[tuple[float, int, int]] = field(default_factory=list)
    finished: bool = False
    forced: int = field(init=False)

    def __post_init__(self) -> None:
        self.forced = len(self.tokens)

    def draft(self, length: int) -> list[int]:
        """What follows in the source, guessing that a new token took the place of an old one.

        While the rewrite is copying, that is all up to the next flagged word. After a change it is `length` tokens.
        """
        position, strayed, copied = 0, False, SURE_COPY
        for token in self.tokens:
            ahead = self.source[position : position + LOOK_AHEAD]
            strayed = token not in ahead
            copied = 0 if strayed else 1 if ahead.index(token) else copied + 1
            position += 0 if strayed else ahead.index(token) + 1
        following = self.source[position + strayed :][: None if copied >= SURE_COPY else length]
        return list(takewhile(lambda token: token not in self.flagged, following))

    def branch(self, end: int) -> list["Rewrite"]:
        """Fresh samples, or else this rewrite up to each of its closest calls, decided the other way."""

        def other(tokens: list[int], **changes: Any) -> Rewrite:
            return Rewrite(self.prompt, self.source, tokens, self.flagged, self.bans, **changes)

        if self.seed is None:
            self.alternatives = [
                other([*self.tokens[:at], token], finished=token == end, ending=self.tokens[at:] * self.finished)
                for _, at, token in sorted(self.forks)[: self.branches]
            ]
        else:
            start = self.tokens[: self.forced]
            self.alternatives = [other(list(start), seed=f"{self.seed} {number}") for number in range(self.branches)]
        return self.alternatives

    def add(self, token: int) -> None:
        """An alternative that is back on the way to its `ending` takes the rest of that, unread."""
        self.tokens.append(token)
        latest = self.tokens[self.forced :][-SURE_COPY:]
        for at in range(SURE_COPY, len(self.ending) + 1):
            if self.ending[at - SURE_COPY : at] == latest:
                self.tokens += self.ending[at:]
                self.finished = True
                break

    def is_open(self) -> bool:
        return not self.finished and len(self.tokens) < len(self.source) + EXTRA_TOKENS


@inference()
def decode(tree: TokenTree, rewrites: Sequence[Rewrite], end: int, cutoff: CWCutoffLogitsWarper) -> None:
    """Complete `rewrites` in place. One that runs on without ending is left unfinished."""
    rows, budget = list(rewrites), LOGITS_SCALE * batch_tokens(tree.model.device)
    while rows := [row for row in rows if row.is_open()]:
        # The rows that do not fit join the next pass, which would otherwise be smaller.
        asked, size = [], 0
        for row in rows:
            asked.append((row, row.draft(max(1, DRAFT_TOKENS // len(rows)))))
            if (size := size + len(asked[-1][1]) + 1) > budget:
                break
        logits, places = tree.logits([Ask(row.prompt + row.tokens + draft, len(draft) + 1) for row, draft in asked])
        own_places = torch.tensor(places, device=logits.device).split([len(draft) + 1 for _, draft in asked])
        for (row, draft), own in zip(asked, own_places, strict=True):
            _advance(row, draft, logits.index_select(0, own), end, cutoff)
            if not row.is_open():
                rows += row.branch(end)


def _advance(row: Rewrite, draft: list[int], logits: torch.Tensor, end: int, cutoff: CWCutoffLogitsWarper) -> None:
    """Extend `row` by the draft tokens that the model accepts, and one of its own."""
    if row.bans:
        logits[:, list(row.flagged)] = -math.inf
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
            row.add(token)
        if not row.is_open() or draft[step : step + 1] != [token]:
            break
