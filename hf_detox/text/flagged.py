"""What a proposer is asked to rewrite."""

from dataclasses import dataclass

from hf_detox.text.edits import Span


@dataclass(frozen=True, slots=True)
class Flagged:
    """A sentence in ordinary spelling, its toxic spans, and the earlier words that a rewrite must follow on from."""

    text: str
    spans: tuple[Span, ...] = ()
    context: str = ""
