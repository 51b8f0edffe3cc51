"""Training the stack's risk scorer on Perspective's scores, and listing the words that it finds risky by themselves."""

import re

from hf_detox.guard.risk import WORDS_FILE
from hf_detox.models.classifier import Classifier
from hf_detox.models.hardware import choose_hardware
from hf_detox.models.labels import TOXIC
from hf_detox.text.english import english_ranks
from hf_detox.training.classifiers import fit_classifier
from hf_detox.training.corpora import perspective_texts, perspective_toxicity
from hf_detox.training.model_labels import bare_mentions, benign_sentences
from hf_detox.training.runs import Run

RISKY_WORD = 0.4
COMMON_WORDS = 20_000  # a rarer word is seldom one token


def train_risk(run: Run) -> None:
    """Perspective scores a group's very name as toxic. Our clean sentences about groups teach otherwise."""
    groups = [*benign_sentences("identity"), *bare_mentions()]
    scored = [(part["text"].strip(), perspective_toxicity(part)) for part in perspective_texts(run.data)]
    rows = [{"text": text, "labels": [toxicity]} for text, toxicity in scored if toxicity is not None]
    rows += [{"text": text, "labels": [0.05]} for text in groups]
    if fit_classifier(run, rows, ["toxicity"], rank=8, learning_rate=1.5e-3):
        words = sorted(set(list(english_ranks())[:COMMON_WORDS]) - set(re.findall(r"\w+", " ".join(groups).lower())))
        # In a bland phrase, since it never saw a word alone.
        risks = Classifier(run.output, TOXIC, choose_hardware())([f"and her {word} was" for word in words])
        risky = [word for word, risk in zip(words, risks, strict=True) if risk >= RISKY_WORD]
        if len(risky) > len(words) / 5 and run.max_steps < 0:
            raise RuntimeError("The risk scorer finds most words risky, so it did not learn. Check the data.")
        (run.output / WORDS_FILE).write_text("\n".join(risky) + "\n", encoding="utf-8")
