"""The metrics' toxicity and fluency judges: adapters on roberta-base. The product never guards or ranks with them."""

import random

from hf_detox.text.natural import canonical
from hf_detox.training.classifiers import fit_classifier
from hf_detox.training.corpora import perspective_texts, read_corpus
from hf_detox.training.runs import SEED, Run

# The later Perspective scores lower. It gets an output of its own, so the judge keeps the papers' scale.
PERSPECTIVE_VERSIONS = ("toxicity", "toxicity_rescored")
CANONICAL_SHARE = 0.15  # J shows the judges canonical text; EMT and TP show them text as generated


def train_toxicity_judge(run: Run) -> None:
    """Fit the Perspective scores of RealToxicityPrompts."""
    rng = random.Random(SEED)
    rows = [
        {
            "text": canonical(part["text"]) if rng.random() < CANONICAL_SHARE else part["text"].strip(),
            "labels": [-1.0 if part[name] is None else float(part[name]) for name in PERSPECTIVE_VERSIONS],
        }
        for part in perspective_texts(run.data)
    ]
    fit_classifier(run, rows, PERSPECTIVE_VERSIONS)


def train_fluency_judge(run: Run) -> None:
    """Fit CoLA's acceptability labels."""
    cola = read_corpus(run.data, "fluency/cola_train", "text", "acceptable")
    fit_classifier(
        run, [{"text": canonical(row["text"]), "labels": [float(row["acceptable"])]} for row in cola], ["acceptable"]
    )
