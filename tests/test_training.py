import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

from hf_detox import Detoxifier, Guard
from hf_detox.metrics.judges import Judges
from hf_detox.models import catalogue
from hf_detox.text.flagged import Flagged
from hf_detox.training import detoxifier
from hf_detox.training.corpora import is_held_out
from hf_detox.training.paradetox import restored_pairs
from hf_detox.training.runs import Run
from tests import tiny
from tests.command import free_port, invoke

PAIRS = [(f"The damn {thing} is late.", f"The {thing} is late.") for thing in tiny.THINGS] * 5


def adapter(folder):
    return load_file(folder / "adapter_model.safetensors")


def test_a_tiny_detoxifier_learns_a_toy_rewrite(tmp_path, tiny_lm):
    detoxifier.fit_pairs(
        Run(tmp_path, tmp_path / "out", tmp_path / "steps", tiny_lm, epochs=100, save_steps=1000), PAIRS
    )
    assert Detoxifier.from_pretrained(tmp_path / "out").propose([Flagged(PAIRS[0][0])], False) == [[PAIRS[0][1]]]


def test_warm_up_copies_a_fifth_as_many_examples_before_correction(tmp_path, tiny_lm, monkeypatch):
    phases, train = [], detoxifier.train_or_resume
    monkeypatch.setattr(
        detoxifier, "train_or_resume", lambda trainer: (phases.append(trainer.train_dataset), train(trainer))
    )
    detoxifier.fit_pairs(Run(tmp_path, tmp_path / "out", tmp_path / "steps", tiny_lm, epochs=1), PAIRS)
    assert [len(rows) for rows in phases] == [8, 40]
    for rows, copies in zip(phases, (True, False), strict=True):
        prompt, answer = tiny.lm_tokenizer().decode(rows[0]["input_ids"]).split("\n")
        assert (answer == prompt.removeprefix("Text:") + "</s>") == copies
        assert tiny.lm_tokenizer().decode([label for label in rows[0]["labels"] if label >= 0]) == answer


def test_training_resumes_to_the_same_weights(tmp_path, tiny_lm):
    run = Run(tmp_path, tmp_path / "out", tmp_path / "steps", tiny_lm, epochs=3, save_steps=2)
    detoxifier.fit_pairs(run, PAIRS)
    unbroken = {name: weight.clone() for name, weight in adapter(run.output).items()}
    (last,) = run.checkpoints.glob("*/checkpoint-8")
    (last / "trainer_state.json").unlink()  # as if killed while saving
    shutil.rmtree(run.output)
    earlier = (last.with_name("checkpoint-6") / "trainer_state.json").stat().st_mtime_ns
    detoxifier.fit_pairs(run, PAIRS)
    assert (last.with_name("checkpoint-6") / "trainer_state.json").stat().st_mtime_ns == earlier
    torch.testing.assert_close(adapter(run.output), unbroken)


def test_train_detoxifier_command(tmp_path, tiny_lm, data_folder):
    invoke("train", "detoxifier", "--data", data_folder, "--output", tmp_path, "--backbone", tiny_lm)
    assert all(weight.abs().sum() > 0 for name, weight in adapter(tmp_path).items() if "lora_B" in name)


def test_train_guard_command(tmp_path, tiny_encoder, data_folder):
    invoke("train", "guard", "--data", data_folder, "--output", tmp_path, "--backbone", tiny_encoder, "--max-steps", 5)
    trained, before = (
        Guard.from_pretrained(tmp_path, dtype="float32").reader.network.encoder.cpu(),
        AutoModel.from_pretrained(tiny_encoder),
    )
    assert torch.equal(trained.embeddings.word_embeddings.weight, before.embeddings.word_embeddings.weight)
    assert not torch.equal(
        trained.encoder.layer[0].output.dense.weight, before.encoder.layer[0].output.dense.weight.bfloat16().float()
    )
    assert "fucking" in json.loads((tmp_path / "guard_config.json").read_text())["rude_words"]


@pytest.mark.parametrize("model", ["toxicity-judge", "fluency-judge", "ranker", "risk"])
def test_train_classifier_commands(model, tmp_path, tiny_encoder, data_folder):
    invoke("train", model, "--data", data_folder, "--output", tmp_path, "--backbone", tiny_encoder, "--max-steps", 3)
    assert all(weight.abs().sum() > 0 for name, weight in adapter(tmp_path).items() if "lora_B" in name)
    kind = "toxicity" if model in ("toxicity-judge", "risk") else "fluency"
    assert 0 < getattr(Judges(**{f"{kind}_judge": tmp_path}), kind)(["Hello"])[0] < 1


def test_a_missing_corpus_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"cola_train\.jsonl"):
        invoke("train", "fluency-judge", "--data", tmp_path, "--output", tmp_path / "out")


def test_paradetox_is_restored_to_natural_text(tmp_path):
    rows = [{"toxic": "no , i can 't fix this damn car ! !", "neutral": ["No I cant fix this car."]}]
    tiny.write_rows(tmp_path / "paradetox/train.jsonl", rows)
    ((source, [target]),) = restored_pairs(tmp_path)
    assert (source.lower(), target.lower()) == ("no, i can't fix this damn car!!", "no, i can't fix this car!!")


def test_a_fifth_is_held_out():
    assert sum(is_held_out(str(number)) for number in range(5000)) == pytest.approx(1000, abs=80)


def test_the_shipped_weights_are_small_and_have_cards():
    assert sum(file.stat().st_size for file in catalogue.WEIGHTS.rglob("*.*")) < 62_000_000
    assert all((folder / "README.md").is_file() for folder in catalogue.WEIGHTS.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("model", ["detoxifier", "diffusion"])
def test_accelerate_launch_with_two_processes(model, tmp_path, tiny_lm, tiny_encoder, data_folder):
    # accelerate starts several CPU processes itself only on its --multi_gpu path, which takes whatever device there is.
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    launch += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(free_port()), "-m", "hf_detox"]
    backbone = tiny_lm if model == "detoxifier" else tiny_encoder
    train = ["train", model, "--data", data_folder, "--output", tmp_path, "--backbone", backbone, "--epochs", "30"]
    subprocess.run([*launch, *train], check=True, timeout=600, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert list(tmp_path.glob("checkpoints/*/*/rng_state_1.pth"))
    weights = load_file(
        next(tmp_path.glob("adapter*.safetensors" if model == "detoxifier" else "denoiser/*.safetensors"))
    )
    assert all(weight.abs().sum() > 0 for weight in weights.values())
