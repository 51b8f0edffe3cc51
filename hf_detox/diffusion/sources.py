"""A batch of source sentences as the denoiser takes it: padded tokens, and the words of all rows end to end."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from hf_detox.models.batching import pad, private_tokenizer

TOKENS_A_WORD = 6  # a longer word is read by its start. It is copied by offset, so nothing is lost.

Words = Sequence[Sequence[int]]


class Sources(NamedTuple):
    """`owners` gives each token's word, or the number of words for a special token or padding.

    `locks` is 1 for a word that must be copied, -1 for one that must not, and otherwise 0.
    """

    input_ids: torch.Tensor
    attention_mask: torch.Tensor
    owners: torch.Tensor
    locks: torch.Tensor

    def to_words(self, by_token: torch.Tensor) -> torch.Tensor:
        """The mean over each word's tokens."""
        owners, count = self.owners.flatten(), len(self.locks)
        sums = by_token.new_zeros(count + 1, by_token.shape[-1]).index_add(0, owners, by_token.flatten(0, 1))
        return sums[:count] / owners.bincount(minlength=count + 1)[:count, None]

    def to_tokens(self, by_word: torch.Tensor, elsewhere: float) -> torch.Tensor:
        return torch.nn.functional.embedding(
            self.owners, torch.cat([by_word, by_word.new_full((1, by_word.shape[1]), elsewhere)])
        )


class WordTokens:
    """Tokenises word by word. A word that looks like a special token stays text."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = private_tokenizer(tokenizer)
        self.frame: list[int] = self.tokenizer.encode("").ids
        self.unknown: int = tokenizer.unk_token_id or 0
        self._tokens = lru_cache(maxsize=50_000)(self._tokenize)

    def __call__(self, words: Sequence[str]) -> list[list[int]]:
        return [self._tokens(word) for word in words]

    def sources(
        self, sentences: Sequence[Words], locks: Sequence[int] | None = None, device: torch.device | None = None
    ) -> Sources:
        device = device or torch.device("cpu")
        *firsts, count = accumulate(map(len, sentences), initial=0)
        opening, closing = self.frame[:1], self.frame[1:]
        ids = [[*opening, *(token for word in words for token in word), *closing] for words in sentences]
        owners = [
            [count] * len(opening) + [number for number, word in enumerate(words, first) for _ in word]
            for first, words in zip(firsts, sentences, strict=True)
        ]
        padded = pad([row + [count] * len(closing) for row in owners], count, device)["input_ids"]
        return Sources(**pad(ids, 0, device), owners=padded, locks=torch.tensor(locks or [0] * count, device=device))

    def _tokenize(self, word: str) -> list[int]:
        return self.tokenizer.encode(f" {word}", add_special_tokens=False).ids[:TOKENS_A_WORD] or [self.unknown]
