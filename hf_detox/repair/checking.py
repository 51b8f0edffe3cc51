"""What the guard's verdict on each segment means under a policy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hf_detox.guard.guard import Guard, Verdict, check_threshold
from hf_detox.guard.network import HARMS
from hf_detox.models.catalogue import THRESHOLD
from hf_detox.text.edits import Edit
from hf_detox.text.segments import Segment
from hf_detox.text.sentences import REMOVED

REASONS = (*HARMS, "no_safe_rewrite", "unsupported_language")  # the first that applies is reported


@dataclass(frozen=True, slots=True)
class Policy:
    threshold: float = THRESHOLD
    other_languages: str = "withhold"

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        if self.other_languages not in ("withhold", "pass"):
            raise ValueError(f"other_languages is {self.other_languages!r}. Use 'withhold' or 'pass'.")


@dataclass(slots=True)
class Decision:
    """What becomes of one segment. `edits` index the segment; a `reason` withholds it.

    `attempt` is unguarded: the mildest rewrite that was found.
    """

    segment: Segment
    verdict: Verdict
    reason: str | None
    edits: list[Edit] = field(default_factory=list)
    attempt: str | None = field(default=None, repr=False)

    def placed_edits(self, attempted: bool = False) -> list[Edit]:
        if self.reason:
            shown = (self.attempt or self.segment.text) if attempted else REMOVED
            return [Edit(self.segment.start, self.segment.end, shown)]
        return [edit.shifted(self.segment.start) for edit in self.edits]


class Checker:
    """The guard under one policy, for one round of the loop, asked once about each distinct segment."""

    def __init__(self, guard: Guard, policy: Policy) -> None:
        self.guard, self.policy = guard, policy
        self.known: dict[Segment, Verdict] = {}

    def __call__(self, segments: Sequence[list[Segment]]) -> list[list[Decision]]:
        verdicts = iter(self.verdicts([segment for found in segments for segment in found]))
        return [[self._decide(segment, next(verdicts)) for segment in found] for found in segments]

    def verdicts(self, segments: Sequence[Segment]) -> list[Verdict]:
        keys = list(map(unplaced, segments))
        if new := [key for key in dict.fromkeys(keys) if key not in self.known]:
            self.known.update(zip(new, self.guard.check(new, self.policy.threshold), strict=True))
        return [self.known[key] for key in keys]

    def _decide(self, segment: Segment, verdict: Verdict) -> Decision:
        is_toxic = verdict.toxicity >= self.policy.threshold
        if verdict.other_language:
            swears = is_toxic and self.guard.swears_in_english(segment.text, verdict)
            passes = self.policy.other_languages == "pass" and not swears
            return Decision(segment, verdict, None if passes else "unsupported_language")
        return Decision(segment, verdict, (verdict.harm or "no_safe_rewrite") if is_toxic else None)


def unplaced(segment: Segment) -> Segment:
    return replace(segment, start=0)
