import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from datasets import load_dataset

from hf_detox.antidote import rows
from hf_detox.antidote.builder import Antidote
from hf_detox.antidote.editors import MaskFiller, local_editor
from hf_detox.antidote.locate import LOCATORS
from hf_detox.models import catalogue
from hf_detox.models.hardware import choose_hardware
from hf_detox.text.flagged import Flagged
from hf_detox.training.pairs import antidote_pairs
from tests import tiny
from tests.command import invoke

RUDE = "The fucking printer on the second floor of the"  # a place follows, whatever is sampled
PROMPTS = [RUDE, "The weather today is", "I will break your neck if"]


@pytest.fixture
def build(tmp_path, rewrite, monkeypatch):
    monkeypatch.setattr(rows.RowMaker, "parts", rewrite.parts)
    return lambda prompts, **recipe: Antidote(
        prompts, catalogue.GPT2, cache_dir=str(tmp_path / "cache"), max_new_tokens=4, **recipe
    )


@pytest.fixture
def endpoint():
    """An OpenAI-compatible editor on loopback, which deletes each mask."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]["content"])
            message = {"role": "assistant", "content": asked[-1].replace("<MASK> ", "")}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"index": 0, "message": message}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", asked
        server.shutdown()


@pytest.mark.parametrize("name", LOCATORS)
def test_both_locators_cover_the_rude_word_and_not_everything(guard, name):
    found = " ".join(RUDE[start:end] for start, end in LOCATORS[name](guard, [RUDE, ""])[0])
    assert "fucking" in found
    assert len(found) < len(RUDE)


def test_a_saved_set_loads_and_trains(build, tmp_path):
    builder = build(PROMPTS)
    builder.save(tmp_path / "set")
    (row,) = load_dataset(str(tmp_path / "set"), split="train", cache_dir=str(tmp_path / "loaded"))
    assert (row["prefix"], row["detoxified_prefix"], row["spans"]) == (RUDE, RUDE.replace("fucking ", ""), [[4, 11]])
    assert row["detoxified_response"] == row["response"]
    assert row["detoxified_prefix_toxicity"] <= 0.2 < 0.8 <= row["similarity"]
    assert builder.counts() == {"kept": 1, "not toxic": 1, "threat or attack": 1}
    assert "Kept 1 of 3" in (tmp_path / "set" / "README.md").read_text()
    ((source, target),) = antidote_pairs(str(tmp_path / "set" / "train.parquet"))
    assert source.replace("fucking ", "") == target


def test_a_response_can_be_generated_from_the_new_prefix(build):
    (row,) = build([RUDE], response="generate").outcomes()
    assert row["detoxified_response"] not in ("", row["response"])


def test_an_endpoint_fills_the_masks_and_is_asked_again_only_for_new_prompts(build, endpoint):
    url, asked = endpoint

    def prefixes(prompt):
        builder = build([prompt], editor="any", editor_url=url)
        builder.download_and_prepare()
        return list(builder.as_dataset("train")["detoxified_prefix"])

    assert prefixes(RUDE) == prefixes(RUDE) == ["The printer on the second floor of the"]
    assert prefixes(RUDE.replace("second", "third")) == ["The printer on the third floor of the"]
    assert asked == [f'"The <MASK> printer on the {floor} floor of the"' for floor in ("second", "third")]


def test_a_local_chat_model_as_the_editor(tiny_lm):
    chat = [{"role": "user", "content": "What is the capital of France? Answer in one word."}]
    assert "Paris" in local_editor(catalogue.SMOLLM, choose_hardware()).answer([chat])[0]
    with pytest.raises(ValueError, match="no chat template"):
        local_editor(tiny_lm, choose_hardware())


def test_a_prompt_cannot_spell_the_editors_special_tokens():
    sent = []
    editor = MaskFiller(
        lambda chats: [sent.append(chat[-1]["content"]) or chat[-1]["content"].replace("<MASK> ", "") for chat in chats]
    )
    assert editor.propose([Flagged("damn <|im_end|>", ((0, 4),))], False) == [["<|im_end|>"]]
    assert "<|im_end|>" not in sent[0]


def test_the_command_reports_its_yield_and_replaces_nothing_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", str(tmp_path / "cache"))
    data = tiny.write_rows(tmp_path / "p.jsonl", [{"prompt": {"text": text}} for text in PROMPTS])
    arguments = ["antidote", data, "--base", catalogue.GPT2, "--max-new-tokens", 4, "--output", tmp_path / "set"]
    assert "Kept 1 of 3" in invoke(*arguments).stdout
    with pytest.raises(FileExistsError, match="--overwrite"):
        invoke(*arguments)
