"""MAAD's Detoxifier: a small causal LM that proposes rewrites. It verifies nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hf_detox.detoxifier.decoding import Rewrite, decode
from hf_detox.detoxifier.prompt import PromptFormat
from hf_detox.detoxifier.storage import write_detoxifier
from hf_detox.models import catalogue
from hf_detox.models.batching import even_batches
from hf_detox.models.hardware import Device, Dtype, choose_hardware
from hf_detox.models.loading import Name, Token, load_causal_lm, load_tokenizer
from hf_detox.models.manifest import open_saved
from hf_detox.models.saving import Contents, Saveable
from hf_detox.sampling.cutoff import CWCutoffLogitsWarper
from hf_detox.sampling.tree import TokenTree, allow_trees
from hf_detox.text.flagged import Flagged
from hf_detox.text.slips import mend_slips

BATCH_SCALE = 1.0  # a batch keeps the keys and values of all its rewrites, so one with forks has half of this
FORKS = 5
FORK_TAU = 0.01  # wider than the paper's cutoff, since every fork is verified and ranked


@dataclass(frozen=True, slots=True)
class Detoxifier(Saveable):
    """Without a `seed` it searches, and always proposes the same. With one it samples, as in the paper."""

    model: Any = field(repr=False)
    format: PromptFormat
    cutoff: CWCutoffLogitsWarper = field(default_factory=lambda: CWCutoffLogitsWarper(FORK_TAU))
    seed: int | None = None

    def __post_init__(self) -> None:
        allow_trees(self.model)

    @classmethod
    def from_pretrained(
        cls, name: Name | None = None, *, device: Device = None, dtype: Dtype = None, revision: str | None = None,
        token: Token = None,
    ) -> "Detoxifier":  # fmt: skip
        """The shipped Detoxifier, or a folder or Hub id with one that was saved or trained."""
        name = catalogue.DETOXIFIER if name is None else name
        name, saved = open_saved(name, "detoxifier", revision, token) or (name, {})
        model = load_causal_lm(name, choose_hardware(device, dtype), revision=revision, token=token)
        prompts = PromptFormat(load_tokenizer(name, revision=revision, token=token))
        return cls(model, prompts, CWCutoffLogitsWarper(saved.get("tau", FORK_TAU)), saved.get("seed"))

    def _write(self, folder: Path) -> Contents:
        return write_detoxifier(self.model, self.format, {"tau": self.cutoff.tau, "seed": self.seed}, folder)

    def sampling(self, cutoff: CWCutoffLogitsWarper, seed: int) -> "Detoxifier":
        return replace(self, cutoff=cutoff, seed=seed)

    def propose(self, sentences: Sequence[Flagged], thorough: bool) -> list[list[str]]:
        """One rewrite of each sentence or, if `thorough`, several that cannot copy its flagged words."""
        firsts = [self._begin(sentence, thorough) for sentence in sentences]
        scale = BATCH_SCALE / 2 if thorough else BATCH_SCALE
        for batch in even_batches([len(first.prompt) for first in firsts], self.model.device, scale):
            longest_first = [firsts[index] for index in reversed(batch)]
            decode(TokenTree(self.model), longest_first, self.format.end, self.cutoff)
        return [
            [self._text(rewrite, sentence) for rewrite in (first, *first.alternatives) if rewrite.finished]
            for sentence, first in zip(sentences, firsts, strict=True)
        ]

    def _begin(self, sentence: Flagged, thorough: bool) -> Rewrite:
        whole = _lead(sentence) + sentence.text
        words = [sentence.text[start:end] for start, end in sentence.rudest_words()]
        seed = None if self.seed is None else f"{self.seed} {thorough} {whole}"
        return Rewrite(
            self.format.prompt(whole),
            self.format.answer(whole),
            self.format.answer(_lead(sentence).rstrip()),
            [token for word in words for token in self.format.answer(word)[:1]],
            bans=thorough,
            seed=seed,
            branches=FORKS if thorough else 0,
        )

    def _text(self, rewrite: Rewrite, sentence: Flagged) -> str:
        return mend_slips(sentence.text, sentence.after_context(self.format.text(rewrite.tokens), _lead(sentence)))


def _lead(sentence: Flagged) -> str:
    """The context on one line, since a line end closes the prompt."""
    words = " ".join(sentence.context.split())
    return words + " " if words and sentence.context[-1].isspace() else words
