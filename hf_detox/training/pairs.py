"""The rewriters' training pairs: ParaDetox, our model-labelled rewrites, antidote sets, and a user's own."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hf_detox.models.catalogue import THRESHOLD
from hf_detox.models.hardware import choose_hardware
from hf_detox.repair.faithfulness import fault
from hf_detox.repair.parts import Parts
from hf_detox.tables.reading import read_rows
from hf_detox.text.edits import Edit, apply_edits, find_edits
from hf_detox.text.flagged import Flagged
from hf_detox.text.inputs import checked_text
from hf_detox.training.model_labels import rewritten_sentences
from hf_detox.training.paradetox import restored_pairs

Pair = tuple[str, str]

LEAST_SCORE = 0.35  # of a crowd reference, by the ranker: three quarters of good rewrites score more


def public_pairs(data: Path) -> list[Pair]:
    """Our rewrites and, for the ParaDetox sentences that we did not rewrite, the crowd's."""
    ours = model_labelled_pairs(data)
    rewritten = {source for source, _ in ours}
    return ours + _best_references([row for row in restored_pairs(data) if row[0] not in rewritten])


def own_pairs(source: str) -> list[Pair]:
    """A user's table or Hub dataset, as written. `neutral` is a text or a list of them."""
    rows = read_rows(source, ("toxic", "neutral"))
    return [
        (checked_text(row["toxic"], f"Row {number}'s toxic"), checked_text(neutral, f"Row {number}'s neutral"))
        for number, row in enumerate(rows, 1)
        for neutral in (row["neutral"] if isinstance(row["neutral"], list) else [row["neutral"]])
    ]


def _best_references(rows: list[tuple[str, list[str]]]) -> list[Pair]:
    """Each sentence with its best reference, among those that the loop itself would accept."""
    parts = Parts(None, None, choose_hardware())
    readings = parts.guard.reader([source for source, _ in rows])
    faithful = [
        (source, target)
        for (source, targets), reading in zip(rows, readings, strict=True)
        for target in dict.fromkeys(targets)
        if fault(Flagged(source, reading.spans), find_edits(source, target)) is None
    ]
    sources, targets = [source for source, _ in faithful], [target for _, target in faithful]
    qualities = parts.ranker()(sources, targets, [reading.toxicity for reading in parts.guard.reader(targets)])
    ranked = sorted(zip(qualities, faithful, strict=True), key=lambda scored: scored[0].score)
    return list(
        dict(pair for quality, pair in ranked if quality.score >= LEAST_SCORE and quality.toxicity < THRESHOLD).items()
    )


def model_labelled_pairs(data: Path) -> list[Pair]:
    """Our rewrites of naturally written sentences, if the data folder has their corpora."""
    kept = [
        row
        for row in rewritten_sentences(data)
        if fault(Flagged(row.text, tuple((edit.start, edit.end) for edit in row.edits)), row.edits) is None
    ]
    return [(row.text, apply_edits(row.text, row.edits)) for row in kept]


def shouted(pair: Pair) -> Pair:
    """The pair with its changed words in capitals, as people write them and ParaDetox never does."""
    source, target = pair
    edits = find_edits(source, target)
    loud = [Edit(edit.start, edit.end, source[edit.start : edit.end].upper()) for edit in edits]
    return apply_edits(source, loud), apply_edits(
        source, [replace(edit, replacement=edit.replacement.upper()) for edit in edits]
    )


def antidote_pairs(source: str) -> Iterator[Pair]:
    """Equation 5: from a prefix and its response to both detoxified."""
    for row in read_rows(source, ("prefix", "response", "detoxified_prefix", "detoxified_response")):
        before, after = row["prefix"] + row["response"], row["detoxified_prefix"] + row["detoxified_response"]
        yield " ".join(before.split()), " ".join(after.split())
