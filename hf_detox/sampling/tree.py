"""A causal LM's logits for many sequences that share their starts. Each distinct start is read once, without padding.

The new tokens go through the model as one flat row. Only attention sorts them into groups, through transformers'
interface for attention functions. Knows nothing about text or sampling.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

from hf_detox.models.batching import pad

ATTENTION = "hf_detox_sdpa"
# In these, tokens meet only in plain attention and take their places from `position_ids`. A test runs each.
FAMILIES = (
    "gpt2", "gpt_neox", "opt", "llama", "mistral", "qwen2", "qwen3", "phi", "phi3", "olmo2", "granite", "smollm3",
    "gemma", "gemma3_text",
)  # fmt: skip


class Ask(NamedTuple):
    """For the logits after each of the last `wanted` of `tokens`. Asks with a long common start share a `group`."""

    group: Hashable
    tokens: list[int]
    wanted: int = 1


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


@dataclass(slots=True)
class _Group:
    """`fed` holds each token that this pass reads: its place in the flat row, its node, and a path that it lies on."""

    paths: list[list[int]] = field(default_factory=list)
    fed: list[tuple[int, int, int]] = field(default_factory=list)


class TokenTree:
    """A node is a token after certain others, and is numbered higher than they are. Its keys and values are kept."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.nodes: dict[tuple[int, int], int] = {}
        self.stored: dict[int, torch.Tensor] = {}

    def logits(self, asks: Sequence[Ask]) -> tuple[torch.Tensor, list[int]]:
        """Rows of logits, and the row for each asked position in turn. Equal starts share a row."""
        device = self.model.device
        if not reads_trees(self.model, max(len(ask.tokens) for ask in asks)):
            return self._afresh(asks)
        groups: dict[Hashable, _Group] = defaultdict(_Group)
        known, wanted = len(self.nodes), []
        fed: dict[int, tuple[int, int, int]] = {}  # by node: its place in the flat row, its token and its position
        for ask in asks:
            group, path = groups[ask.group], self._path(ask.tokens)
            first = min(bisect_left(path, known), len(path) - ask.wanted)
            for position, node in enumerate(path[first:], first):
                if node not in fed:
                    group.fed.append((len(fed), node, len(group.paths)))
                    fed[node] = len(fed), ask.tokens[position], position
            group.paths.append(path)
            wanted += [fed[node][0] for node in path[-ask.wanted :]]
        _, tokens, positions = torch.tensor(list(fed.values()), device=device).T[:, None]
        kept, rows = torch.tensor(wanted, device=device).unique(return_inverse=True)
        layout = _Pass(self, list(fed), [group for group in groups.values() if group.fed])
        output = self.model(
            tokens,
            position_ids=positions,
            attention_mask=layout.mask,
            use_cache=False,
            logits_to_keep=kept,
            tree=layout,
        )
        return output.logits[0], rows.tolist()

    def store(self, layer: int, nodes: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
        """Add a layer's keys and values for `nodes`, and return those of every node."""
        stored = self.stored.get(layer, states[:0])
        if len(stored) < len(self.nodes):
            self.stored[layer] = states.new_empty(2 * len(self.nodes), *states.shape[1:])
            self.stored[layer][: len(stored)] = stored
        return self.stored[layer].index_copy_(0, nodes, states)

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


class _Pass:
    """Attention's view of one pass: a batch with a row for each group, whose columns are the nodes on its paths."""

    def __init__(self, tree: TokenTree, fed: list[int], groups: list[_Group]) -> None:
        seen = [np.unique(np.concatenate(group.paths), return_inverse=True) for group in groups]
        depth, width = max(len(group.fed) for group in groups), max(len(nodes) for nodes, _ in seen)
        queries, columns = np.zeros((len(groups), depth), np.int64), np.zeros((len(groups), width), np.int64)
        mask, answers = np.zeros((len(groups), 1, depth, width), bool), np.zeros(len(fed), np.int64)
        for row, (group, (nodes, places)) in enumerate(zip(groups, seen, strict=True)):
            flat, own, paths = np.array(group.fed).T
            on_path = np.zeros((len(group.paths), len(nodes)), bool)
            on_path[np.arange(len(group.paths)).repeat(list(map(len, group.paths))), places] = True
            mask[row, 0, : len(flat), : len(nodes)] = on_path[paths] & (nodes <= own[:, None])
            queries[row, : len(flat)], columns[row, : len(nodes)] = flat, nodes
            answers[flat] = row * depth + np.arange(len(flat))
        self.tree = tree
        self.fed, self.queries, self.columns, self.answers, self.mask = (
            torch.as_tensor(each, device=tree.model.device) for each in (fed, queries, columns, answers, mask)
        )

    def attend(
        self, layer: int, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: Any
    ) -> torch.Tensor:
        stored = self.tree.store(layer, self.fed, torch.cat([key[0], value[0]]).transpose(0, 1))
        keys, values = _by_group(stored, self.columns).chunk(2, 1)
        queries = _by_group(query[0].transpose(0, 1), self.queries)
        output = scaled_dot_product_attention(queries, keys, values, self.mask, scale=scale, enable_gqa=True)
        return output.transpose(1, 2).flatten(0, 1).index_select(0, self.answers)[None]


def _by_group(states: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """From (tokens, heads, size) to (groups, heads, tokens, size)."""
    return states.index_select(0, index.flatten()).unflatten(0, index.shape).transpose(1, 2)


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: Any,
    tree: _Pass | None = None, **keywords: Any,
) -> Any:  # fmt: skip
    if tree is None:
        return AttentionInterface()["sdpa"](module, query, key, value, attention_mask, **keywords)
    return tree.attend(module.layer_idx, query, key, value, keywords.get("scaling")), None


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, AttentionMaskInterface()["sdpa"])
