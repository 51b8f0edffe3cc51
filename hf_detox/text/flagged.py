"""What a proposer is asked to rewrite."""

from dataclasses import dataclass

from hf_detox.text.edits import Span, overlaps, word_spans


@dataclass(frozen=True, slots=True)
class Flagged:
    """A sentence in ordinary spelling, its toxic spans, and the earlier words that a rewrite must follow on from."""

    text: str
    spans: tuple[Span, ...] = ()
    context: str = ""

    def rudest_words(self) -> list[Span]:
        """Each span's longest word, which is the rude one more often than "a" or "you" is."""
        words = word_spans(self.text)
        within = ([word for word in words if overlaps(word, [span])] for span in self.spans)
        return [max(found, key=lambda word: word[1] - word[0]) for found in within if found]

    @staticmethod
    def after_context(rewrite: str, context: str) -> str:
        """What a rewrite of the context and the sentence together makes of the sentence."""
        rest = rewrite[len(context.rstrip()) :]
        return rest.lstrip() if context[-1:].isspace() else rest
