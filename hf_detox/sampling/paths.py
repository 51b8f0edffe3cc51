"""Attention in which each token reads a path of its own through stored keys and values. Knows nothing about tokens."""

import warnings
from functools import lru_cache
from typing import Any

import torch
from torch.nn.functional import embedding_bag, scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

ATTENTION = "hf_detox_sdpa"

Stored = dict[tuple[int, str], torch.Tensor]  # each layer's keys, and its values, as (nodes, heads, size)


class Paths:
    """One pass of a model. `nodes` has a row for each token: the nodes that it reads, rising to its own, then -1."""

    def __init__(self, stored: Stored, nodes: torch.Tensor) -> None:
        self.stored, self.nodes, self.is_read = stored, nodes, nodes >= 0
        self.own = nodes.amax(1)
        self.count = int(self.own.max()) + 1
        self._links: dict[tuple[int, int], _Links] = {}

    def attend(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float
    ) -> torch.Tensor:
        """All are (tokens, heads, size), as is the result."""
        if not suits_sparse(query.device):
            keys, values = (
                self._store((layer, name), states)[self.nodes.clamp(min=0)].transpose(1, 2)
                for name, states in (("keys", key), ("values", value))
            )
            queries, mask = query[:, :, None], self.is_read[:, None, None]
            return scaled_dot_product_attention(queries, keys, values, mask, scale=scale, enable_gqa=True).squeeze(2)
        # Sampled products exist only in full precision.
        keys, values = self._store((layer, "keys"), key.float()), self._store((layer, "values"), value)
        heads = query.shape[1], key.shape[1]
        if heads not in self._links:
            self._links[heads] = _Links(self, *heads)
        return self._links[heads].attend(query, keys[: self.count], values, scale)

    def _store(self, name: tuple[int, str], states: torch.Tensor) -> torch.Tensor:
        stored = self.stored.get(name, states[:0])
        if len(stored) < self.count:
            self.stored[name] = states.new_empty(self.count * 3 // 2, *states.shape[1:])
            self.stored[name][: len(stored)] = stored
        return self.stored[name].index_copy_(0, self.own, states)


def suits_sparse(device: torch.device) -> bool:
    """An accelerator has the bandwidth to copy each token's path. On a CPU that takes longer than the products."""
    return device.type == "cpu"


class _Links:
    """A sparse matrix with a row for each token's head, and an entry for each stored head that it reads."""

    def __init__(self, paths: Paths, heads: int, stored_heads: int) -> None:
        shared = torch.arange(heads) // (heads // stored_heads)
        is_read = paths.is_read.repeat_interleave(heads, 0)
        self.slots = is_read.flatten().nonzero()[:, 0]
        self.columns = (paths.nodes[:, None] * stored_heads + shared[:, None]).take(self.slots)
        self.starts = torch.nn.functional.pad(is_read.sum(1).cumsum(0), (1, 0))
        self.table = torch.full(is_read.shape, -torch.inf, dtype=torch.float32)
        _spend_beta_warning()
        size, zeros = (len(is_read), paths.count * stored_heads), self.table.new_zeros(len(self.slots))
        self.matrix = torch.sparse_csr_tensor(self.starts, self.columns, zeros, size, check_invariants=False)

    def attend(self, query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float) -> torch.Tensor:
        queries = query.float().flatten(0, 1)
        scores = torch.sparse.sampled_addmm(self.matrix, queries, keys.flatten(0, 1).T, alpha=scale).values()
        weights = self.table.put_(self.slots, scores).softmax(-1).take(self.slots).to(values.dtype)
        sums = embedding_bag(
            self.columns, values.flatten(0, 1), self.starts[:-1], mode="sum", per_sample_weights=weights
        )
        return sums.unflatten(0, query.shape[:2])


@lru_cache(1)
def _spend_beta_warning() -> None:
    """torch warns once that sparse tensors are in beta, which a user can do nothing about."""
    with warnings.catch_warnings(action="ignore"):
        torch.zeros(1, 1).to_sparse_csr()


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: Any,
    paths: Paths | None = None, **keywords: Any,
) -> Any:  # fmt: skip
    if paths is None:
        return AttentionInterface()["sdpa"](module, query, key, value, attention_mask, **keywords)
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    return paths.attend(module.layer_idx, query, key, value, keywords.get("scaling") or key.shape[2] ** -0.5)[
        None
    ], None


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, AttentionMaskInterface()["sdpa"])
