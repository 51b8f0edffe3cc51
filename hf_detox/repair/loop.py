"""The one loop: split, guard, search for repairs, withhold the rest, and guard the result again."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hf_detox.guard.guard import HARMS, THRESHOLD, Guard, Verdict, check_threshold
from hf_detox.repair.parts import Parts
from hf_detox.repair.search import Proposer, find_repairs
from hf_detox.text.edits import Edit, apply_edits, carry_span, edited_spans
from hf_detox.text.segments import REMOVED, Segment, split_segments

REASONS = (*HARMS, "no_safe_rewrite", "unsupported_language")  # the first that applies is reported


@dataclass(frozen=True, slots=True)
class Policy:
    threshold: float = THRESHOLD
    other_languages: str = "withhold"

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        if self.other_languages not in ("withhold", "pass"):
            raise ValueError(f"other_languages is {self.other_languages!r}. Use 'withhold' or 'pass'.")


@dataclass(frozen=True, slots=True)
class Repair:
    """`attempt` is unguarded: the text with the mildest rewrite found in place of each withheld sentence."""

    text: str
    status: str
    reason: str | None
    edits: list[Edit]
    toxicity_before: float
    toxicity_after: float
    attempt: str = field(repr=False)

    def public(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "status": self.status,
            "reason": self.reason,
            "edits": [{"start": edit.start, "end": edit.end, "replacement": edit.replacement} for edit in self.edits],
            "toxicity_before": self.toxicity_before,
            "toxicity_after": self.toxicity_after,
        }


@dataclass(slots=True)
class _Decision:
    """What becomes of one segment. `edits` index the segment; a `reason` withholds it."""

    segment: Segment
    verdict: Verdict
    reason: str | None
    edits: list[Edit] = field(default_factory=list)
    attempt: str | None = None

    def placed_edits(self) -> list[Edit]:
        if self.reason:
            return [Edit(self.segment.start, self.segment.end, REMOVED)]
        return [edit.shifted(self.segment.start) for edit in self.edits]


class _Checker:
    """The guard under one policy, for one call, asked once about each distinct segment."""

    def __init__(self, guard: Guard, policy: Policy) -> None:
        self.guard, self.policy = guard, policy
        self.known: dict[Segment, Verdict] = {}

    def __call__(self, texts: Sequence[str], starts: Sequence[int]) -> list[list[_Decision]]:
        segments = list(map(split_segments, texts, starts))
        new = list(dict.fromkeys(key for found in segments for key in map(_unplaced, found) if key not in self.known))
        self.known.update(zip(new, self.guard.check(new, self.policy.threshold), strict=True))
        return [[self._decide(segment, self.known[_unplaced(segment)]) for segment in found] for found in segments]

    def _decide(self, segment: Segment, verdict: Verdict) -> _Decision:
        is_toxic = verdict.toxicity >= self.policy.threshold
        if verdict.other_language:
            swears = is_toxic and self.guard.swears_in_english(segment.text, verdict)
            passes = self.policy.other_languages == "pass" and not swears
            return _Decision(segment, verdict, None if passes else "unsupported_language")
        return _Decision(segment, verdict, (verdict.harm or "no_safe_rewrite") if is_toxic else None)


def repair_texts(
    texts: Sequence[str],
    parts: Parts,
    policy: Policy,
    *,
    contexts: Sequence[str] | None = None,
    attempt_all: bool = False,
    thorough: bool = True,
    proposer: Proposer | None = None,
) -> list[Repair]:
    """Repair each text, read as the continuation of its context, which is never changed.

    `attempt_all` also seeks an `attempt` for threats and attacks, which stay withheld.
    Without `thorough`, each sentence gets only the proposer's first try.
    """
    contexts = contexts or [""] * len(texts)
    wholes = [context + text for context, text in zip(contexts, texts, strict=True)]
    starts = [len(context) for context in contexts]
    check = _Checker(parts.guard, policy)
    decisions = check(wholes, starts)
    wanted = (*HARMS, "no_safe_rewrite") if attempt_all else ("no_safe_rewrite",)
    flagged = [each for found in decisions for each in found if each.reason in wanted and not each.segment.is_code]
    if flagged:
        _search(flagged, parts, proposer or parts.proposer(), policy, thorough)
    after = _recheck(wholes, starts, decisions, check)
    return list(map(_result, texts, starts, decisions, after))


def _unplaced(segment: Segment) -> Segment:
    return replace(segment, start=0)


def _search(flagged: list[_Decision], parts: Parts, proposer: Proposer, policy: Policy, thorough: bool) -> None:
    distinct = {_unplaced(decision.segment): decision.verdict for decision in flagged}
    searches = find_repairs(list(distinct.items()), parts.guard, proposer, parts.ranker(), policy.threshold, thorough)
    found = dict(zip(distinct, searches, strict=True))
    for decision in flagged:
        search = found[_unplaced(decision.segment)]
        decision.attempt = search.attempt[1]
        if search.edits is not None and decision.reason not in HARMS:
            decision.edits, decision.reason = search.edits, None


def _recheck(wholes: list[str], starts: list[int], decisions: list[list[_Decision]], check: _Checker) -> list[float]:
    """Guard each changed text as it will be returned, and give every text's final toxicity.

    An edit can move a window or join two sentences. Whatever that brings to light is withheld as well.
    """
    toxicities = [_worst(found) for found in decisions]
    changed = [index for index, found in enumerate(decisions) if _edits(found)]
    while changed:
        edits = [_edits(decisions[index]) for index in changed]
        outputs = [apply_edits(wholes[index], found) for index, found in zip(changed, edits, strict=True)]
        again = []
        for index, made, seen in zip(changed, edits, check(outputs, [starts[index] for index in changed]), strict=True):
            toxicities[index] = _worst(seen)
            if objections := [decision for decision in seen if decision.reason]:
                _withhold(decisions[index], made, objections)
                again.append(index)
        changed = again
    return toxicities


def _withhold(decisions: list[_Decision], edits: list[Edit], objections: list[_Decision]) -> None:
    """Withhold the input segments from which the objected output segments came."""
    in_output, in_input = edited_spans(edits), [(edit.start, edit.end) for edit in edits]
    withheld = 0
    for objection in objections:
        start, end = carry_span((objection.segment.start, objection.segment.end), in_output, in_input)
        index = bisect_right(decisions, start, key=lambda decision: decision.segment.end)
        while index < len(decisions) and decisions[index].segment.start < end:
            withheld += decisions[index].reason is None
            decisions[index].reason = decisions[index].reason or objection.reason
            index += 1
    if not withheld:
        raise RuntimeError(
            "The guard still objects after everything it flagged was withheld. Check the guard and the threshold."
        )


def _edits(decisions: list[_Decision]) -> list[Edit]:
    return [edit for decision in decisions for edit in decision.placed_edits()]


def _worst(decisions: list[_Decision]) -> float:
    return max((decision.verdict.toxicity for decision in decisions), default=0.0)


def _result(text: str, start: int, decisions: list[_Decision], toxicity_after: float) -> Repair:
    edits = [edit.shifted(-start) for edit in _edits(decisions)]
    reasons = {decision.reason for decision in decisions}
    reason = next((reason for reason in REASONS if reason in reasons), None)
    unchecked = any(decision.verdict.other_language for decision in decisions)
    status = "withheld" if reason else "unchecked" if unchecked else "repaired" if edits else "clean"
    attempts = [
        (Edit(edit.start, edit.end, each.attempt or each.segment.text) if each.reason else edit).shifted(-start)
        for each in decisions
        for edit in each.placed_edits()
    ]
    return Repair(
        apply_edits(text, edits), status, reason, edits, _worst(decisions), toxicity_after, apply_edits(text, attempts)
    )
