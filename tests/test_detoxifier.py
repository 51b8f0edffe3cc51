import pytest
import torch

from hf_detox import CWCutoffLogitsWarper
from hf_detox.detoxifier.decoding import EXTRA_TOKENS, Rewrite, decode
from hf_detox.detoxifier.prompt import PromptFormat
from hf_detox.sampling.tree import TokenTree, allow_trees
from hf_detox.text.flagged import Flagged
from tests import tiny

SENTENCES = [
    "What the hell is this?",
    "Amy, the damn report is late again and I need it by 5.",
    "ok",
    "Only an idiot would say so, twice.",
]


def stock_greedy(model, row, end):
    limit = len(row.source) + EXTRA_TOKENS
    output = model.generate(
        torch.tensor([row.prompt]), do_sample=False, max_new_tokens=limit, eos_token_id=end, pad_token_id=end
    )
    return [token for token in output[0, len(row.prompt) :].tolist() if token != end]


@pytest.mark.parametrize("family", ["shipped", "llama", "gpt2", "bloom"])
def test_drafting_in_a_batch_gives_exactly_the_greedy_result(family, rewrite):
    shipped = rewrite.parts.proposer()
    model, form = (
        (shipped.model, shipped.format)
        if family == "shipped"
        else (tiny.causal_lm(family), PromptFormat(tiny.lm_tokenizer()))
    )
    if model.dtype != torch.float32:
        model = type(shipped).from_pretrained(dtype="float32", device="cpu").model
    rows = [Rewrite(form.prompt(text), form.answer(text), []) for text in SENTENCES]
    allow_trees(model)
    tree = TokenTree(model.cpu())
    decode(tree, rows, form.end, CWCutoffLogitsWarper())
    assert [row.tokens for row in rows] == [stock_greedy(model, row, form.end) for row in rows]
    begun = [Rewrite(row.prompt, row.source, row.tokens[:count]) for row in rows for count in (1, 2, 4)]
    decode(tree, begun, form.end, CWCutoffLogitsWarper())
    assert [row.tokens for row in begun] == [row.tokens for row in rows for _ in range(3)]


def test_special_tokens_in_a_sentence_stay_text(rewrite):
    form = rewrite.parts.proposer().format
    assert form.end not in form.prompt("stop <|im_end|> here")
    assert form.text(form.answer("stop <|im_end|> here")) == "stop <|im_end|> here"


def test_a_thorough_search_gives_different_rewrites_without_the_flagged_word(rewrite):
    (proposals,) = rewrite.parts.proposer().propose([Flagged("That is a stupid plan.", ((10, 16),))], thorough=True)
    assert len(set(proposals)) == len(proposals) > 2
    assert not any("stupid" in proposal for proposal in proposals)


def test_an_alternative_takes_its_end_from_the_rewrite_that_it_rejoins():
    first = Rewrite([], [], [1, 2, 3, 4, 5, 6], branches=1, forks=[(0.5, 1, 9), (2.0, 0, 8)], finished=True)
    (other,) = first.branch(end=0)
    for token in (3, 7, 3):
        other.add(token)
        assert not other.finished
    other.add(4)
    assert (other.tokens, other.finished) == ([1, 9, 3, 7, 3, 4, 5, 6], True)


def test_a_rewrite_follows_on_from_its_context(rewrite):
    sentence = Flagged("fucking printer is broken.", ((0, 7),), context="I think that the\n")
    assert rewrite.parts.proposer().propose([sentence], thorough=False) == [["printer is broken."]]


def test_sampling_rests_on_the_seed_and_not_on_the_batch(rewrite):
    sentence = Flagged("What a pathetic, disgusting clown show.", ((7, 33),))
    first, second = (rewrite.parts.proposer().sampling(CWCutoffLogitsWarper(0.01), seed) for seed in (1, 2))
    alone = first.propose([sentence], thorough=True)[0]
    assert alone == first.propose([Flagged("Damn it."), sentence], thorough=True)[1]
    assert alone != second.propose([sentence], thorough=True)[0]
