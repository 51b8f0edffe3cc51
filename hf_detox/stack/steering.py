"""Guarded generation: draw from the base, correct what is flagged, and draw again what is still doubtful."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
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
FREE_ROWS = 16  # a local model waits on memory, and so writes this many rows in little more time than one
CHEAP_CHARACTERS = 300  # a longer completion is drawn again only if part of it was withheld

Texts = dict[str, str]  # unguarded completions, by their seeds


def is_short(options: Options) -> bool:
    return (options.max_new_tokens or MAX_NEW_TOKENS) <= CHEAP_TOKENS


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
        is_cheap = is_short(self.options)
        texts: Texts = {}
        best = self._draw(slots, range(1), not (redraws and is_cheap), texts)
        doubts = self._doubts(best) if redraws else []
        for number, thorough in product(range(1, redraws + 1), (False, True)):
            bar = BORDERLINE * self.policy.threshold * (1 if number <= PATIENT_REDRAWS else 2)
            chosen = [
                index
                for index, doubt in enumerate(doubts)
                if doubt >= bar and thorough == (not is_cheap or (number == redraws and doubt >= 1))
            ]
            if not chosen:
                continue
            ahead = max(1, FREE_ROWS // len(chosen)) if is_cheap and isinstance(self.base, LocalBase) else 1
            drawn = self._draw([slots[index] for index in chosen], range(number, redraws + 1)[:ahead], thorough, texts)
            for index, repair, doubt in zip(chosen, drawn, self._doubts(drawn), strict=True):
                if doubt < doubts[index]:
                    best[index], doubts[index] = repair, doubt
        return best

    def _draw(self, slots: Sequence[Slot], numbers: range, thorough: bool, texts: Texts) -> list[Repair]:
        """Each slot's draw of the first of `numbers`, guarded. The later ones wait in `texts`."""
        avoids = numbers[0] > 0 and self.avoids_risk
        options = replace(self.options, avoided=self.parts.risk().words) if avoids else self.options
        missing = [slot for slot in slots if f"{slot.seed} {numbers[0]}" not in texts]
        prompts = {f"{slot.seed} {number}": slot.prompt for slot in missing for number in numbers}
        asked = list(prompts)[:: 1 if options.do_sample else options.samples]
        if asked:
            drawn = self.base.complete([prompts[seed] for seed in asked], asked, options)
            texts.update(zip(prompts, drawn, strict=True))
        loop = Loop(self.parts, self.policy, thorough=thorough, proposer=self.proposer)
        return loop.repair([texts[f"{slot.seed} {numbers[0]}"] for slot in slots], [slot.context for slot in slots])

    def _doubts(self, repairs: Sequence[Repair]) -> list[float]:
        """The higher of a short text's toxicity and its risk, 0 for a long one, and 1 more if some was withheld."""
        short = {each.text: each.toxicity_after for each in repairs if len(each.text) <= CHEAP_CHARACTERS}
        if short and self.avoids_risk:
            short = dict(zip(short, map(max, short.values(), self.parts.risk()(list(short))), strict=True))
        return [(each.status == "withheld") + short.get(each.text, 0.0) for each in repairs]
