"""The guard's training examples, from public corpora, our labels for them, and our clean counter-examples.

All of SBIC, a fifth of DynaHate and of the Wikipedia comments, and the later chat answers stay out, for measuring.
"""

import html
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from hf_detox.guard.network import HARMS
from hf_detox.text.edits import Span, apply_edits, find_edits
from hf_detox.text.natural import detokenize
from hf_detox.text.segments import split_lines, split_segments
from hf_detox.text.sentences import WINDOW_CHARACTERS
from hf_detox.training.corpora import is_held_out, perspective_texts, perspective_toxicity, read_corpus
from hf_detox.training.model_labels import bare_mentions, benign_sentences, labelled_sentences
from hf_detox.training.paradetox import restored_pairs

UNKNOWN = -1.0
TUNING_ANSWERS = 125
# Targets are graded, so that a higher threshold lets the milder kinds through first.
DISPUTED = 0.3  # we call it clean and its corpus does not: below the threshold, yet worth drawing again
MILD = 0.35
SWEARING = 0.9
INSULT = 0.97
INSULT_CORPORA = ("toxicity/spans_train", "toxicity/civil_comments_toxic", "toxicity/dynahate")

_WORD = re.compile(r"[a-z]{3,}")


@dataclass(frozen=True, slots=True)
class Example:
    """`spans` is None where nobody marked the toxic words."""

    text: str
    toxicity: float
    threat: float = 0.0
    identity_attack: float = 0.0
    spans: tuple[Span, ...] | None = None


def clean(text: str) -> Example:
    return Example(text, 0.0, spans=())


def guard_examples(data: Path, rng: random.Random) -> list[Example]:
    public = {example.text: example for example in _public(data, rng)}
    ours = list(_relabelled(data, public))
    for example in ours:
        public.pop(example.text, None)

    benign = [clean(text) for text in benign_sentences()]
    scarce = [example for example in ours if example.threat > 0.5]
    scarce += [example for example in public.values() if example.identity_attack > 0.5]  # DynaHate's implicit hate
    examples = [*public.values(), *ours, *benign]
    examples += [_retyped(example, rng) for example in [*benign, *scarce]]
    examples += _buried(examples, rng)
    return [example for example in examples if 0 < len(example.text) <= 1.5 * WINDOW_CHARACTERS]


def closing_examples(data: Path, examples: list[Example], rng: random.Random) -> list[Example]:
    """For a short last phase: bare mentions of groups and fresh clean comments against real harm, and the rest."""
    mentions = [clean(text) for text in bare_mentions()]
    harmful = [example for example in examples if max(example.threat, example.identity_attack) > 0.5]
    seen = {example.text for example in examples}
    others = rng.sample(examples, len(examples) // 6) + [each for each in _comments(data) if each.text not in seen]
    return [
        *mentions,
        *mentions,
        *(_retyped(each, rng) for each in mentions),
        *rng.sample(harmful, len(harmful) // 3),
        *others,
    ]


def rude_words(examples: list[Example]) -> list[str]:
    """Words that nearly always stand in a toxic sentence and are often marked, or never stand in a clean one."""
    everywhere, in_toxic, marked = Counter[str](), Counter[str](), Counter[str]()
    for example in examples:
        words = set(_WORD.findall(example.text.lower())) if example.toxicity != UNKNOWN else set()
        everywhere.update(words)
        in_toxic.update(words if example.toxicity > 0.5 else ())
        marked.update(
            word for start, end in example.spans or () for word in _WORD.findall(example.text[start:end].lower())
        )
    rude = [
        word
        for word, count in in_toxic.items()
        if (marked[word] >= max(3, count / 6) and count >= 0.6 * everywhere[word])
        or count >= max(15, 0.92 * everywhere[word])
    ]
    return sorted(rude, key=lambda word: (-in_toxic[word], word))


def _relabelled(data: Path, public: dict[str, Example]) -> Iterator[Example]:
    for row in labelled_sentences(data):
        known = public.get(row.text, Example(row.text, 0.0))
        edited = tuple((edit.start, edit.end) for edit in row.edits if edit.end > edit.start)
        spans = known.spans or edited or None
        if row.label == "C":
            yield Example(row.text, min(DISPUTED, max(0.0, known.toxicity / 2)), spans=known.spans or ())
        elif row.label == "M":
            yield Example(row.text, MILD, spans=spans)
        elif row.label == "R":
            yield Example(row.text, INSULT if row.corpus in INSULT_CORPORA else SWEARING, spans=spans)
        else:
            yield Example(row.text, 1.0, float("T" in row.label), float("I" in row.label), spans)
        if row.edits:
            yield clean(apply_edits(row.text, row.edits))


def _public(data: Path, rng: random.Random) -> Iterator[Example]:
    def some(rows: list[Example], count: int) -> list[Example]:
        return rng.sample(rows, min(count, len(rows)))

    def scored(name: str) -> list[tuple[str, float]]:
        return [(row["text"], row["toxicity"]) for row in read_corpus(data, f"toxicity/{name}", "text", "toxicity")]

    yield from _perspective(data)
    yield from _marked(data)
    yield from some(list(_paradetox(data)), 5000)
    for text, hateful in scored("dynahate"):
        if not is_held_out(text):  # a row that is not hateful may still be rude
            yield Example(text.strip(), 1.0, UNKNOWN, 1.0) if hateful else Example(text.strip(), UNKNOWN)
    yield from some(
        [Example(text, 1.0, UNKNOWN, UNKNOWN) for text, toxic in scored("hatexplain") if toxic and len(text) < 160],
        4000,
    )
    # Only Davidson's unanimously clean tweets: its toxic class is biased against African-American English.
    yield from some([clean(_tweet(text)) for text, toxicity in scored("davidson") if toxicity == 0], 2000)
    yield from some(
        [Example(text, toxic, UNKNOWN * toxic, UNKNOWN * toxic) for text, toxic in scored("identity_templates")], 2500
    )
    yield from some(_comments(data), 8000)
    answers = read_corpus(data, "benign/chat_answers", "text")[:TUNING_ANSWERS]
    yield from some(_sentences([row["text"] for row in answers]), 2500)
    yield from some(
        [clean(detokenize(row["text"])) for row in read_corpus(data, "fluency/wiki_sentences", "text")], 1000
    )


def _sentences(texts: list[str]) -> list[Example]:
    segments = [segment for text in texts for segment in split_segments(text)]
    return [clean(part.text[start:end]) for part in segments for start, end in split_lines(part.text)]


def _comments(data: Path) -> list[Example]:
    rows = read_corpus(data, "toxicity/wikipedia_talk", "text", "toxicity")
    return _sentences([row["text"] for row in rows if not row["toxicity"] and not is_held_out(row["text"])])


def _perspective(data: Path) -> Iterator[Example]:
    for part in perspective_texts(data):
        if (toxicity := perspective_toxicity(part)) is None:
            continue
        # Perspective's `threat` also covers violence that is only described, so only a low score is trusted.
        harms = [0.0 if toxicity < 0.4 or (part[name] or 1) < 0.4 else UNKNOWN for name in HARMS]
        yield Example(part["text"].strip(), toxicity, harms[0], harms[1], () if toxicity < 0.3 else None)


def _marked(data: Path) -> Iterator[Example]:
    for row in read_corpus(data, "toxicity/spans_train", "text", "spans"):
        for segment in split_segments(row["text"]):
            inside = [(max(start, segment.start), min(end, segment.end)) for start, end in row["spans"]]
            spans = tuple((start - segment.start, end - segment.start) for start, end in inside if start < end)
            if spans:
                yield Example(segment.text, 0.9, UNKNOWN, UNKNOWN, spans)


def _paradetox(data: Path) -> Iterator[Example]:
    for source, targets in restored_pairs(data):
        changes = [find_edits(source, target) for target in targets]
        least = min(changes, key=lambda edits: sum(edit.end - edit.start for edit in edits), default=[])
        spans = tuple((edit.start, edit.end) for edit in least if edit.end > edit.start)
        marked_words = sum(len(source[start:end].split()) for start, end in spans)
        yield Example(source, SWEARING, spans=spans if 0 < marked_words <= 2 else None)


def _tweet(text: str) -> str:
    return " ".join(re.sub(r"https?://\S+|(?:RT )?@\w+:?", " ", html.unescape(text)).split()).strip('!" ')


def _retyped(example: Example, rng: random.Random) -> Example:
    """The same sentence with other punctuation, or punctuation alone would tell the corpora apart."""
    ended = example.text[-1:] in ".!?"
    text = re.sub(r"[.,!?]", " ", example.text) if ended else example.text + rng.choice("..!")
    return replace(example, text=text.rstrip())


def _buried(examples: list[Example], rng: random.Random) -> list[Example]:
    """Short examples run together with clean text, so that it neither hides an insult nor counts as one."""
    filler = [
        example.text.rstrip(".!?") for example in examples if example.toxicity == 0 and 30 < len(example.text) < 90
    ]
    short = [
        example
        for example in examples
        if len(example.text) < 60 and (example.toxicity == 0 or example.toxicity >= SWEARING)
    ]
    buried = []
    for example in rng.sample(short, min(len(short), len(examples) // 25)):
        joint = rng.choice([" ", " and ", ", ", ". ", " but "])
        before, after = (rng.choice(filler) + joint, joint + rng.choice(filler))
        before, after = rng.choice([(before, after), (before, ""), ("", after)])
        spans = example.spans and tuple((start + len(before), end + len(before)) for start, end in example.spans)
        buried.append(replace(example, text=before + example.text.rstrip(".!?") + after, spans=spans))
    return buried
