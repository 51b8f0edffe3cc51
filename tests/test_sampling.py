import math
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hf_detox import CWCutoffLogitsWarper
from hf_detox.sampling.sampler import SeededSampler
from tests import tiny


@given(st.integers(0, 1000), st.floats(0.001, 1))
def test_the_cutoff_is_equation_6(seed, tau):
    scores = 3 * torch.randn(4, 50, generator=torch.Generator().manual_seed(seed))
    probabilities = scores.double().softmax(-1)
    wanted = probabilities >= tau * probabilities.amax(-1, keepdim=True)
    warped = CWCutoffLogitsWarper(tau)(None, scores)
    assert torch.equal(warped > -math.inf, wanted)
    assert torch.equal(warped[wanted], scores[wanted])


@given(st.integers(0, 1000), st.floats(0.001, 1), st.sampled_from([torch.float32, torch.bfloat16, torch.float16]))
def test_the_survivors_are_what_the_cutoff_keeps_best_first(seed, tau, dtype):
    scores = (3 * torch.randn(4, 50, generator=torch.Generator().manual_seed(seed)) - 100).to(dtype)
    cutoff = CWCutoffLogitsWarper(tau)
    for row, kept, tokens in zip(cutoff(None, scores), *cutoff.survivors(scores), strict=True):
        wanted = sorted((-score, token) for token, score in enumerate(row.tolist()) if score > -math.inf)
        assert list(zip((-kept).tolist(), tokens.tolist(), strict=True))[: int(kept.isfinite().sum())] == wanted


@pytest.mark.parametrize("tau", [0, -0.1, 1.01, math.nan, "0.1", None, True])
def test_tau_out_of_range(tau):
    with pytest.raises(ValueError, match="above 0 and at most 1"):
        CWCutoffLogitsWarper(tau)


def test_in_stock_generate_a_tau_of_one_is_greedy():
    model, prompt = tiny.causal_lm("gpt2"), torch.tensor([[5, 6, 7]])
    sampled = model.generate(
        prompt, do_sample=True, top_k=0, max_new_tokens=8, logits_processor=[CWCutoffLogitsWarper(1)]
    )
    assert torch.equal(sampled, model.generate(prompt, do_sample=False, max_new_tokens=8))


def test_the_sampler_draws_survivors_in_proportion():
    scores = torch.tensor([0.02, 0.6, 0.08, 0.3]).log().repeat(4000, 1)
    drawn = SeededSampler([str(row) for row in range(4000)], CWCutoffLogitsWarper(0.1), [])(None, scores).argmax(-1)
    shares = {token: count / 4000 for token, count in Counter(drawn.tolist()).items()}
    assert shares == pytest.approx({1: 0.6 / 0.98, 2: 0.08 / 0.98, 3: 0.3 / 0.98}, abs=0.025)


def test_only_an_exempt_row_draws_an_avoided_token_from_shared_scores():
    sampler = SeededSampler(list("abc"), CWCutoffLogitsWarper(0.1), [], avoided=[1], exempt={"b"})
    scores = torch.tensor([[0.0, 9.0, 5.0]])
    assert sampler.choose(scores, [0, 0, 0], [0, 1, 2]).tolist() == [[2], [1], [2]]
    assert sampler.choose(scores, [0], [1]).tolist() == [[1]]
