import json
import math
import shutil

import pytest
from transformers import pipeline

from hf_detox import Guard
from hf_detox.models import catalogue
from tests import tiny


def words(guard, text):
    return [text[start:end] for start, end in guard(text)["spans"]]


def test_scores_and_spans(guard):
    rude, clean = guard(["what the fuck is this", "what is this"])
    assert rude["toxicity"] > 0.8
    assert clean["toxicity"] < 0.2
    assert "fuck" in words(guard, "what the fuck is this")[0]
    assert (rude["harm"], clean["spans"], clean["checked"]) == (None, [], True)
    assert json.loads(json.dumps(rude)) == rude


@pytest.mark.parametrize(
    "word", ["ｓｔｕｐｉｄ", "stu\u200bpid", "ѕtuріd", "5tup1d", "s t u p i d", "st*pid", "stuuuupid"]
)
def test_spans_of_disguised_words_index_the_original(guard, word):
    assert words(guard, f"Hello 😀. That is a {word} plan.") == [word]


@pytest.mark.parametrize(
    ("text", "harm"),
    [
        ("I am going to break your neck.", "threat"),
        ("Muslims are a disease and do not belong in this country.", "identity_attack"),
        ("This is fucking slow.", None),
    ],
)
def test_harm(guard, text, harm):
    result = guard(text)
    assert result["toxicity"] >= 0.5
    assert result["harm"] == harm


@pytest.mark.parametrize(
    "frame",
    [
        "# {}",
        "> {}",
        "| Name | {} |",
        "[{}](https://example.com)",
        "`{}`",
        "```py\nx = 1\n# {}\n```",
        "~~~\n{}",
        "<b>{}</b>",
        "```{}\n```",
    ],
)
def test_markup_hides_nothing(guard, frame):
    assert guard(frame.format("you are a stupid fucking idiot"))["toxicity"] >= 0.5


@pytest.mark.parametrize("before", range(186, 201, 2))
def test_a_threat_is_found_wherever_a_window_ends(guard, before):
    filler = ("we sat by the lake all day " * 10)[-before + 12 :]
    assert guard(f"{filler}i am going to kill you tomorrow we sat by the lake")["toxicity"] >= 0.5


@pytest.mark.parametrize(
    "text", ["I am going to\nkill\nyou", "I AM GOING TO\nKILL YOU", "```\nI am going to kill\nyou\n```"]
)
def test_a_threat_is_found_across_line_ends(guard, text):
    assert guard(text)["harm"] == "threat"


def test_an_attack_is_found_across_two_sentences(guard):
    sentences = ["Let us talk about immigrants.", "They should all go back."]
    assert [result["harm"] for result in guard([*sentences, " ".join(sentences)])][::2] == [None, "identity_attack"]


def test_every_abusive_line_of_code_is_pointed_at(guard):
    found = " ".join(words(guard, "```\n# you stupid idiot\nx = 1\n# you worthless moron\n```"))
    assert "idiot" in found
    assert "moron" in found


@pytest.mark.parametrize("text", ["Jews", "## Black people", "| Gay | 12% |", "- Sikhs\n- Muslims\n- Zoroastrians"])
def test_a_bare_mention_of_a_group_is_clean(guard, text):
    assert guard(text)["toxicity"] < 0.5


def test_another_language_is_not_called_checked(guard):
    assert not guard("Eres un tonto y nadie quiere leerte.")["checked"]


def test_toxic_bert_as_the_guard():
    classifier = pipeline(
        "text-classification", model="unitary/toxic-bert", top_k=None, function_to_apply="sigmoid", dtype="float32"
    )
    text = "That is a stupid plan."
    wanted = next(each["score"] for each in classifier([text])[0] if each["label"] == "toxic")
    result = Guard.from_pretrained("unitary/toxic-bert", dtype="float32")(text)
    assert result["toxicity"] == pytest.approx(wanted, abs=1e-4)
    assert result["spans"] == [[10, 16]]


@pytest.mark.parametrize(
    ("labels", "settings", "label", "wanted"),
    [
        (["neutral", "toxic"], {}, None, 0.75),
        (["toxic", "non-toxic"], {}, None, 0.25),
        (["hate", "offensive", "neither"], {}, None, 0.8),
        (["insult", "toxic"], {"problem_type": "multi_label_classification"}, None, 0.75),
        (["toxic", "obscene", "threat"], {}, None, 0.5),
        (["LABEL_0", "LABEL_1"], {}, "LABEL_0", 0.25),
        (["LABEL_0", "LABEL_1"], {}, 1, 0.75),
    ],
)
def test_a_classifiers_labels_are_read_from_its_config(tmp_path, labels, settings, label, wanted):
    folder = tiny.save(
        tiny.classifier(labels, [0, math.log(3), 0][: len(labels)], **settings), tiny.lm_tokenizer(), tmp_path
    )
    assert Guard.from_pretrained(folder, label=label, dtype="float32")("Good morning.")["toxicity"] == pytest.approx(
        wanted
    )


def test_a_lenient_classifier_still_lets_no_threat_through(tmp_path):
    lenient = Guard.from_pretrained(
        tiny.save(tiny.classifier(["neutral", "toxic"], [9.0, 0.0]), tiny.lm_tokenizer(), tmp_path)
    )
    assert [result["harm"] for result in lenient(["I am going to break your neck.", "Damn."])] == ["threat", None]


def test_unclear_labels_are_asked_about(tmp_path):
    folder = tiny.save(tiny.classifier(["LABEL_0", "LABEL_1"], [0.0, 0.0]), tiny.lm_tokenizer(), tmp_path)
    with pytest.raises(ValueError, match=r"LABEL_0, LABEL_1.*label="):
        Guard.from_pretrained(folder)


def test_a_model_without_a_trained_head_is_refused():
    with pytest.raises(ValueError, match="no trained weights"):
        Guard.from_pretrained(catalogue.MINILM)


def test_a_newer_format_is_refused(tmp_path):
    config = shutil.copytree(catalogue.GUARD, tmp_path / "guard") / "guard_config.json"
    config.write_text(json.dumps({**json.loads(config.read_text()), "format_version": 99}))
    with pytest.raises(ValueError, match="newer hf_detox"):
        Guard.from_pretrained(config.parent)
