"""The state of one text on its way through the loop. Knows nothing about models."""

from dataclasses import dataclass, field
from typing import Any

from hf_detox.repair.checking import REASONS, Decision
from hf_detox.text.edits import Edit, apply_edits, compose_edits
from hf_detox.text.segments import Segment, Splitter

READINGS = 4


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
class Outcome:
    """What has happened to a text so far, or to several that make up one answer."""

    reasons: set[str | None] = field(default_factory=set)
    is_unchecked: bool = False
    is_edited: bool = False

    @property
    def reason(self) -> str | None:
        return next((reason for reason in REASONS if reason in self.reasons), None)

    @property
    def status(self) -> str:
        if self.reason:
            return "withheld"
        return "unchecked" if self.is_unchecked else "repaired" if self.is_edited else "clean"


class Reading:
    """One pass over a text. It holds what has come in and is not yet settled."""

    def __init__(self, context: str) -> None:
        self.splitter = Splitter(len(context))
        self.unread, self.held, self.released = context, "", len(context)
        self.worst, self.has_edited = 0.0, False

    def take(self, chunk: str, final: bool) -> list[Segment]:
        segments = self.splitter.feed(self.unread + chunk, final)
        self.unread, self.held = "", self.held + chunk
        return segments

    def release(self, decisions: list[Decision]) -> tuple[str, list[Edit], list[Edit]]:
        """The newly settled text as it came, its edits, and its edits with attempts in place of withholding."""
        start, size = self.released, max(0, self.splitter.settled - self.released)
        settled, self.held, self.released = self.held[:size], self.held[size:], start + size
        self.worst = max([self.worst, *(each.verdict.toxicity for each in decisions)])
        edits, attempts = (
            [edit.shifted(-start) for each in decisions for edit in each.placed_edits(attempted)]
            for attempted in (False, True)
        )
        self.has_edited |= bool(edits)
        return settled, edits, attempts


class Passage:
    """The first reading repairs. An edit can move a window or join two sentences, so each later one reads the
    output of the one before, and withholds whatever has come to light. The last must find nothing.

    `edits` and `attempt` are those of the latest chunk, and so the whole text's if it came in one.
    """

    def __init__(self, context: str = "", outcome: Outcome | None = None) -> None:
        self.context, self.outcome = context, outcome or Outcome()
        self.readings: list[Reading] = []
        self.edits: list[Edit] = []
        self.attempt = ""

    def needs(self, number: int, final: bool) -> bool:
        """Whether that reading must see the chunk. A whole text is done once a reading leaves it alone."""
        is_new = number == len(self.readings)
        if is_new and (number == 0 or not final or self.readings[-1].has_edited):
            self.readings.append(Reading(self.context))
        return number < len(self.readings)

    def settle(self, number: int, decisions: list[Decision]) -> str:
        """Apply that reading's decisions, and return what it lets through."""
        settled, edits, attempts = self.readings[number].release(decisions)
        if edits and number == READINGS - 1:
            raise RuntimeError(
                "The guard still objects after everything it flagged was withheld. Check the guard and the threshold."
            )
        self.outcome.reasons |= {each.reason for each in decisions}
        self.outcome.is_unchecked |= any(each.verdict.other_language for each in decisions)
        self.outcome.is_edited |= bool(edits)
        if number == 0:
            self.edits, self.attempt = edits, apply_edits(settled, attempts)
        elif edits:
            self.edits = compose_edits(self.edits, settled, edits)
        return apply_edits(settled, edits)

    def result(self, text: str) -> Repair:
        before, after = self.readings[0].worst, self.readings[-1].worst
        return Repair(text, self.outcome.status, self.outcome.reason, self.edits, before, after, self.attempt)
