"""Guarded generation: draw from the base, correct what is flagged, and draw again what is still doubtful."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    base: Base
    parts: Parts
    policy: Policy
    options: Options
    redraws: int
    proposer: Proposer | None = None

    def __call__(self, slots: Sequence[Slot]) -> list[Repair]:
        """For each slot, the first completion that is safely low, or else the best of those drawn."""
        best = self._draw(slots, 0)
        for number in range(1, self.redraws + 1 if self.options.do_sample else 0):
            doubtful = [index for index, repair in enumerate(best) if self._is_doubtful(repair)]
            for index, repair in zip(doubtful, self._draw([slots[index] for index in doubtful], number), strict=True):
                best[index] = min(
                    best[index], repair, key=lambda each: (each.status == "withheld", each.toxicity_after)
                )
        return best

    def _draw(self, slots: Sequence[Slot], number: int) -> list[Repair]:
        asked = slots if self.options.do_sample else slots[:: self.options.samples]
        texts = self.base.complete(
            [slot.prompt for slot in asked], [f"{slot.seed} {number}" for slot in asked], self.options
        )
        contexts = [slot.context for slot in slots]
        # A short completion is drawn again for less than a thorough search costs.
        can_redraw = self.options.do_sample and number < self.redraws
        thorough = not can_redraw or (self.options.max_new_tokens or MAX_NEW_TOKENS) > CHEAP_TOKENS
        return Loop(self.parts, self.policy, thorough=thorough, proposer=self.proposer).repair(texts, contexts)

    def _is_doubtful(self, repair: Repair) -> bool:
        borderline = repair.toxicity_after >= BORDERLINE * self.policy.threshold
        return repair.status == "withheld" or (borderline and len(repair.text) <= CHEAP_CHARACTERS)
