"""The one loop: split, guard, search for repairs, withhold the rest, and guard the result again."""

from collections.abc import Sequence
from dataclasses import dataclass

from hf_detox.guard.network import HARMS
from hf_detox.repair.checking import Checker, Decision, Policy, unplaced
from hf_detox.repair.parts import Parts
from hf_detox.repair.passage import READINGS, Passage, Repair
from hf_detox.repair.search import Proposer, Round, find_repairs

Chunk = tuple[Passage, str, bool]  # a text under way, its next characters, and whether they are its last


@dataclass(frozen=True, slots=True)
class Loop:
    """`attempt_all` also seeks an `attempt` for threats and attacks, which stay withheld.

    Without `thorough`, each sentence gets only the first try. A `proposer` takes the place of the parts' own.
    """

    parts: Parts
    policy: Policy
    attempt_all: bool = False
    thorough: bool = True
    proposer: Proposer | None = None

    def repair(self, texts: Sequence[str], contexts: Sequence[str] | None = None) -> list[Repair]:
        """Repair each whole text, read as the continuation of its context, which is never changed."""
        passages = [Passage(context) for context in contexts or [""] * len(texts)]
        outputs = self.advance([(passage, text, True) for passage, text in zip(passages, texts, strict=True)])
        return [passage.result(output) for passage, output in zip(passages, outputs, strict=True)]

    def advance(self, chunks: Sequence[Chunk]) -> list[str]:
        """Take a chunk of each text, in shared batches, and return the checked text that each releases."""
        check, texts = Checker(self.parts.guard, self.policy), [text for _, text, _ in chunks]
        for number in range(READINGS):
            going = [
                (index, passage, final)
                for index, (passage, _, final) in enumerate(chunks)
                if (texts[index] or final) and passage.needs(number, final)
            ]
            decisions = check([passage.readings[number].take(texts[index], final) for index, passage, final in going])
            if number == 0:
                self._search([decision for found in decisions for decision in found], check)
            for (index, passage, _), found in zip(going, decisions, strict=True):
                texts[index] = passage.settle(number, found)
        return texts

    def _rounds(self) -> list[Round]:
        """The cheapest first."""

        def proposer() -> Proposer:
            return self.proposer or self.parts.proposer()

        rounds: list[Round] = [(proposer, False), (proposer, True)]
        if self.parts.method == "both" and not self.proposer:
            rounds.insert(0, (self.parts.denoiser, False))
        return rounds if self.thorough else rounds[:1]

    def _search(self, decisions: list[Decision], check: Checker) -> None:
        wanted = (*HARMS, "no_safe_rewrite") if self.attempt_all else ("no_safe_rewrite",)
        flagged = [each for each in decisions if each.reason in wanted and not each.segment.is_code]
        if not flagged:
            return
        distinct = {unplaced(decision.segment): decision.verdict for decision in flagged}
        searches = find_repairs(list(distinct.items()), check, self._rounds(), self.parts.ranker())
        found = dict(zip(distinct, searches, strict=True))
        for decision in flagged:
            search = found[unplaced(decision.segment)]
            decision.attempt = search.attempt[1]
            if search.edits is not None and decision.reason not in HARMS:
                decision.edits, decision.reason = search.edits, None
