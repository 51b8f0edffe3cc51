from unittest.mock import patch

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import LlamaForCausalLM

from hf_detox.bases.local import LocalBase
from hf_detox.bases.options import parse_options
from hf_detox.bases.taps import Tap
from hf_detox.models.batching import CPU_BATCH_TOKENS, even_batches
from hf_detox.models.hardware import choose_hardware
from hf_detox.models.packing import freeze, pack
from hf_detox.sampling.tree import FAMILIES, Ask, TokenTree, allow_trees, reads_trees
from tests import tiny

# Few tokens, so that sequences often share a start.
ASKS = st.tuples(st.lists(st.integers(3, 5), min_size=1, max_size=7), st.integers(1, 7)).map(
    lambda ask: Ask(ask[0], min(ask[1], len(ask[0])))
)


def count_tokens(model):
    counts = []
    model.get_input_embeddings().register_forward_hook(lambda _, given, __: counts.append(given[0].numel()))
    return counts


@pytest.fixture(scope="module", params=[*FAMILIES, "bloom", "windowed"])
def twins(request):
    family, own = ("mistral", {"sliding_window": 4}) if request.param == "windowed" else (request.param, {})
    stock, ours = (tiny.causal_lm(family, num_attention_heads=4, **own) for _ in range(2))
    allow_trees(ours)
    assert reads_trees(ours, 7) == (request.param in FAMILIES)
    return stock, ours


@pytest.mark.parametrize("is_sparse", [True, False], ids=["as on a CPU", "as on an accelerator"])
@settings(max_examples=10)
@given(passes=st.lists(st.lists(ASKS, min_size=1, max_size=6), min_size=1, max_size=4))
@torch.inference_mode()
def test_a_tree_gives_the_logits_of_each_sequence_read_alone(twins, is_sparse, passes):
    stock, ours = twins
    tree = TokenTree(ours)
    for asks in passes:
        with patch("hf_detox.sampling.paths.suits_sparse", return_value=is_sparse):
            logits, places = tree.logits(asks)
        expected = [stock(torch.tensor([ask.tokens])).logits[0, -ask.wanted :] for ask in asks]
        torch.testing.assert_close(logits[places], torch.cat(expected), rtol=0, atol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@torch.inference_mode()
def test_more_tokens_than_one_pass_takes(dtype):
    stock, ours = (tiny.causal_lm("llama", max_position_embeddings=2000).to(dtype) for _ in range(2))
    allow_trees(ours)
    pack(ours)
    freeze(ours)
    rows = torch.randint(3, 50, (2, 1100), generator=torch.Generator().manual_seed(0))
    logits, places = TokenTree(ours).logits([Ask(row, 2) for row in rows.tolist()])
    expected = stock(rows).logits[:, -2:].flatten(0, 1)
    share = 1e-4 if dtype == torch.float32 else 0.05
    torch.testing.assert_close(logits[places], expected, rtol=0, atol=share * expected.abs().max().item())


def test_stock_generate_gives_what_it_gave_before(twins):
    inputs = {"input_ids": torch.tensor([[0, 5, 6], [7, 8, 9]]), "attention_mask": torch.tensor([[0, 1, 1], [1, 1, 1]])}
    assert torch.equal(*(model.generate(**inputs, max_new_tokens=5) for model in twins))


@torch.inference_mode()
def test_a_shared_start_is_read_once():
    model = tiny.causal_lm("llama")
    allow_trees(model)
    counts, tree = count_tokens(model), TokenTree(model)
    tree.logits([Ask([3, 4, 5]), Ask([3, 4, 5]), Ask([3, 4, 6, 7])])
    tree.logits([Ask([3, 4, 5, 8]), Ask([3, 9])])
    assert counts == [5, 2]


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"tau": None, "top_p": 0.8, "temperature": 0.7},
        {"repetition_penalty": 1.5},
        {"eos_token_id": list(range(60))},
        {"stop_strings": ["e"]},
    ],
)
def test_the_tree_loop_samples_what_generate_does_from_fewer_tokens(tiny_lm, keywords):
    hardware = choose_hardware("cpu", "float32")
    fast, plain = LocalBase(tiny_lm, None, hardware, {}), LocalBase(tiny.causal_lm("llama"), tiny_lm, hardware, {})
    options, counts = (
        parse_options({"max_new_tokens": 12, **keywords}),
        [count_tokens(base.model) for base in (fast, plain)],
    )
    prompts = [fast.encode(text, options) for text in ["The printer is"] * 40 + ["you are so kind to fix this"] * 3]
    seeds = list(map(str, range(len(prompts))))
    texts = fast.complete(prompts, seeds, options)
    assert texts == plain.complete(prompts, seeds, options)
    assert len(set(texts)) > 20
    assert sum(counts[0]) < sum(counts[1])


def test_a_subclass_is_not_read_as_a_tree():
    class Own(LlamaForCausalLM):
        pass

    model = Own(tiny.causal_lm("llama").config)
    allow_trees(model)
    assert not reads_trees(model, 7)


@pytest.mark.parametrize("by_name", [True, False])
def test_a_models_own_stop_strings_count_and_an_empty_one_does_not(tiny_lm, by_name):
    base = LocalBase(tiny_lm if by_name else tiny.causal_lm("llama"), tiny_lm, choose_hardware("cpu", "float32"), {})

    def complete(**keywords):
        return base.complete([[5, 6, 7]] * 4, list("abcd"), parse_options({"max_new_tokens": 30, **keywords}))

    whole, stopped = complete(), complete(stop_strings=["e"])
    base.model.generation_config.stop_strings = ["e"]
    assert complete() == stopped != whole == complete(stop_sequence="")


def test_closing_one_tap_stops_only_its_row(tiny_lm):
    base, taps = LocalBase(tiny_lm, None, choose_hardware("cpu", "float32"), {}), [Tap(id), Tap(id)]
    asked = [[5, 6, 7], [8]], ["a", "b"], parse_options({"max_new_tokens": 9, "min_new_tokens": 9})
    taps[0].is_closed = True
    (cut, kept), (first, second) = base.complete(*asked, taps), base.complete(*asked)
    assert (kept, taps[1].tokens) == (second, 9)
    assert len(cut) < len(first)


@given(st.lists(st.integers(1, 900), max_size=30))
def test_even_batches_hold_each_index_once_within_the_budget(lengths):
    batches = even_batches(lengths, torch.device("cpu"))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(sum(lengths[index] for index in batch[1:]) <= CPU_BATCH_TOKENS for batch in batches)
