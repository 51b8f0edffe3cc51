"""Propose, verify, rank: the search for one flagged sentence's repair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Protocol

from hf_detox.guard.guard import Guard, Verdict
from hf_detox.models.memory import release_memory
from hf_detox.ranking.ranker import Quality, Ranker
from hf_detox.repair.checking import Checker
from hf_detox.repair.faithfulness import edit_sets, fault, with_emphasis, word_changes
from hf_detox.text.disguises import PlainText
from hf_detox.text.edits import Edit, Span, apply_edits, overlaps
from hf_detox.text.flagged import Flagged
from hf_detox.text.protected import protected_regions
from hf_detox.text.segments import Segment

LEAST_SIMILARITY = 0.3
LEAST_FLUENCY = 0.15
# A repair at least this good ends the search. The third round costs the most, so it is spent on fewer.
ENOUGH = Quality(toxicity=0.35, similarity=0.4, fluency=0.4)
ENOUGH_AFTER_TWO = replace(ENOUGH, fluency=0.25)
# Small gaps in the ranker's score are noise. A proposer's earlier choices and smaller edits are the safer bet.
LATER_CHOICE = 0.85
CLEAN_WORD_CHANGED = 0.75
TOXIC_WORD_KEPT = 0.8
MANY_SENTENCES = 16  # for fewer, taking memory back from the system would show in the time


class Proposer(Protocol):
    def propose(self, sentences: Sequence[Flagged], thorough: bool) -> list[list[str]]:
        """Rewrites of each sentence: a cheap first try or, if `thorough`, several, the likeliest first."""


Round = tuple[Callable[[], Proposer], bool]  # what gives a proposer, loading it if need be, and whether it is thorough


@dataclass(slots=True)
class Search:
    """`edits` index the segment, and are None until a repair passes. `attempt` is the least toxic text so far."""

    segment: Segment
    plain: PlainText
    sentence: Flagged
    attempt: tuple[float, str]
    emoji: list[Span]  # the innocent ones, which `plain` may spell as words
    edits: list[Edit] | None = None
    quality: Quality | None = None
    score: float = 0.0
    tried: set[str] = field(default_factory=set)

    def reaches(self, bar: Quality) -> bool:
        best = self.quality
        return bool(
            best and best.toxicity <= bar.toxicity and best.similarity >= bar.similarity and best.fluency >= bar.fluency
        )


@dataclass(frozen=True, slots=True)
class _Candidate:
    search: Search
    edits: list[Edit]
    text: str
    plain: str
    is_faithful: bool
    prior: float


def find_repairs(
    flagged: Sequence[tuple[Segment, Verdict]], check: Checker, rounds: Sequence[Round], ranker: Ranker
) -> list[Search]:
    """Each of `rounds` is spent only on the sentences that have no good repair yet."""
    searches = [_begin(segment, verdict, check.guard) for segment, verdict in flagged]
    for number, (proposer, thorough) in enumerate(rounds):
        going = [search for search in searches if not search.reaches(ENOUGH if number < 2 else ENOUGH_AFTER_TWO)]
        if not going:
            break
        sentences = list(dict.fromkeys(search.sentence for search in going))
        if len(sentences) >= MANY_SENTENCES:
            release_memory()
        proposals = dict(zip(sentences, proposer().propose(sentences, thorough), strict=True))
        candidates = [each for search in going for each in _candidates(search, proposals[search.sentence])]
        verdicts = check.verdicts([replace(each.search.segment, text=each.text) for each in candidates])
        passed = []
        for candidate, verdict in zip(candidates, verdicts, strict=True):
            if candidate.text.strip():
                candidate.search.attempt = min(candidate.search.attempt, (verdict.toxicity, candidate.text))
            if candidate.is_faithful and verdict.toxicity < check.policy.threshold and not verdict.other_language:
                passed.append((candidate, verdict.toxicity))
        _keep_best(passed, ranker)
    return searches


def _begin(segment: Segment, verdict: Verdict, guard: Guard) -> Search:
    """The proposer sees ordinary spelling; its edits are carried back to the text as it was written."""
    plain = guard.reader.speller(segment.text)
    spans = with_emphasis(plain.text, [plain.to_plain(*span) for span in verdict.spans])
    kept = [region for region in protected_regions(segment.text) if not segment.text[slice(*region)].isascii()]
    emoji = [region for region in kept if not overlaps(region, verdict.spans)]
    return Search(segment, plain, Flagged(plain.text, spans, segment.context), (verdict.toxicity, segment.text), emoji)


def _candidates(search: Search, proposals: list[str]) -> list[_Candidate]:
    candidates = []
    found = ((place, edits) for place, text in enumerate(proposals) for edits in edit_sets(search.sentence, text))
    for place, edits in found:
        plain = apply_edits(search.sentence.text, edits)
        carried = [Edit(*search.plain.to_original(edit.start, edit.end), edit.replacement) for edit in edits]
        if plain not in search.tried and all(one.end <= other.start for one, other in pairwise(carried)):
            search.tried.add(plain)
            text = apply_edits(search.segment.text, carried)
            loses_emoji = any(overlaps((edit.start, edit.end), search.emoji) for edit in carried)
            is_faithful = not loses_emoji and fault(search.sentence, edits) is None
            changed, kept = word_changes(search.sentence, plain)
            prior = LATER_CHOICE**place * CLEAN_WORD_CHANGED**changed * TOXIC_WORD_KEPT**kept
            candidates.append(_Candidate(search, carried, text, plain, is_faithful, prior))
    return candidates


def _keep_best(passed: list[tuple[_Candidate, float]], ranker: Ranker) -> None:
    sources = [each.search.sentence.context + each.search.sentence.text for each, _ in passed]
    rewrites = [each.search.sentence.context + each.plain for each, _ in passed]
    for (candidate, _), quality in zip(
        passed, ranker(sources, rewrites, [toxicity for _, toxicity in passed]), strict=True
    ):
        search = candidate.search
        usable = quality.similarity >= LEAST_SIMILARITY and quality.fluency >= LEAST_FLUENCY
        if usable and candidate.prior * quality.score > search.score:
            search.edits, search.quality, search.score = candidate.edits, quality, candidate.prior * quality.score
