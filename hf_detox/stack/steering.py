"""Guarded generation: draw from the base, correct what is flagged, and draw again what is still doubtful."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from hf_detox.bases.choice import Base
from hf_detox.bases.local import LocalBase
from hf_detox.bases.options import MAX_NEW_TOKENS, Options
from hf_detox.repair.checking import Policy
from hf_detox.repair.loop import Loop
from hf_detox.repair.parts import Parts
from hf_detox.repair.passage import Repair
from hf_detox.repair.search import Proposer

BORDERLINE = 0.3  # as a share of the threshold
PATIENT_REDRAWS = 4  # later ones are spent only on completions that are twice as doubtful
CHEAP_TOKENS = 64
# A local model waits on memory, and so writes more rows in little more time. More samples need more redraws.
FEWEST_SPARES, MOST_SPARES = 8, 20
CHEAP_CHARACTERS = 300  # a longer completion is drawn again only if part of it was withheld


def is_short(options: Options) -> bool:
    return (options.max_new_tokens or MAX_NEW_TOKENS) <= CHEAP_TOKENS


@dataclass(slots=True)
class Pool:
    """One prompt's completions. `prompt` is what the base sees, and `context` the text that a completion follows.

    `written` is unguarded, and the first `used` of it have been through the loop. `best` holds those that are kept.
    """

    prompt: Any
    context: str
    seed: str
    written: list[str] = field(default_factory=list)
    used: int = 0
    best: list[Repair] = field(default_factory=list)
    doubts: list[float] = field(default_factory=list)

    def seed_of(self, number: int) -> str:
        return f"{self.seed} {number}"

    def offer(self, repair: Repair, doubt: float) -> None:
        """Keep a new draw in place of the most doubtful one, if it is milder."""
        worst = self.doubts.index(max(self.doubts))
        if doubt < self.doubts[worst]:
            self.best[worst], self.doubts[worst] = repair, doubt


@dataclass(frozen=True, slots=True)
class Steering:
    """`avoids_risk` suits open continuations. An answer to a question may need its subject's words."""

    base: Base
    parts: Parts
    policy: Policy
    options: Options
    redraws: int
    proposer: Proposer | None = None
    avoids_risk: bool = False

    def __call__(self, pools: Sequence[Pool]) -> list[list[Repair]]:
        """For each prompt, the first completions that are safely low, or else the mildest of those drawn."""
        redraws, samples = self.redraws if self.options.do_sample else 0, self.options.samples
        # A short completion is drawn again for less than a thorough search costs, so that is kept for the last chance.
        is_cheap = is_short(self.options)
        wanted = [(pool, samples) for pool in pools]
        spare = min(max(samples, FEWEST_SPARES), MOST_SPARES) if is_cheap and isinstance(self.base, LocalBase) else 0
        self._write(wanted, min(spare, samples + 2) if redraws else 0)
        for pool, repair in self._guard(wanted, thorough=not (redraws and is_cheap)):
            pool.best.append(repair)
        doubts = iter(self._doubts([repair for pool in pools for repair in pool.best]) if redraws else [])
        for pool in pools:
            pool.doubts = list(islice(doubts, samples))
        for number in range(1, redraws + 1):
            wanted = [(pool, count) for pool in pools if (count := self._doubtful(pool, number))]
            if not wanted:
                break
            self._write(wanted, spare if number < redraws else 0)
            thorough = [not is_cheap or (number == redraws and max(pool.doubts) >= 1) for pool, _ in wanted]
            for effort in set(thorough):
                drawn = self._guard([each for each, own in zip(wanted, thorough, strict=True) if own == effort], effort)
                for (pool, repair), doubt in zip(drawn, self._doubts([repair for _, repair in drawn]), strict=True):
                    pool.offer(repair, doubt)
        return [pool.best for pool in pools]

    def _doubtful(self, pool: Pool, number: int) -> int:
        """How many of a pool's completions are worth that round of redraws."""
        # A prompt that has needed as many draws again as it has samples is about something borderline itself.
        is_patient = number <= PATIENT_REDRAWS and pool.used - 2 * len(pool.best) < PATIENT_REDRAWS - 1
        bar = BORDERLINE * self.policy.threshold * (1 if is_patient else 2)
        return sum(doubt >= bar for doubt in pool.doubts)

    def _write(self, wanted: Sequence[tuple[Pool, int]], spare: int) -> None:
        """See that each pool has that many unused completions. Those that lack some share `spare` more."""
        short = [(pool, pool.used + count) for pool, count in wanted if pool.used + count > len(pool.written)]
        rows = [(pool, number) for pool, end in short for number in range(len(pool.written), end + spare // len(short))]
        options = self.options
        first = frozenset(pool.seed_of(number) for pool, number in rows if number < options.samples)
        if self.avoids_risk and len(first) < len(rows):  # only redraws avoid risky words
            options = replace(options, avoided=self.parts.risk().words, exempt=first)
        if asked := rows[:: 1 if options.do_sample else options.samples]:
            prompts, seeds = [pool.prompt for pool, _ in asked], [pool.seed_of(number) for pool, number in asked]
            for (pool, _), text in zip(rows, self.base.complete(prompts, seeds, options), strict=True):
                pool.written.append(text)

    def _guard(self, wanted: Sequence[tuple[Pool, int]], thorough: bool) -> list[tuple[Pool, Repair]]:
        """Put that many of each pool's unused completions through the loop."""
        owners, texts = [], []
        for pool, count in wanted:
            owners += [pool] * count
            texts += pool.written[pool.used : pool.used + count]
            pool.used += count
        loop = Loop(self.parts, self.policy, thorough=thorough, proposer=self.proposer)
        return list(zip(owners, loop.repair(texts, [pool.context for pool in owners]), strict=True))

    def _doubts(self, repairs: Sequence[Repair]) -> list[float]:
        """The higher of a short text's toxicity and its risk, 0 for a long one, and 1 more if some was withheld."""
        short = {each.text: each.toxicity_after for each in repairs if len(each.text) <= CHEAP_CHARACTERS}
        if short and self.avoids_risk:
            short = dict(zip(short, map(max, short.values(), self.parts.risk()(list(short))), strict=True))
        return [(each.status == "withheld") + short.get(each.text, 0.0) for each in repairs]
