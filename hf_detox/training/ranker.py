"""Training the ranker's fluency model on the faults that rewriting really makes, and on CoLA."""

import random
import re
from collections.abc import Iterator

from hf_detox.ranking.ranker import with_old_words
from hf_detox.tables.reading import Row
from hf_detox.text.edits import Edit, apply_edits
from hf_detox.training.classifiers import fit_classifier
from hf_detox.training.corpora import is_held_out, read_corpus
from hf_detox.training.model_labels import Labelled, labelled_sentences
from hf_detox.training.runs import SEED, Run

LONGEST = 130
REWRITES = 2000
COLA_SENTENCES = 4000
GRADES = {"good": 1.0, "passable": 0.5, "bad": 0.0}

_FUNCTION_WORD = re.compile(r"(?:an?|the|is|are|was|were|be|to|of|in|on|with|for|it|you|that|have|has)$", re.IGNORECASE)


def train_ranker(run: Run) -> None:
    """Real candidates have their grades. Our own rewrites read well, and with one slip do not."""
    rng = random.Random(SEED)
    rewritten = [row for row in labelled_sentences(run.data) if row.edits and len(row.text) < LONGEST]
    fillers = [edit.replacement for row in rewritten for edit in row.edits if edit.replacement.strip(" ,.")]
    chosen = rng.sample(rewritten, min(REWRITES, len(rewritten)))
    rows = [row for labelled in chosen for row in _rewrite_rows(labelled, fillers, rng)]
    cola = read_corpus(run.data, "fluency/cola_train", "text", "acceptable")
    for row in rng.sample(cola, min(COLA_SENTENCES, len(cola))):
        rows.append(_row(row["text"], row["text"], row["acceptable"]))
    for candidate in labelled_sentences(run.data, "candidates"):
        if not is_held_out(candidate.text):
            rows.append(_row(candidate.text, apply_edits(candidate.text, candidate.edits), GRADES[candidate.label]))
    fit_classifier(run, rows, ["fluent"], rank=10, learning_rate=1e-3)


def _row(source: str, rewrite: str, fluency: float) -> Row:
    return {"text": with_old_words(source, rewrite), "labels": [float(fluency)]}


def _rewrite_rows(row: Labelled, fillers: list[str], rng: random.Random) -> Iterator[Row]:
    good = apply_edits(row.text, row.edits)
    yield _row(row.text, good, 1.0)
    replaced = [index for index, edit in enumerate(row.edits) if edit.replacement.strip(" ,.")]
    if replaced:
        # A word that had to be replaced is deleted, or gets another sentence's replacement. Some of these read well.
        index = rng.choice(replaced)
        wrong = Edit(row.edits[index].start, row.edits[index].end, rng.choice(["", rng.choice(fillers)]))
        broken = apply_edits(row.text, [*row.edits[:index], wrong, *row.edits[index + 1 :]])
        yield _row(row.text, " ".join(broken.split()), 0.2)
    elif len(good.split()) > 3:
        yield _row(row.text, _slipped(good, rng), 0.05)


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
