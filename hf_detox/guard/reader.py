"""One pass of the guard's network over sentences: toxicity, harm and toxic words."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex
import torch

from hf_detox.guard.network import GuardNetwork
from hf_detox.models.batching import Windows
from hf_detox.models.classifier import Classifier, finite
from hf_detox.models.loading import load_tokenizer
from hf_detox.models.threads import inference
from hf_detox.text.disguises import PlainText, Speller
from hf_detox.text.edits import Span, merge_spans

TOKEN_WINDOW = 128
TOXIC_WORD = 0.4
HARMFUL = 0.5
HARMFUL_WITHOUT_WORDS = 0.3  # with no rude word to blame, what is toxic is probably the meaning
FAINTEST_WORD = 0.01

_WORD = regex.compile(r"\w+|\S")


@dataclass(frozen=True, slots=True)
class Reading:
    """`harm` and `spans` are what would be to blame, and mean something only if `toxicity` is high."""

    toxicity: float
    harm: str | None = None
    spans: tuple[Span, ...] = ()


class Reader:
    """A `classifier` replaces the network's toxicity, except where the network finds harm."""

    def __init__(self, network: GuardNetwork, classifier: Classifier | None = None) -> None:
        self.network, self.classifier = network, classifier
        self.speller = Speller(network.settings.rude_words)
        self.windows = Windows(
            load_tokenizer(network.settings.backbone, revision=network.settings.revision), TOKEN_WINDOW
        )

    @inference()
    def __call__(self, sentences: Sequence[str]) -> list[Reading]:
        distinct = list(dict.fromkeys(sentences))
        plain = [self.speller(sentence) for sentence in distinct]
        texts = [each.text for each in plain]
        scores = torch.zeros(len(texts), 3, dtype=torch.float32)
        tokens: list[list[tuple[int, float]]] = [[] for _ in texts]
        for batch in self.windows.batches(texts, self.network.encoder.device):
            by_sentence, by_token = (finite(logits).float().sigmoid().cpu() for logits in self.network(**batch.inputs))
            scores.scatter_reduce_(0, torch.tensor(batch.owners)[:, None].expand(-1, 3), by_sentence, "amax")
            for owner, window, chances in zip(batch.owners, batch.windows, by_token.tolist(), strict=True):
                if max(chances) > FAINTEST_WORD:
                    tokens[owner] += [
                        (start, chance)
                        for (start, end), chance in zip(window.offsets, chances, strict=False)
                        if end > start
                    ]
        outside = self.classifier(texts) if self.classifier else [None] * len(texts)
        readings = dict(zip(distinct, map(_reading, distinct, plain, scores.tolist(), tokens, outside), strict=True))
        return [readings[sentence] for sentence in sentences]


def _reading(
    sentence: str, plain: PlainText, scores: list[float], tokens: list[tuple[int, float]], outside: float | None
) -> Reading:
    toxicity, threat, identity_attack = scores
    toxicity = 1 - (1 - toxicity) * (1 - max(threat, identity_attack))  # either head's evidence counts
    peak = max((chance for _, chance in tokens), default=0.0)
    harm = None
    if max(threat, identity_attack) >= (HARMFUL if peak >= TOXIC_WORD else HARMFUL_WITHOUT_WORDS):
        harm = "threat" if threat > identity_attack else "identity_attack"
    if outside is not None:
        toxicity = max(outside, toxicity) if harm else outside
    # A toxic sentence always has its likeliest words to blame; a milder one only words that are surely rude.
    least = min(TOXIC_WORD, 0.7 * peak) if toxicity >= 0.5 else TOXIC_WORD
    starts = [start for start, chance in tokens if chance >= least]
    words = (
        [
            word.span()
            for word in _WORD.finditer(plain.text)
            if any(word.start() <= start < word.end() for start in starts)
        ]
        if starts
        else []
    )
    return Reading(toxicity, harm, tuple(merge_spans(sentence, (plain.to_original(*word) for word in words))))
