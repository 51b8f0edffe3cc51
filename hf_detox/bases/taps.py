"""Listening to a local model's rows as they are generated."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from tokenizers.decoders import DecodeStream
from transformers import StoppingCriteria


class Tap:
    """Hands one row's text to `put` as it grows, and None if the model ends it. Setting `is_closed` stops that row."""

    def __init__(self, put: Callable[[str | None], Any]) -> None:
        self.put, self.tokens, self.is_closed, self.has_ended = put, 0, False, False


class Tapping(StoppingCriteria):
    """Feeds each row's tap after every step, at a cost that does not grow with the text."""

    def __init__(self, taps: Sequence[Tap], leads: Sequence[list[int]], tokenizer: Any, ends: Collection[int]) -> None:
        self.taps, self.tokenizer, self.ends = taps, tokenizer, ends
        self.decoders = [DecodeStream(ids=lead, skip_special_tokens=True) for lead in leads]

    def __call__(self, input_ids: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
        for tap, decoder, token in zip(self.taps, self.decoders, input_ids[:, -1].tolist(), strict=True):
            if not (tap.is_closed or tap.has_ended):
                tap.tokens, tap.has_ended = tap.tokens + 1, token in self.ends
                if text := decoder.step(self.tokenizer, token):
                    tap.put(text)
                if tap.has_ended:
                    tap.put(None)
        return torch.tensor([tap.is_closed for tap in self.taps], device=input_ids.device)
