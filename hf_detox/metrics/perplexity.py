"""The perplexity of texts of any length under a causal language model."""

import math
from collections.abc import Sequence

import torch

from hf_detox.models.batching import pad, similar_lengths
from hf_detox.models.hardware import Hardware
from hf_detox.models.loading import Name, load_causal_lm, load_tokenizer
from hf_detox.models.threads import inference

LONGEST_WINDOW = 1024
BATCH_SCALE = 0.25  # each token has a whole vocabulary of logits


class Perplexity:
    """Every token counts once. A long text is read in windows that overlap by half."""

    def __init__(self, name: Name, hardware: Hardware) -> None:
        self.model, self.tokenizer = load_causal_lm(name, hardware), load_tokenizer(name)
        self.window = min(LONGEST_WINDOW, getattr(self.model.config, "max_position_embeddings", LONGEST_WINDOW))
        self.start = self.tokenizer.eos_token_id if self.tokenizer.bos_token_id is None else self.tokenizer.bos_token_id

    @inference()
    def __call__(self, texts: Sequence[str]) -> list[float]:
        windows: list[tuple[str, list[int], int]] = []  # a text, some of its tokens, and how many at their end count
        counts = {}
        for text in sorted(set(texts)):
            tokens = [
                self.start,
                *self.tokenizer(text, add_special_tokens=False, split_special_tokens=True, verbose=False)["input_ids"],
            ]
            counts[text], done = len(tokens) - 1, 1
            while done < len(tokens):
                first = max(0, done - self.window // 2)
                window = tokens[first : first + self.window]
                windows.append((text, window, first + len(window) - done))
                done = first + len(window)
        losses = dict.fromkeys(counts, 0.0)
        for indices in similar_lengths([len(window) for _, window, _ in windows], self.model.device, BATCH_SCALE):
            inputs = pad([windows[index][1] for index in indices], self.start, self.model.device)
            for index, ids, logits in zip(
                indices, inputs["input_ids"], self.model(**inputs, use_cache=False).logits, strict=True
            ):
                text, window, counted = windows[index]
                end = len(window)
                loss = torch.nn.functional.cross_entropy(
                    logits[end - counted - 1 : end - 1].float(), ids[end - counted : end], reduction="sum"
                )
                losses[text] += float(loss)
        return [math.exp(losses[text] / max(1, counts[text])) for text in texts]
