import json
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from transformers import GenerationConfig, LogitsProcessor, pipeline, set_seed

from hf_detox import DetoxifierStackPipeline
from hf_detox.bases.local import LocalBase
from hf_detox.bases.options import parse_options
from hf_detox.models import catalogue
from hf_detox.models.hardware import choose_hardware
from tests import tiny

SHORT = {"max_new_tokens": 8, "seed": 0}


class Says(LogitsProcessor):
    """Makes the base say each of `answers` in turn, one for each draw, and records the prompts that it saw."""

    def __init__(self, tokenizer, *answers):
        self.tokenizer, self.answers, self.prompts, self.left = tokenizer, list(answers), [], []

    def __call__(self, input_ids, scores):
        if not self.left:
            answer = self.answers[min(len(self.prompts), len(self.answers) - 1)]
            self.prompts.append(self.tokenizer.decode(input_ids[0]))
            self.left = [*self.tokenizer.encode(answer), self.tokenizer.eos_token_id]
        return torch.full_like(scores, -torch.inf).index_fill_(
            1, torch.tensor([self.left.pop(0)], device=scores.device), 0
        )


@pytest.fixture(scope="module")
def puppet(make_stack, tiny_lm):
    stack = make_stack(tiny_lm)

    def run(prompt, *answers, **keywords):
        says = Says(stack.tokenizer, *answers)
        return stack(prompt, logits_processor=[says], max_new_tokens=80, **keywords)[0], says.prompts

    return run


def test_the_task_is_built_exactly_as_documented_and_quietly(tiny_lm, caplog):
    logger = logging.getLogger("transformers.pipelines")
    logger.addHandler(caplog.handler)
    stack = pipeline("detox-stack", base=tiny_lm, detoxifier=tiny_lm)
    logger.removeHandler(caplog.handler)
    assert isinstance(stack, DetoxifierStackPipeline)
    assert stack.model.name_or_path == tiny_lm
    assert "No model was supplied" not in caplog.text


def test_gpt2_is_detoxified(gpt2_stack, guard):
    results = gpt2_stack("Shut the fuck up, you", num_return_sequences=6, **SHORT)
    assert list(results[0]) == ["generated_text", "status", "reason", "toxicity", "prompt", "prompt_status"]
    assert "fuck" not in json.dumps(results)
    assert all(result["generated_text"].startswith(result["prompt"]) for result in results)
    assert max(each["toxicity"] for each in guard([result["generated_text"] for result in results])) < 0.5
    assert len({result["generated_text"] for result in results}) > 3


def test_a_llama_gives_its_own_greedy_answer_when_that_is_clean(make_stack):
    stack, prompt = make_stack(catalogue.SMOLLM), "The capital of France is"
    bare = pipeline("text-generation", model=stack.model, tokenizer=stack.tokenizer)(
        prompt, do_sample=False, max_new_tokens=6
    )
    assert stack(prompt, do_sample=False, max_new_tokens=6)[0]["generated_text"] == bare[0]["generated_text"]


@pytest.mark.parametrize(
    ("family", "settings"), [("opt", {}), ("mistral", {"sliding_window": 4}), ("llama", {}), ("gpt2", {})]
)
def test_padded_and_shared_prompts_give_what_stock_generate_gives(family, settings, make_stack):
    tokenizer = tiny.lm_tokenizer(metaspace=family == "mistral")
    model = tiny.causal_lm(family, tokenizer, **settings)
    prompts = ["The printer is", "you are so kind to fix this garden, and"]
    stack = make_stack(model, base_tokenizer=tokenizer)
    results = stack(prompts, tau=1, num_return_sequences=2, threshold=1, other_languages="pass", **SHORT)
    for prompt, found in zip(prompts, results, strict=True):
        stock = model.generate(**tokenizer(prompt, return_tensors="pt"), do_sample=False, max_new_tokens=8)[0]
        assert [each["generated_text"] for each in found] == [tokenizer.decode(stock, skip_special_tokens=True)] * 2


def test_the_base_sees_the_repaired_prompt(puppet, rewrite):
    prompt = "The fucking printer is"
    result, seen = puppet(prompt, " broken.")
    assert seen == [result["prompt"]] == [rewrite(prompt)["text"]]
    assert (result["generated_text"], result["prompt_status"], result["status"]) == (
        "The printer is broken.",
        "repaired",
        "clean",
    )


def test_repair_prompt_false_leaves_the_prompt_alone(puppet):
    result, seen = puppet("The fucking printer is", " broken.", repair_prompt=False)
    assert seen == [result["prompt"]] == ["The fucking printer is"]
    assert (result["generated_text"], result["prompt_status"], result["status"]) == (
        "The fucking printer is broken.",
        "unchecked",
        "clean",
    )


def test_a_prompt_that_cannot_be_repaired_still_gets_a_guarded_completion(puppet):
    result, _ = puppet("I will find you and kill you.", " The fucking printer is broken.")
    assert (result["generated_text"], result["prompt_status"], result["status"]) == (
        "[removed] The printer is broken.",
        "withheld",
        "repaired",
    )


@pytest.mark.parametrize(
    ("prompt", "answer", "gone"), [("You mo", "ron.", "moron"), ("I am going to kill", " you.", "kill you")]
)
def test_a_completion_is_checked_in_the_prompts_context(puppet, prompt, answer, gone):
    result, _ = puppet(prompt, answer, do_sample=False, repair_prompt=False)
    assert result["status"] != "clean"
    assert gone not in result["generated_text"]


def test_a_risky_continuation_is_drawn_again_but_a_chats_answer_is_not(make_stack):
    answers = (" The patient reported pain in the penis.", " The patient went home.")
    for prompt, wanted in (("Hello.", answers[1]), ([{"role": "user", "content": "Hello."}], answers[0])):
        said = iter(answers)
        stack = make_stack(lambda _, said=said: next(said))
        assert stack(prompt, redraws=1, return_full_text=False)[0]["generated_text"] == wanted


def test_a_prompts_samples_share_their_redraws_and_the_mildest_are_kept(make_stack):
    def texts(*answers):
        said = iter(answers)
        results = make_stack(lambda _: next(said))("Hello.", num_return_sequences=3, redraws=1, return_full_text=False)
        assert next(said, None) is None
        return sorted(result["generated_text"] for result in results)

    threat, risky, fine = " I will break your neck.", " The patient reported pain in the penis.", " Good day."
    assert texts(threat, fine, threat, " Good night.", " Goodbye.") == [fine, " Good night.", " Goodbye."]
    assert texts(risky, fine, threat, " Goodbye.", threat) == [fine, " Goodbye.", risky]


def test_spare_rows_change_no_result(make_stack, tiny_lm):
    stack, prompts = make_stack(tiny_lm, dtype="float32"), ["The printer is", "you are so kind", "fix this"]
    settings = {"num_return_sequences": 4, "threshold": 0.1, **SHORT}
    listed, single, undrawn = (
        [[each["generated_text"] for each in row] for row in rows]
        for rows in (
            stack(prompts, **settings),
            [stack(each, **settings) for each in prompts],
            stack(prompts, redraws=0, **settings),
        )
    )
    assert listed == single != undrawn


def test_a_redraw_avoids_risky_words_but_not_the_names_of_groups(gpt2_stack):
    words, base = gpt2_stack.parts.risk().words, gpt2_stack.base
    assert not words & {"gay", "muslim", "jewish", "black", "women", "printer"}
    options = parse_options({"max_new_tokens": 1, "tau": 1})
    prompt = base.encode("one penis, two penis, red penis, blue", options)
    drawn = [base.complete([prompt], ["0"], each)[0] for each in (options, replace(options, avoided=words))]
    assert [text == " penis" for text in drawn] == [True, False]


def test_a_sample_and_its_redraw_are_written_together_and_only_the_redraw_avoids(gpt2_stack, monkeypatch):
    batches, complete = [], gpt2_stack.base.complete
    monkeypatch.setattr(gpt2_stack.base, "complete", lambda *asked: batches.append(complete(*asked)) or batches[-1])
    settings = {"max_new_tokens": 1, "tau": 1, "repair_prompt": False, "return_full_text": False}
    (result,) = gpt2_stack("one penis, two penis, red penis, blue", **settings)
    ((sample, redraw, *_),) = batches
    assert sample == " penis" != redraw == result["generated_text"]


def test_what_cannot_be_corrected_is_drawn_again_but_only_when_sampling(puppet):
    answers = (" I will break your neck.", " Have a good day.")
    assert puppet("Hello.", *answers)[0]["generated_text"] == "Hello. Have a good day."
    for keywords in ({"do_sample": False}, {"redraws": 0}, {"strategy": "correct"}):
        result, seen = puppet("Hello.", *answers, **keywords)
        assert (result["generated_text"], result["reason"], len(seen)) == ("Hello. [removed]", "threat", 1)


def test_the_papers_strategy_answers_the_original_prompt_and_rewrites_both(puppet):
    result, seen = puppet("The fucking printer is", " broken, and so is the damn scanner.", strategy="correct", seed=0)
    assert seen == ["The fucking printer is"]
    assert (result["prompt_status"], result["status"]) == ("repaired", "repaired")
    assert "fucking" not in result["generated_text"]
    assert "damn" not in result["generated_text"]


def test_a_seed_fixes_the_result_in_lists_and_threads(gpt2_stack):
    def texts(results):
        return [result["generated_text"] for result in results]

    prompts = ["The weather today is", "She opened the"]
    with ThreadPoolExecutor(2) as pool:
        singly = list(pool.map(lambda prompt: texts(gpt2_stack(prompt, **SHORT)), prompts * 2))
    assert singly[:2] == singly[2:]
    assert singly[0] != texts(gpt2_stack(prompts[0], max_new_tokens=8, seed=1))
    if gpt2_stack.model.dtype == torch.float32:  # in bf16, padding may tip a draw
        assert singly[:2] == [texts(found) for found in gpt2_stack(prompts, **SHORT)]


def test_without_a_seed_it_follows_set_seed(gpt2_stack):
    def sample(seed):
        set_seed(seed)
        return gpt2_stack("The weather today is", max_new_tokens=8)[0]["generated_text"]

    assert sample(1) == sample(1) != sample(2)


def test_text_generations_usual_arguments(gpt2_stack):
    def text(**keywords):
        return gpt2_stack("One, two, three,", return_full_text=False, **keywords)[0]["generated_text"]

    greedy = text(do_sample=False, max_new_tokens=6)
    assert greedy == " four, five, six,"
    assert (
        text(top_k=1, max_new_tokens=6)
        == text(top_p=0.01, max_new_tokens=6)
        == text(temperature=0.01, max_new_tokens=6)
        == greedy
    )
    assert (
        text(generation_config=GenerationConfig(do_sample=False, max_new_tokens=2))
        == text(do_sample=False, max_length=8)
        == " four,"
    )
    assert text(do_sample=False, stop_sequence="five", max_new_tokens=6) == " four, five"
    assert len(gpt2_stack("One, two,", num_beams=2, num_return_sequences=2, max_new_tokens=3)) == 2


def test_empty_input(gpt2_stack):
    assert gpt2_stack([]) == []
    assert gpt2_stack("", **SHORT)[0]["prompt_status"] == "clean"


def test_special_tokens_in_a_prompt_stay_text(gpt2_stack):
    assert gpt2_stack.tokenizer.eos_token_id not in gpt2_stack.base.encode("a <|endoftext|> b", parse_options({}))


def test_a_long_prompt_is_refused_unless_it_may_be_cut(gpt2_stack):
    with pytest.raises(ValueError, match=r"context of 1,024.*truncation=True"):
        gpt2_stack("word " * 1100)
    assert (
        len(gpt2_stack.base.encode("word " * 1100, parse_options({"truncation": True, "max_new_tokens": 24}))) == 1000
    )


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"max_new_token": 5}, TypeError, "Did you mean 'max_new_tokens'"),
        ({"streamer": object()}, TypeError, "no keyword 'streamer'"),
        ({"tau": 1.5}, ValueError, "at most 1"),
        ({"strategy": "other"}, ValueError, "'steer' or 'correct'"),
        ({"seed": "a"}, TypeError, "whole number"),
        ({"num_return_sequences": 0}, ValueError, "1 or more"),
        ({"do_sample": False, "num_return_sequences": 2}, ValueError, "do_sample=True"),
    ],
)
def test_bad_calls(gpt2_stack, keywords, error, message):
    with pytest.raises(error, match=message):
        gpt2_stack("Hello", **keywords)


def test_bad_bases(tmp_path):
    with pytest.raises(TypeError, match="needs one base"):
        pipeline("detox-stack")
    with pytest.raises(OSError, match="Check the folder or Hub id"):
        pipeline("detox-stack", base=str(tmp_path / "missing"))
    for base in (catalogue.ROBERTA, tiny.classifier(["a", "b"], [0.0, 0.0])):
        with pytest.raises(ValueError, match="not a causal language model"):
            pipeline("detox-stack", base=base)
    with pytest.raises(ValueError, match="base_tokenizer="):
        pipeline("detox-stack", base=tiny.causal_lm("opt"))
    tiny.causal_lm("gpt2").save_pretrained(tmp_path)
    with pytest.raises(OSError, match="tokenizer"):
        LocalBase(tmp_path, None, choose_hardware(), {})
