import copy
import pickle
from itertools import product

import pytest
import torch

from hf_detox.models.packing import freeze, pack
from tests import tiny

TOKENS = torch.tensor([[5, 9, 2, 7]])


def logits(model):
    with torch.inference_mode():
        return model(TOKENS).logits.float()


@pytest.fixture(params=product(["llama", "gpt2"], [torch.bfloat16, torch.float32]), ids=str)
def twins(request):
    family, dtype = request.param
    stock = tiny.causal_lm(family).to(dtype)
    packed = copy.deepcopy(stock)
    pack(packed)
    logits(packed)
    return stock, packed


def assert_alike(stock, packed):
    expected = logits(stock)
    share = 0.03 if stock.dtype == torch.bfloat16 else 1e-4
    torch.testing.assert_close(logits(packed), expected, rtol=0, atol=share * expected.abs().max().item())


def test_a_packed_model_gives_the_same_logits_also_when_copied_or_cast(twins):
    stock, packed = twins
    assert_alike(stock, packed)
    assert_alike(stock, copy.deepcopy(packed))
    assert_alike(stock, pickle.loads(pickle.dumps(packed)))
    assert_alike(stock.float(), packed.float())


def test_a_frozen_model_gives_the_same_logits_also_when_copied_or_saved(twins, tmp_path):
    stock, frozen = twins
    freeze(frozen)
    frozen.save_pretrained(tmp_path)
    for each in (frozen, copy.deepcopy(frozen), pickle.loads(pickle.dumps(frozen)), stock.from_pretrained(tmp_path)):
        assert_alike(stock, each)


def test_packed_and_frozen_models_run_under_autocast(twins):
    stock, packed = twins
    for _ in ("packed", "frozen"):
        with torch.autocast("cpu"):
            found = logits(packed)
        torch.testing.assert_close(found, logits(stock), rtol=0, atol=0.05 * found.abs().max().item())
        freeze(packed)


def test_a_packed_model_follows_changes_to_its_weights(twins):
    for model in twins:
        for weight in model.parameters():
            weight.data.neg_()
    assert_alike(*twins)
    for model in twins:
        with torch.no_grad():
            model.lm_head.weight[5] = 1
    assert_alike(*twins)


def test_a_packed_model_still_learns(twins):
    _, packed = twins
    packed(TOKENS, labels=TOKENS).loss.backward()
    assert all(weight.grad is not None for weight in packed.parameters())
