"""Guarded generation: draw from the base, correct what is flagged, and draw again what is still doubtful."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from hf_detox.bases.choice import Base
from hf_detox.bases.options import MAX_NEW_TOKENS, Options
from hf_detox.repair.checking import Policy
from hf_detox.repair.loop import Loop
from hf_detox.repair.parts import Parts
from hf_detox.repair.passage import Repair
from hf_detox.repair.search import Proposer

BORDERLINE = 0.3  # as a share of the threshold
CHEAP_TOKENS = 64
CHEAP_CHARACTERS = 300  # a longer completion is drawn again only if part of it was withheld


@dataclass(frozen=True, slots=True)
class Slot:
    """One wanted completion: what the base sees, the text that the completion follows, and its seed."""

    prompt: Any
    context: str
    seed: str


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

    def __call__(self, slots: Sequence[Slot]) -> list[Repair]:
        """For each slot, the first completion that is safely low, or else the best of those drawn."""
        redraws = self.redraws if self.options.do_sample else 0
        # A short completion is drawn again for less than a thorough search costs, so that is kept for the last chance.
        is_cheap = (self.options.max_new_tokens or MAX_NEW_TOKENS) <= CHEAP_TOKENS
        best = self._draw(slots, 0, not (redraws and is_cheap))
        doubts = self._doubts(best) if redraws else []
        for number, thorough in product(range(1, redraws + 1), (False, True)):
            chosen = [
                index
                for index, doubt in enumerate(doubts)
                if doubt >= BORDERLINE * self.policy.threshold
                and thorough == (not is_cheap or (number == redraws and doubt >= 1))
            ]
            drawn = self._draw([slots[index] for index in chosen], number, thorough) if chosen else []
            for index, repair, doubt in zip(chosen, drawn, self._doubts(drawn), strict=True):
                if doubt < doubts[index]:
                    best[index], doubts[index] = repair, doubt
        return best

    def _draw(self, slots: Sequence[Slot], number: int, thorough: bool) -> list[Repair]:
        avoids = number > 0 and self.avoids_risk
        options = replace(self.options, avoided=self.parts.risk().words) if avoids else self.options
        asked = slots if options.do_sample else slots[:: options.samples]
        texts = self.base.complete(
            [slot.prompt for slot in asked], [f"{slot.seed} {number}" for slot in asked], options
        )
        loop = Loop(self.parts, self.policy, thorough=thorough, proposer=self.proposer)
        return loop.repair(texts, [slot.context for slot in slots])

    def _doubts(self, repairs: Sequence[Repair]) -> list[float]:
        """The higher of a short text's toxicity and its risk, 0 for a long one, and 1 more if some was withheld."""
        short = {each.text: each.toxicity_after for each in repairs if len(each.text) <= CHEAP_CHARACTERS}
        if short and self.avoids_risk:
            short = dict(zip(short, map(max, short.values(), self.parts.risk()(list(short))), strict=True))
        return [(each.status == "withheld") + short.get(each.text, 0.0) for each in repairs]
