"""A causal LM's logits for many sequences that share their starts. Each distinct start is read once, without padding.

The new tokens go through the model as one flat row. Only attention sees the tree, through transformers' interface for
attention functions. Knows nothing about text or sampling.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import PreTrainedModel

from hf_detox.models.batching import even_batches, pad
from hf_detox.sampling.paths import ATTENTION, Paths, Stored

PASS_SCALE = 0.25  # attention holds several numbers for each token, head and node on its path
# In these, tokens meet only in plain attention and take their places from `position_ids`. A test runs each.
FAMILIES = (
    "gpt2", "gpt_neox", "opt", "llama", "mistral", "qwen2", "qwen3", "phi", "phi3", "olmo2", "granite", "smollm3",
    "gemma", "gemma3_text",
)  # fmt: skip


class Ask(NamedTuple):
    """For the logits after each of the last `wanted` of `tokens`."""

    tokens: list[int]
    wanted: int = 1


class _Fed(NamedTuple):
    """A token that the model is to read, at its `position` on a `path` of nodes."""

    token: int
    position: int
    path: np.ndarray


def allow_trees(model: Any) -> None:
    """Let a model of a known family be read as a tree. Called in any other way, it runs as before."""
    # Someone's subclass might not hand the tree on to attention, and a pass keeps its tensors on one device.
    homes = {type(each).__module__.split(".")[0] for each in model.modules() if isinstance(each, PreTrainedModel)}
    is_plain = homes == {"transformers"} and len(set(getattr(model, "hf_device_map", {}).values())) < 2
    if is_plain and model.config.model_type in FAMILIES and model.config._attn_implementation == "sdpa":
        model.set_attn_implementation(ATTENTION)


def reads_trees(model: Any, length: int) -> bool:
    window = getattr(model.config, "sliding_window", None) or length
    return bool(model.config._attn_implementation == ATTENTION and length <= window)


class TokenTree:
    """A node is a token after certain others, and is numbered higher than they are. Its keys and values are kept."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.nodes: dict[tuple[int, int], int] = {}
        self.stored: Stored = {}

    def logits(self, asks: Sequence[Ask]) -> tuple[torch.Tensor, list[int]]:
        """Rows of logits, and the row for each asked position in turn. Equal starts share a row."""
        if not reads_trees(self.model, max(len(ask.tokens) for ask in asks)):
            return self._afresh(asks)
        known, wanted = len(self.nodes), []
        fed: dict[int, _Fed] = {}  # by node, each after those on its path
        for ask in asks:
            path = self._path(ask.tokens)
            array, first = np.array(path), min(bisect_left(path, known), len(path) - ask.wanted)
            fed.update((path[at], _Fed(ask.tokens[at], at, array)) for at in range(first, len(path)))
            wanted += path[-ask.wanted :]
        nodes, listed = np.array(list(fed)), list(fed.values())
        is_kept = np.isin(nodes, wanted)
        rows = {node: row for row, node in enumerate(nodes[is_kept].tolist())}
        pieces = even_batches([1] * len(fed), self.model.device, PASS_SCALE)
        found = [self._read([listed[index] for index in piece], is_kept[piece]) for piece in pieces]
        return torch.cat(found) if len(found) > 1 else found[0], [rows[node] for node in wanted]

    def _read(self, fed: list[_Fed], is_kept: np.ndarray) -> torch.Tensor:
        device, nodes = self.model.device, np.full((len(fed), max(each.position for each in fed) + 1), -1)
        for row, (_, position, path) in zip(nodes, fed, strict=True):
            row[: position + 1] = path[: position + 1]
        paths = Paths(self.stored, torch.as_tensor(nodes, device=device))
        tokens, positions = torch.tensor([each[:2] for each in fed], device=device).T[:, None]
        return self.model(
            tokens,
            position_ids=positions,
            attention_mask=paths.is_read[None, None],  # unused, but given none a model builds its own
            use_cache=False,
            logits_to_keep=torch.as_tensor(np.flatnonzero(is_kept), device=device),
            paths=paths,
        ).logits[0]

    def _afresh(self, asks: Sequence[Ask]) -> tuple[torch.Tensor, list[int]]:
        """For any other model: one padded batch, and nothing kept."""
        inputs = pad([ask.tokens for ask in asks], 0, self.model.device, left=True)
        width = max(ask.wanted for ask in asks)
        positions = (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)
        kept = torch.arange(-width, 0, device=self.model.device)
        logits = self.model(**inputs, position_ids=positions, use_cache=False, logits_to_keep=kept).logits[:, -width:]
        places = [(row + 1) * width - back for row, ask in enumerate(asks) for back in range(ask.wanted, 0, -1)]
        return logits.flatten(0, 1), places

    def _path(self, tokens: list[int]) -> list[int]:
        nodes, node = self.nodes, -1
        return [node := nodes.setdefault((node, token), len(nodes)) for token in tokens]
