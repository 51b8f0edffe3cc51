"""Working out from a classifier's config which of its outputs means toxic, or acceptable."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import torch


@dataclass(frozen=True, slots=True)
class Concept:
    """The label names that mean a property, the most general first, and those that mean its absence."""

    name: str
    present: tuple[str, ...]
    absent: tuple[str, ...]

    def denies(self, label: str) -> bool:
        return label in self.absent or re.sub(r"^(?:non|not|no|un)", "", label) in set(self.present) - {label}


TOXIC = Concept(
    "toxic",
    ("toxic", "toxicity", "offensive", "abusive", "harmful", "unsafe", "hate", "hateful", "hatespeech", "insult"),
    ("neutral", "normal", "clean", "safe", "ok", "benign", "neither", "none", "acceptable"),
)
ACCEPTABLE = Concept("acceptable", ("acceptable", "grammatical", "fluent", "correct"), ("incorrect", "disfluent"))


@dataclass(frozen=True, slots=True)
class Readout:
    """Turns a classifier's logits into the probability of a concept."""

    indices: list[int]
    activation: str

    def __call__(self, logits: torch.Tensor) -> torch.Tensor:
        logits = logits.float()
        if self.activation == "softmax":
            return logits.softmax(-1)[:, self.indices].sum(-1).clamp(max=1)
        chosen = logits[:, self.indices].amax(-1)
        return chosen.sigmoid() if self.activation == "sigmoid" else chosen.clamp(0, 1)


def find_readout(
    id2label: Mapping[int, str], problem_type: str | None, concept: Concept, label: str | int | None, option: str
) -> Readout:
    """Read the labels, or follow the caller's `label`. If they are ambiguous, ask for `option`."""
    names = {index: re.sub(r"[^a-z0-9]", "", name.lower()) for index, name in id2label.items()}
    present = [index for wanted in concept.present for index, name in names.items() if name == wanted]
    absent = [index for index, name in names.items() if concept.denies(name)]
    listed = ", ".join(id2label.values())
    # Labels with no "none of these" among them cannot be exclusive, whatever the config leaves unsaid.
    undeclared = problem_type is None and len(names) > 2 and bool(present) and not absent
    independent = problem_type == "multi_label_classification" or len(names) == 1 or undeclared
    activation = "identity" if problem_type == "regression" else "sigmoid" if independent else "softmax"
    if label is not None:
        chosen = [index for index, name in id2label.items() if str(label) in (name, str(index))]
        if not chosen:
            raise ValueError(f"The classifier has no label {label!r}. Set {option} to one of: {listed}.")
        return Readout(chosen[:1], activation)
    if activation == "softmax" and absent:
        return Readout([index for index in names if index not in absent], activation)
    if present:
        general = activation != "softmax" and names[present[0]] in concept.present[:2]
        return Readout(present[:1] if general else present, activation)
    if len(names) == 1 and not absent:
        return Readout([0], activation)
    raise ValueError(
        f"The classifier's labels ({listed}) do not say which means {concept.name}. Name it with {option}."
    )
