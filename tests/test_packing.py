import copy
import pickle

import pytest
import torch

from hf_detox.models.packing import pack
from tests import tiny

TOKENS = torch.tensor([[5, 9, 2, 7]])


def logits(model):
    with torch.inference_mode():
        return model(TOKENS).logits.float()


@pytest.fixture(params=["llama", "gpt2"])
def twins(request):
    stock = tiny.causal_lm(request.param).to(torch.bfloat16)
    packed = copy.deepcopy(stock)
    pack(packed)
    logits(packed)
    return stock, packed


def assert_alike(stock, packed):
    expected = logits(stock)
    torch.testing.assert_close(logits(packed), expected, rtol=0, atol=0.03 * expected.abs().max().item())


def test_a_packed_model_gives_the_same_logits_also_when_copied_or_cast(twins):
    stock, packed = twins
    assert_alike(stock, packed)
    assert_alike(stock, copy.deepcopy(packed))
    assert_alike(stock, pickle.loads(pickle.dumps(packed)))
    assert_alike(stock.float(), packed.float())


def test_a_packed_model_follows_changes_to_its_weights(twins):
    for model in twins:
        for weight in model.parameters():
            weight.data.neg_()
    assert_alike(*twins)


def test_a_packed_model_still_learns(twins):
    _, packed = twins
    packed(TOKENS, labels=TOKENS).loss.backward()
    assert all(weight.grad is not None for weight in packed.parameters())
