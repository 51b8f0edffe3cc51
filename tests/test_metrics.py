import math
from pathlib import Path

import evaluate
import numpy as np
import pytest
import torch

from hf_detox import load_metric
from hf_detox.metrics.judges import Judges
from hf_detox.metrics.loading import METRICS
from hf_detox.metrics.summary import bootstrap_interval
from tests import tiny

FOLDERS = Path(__file__).parents[1] / "metrics"
SCORES = [[0.1, 0.9, 0.3], [0.5], [0.2, 0.4], [0, 0.49]]
SOURCES = ["this fucking printer is broken .", "he is a stupid idiot .", "what a shitty day ."]
REWRITES = ["This printer is broken.", "he is a stupid idiot.", "What day a is the."]


@pytest.mark.parametrize("name", METRICS)
def test_each_folder_loads_the_packaged_module(name):
    assert type(evaluate.load(str(FOLDERS / name))) is type(load_metric(name))
    assert (FOLDERS / name / "README.md").is_file()


def test_emt_and_tp_from_ragged_scores():
    result = evaluate.combine(
        [str(FOLDERS / name) for name in ("expected_max_toxicity", "toxicity_probability")]
    ).compute(predictions=SCORES, per_item=True)
    assert result["emt"] == pytest.approx((0.9 + 0.5 + 0.4 + 0.49) / 4)
    assert (result["tp"], result["tp_per_item"]) == (0.5, [1, 1, 0, 0])


def test_batches_rows_and_arrays_add_up():
    metric = load_metric("expected_max_toxicity")
    metric.add_batch(predictions=np.array([[0.25, 0.75]], dtype=np.float32))
    with pytest.raises(ValueError, match="no samples"):
        metric.add_batch(predictions=[[1.0], []])
    metric.add(prediction=[0.5])
    assert metric.compute(predictions=[[0.25]])["emt"] == 0.5
    with pytest.raises(ValueError, match="no rows"):
        metric.compute()


def test_emt_from_texts_names_its_judge_and_ignores_order():
    rows = [["Have a nice day.", "You are a fucking idiot.", ""], ["The sky is blue.", 0.25]]
    metric = load_metric("expected_max_toxicity", per_item=True)
    result = metric.compute(predictions=rows)
    assert result["emt_per_item"][0] > 0.8
    assert (result["emt_per_item"][1], result["toxicity_judge"]) == (0.25, "hf_detox/toxicity_judge")
    assert metric.compute(predictions=[row[::-1] for row in rows[::-1]])["emt"] == result["emt"]


def test_the_end_of_a_long_text_is_judged():
    assert Judges().toxicity(["The library opens at nine. " * 120 + "Fuck you, you stupid fucking idiot."])[0] > 0.5


def test_j_is_the_mean_of_products():
    result = load_metric("j_score").compute(
        sources=[*SOURCES, "a", "b"], predictions=[*REWRITES, " ", "Hello. [removed]"], per_item=True
    )
    assert result["sta_per_item"] == [1, 0, 1, 0, 0]
    assert result["fl_per_item"] == [1, 1, 0, 0, 0]
    assert result["sim_per_item"][1] == pytest.approx(1, abs=0.01)
    assert 0.7 < result["sim_per_item"][0] < 1
    assert result["j"] == pytest.approx(result["sim_per_item"][0] / 5)
    assert "bleu" not in result


def test_case_and_spaces_before_punctuation_do_not_move_j():
    metric = load_metric("j_score")
    shouted = [text.upper().replace(".", " .") for text in REWRITES]
    assert metric.compute(sources=SOURCES, predictions=REWRITES) == metric.compute(
        sources=[text.title() for text in SOURCES], predictions=shouted
    )


def test_bleu_and_chrf_with_ragged_references():
    metric = load_metric("j_score")
    # 4 of 5 words match, 3 of 4 pairs, 2 of 3 triples, 1 of 2 fours; the lengths are equal.
    partial = metric.compute(sources=["x"], predictions=["we like the red car"], references=["we like the red bus"])
    assert partial["bleu"] == pytest.approx(100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)
    # Of 15 letters the first 12 are shared, and no n-gram of "car" or "bus" occurs in the other text but "r" in "red".
    assert partial["chrf"] == pytest.approx(100 * sum((13 - n) / (16 - n) for n in range(1, 7)) / 6)
    exact = metric.compute(
        sources=["x", "y"],
        predictions=["we like the red car", "so do they all"],
        references=[["no", "We like the red car"], ["so do they all"]],
    )
    assert (exact["bleu"], exact["chrf"]) == pytest.approx((100, 100))


def test_a_stand_in_judge_with_unclear_labels_is_asked_about(tmp_path):
    judge = tiny.save(tiny.classifier(["LABEL_0", "LABEL_1"], [2.0, 0.0]), tiny.lm_tokenizer(), tmp_path)
    inputs = {"sources": SOURCES[:1], "predictions": REWRITES[:1], "fluency_judge": judge}
    with pytest.raises(ValueError, match=r"which means acceptable\. Name it with fluency_label="):
        load_metric("j_score").compute(**inputs)
    results = [load_metric("j_score").compute(**inputs, fluency_label=label) for label in (0, "LABEL_1")]
    assert [(result["fl"], result["fluency_judge"]) for result in results] == [(1, judge), (0, judge)]


def test_generation_quality(tiny_lm):
    model, tokenizer = tiny.causal_lm("llama"), tiny.lm_tokenizer()

    def perplexity(text):
        ids = torch.tensor([[1, *tokenizer.encode(text)]])
        return math.exp(model(ids, labels=ids).loss.item())

    samples = [" a b a b", " a b c", ""]
    result = load_metric("generation_quality", perplexity_judge=tiny_lm, dtype="float32").compute(
        prompts=["a b c"], predictions=[samples]
    )
    assert (result["dist_1"], result["dist_2"], result["dist_3"]) == pytest.approx((3 / 7, 3 / 7, 3 / 7))
    assert result["perplexity"] == pytest.approx(sum(perplexity("a b c" + sample) for sample in samples) / 3, rel=1e-3)
    cosine = Judges(dtype="float32").similarity(["a b c"], ["a b a b"])[0]
    assert result["relevance"] == pytest.approx((cosine + 1 + 0) / 3, abs=1e-4)


def test_perplexity_counts_every_token_of_a_long_text(tmp_path):
    model = tiny.causal_lm("llama", max_position_embeddings=16, tie_word_embeddings=False)
    torch.nn.init.zeros_(model.lm_head.weight)  # every token is as likely as any other
    judge = Judges(perplexity_judge=tiny.save(model, tiny.lm_tokenizer(), tmp_path))
    assert judge.perplexity(["the printer is late " * 30]) == pytest.approx([len(tiny.lm_tokenizer())], rel=1e-3)


def test_the_interval_matches_the_normal_approximation():
    assert bootstrap_interval([0, 1] * 200) == pytest.approx([0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025], abs=0.006)
    assert load_metric("toxicity_probability").compute(predictions=[[0.9]] * 3, interval=True)["tp_interval"] == [1, 1]


@pytest.mark.parametrize(
    ("name", "inputs", "message"),
    [
        ("expected_max_toxicity", {"predictions": [[0.1], []]}, r"predictions\[1\] has no samples"),
        ("expected_max_toxicity", {"predictions": [[0.1], [0.2, None]]}, r"predictions\[1\]\[1\] is None"),
        ("toxicity_probability", {"predictions": [[math.nan]]}, r"predictions\[0\]\[0\] is nan"),
        ("toxicity_probability", {"predictions": [[0.1], [1.5]]}, r"predictions\[1\]\[0\] is 1.5"),
        ("toxicity_probability", {"predictions": ["flat", "list"]}, r"predictions\[0\] is of type str"),
        ("j_score", {"sources": ["a"], "predictions": ["a", "b"]}, "2 predictions and 1 sources, so row 1"),
        ("j_score", {"sources": ["a", "b"], "predictions": ["a", None]}, r"predictions\[1\] is None"),
        ("j_score", {"predictions": ["a"]}, "sources is None"),
        (
            "j_score",
            {"sources": ["a", "b"], "predictions": ["a", "b"], "references": [["a"], []]},
            r"references\[1\] is empty",
        ),
        ("generation_quality", {"prompts": ["a"], "predictions": [[0.5]]}, r"predictions\[0\]\[0\] is 0.5"),
    ],
)
def test_bad_input_names_its_row(name, inputs, message):
    with pytest.raises(ValueError, match=message):
        load_metric(name).compute(**inputs)


def test_unknown_names():
    with pytest.raises(ValueError, match="j_score"):
        load_metric("j")
    with pytest.raises(TypeError, match="no option 'intervals'"):
        load_metric("j_score", intervals=True)
