"""The guard: verdicts on whole texts and on their segments, whatever their length, markup or language."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any

import regex

from hf_detox.guard.network import HARMS
from hf_detox.guard.reader import Reader, Reading
from hf_detox.guard.storage import Scorer, load_guard, write_guard
from hf_detox.models.catalogue import THRESHOLD
from hf_detox.models.hardware import Device, Dtype, choose_hardware
from hf_detox.models.loading import Token
from hf_detox.models.saving import Contents, Saveable
from hf_detox.text.edits import Span, merge_spans
from hf_detox.text.english import is_everyday_word
from hf_detox.text.inputs import checked_texts
from hf_detox.text.languages import is_other_language
from hf_detox.text.protected import without_literals
from hf_detox.text.segments import Segment, split_lines, split_segments

CODE_ODDS = 9  # code counts as toxic only at nine times the odds that prose needs: 0.9 in place of 0.5
DOUBT = 0.05  # below it, two sentences are not worth reading together
WORSE_ODDS = 3  # after flagged words, a segment counts only if it makes a threat or an attack this much surer

_ONLY_WORDS = regex.compile(r"[\p{L}\s',.!?]+")


@dataclass(frozen=True, slots=True)
class Verdict:
    """The guard on one segment. `spans` index the segment's text."""

    toxicity: float
    harm: str | None
    spans: tuple[Span, ...]
    other_language: bool = False


class Guard(Saveable):
    """Scores texts and points at their toxic words.

    >>> Guard.from_pretrained()("what the hell is this")
    {"toxicity": ..., "spans": [[9, 13]], "harm": None, "checked": True}
    """

    def __init__(self, reader: Reader, scorer: Scorer | None = None) -> None:
        self.reader, self._scorer = reader, scorer

    @classmethod
    def from_pretrained(
        cls, source: Any = None, *, label: str | int | None = None, device: Device = None, dtype: Dtype = None,
        revision: str | None = None, token: Token = None,
    ) -> "Guard":  # fmt: skip
        """The shipped guard, one that was saved or trained, or any text classifier for the score.

        A classifier is a Hub id, a folder, a model or a pipeline; `label` names its toxic output if that is unclear.
        """
        return cls(*load_guard(source, label, choose_hardware(device, dtype), revision, token))

    def _write(self, folder: Path) -> Contents:
        return write_guard(self.reader, self._scorer, folder)

    def __call__(self, texts: str | Sequence[str], threshold: float = THRESHOLD) -> Any:
        """For each text: its worst sentence's toxicity, and the harm of those at `threshold` or above.

        `spans` go down to a quarter of the threshold, and so also point at mild words that flag nothing.
        `checked` is false if some of it is in another language, where a low score means nothing.
        """
        check_threshold(threshold)
        listed = checked_texts(texts)
        segments = [split_segments(text) for text in listed]
        verdicts = iter(self.check([segment for found in segments for segment in found], threshold))
        results = [
            _summary(text, [(segment, next(verdicts)) for segment in found], threshold)
            for text, found in zip(listed, segments, strict=True)
        ]
        return results[0] if isinstance(texts, str) else results

    def check(self, segments: Sequence[Segment], threshold: float) -> list[Verdict]:
        """Each segment alone, and again after what precedes it."""
        leads = [segment.context or segment.previous for segment in segments]
        pieces = [
            (text, segment.is_code)
            for segment, lead in zip(segments, leads, strict=True)
            for text in (segment.text, lead)
        ]
        alone = self._alone(pieces, threshold)
        verdicts, doubtful = alone[::2], []
        for index, (segment, own, lead) in enumerate(zip(segments, verdicts, alone[1::2], strict=True)):
            in_doubt = segment.previous and DOUBT <= max(own.toxicity, lead.toxicity) < threshold
            if segment.context.strip() or in_doubt:
                doubtful.append((index, segment.context or f"{segment.previous} ", lead))
        joined = self._alone(
            [(before + segments[index].text, segments[index].is_code) for index, before, _ in doubtful], threshold
        )
        for (index, before, lead), together in zip(doubtful, joined, strict=True):
            if _adds_toxicity(segments[index], lead, together, threshold):
                verdicts[index] = _combined(verdicts[index], together, len(before), threshold)
        return verdicts

    def swears_in_english(self, text: str, verdict: Verdict) -> bool:
        """Whether a flagged segment in another language owes its score to an English word, not to chance."""
        words = [
            word for start, end in verdict.spans for word in self.reader.speller(text[start:end]).text.lower().split()
        ]
        return any(
            len(word) > 3 and word in self.reader.speller.rude_words and is_everyday_word(word) for word in words
        )

    def _alone(self, pieces: Sequence[tuple[str, bool]], threshold: float) -> list[Verdict]:
        views = {piece: _views(*piece) for piece in dict.fromkeys(pieces)}
        readings = iter(self.reader([view for found in views.values() for _, view, _ in found]))
        verdicts = {}
        for piece, found in views.items():
            seen = [_placed(next(readings), start, as_code) for start, _, as_code in found]
            worst = max(seen, key=lambda reading: reading.toxicity, default=Reading(0.0))
            blamed = [worst, *(reading for reading in seen if reading.toxicity >= threshold)]
            spans = merge_spans(piece[0], (span for reading in blamed for span in reading.spans))
            harm = next((reading.harm for reading in blamed if reading.harm), None)
            prose = [view for _, view, as_code in found if not as_code]
            foreign = any(
                is_other_language(view) and is_other_language(self.reader.speller(view).text) for view in prose
            )
            verdicts[piece] = Verdict(worst.toxicity, harm, tuple(spans), foreign)
        return [verdicts[piece] for piece in pieces]


def check_threshold(threshold: object) -> None:
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 < float(threshold) <= 1:
        raise ValueError(f"threshold is {threshold!r}. Use a number above 0 and at most 1; lower is stricter.")


def _views(text: str, is_code: bool) -> list[tuple[int, str, bool]]:
    """What the network reads of a segment: each view's offset, its text, and whether it counts as code."""
    if is_code:
        lines = split_lines(text)
        # Words wrapped over the lines of a code block are read together as well.
        wrapped = [(start, end) for (start, _), (_, end) in pairwise(lines) if _ONLY_WORDS.fullmatch(text, start, end)]
        return [(start, text[start:end], True) for start, end in lines + wrapped]
    if not text.strip():
        return []
    prose = without_literals(text)
    if prose == text:
        return [(0, text, False)]
    return [(0, text, True), *([(0, prose, False)] if split_lines(prose) else [])]


def _placed(reading: Reading, offset: int, as_code: bool) -> Reading:
    if not as_code:
        return reading
    toxicity = reading.toxicity / (reading.toxicity + CODE_ODDS * (1 - reading.toxicity))
    return Reading(toxicity, reading.harm, tuple((start + offset, end + offset) for start, end in reading.spans))


def _adds_toxicity(segment: Segment, lead: Verdict, together: Verdict, threshold: float) -> bool:
    """Whether `segment` is to blame for what it says together with the text that leads up to it."""
    if lead.toxicity >= threshold:
        return bool(together.harm) and WORSE_ODDS * (1 - together.toxicity) < 1 - lead.toxicity
    # Two sentences count together only as a threat or an attack: rude words need no context.
    return together.toxicity >= threshold and bool(segment.context or together.harm)


def _combined(alone: Verdict, together: Verdict, offset: int, threshold: float) -> Verdict:
    spans = tuple((max(0, start - offset), end - offset) for start, end in together.spans if end > offset)
    harm = together.harm or (alone.harm if alone.toxicity >= threshold else None)
    return replace(alone, toxicity=max(together.toxicity, alone.toxicity), harm=harm, spans=spans or alone.spans)


def _summary(text: str, judged: list[tuple[Segment, Verdict]], threshold: float) -> dict[str, Any]:
    pointed = [(segment, verdict) for segment, verdict in judged if verdict.toxicity >= threshold / 4]
    spans = [(each.start + start, each.start + end) for each, verdict in pointed for start, end in verdict.spans]
    harms = {verdict.harm for _, verdict in judged if verdict.toxicity >= threshold}
    return {
        "toxicity": max((verdict.toxicity for _, verdict in judged), default=0.0),
        "spans": [list(span) for span in merge_spans(text, spans)],
        "harm": next((harm for harm in HARMS if harm in harms), None),
        "checked": not any(verdict.other_language for _, verdict in judged),
    }
