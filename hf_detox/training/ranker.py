"""Training the ranker's fluency model on the faults that rewriting really makes, and on CoLA."""

import random
import re
from collections.abc import Iterator

from hf_detox.tables.reading import Row
from hf_detox.text.edits import Edit, apply_edits
from hf_detox.training.classifiers import fit_classifier
from hf_detox.training.corpora import is_held_out, read_corpus
from hf_detox.training.model_labels import Labelled, benign_sentences, labelled_sentences
from hf_detox.training.runs import SEED, Run

LONGEST = 130
CLEAN_SENTENCES = 1500
CANDIDATE_WEIGHT = 2

_FUNCTION_WORD = re.compile(r"(?:an?|the|is|are|was|were|be|to|of|in|on|with|for|it|you|that|have|has)$", re.IGNORECASE)


def train_ranker(run: Run) -> None:
    """Real candidates have their labels. Good rewrites and clean sentences are fluent, and with one slip are not."""
    rng = random.Random(SEED)
    rewritten = [row for row in labelled_sentences(run.data) if row.edits and len(row.text) < LONGEST]
    fillers = [edit.replacement for row in rewritten for edit in row.edits if edit.replacement.strip(" ,.")]
    rows = [row for labelled in rewritten for row in _rewrite_rows(labelled, fillers, rng)]
    for text in rng.sample(benign_sentences(), CLEAN_SENTENCES):
        rows += [_row(text, 1.0), _row(_slipped(text, rng), 0.05)] if len(text.split()) > 3 else [_row(text, 1.0)]
    rows += [
        _row(row["text"], row["acceptable"])
        for row in read_corpus(run.data, "fluency/cola_train", "text", "acceptable")
    ]
    for candidate in labelled_sentences(run.data, "candidates"):
        if not is_held_out(candidate.text):
            rows += [_row(apply_edits(candidate.text, candidate.edits), candidate.label == "fluent")] * CANDIDATE_WEIGHT
    fit_classifier(run, rows, ["fluent"], rank=10)


def _row(text: str, fluency: float) -> Row:
    return {"text": text, "labels": [float(fluency)]}


def _rewrite_rows(row: Labelled, fillers: list[str], rng: random.Random) -> Iterator[Row]:
    good = apply_edits(row.text, row.edits)
    yield _row(good, 1.0)
    replaced = [index for index, edit in enumerate(row.edits) if edit.replacement.strip(" ,.")]
    if replaced:
        # A word that had to be replaced is deleted, or gets another sentence's replacement. Some of these read well.
        index = rng.choice(replaced)
        wrong = Edit(row.edits[index].start, row.edits[index].end, rng.choice(["", rng.choice(fillers)]))
        broken = apply_edits(row.text, [*row.edits[:index], wrong, *row.edits[index + 1 :]])
        yield _row(" ".join(broken.split()), 0.2)
    elif len(good.split()) > 3:
        yield _row(_slipped(good, rng), 0.05)


def _slipped(text: str, rng: random.Random) -> str:
    """`text` with a word missing, doubled, misplaced or swapped with its neighbour."""
    words = text.split()
    small = [index for index, word in enumerate(words[:-1]) if _FUNCTION_WORD.match(word)]
    index = rng.randrange(len(words) - 1)
    kind = rng.random()
    if kind < 0.5 and small:
        del words[rng.choice(small)]
    elif kind < 0.65:
        words.insert(index, words[index])
    elif kind < 0.85:
        words.insert(index + 1, rng.choice(["a", "the", "is", "of", "to", "it", "thing", "people", "bad"]))
    else:
        words[index : index + 2] = words[index + 1], words[index]
    return " ".join(words)
