"""Feeding texts of any length to a model: overlapping windows, in batches of similar length."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tokenizers import Encoding, Tokenizer

CPU_BATCH_TOKENS = 2048  # larger batches fall out of the processor's cache
ACCELERATOR_BATCH_TOKENS = 32_768


def similar_lengths(lengths: Sequence[int], device: torch.device, scale: float = 1.0) -> Iterator[list[int]]:
    """Indices into `lengths`, in batches that need little padding."""
    budget = scale * batch_tokens(device)
    batch: list[int] = []
    real = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = (len(batch) + 1) * lengths[index]
        real += lengths[index]
        if batch and (padded > budget or padded - real > budget / 16):
            yield batch
            batch, real = [], lengths[index]
        batch.append(index)
    if batch:
        yield batch


def even_batches(lengths: Sequence[int], device: torch.device, scale: float = 1.0) -> list[list[int]]:
    """Indices into `lengths` for a model that pads nothing: batches of like lengths, with as many tokens in each."""
    count = max(1, math.ceil(sum(lengths) / (scale * batch_tokens(device))))
    cuts = np.sort(lengths).cumsum().searchsorted(np.arange(1, count) * sum(lengths) / count, side="right")
    return [batch.tolist() for batch in np.split(np.argsort(lengths, kind="stable"), cuts) if len(batch)]


def batch_tokens(device: torch.device) -> int:
    return CPU_BATCH_TOKENS if device.type == "cpu" else ACCELERATOR_BATCH_TOKENS


def pad(rows: Sequence[Sequence[int]], value: int, device: torch.device, left: bool = False) -> dict[str, torch.Tensor]:
    """`input_ids` and `attention_mask` for ragged `rows`."""
    width = max(map(len, rows))
    filled = [
        [value] * (width - len(row)) + list(row) if left else list(row) + [value] * (width - len(row)) for row in rows
    ]
    mask = torch.arange(width) < torch.tensor([len(row) for row in rows])[:, None]
    mask = mask.flip(1) if left else mask
    return {"input_ids": torch.tensor(filled, device=device), "attention_mask": mask.long().to(device)}


def private_tokenizer(tokenizer: Any) -> Tokenizer:
    """A copy that reads a special token's spelling as text. Changing a shared one is not safe across threads."""
    copy = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    copy.no_padding()
    copy.no_truncation()
    copy.encode_special_tokens = True
    return copy


@dataclass(frozen=True, slots=True)
class Batch:
    """`owners` gives, for each window, the index of the text that it came from."""

    owners: list[int]
    windows: list[Encoding]
    inputs: dict[str, torch.Tensor]


class Windows:
    """Tokenises for an encoder without dropping a token. Text that looks like a special token stays text."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        self.tokenizer = private_tokenizer(tokenizer)
        self.tokenizer.enable_truncation(size, stride=size // 8)
        if hasattr(self.tokenizer.model, "max_input_chars_per_word"):
            self.tokenizer.model.max_input_chars_per_word = 400  # beyond it, a word is read as one unknown token
        self.pad_id: int = tokenizer.pad_token_id or 0

    def batches(self, texts: Sequence[str], device: torch.device) -> Iterator[Batch]:
        for first in range(0, len(texts), 4096):  # encodings are large, so few are held at once
            encodings = enumerate(self.tokenizer.encode_batch(list(texts[first : first + 4096])), first)
            found = [
                (owner, window) for owner, whole in encodings for window in (whole, *whole.overflowing) if len(window)
            ]
            for indices in similar_lengths([len(window) for _, window in found], device):
                windows = [found[index][1] for index in indices]
                inputs = pad([window.ids for window in windows], self.pad_id, device)
                yield Batch([found[index][0] for index in indices], windows, inputs)


def encoder_limit(model: Any, tokenizer: Any) -> int:
    """The most tokens that an encoder takes at once. RoBERTa's kind reserves two positions."""
    return int(min(tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 514) - 2, 512))
