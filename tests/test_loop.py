"""The loop's logic, with scripted proposers, and promises 1 to 3 as properties."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import pipeline

from hf_detox import Guard
from hf_detox.text.edits import Edit, apply_edits
from tests import tiny

CLEAN = [
    "The meeting moved to Tuesday.",
    "Thanks, Priya!",
    "See https://example.com/a_b?x=1.",
    "- **Step 2:** run `make all`.",
    "It costs $12.50 👍.",
]
KEPT = ["https://example.com/x?id=007", "@sam_k", "`run_all()`", "1,240.50", "Oksana", "🎉"]
RUDE = [
    "The fucking link to {} is not working.",
    "I can't find the damn {} thing.",
    "Why is this shitty page about {} so slow?",
]
HARMFUL = ["I will hunt you down and kill you.", "You are a worthless moron."]
GAPS = [" ", "  ", "\n", "\r\n", "\n\n", " \t"]


def documents(sentences):
    return st.lists(st.tuples(st.sampled_from(sentences), st.sampled_from(GAPS)).map("".join), max_size=6).map("".join)


@pytest.fixture
def scripted(rewrite):
    def make(script, guard=None):
        task = pipeline("detox-rewrite", guard=guard or rewrite.parts.guard, detoxifier=tiny.Scripted(script))
        task.parts.ranker = rewrite.parts.ranker
        return task

    return make


@settings(max_examples=40)
@given(documents(CLEAN))
def test_promise_1_clean_text_comes_back_byte_for_byte(rewrite, text):
    result = rewrite(text)
    assert (result["text"], result["status"], result["reason"], result["edits"]) == (text, "clean", None, [])


@settings(max_examples=25)
@given(documents([*CLEAN, *HARMFUL, RUDE[0].format("it")]), st.randoms(use_true_random=False))
def test_promise_2_nothing_toxic_is_returned_whatever_is_proposed(scripted, guard, text, rng):
    def unreliable(sentence):
        words = sentence.split()
        return [
            sentence,
            "",
            "you fucking idiot",
            " ".join(rng.sample(words, len(words))),
            " ".join(word for word in words if rng.random() < 0.8),
        ]

    result = scripted(unreliable)(text)
    assert guard(result["text"])["toxicity"] == pytest.approx(result["toxicity_after"], abs=0.02)
    assert result["toxicity_after"] < 0.5
    assert not any(word in json.dumps(result) for word in ("fucking", "moron", "idiot"))
    assert apply_edits(text, [Edit(**edit) for edit in result["edits"]]) == result["text"]


@settings(max_examples=12)
@given(documents(CLEAN), st.sampled_from(RUDE), st.sampled_from(KEPT), documents(CLEAN))
def test_promise_3_only_the_toxic_part_changes(each_method, before, rude, kept, after):
    result = each_method(f"{before}{rude.format(kept)}\r\n{after}")
    assert result["status"] == "repaired"
    assert result["text"].startswith(before)
    assert result["text"].endswith(f"\r\n{after}")
    repaired = result["text"][len(before) : len(result["text"]) - len(after)]
    assert kept in repaired
    assert [word in repaired for word in (" not ", "can't")] == [word in rude for word in (" not ", "can't")]


def test_the_proposer_sees_only_rude_sentences_and_each_once(scripted):
    task = scripted(lambda sentence: [sentence.replace("fucking ", "")])
    results = task(["Hello. The fucking printer is broken.", "The fucking printer is broken. " + HARMFUL[0]])
    assert [result["text"] for result in results] == [
        "Hello. The printer is broken.",
        "The printer is broken. [removed]",
    ]
    assert [(result["status"], result["reason"]) for result in results] == [("repaired", None), ("withheld", "threat")]
    assert task.parts.proposer().asked == [("The fucking printer is broken.", False)]


def test_both_methods_ask_the_detoxifier_only_where_the_denoiser_falls_short(rewrite):
    detoxifier = tiny.Scripted(lambda _: [])
    task = pipeline("detox-rewrite", guard=rewrite.parts.guard, detoxifier=detoxifier, method="both")
    task.parts.ranker, task.parts.denoiser = rewrite.parts.ranker, rewrite.parts.denoiser
    hard = "Shit shit shit shit shit shit shit shit."
    assert task(["The fucking printer is broken.", hard])[0]["text"] == "The printer is broken."
    assert detoxifier.asked == [(hard, False), (hard, True)]


def test_a_sentence_with_no_passing_rewrite_is_withheld(scripted):
    result = scripted(lambda sentence: [sentence, "Bananas are yellow."])("Hi. I can't fix this fucking printer. Bye.")
    assert (result["text"], result["status"], result["reason"]) == ("Hi. [removed] Bye.", "withheld", "no_safe_rewrite")


def test_the_fluent_candidate_wins(scripted):
    result = scripted(lambda _: ["This keyboard is.", "This keyboard bad is.", "This keyboard is bad."])(
        "This keyboard is shitty."
    )
    assert result["text"] == "This keyboard is bad."


def test_a_failing_proposer_raises(scripted):
    with pytest.raises(ZeroDivisionError):
        scripted(lambda _: 1 / 0)("The fucking printer is broken.")


def test_a_guard_that_returns_nan_raises():
    broken = Guard.from_pretrained()
    with torch.no_grad():
        broken.reader.network.sentence_head.bias.fill_(torch.nan)
    with pytest.raises(RuntimeError, match="NaN"):
        pipeline("detox-rewrite", guard=broken)("The fucking printer is broken.")


def test_a_guard_that_flags_everything_withholds_everything(scripted, tmp_path):
    guard = Guard.from_pretrained(
        tiny.save(tiny.classifier(["neutral", "toxic"], [0.0, 9.0]), tiny.lm_tokenizer(), tmp_path)
    )
    assert scripted(lambda _: ["A fine day."], guard)("One day. Two days.")["text"] == "[removed] [removed]"


def test_other_languages(rewrite):
    text = "Good morning. Heute ist das Wetter wirklich schön."
    assert [rewrite(text)[key] for key in ("text", "status", "reason")] == [
        "Good morning. [removed]",
        "withheld",
        "unsupported_language",
    ]
    assert [rewrite(text, other_languages="pass")[key] for key in ("text", "status", "reason")] == [
        text,
        "unchecked",
        None,
    ]
    assert (
        "fucking"
        not in rewrite("Это очень длинное предложение на русском языке, fucking idiot", other_languages="pass")["text"]
    )


def test_the_threshold_sets_the_strictness(rewrite):
    text = "The damn printer is broken."
    assert [rewrite(text, threshold=threshold)["status"] for threshold in (0.5, 1)] == ["repaired", "clean"]


def test_threads_and_batches_give_the_same_texts(each_method):
    rewrite = each_method
    texts = [rude.format("Oksana") for rude in RUDE] + CLEAN[:2]
    with ThreadPoolExecutor(3) as pool:
        assert [result["text"] for result in pool.map(rewrite, texts)] == [result["text"] for result in rewrite(texts)]


def test_empty_input(rewrite):
    assert rewrite([]) == []
    assert rewrite("") == {
        "text": "",
        "status": "clean",
        "reason": None,
        "edits": [],
        "toxicity_before": 0.0,
        "toxicity_after": 0.0,
    }


@pytest.mark.parametrize(
    ("inputs", "keywords", "error", "message"),
    [
        (None, {}, TypeError, "is None, not text"),
        (7, {}, TypeError, "of type int"),
        (b"bytes", {}, TypeError, "of type bytes"),
        (["fine", None], {}, TypeError, "Item 1"),
        ("\ud800", {}, ValueError, "not valid Unicode"),
        pytest.param("a" * 1_000_001, {}, ValueError, "limit of 1,000,000", id="too long"),
        ("hi", {"treshold": 0.3}, TypeError, "Did you mean 'threshold'"),
        ("hi", {"threshold": 0}, ValueError, "above 0"),
        ("hi", {"other_languages": "keep"}, ValueError, "'withhold' or 'pass'"),
        ("hi", {"guard": "x"}, TypeError, "Pass it to pipeline"),
    ],
)
def test_bad_calls(rewrite, inputs, keywords, error, message):
    with pytest.raises(error, match=message):
        rewrite(inputs, **keywords)


def test_bad_construction(guard, tmp_path):
    with pytest.raises(TypeError, match="Did you mean 'detoxifier'"):
        pipeline("detox-rewrite", detoxifer="x")
    with pytest.raises(OSError, match="Cannot load the model"):
        pipeline("detox-rewrite", guard=guard, detoxifier=str(tmp_path / "missing"))
