"""Saving to folders, and what is found there afterwards. test_hub.py has the Hub."""

import hashlib
import json
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import HfApi
from transformers import AutoModelForCausalLM, GenerationConfig, pipeline

from hf_detox import (
    CWCutoffLogitsWarper,
    Detoxifier,
    DetoxifierStackPipeline,
    DetoxRewritePipeline,
    DiffuDetoxPipeline,
    Guard,
)
from hf_detox.apps.publishing.repos import Upload
from hf_detox.models import cards, catalogue
from hf_detox.models.cards import MARK
from hf_detox.models.hub import Repo
from hf_detox.models.manifest import files_in
from hf_detox.models.origin import copy_stored
from tests import tiny
from tests.command import free_port

PIPELINES = Path(__file__).parents[1] / "pipelines"
RUDE, KEY = "The damn printer is broken.", "sk-secret"
OWN_CODE = """
from transformers import LlamaConfig, LlamaForCausalLM
class OwnConfig(LlamaConfig):
    model_type = "own"
class OwnForCausalLM(LlamaForCausalLM):
    config_class = OwnConfig
"""


def change(file, **values):
    file.write_text(json.dumps(json.loads(file.read_text()) | values))


def card(folder):
    return (folder / "README.md").read_text()


@pytest.fixture(scope="module")
def saved_guard(guard, tmp_path_factory):
    guard.save_pretrained(folder := tmp_path_factory.mktemp("guard"))
    return folder


def test_the_shipped_weights_are_copied_with_their_figures(saved_guard, rewrite, tmp_path):
    rewrite.parts.proposer().save_pretrained(tmp_path)
    for folder, shipped in ((saved_guard, catalogue.GUARD), (tmp_path, catalogue.DETOXIFIER)):
        (weights,) = folder.glob("*.safetensors")
        assert weights.read_bytes() == (shipped / weights.name).read_bytes()
        assert all(words in card(folder) for words in ("base_model:", "license:", "**Data", "## Figures", "| --- |"))
        assert "](../" not in card(folder)


def test_weights_changed_in_memory_are_saved_and_claim_no_figures(saved_guard, tmp_path):
    shutil.copytree(saved_guard, tmp_path, dirs_exist_ok=True)
    guard = Guard.from_pretrained(tmp_path)
    guard.save_pretrained(tmp_path)
    assert copy_stored(guard.reader.network, tmp_path / "still-recognised")
    with torch.no_grad():
        guard.reader.network.sentence_head.bias += 50
    guard.save_pretrained(tmp_path)
    assert Guard.from_pretrained(tmp_path)("Good morning.")["toxicity"] > 0.99
    assert "none were measured" in card(tmp_path)
    assert not any(words in card(tmp_path) for words in ("## Figures", "license:", "**Data:**"))


def test_a_guard_keeps_its_classifier_and_label(tmp_path):
    folder = tiny.save(tiny.classifier(["a", "b"], [0.0, 2.0]), tiny.lm_tokenizer(), tmp_path / "classifier")
    guard = Guard.from_pretrained(folder, label="b")
    guard.save_pretrained(tmp_path / "saved")
    shutil.rmtree(folder)
    assert Guard.from_pretrained(tmp_path / "saved")("Good morning.") == guard("Good morning.")
    assert "## Figures" not in card(tmp_path / "saved")


def test_saving_replaces_an_earlier_save_and_nothing_else(rewrite, guard, tiny_lm, tmp_path):
    source, saved = shutil.copytree(tiny_lm, tmp_path / "source"), tmp_path / "saved"
    (source / "my_data.json").write_text("[]")
    rewrite.parts.proposer().save_pretrained(saved)
    (saved / "notes.txt").write_text("mine")
    (saved / "README.md").write_text(edited := card(saved).replace(MARK, "My own words."))
    Detoxifier.from_pretrained(source).sampling(CWCutoffLogitsWarper(0.3), 7).save_pretrained(saved)
    loaded = Detoxifier.from_pretrained(saved)
    assert (loaded.model.config.hidden_size, loaded.cutoff.tau, loaded.seed) == (32, 0.3, 7)
    assert not {"adapter_config.json", "my_data.json"} & set(files_in(saved))
    assert (card(saved), (saved / "notes.txt").read_text()) == (edited, "mine")
    for other in (source, saved):
        before = {name: (other / name).read_bytes() for name in files_in(other)}
        with pytest.raises(FileExistsError, match="another kind"):
            guard.save_pretrained(other)
        assert before == {name: (other / name).read_bytes() for name in files_in(other)}


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[-1] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("model.safetensors", flip_a_bit, "model.safetensors is damaged.*checksum"),
        ("guard_config.json", Path.unlink, "damaged: it has no guard_config.json"),
        ("guard_config.json", lambda file: file.write_text("{"), "guard_config.json is damaged"),
        ("hf_detox.json", lambda file: file.write_text("[]"), "hf_detox.json is damaged"),
        ("hf_detox.json", lambda file: change(file, files={"../x": None}), "outside its folder"),
        ("hf_detox.json", lambda file: change(file, format_version=2), "newer hf_detox"),
        ("hf_detox.json", lambda file: change(file, kind="detox-stack"), "hf_detox.DetoxifierStackPipeline"),
    ],
)
def test_a_spoilt_save_is_explained(guard, saved_guard, tmp_path, file, spoil, message):
    spoil(shutil.copytree(saved_guard, tmp_path / "guard") / file)
    with pytest.raises((OSError, ValueError), match=message):
        Guard.from_pretrained(tmp_path / "guard")
    if "damaged" in message:
        guard.save_pretrained(tmp_path / "guard")
        assert Guard.from_pretrained(tmp_path / "guard")(RUDE) == guard(RUDE)


@pytest.mark.parametrize(("kind", "shipped"), [(Guard, catalogue.GUARD), (Detoxifier, catalogue.DETOXIFIER)])
def test_cut_off_weights_without_a_manifest_are_explained(kind, shipped, tmp_path):
    (weights,) = shutil.copytree(shipped, tmp_path / "copy").glob("*.safetensors")
    weights.write_bytes(weights.read_bytes()[:50_000])
    with pytest.raises(OSError, match="damaged"):
        kind.from_pretrained(tmp_path / "copy")


def test_a_stack_keeps_its_settings_and_a_base_from_memory(make_stack, tiny_lm, tmp_path):
    settings = {"threshold": 0.9, "other_languages": "pass", "tau": None, "seed": np.int64(5)}
    settings["generation_config"] = GenerationConfig(max_new_tokens=4)
    stack = make_stack(tiny.causal_lm("gpt2"), base_tokenizer=tiny.lm_tokenizer(), detoxifier=tiny_lm, **settings)
    stack.save_pretrained(tmp_path)
    loaded = DetoxifierStackPipeline.from_pretrained(tmp_path, dtype="float32")
    assert loaded._forward_params == settings
    assert loaded.parts.proposer().model.config.hidden_size == 32
    assert loaded("The printer")[0]["generated_text"] == stack("The printer")[0]["generated_text"]
    with pytest.raises(ValueError, match="custom code"):
        AutoModelForCausalLM.from_pretrained(tmp_path, trust_remote_code=False)

    manifest = json.loads((tmp_path / "hf_detox.json").read_text())["settings"]
    change(tmp_path / "hf_detox.json", settings=manifest | {"keywords": {"base_kwargs": {"trust_remote_code": True}}})
    with pytest.raises(OSError, match=r"damaged.*base_kwargs"):
        DetoxifierStackPipeline.from_pretrained(tmp_path)


def test_an_endpoints_address_and_key_are_not_stored(make_stack, guard, tiny_lm, tmp_path):
    url = f"http://127.0.0.1:9/{KEY}/v1"
    settings = {"model": "big", "api_key": KEY, "default_headers": {"X-Key": KEY}, "extra_body": {"key": KEY}}
    make_stack(url, base_kwargs=settings, detoxifier=tiny_lm).save_pretrained(tmp_path)
    assert not any(KEY.encode() in (tmp_path / name).read_bytes() for name in files_in(tmp_path))
    with pytest.raises(ValueError, match="Pass base="):
        DetoxifierStackPipeline.from_pretrained(tmp_path)
    assert DetoxifierStackPipeline.from_pretrained(tmp_path, base=url, guard=guard).base.name == "big"


def test_what_cannot_be_stored_is_named(make_stack, guard, tiny_lm, tmp_path):
    with pytest.raises(TypeError, match="'logits_processor' cannot be stored"):
        make_stack(tiny_lm, logits_processor=[CWCutoffLogitsWarper()]).save_pretrained(tmp_path)
    with pytest.raises(TypeError, match="Scripted cannot be saved"):
        pipeline("detox-rewrite", guard=guard, detoxifier=tiny.Scripted(list)).save_pretrained(tmp_path)
    assert not list(tmp_path.iterdir())


def test_format_1_is_still_read(tiny_lm, tmp_path):
    """Written out by hand, so that it does not follow the code. Never edit it: add a test for a new format."""

    def manifest(folder, kind, settings):
        files = dict.fromkeys(files_in(folder))
        files |= {
            name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in files if "safetensors" in name
        }
        stored = {"format_version": 1, "kind": kind, "settings": settings, "files": files}
        (folder / "hf_detox.json").write_text(json.dumps(stored))

    guard = shutil.copytree(catalogue.GUARD, tmp_path / "guard")
    tiny.save(tiny.classifier(["a", "b"], [0.0, -3.0]), tiny.lm_tokenizer(), guard / "classifier")
    manifest(guard, "guard", {"classifier": {"folder": "classifier", "label": "b"}})
    manifest(shutil.copytree(tiny_lm, tmp_path / "detoxifier"), "detoxifier", {"tau": 0.2, "seed": None})
    shutil.copytree(tiny_lm, tmp_path / "base")
    tiny.lm_tokenizer().save_pretrained(tmp_path / "base_tokenizer")
    base = {"kind": "local", "folder": "base", "tokenizer": "base_tokenizer", "loading": {}}
    parts = {"guard": "guard", "detoxifier": "detoxifier", "method": "detoxifier"}
    manifest(tmp_path, "detox-stack", {**parts, "keywords": {"threshold": 0.3}, "base": base})

    stack = DetoxifierStackPipeline.from_pretrained(tmp_path, max_new_tokens=2)
    assert stack._forward_params == {"threshold": 0.3, "max_new_tokens": 2}
    assert stack.parts.proposer().cutoff.tau == 0.2
    assert stack.parts.guard(RUDE)["toxicity"] == pytest.approx(0.047, abs=0.005)
    assert len(stack("The printer")) == 1


def test_the_pipelines_folders_load_and_match_what_saving_writes(rewrite, gpt2_stack, tmp_path):
    for task in (rewrite, gpt2_stack):
        task.save_pretrained(tmp_path / task.kind)
        for name in ("config.json", "pipeline.py"):
            assert (tmp_path / task.kind / name).read_text() == (PIPELINES / task.kind / name).read_text()
    loaded = DetoxRewritePipeline.from_pretrained(PIPELINES / "detox-rewrite", guard=rewrite.parts.guard)
    assert loaded("Good morning.") == rewrite("Good morning.")


def test_format_1_is_still_read_with_both_methods(guard, tiny_lm, tmp_path):
    """Never edit this either."""
    shutil.copytree(tiny_lm, tmp_path / "detoxifier")
    settings = {"method": "both", "keywords": {}, "guard": None, "detoxifier": "detoxifier"}
    stored = {"format_version": 1, "kind": "detox-rewrite", "settings": settings, "files": {}}
    (tmp_path / "hf_detox.json").write_text(json.dumps(stored))
    load = partial(DetoxRewritePipeline.from_pretrained, tmp_path, guard=guard)
    parts = load().parts
    assert (parts.method, parts.proposer().model.config.hidden_size) == ("both", 32)
    assert load(detoxifier=tiny_lm).parts.method == "detoxifier"
    assert isinstance(load(method="diffusion").parts.proposer().pipeline, DiffuDetoxPipeline)


@pytest.mark.parametrize(
    ("method", "is_diffusion", "saved"),
    [("both", False, "both"), ("both", True, "both"), ("diffusion", False, "detoxifier"), (None, True, "diffusion")],
)
def test_a_task_comes_back_with_its_rewriters(rewrite, guard, tiny_lm, tmp_path, method, is_diffusion, saved):
    rewriter = rewrite.parts.denoiser().pipeline if is_diffusion else Detoxifier.from_pretrained(tiny_lm)
    DetoxRewritePipeline(guard=guard, detoxifier=rewriter, method=method).save_pretrained(tmp_path)
    parts = DetoxRewritePipeline.from_pretrained(tmp_path, guard=guard).parts
    assert (parts.method, hasattr(parts.proposer(), "pipeline")) == (saved, is_diffusion)
    assert ("first try" in card(tmp_path)) == (saved == "both")
    if saved == "diffusion":
        both = DetoxRewritePipeline.from_pretrained(tmp_path, guard=guard, method="both")
        assert isinstance(both.parts.proposer(), Detoxifier)


def test_a_denoiser_written_from_memory_names_no_local_folder(tmp_path):
    pipe = DiffuDetoxPipeline.from_pretrained()
    with torch.no_grad():
        pipe.denoiser.condition += 1
    pipe.save_pretrained(tmp_path)
    assert not [
        name for name in files_in(tmp_path) if str(catalogue.WEIGHTS).encode() in (tmp_path / name).read_bytes()
    ]
    assert torch.equal(DiffuDetoxPipeline.from_pretrained(tmp_path).denoiser.condition, pipe.denoiser.condition)


def test_packed_layers_are_saved_as_ordinary_ones(tiny_lm, tmp_path):
    rewriter, tokens = Detoxifier.from_pretrained(tiny_lm, dtype="bfloat16"), torch.tensor([[5, 9, 2]])
    with torch.no_grad():
        rewriter.model.lm_head.weight.neg_()
        rewriter.model(tokens)
    rewriter.save_pretrained(tmp_path)
    stock = AutoModelForCausalLM.from_pretrained(tmp_path)
    torch.testing.assert_close(stock.state_dict(), rewriter.model.state_dict(), rtol=0, atol=0)


def test_a_local_base_keeps_its_variant(make_stack, guard, tiny_lm, tmp_path):
    tiny.causal_lm("llama").save_pretrained(tmp_path / "base", variant="small")
    tiny.lm_tokenizer().save_pretrained(tmp_path / "base")
    stack = make_stack(str(tmp_path / "base"), base_kwargs={"variant": "small"}, detoxifier=tiny_lm)
    stack.save_pretrained(tmp_path / "saved")
    loaded = DetoxifierStackPipeline.from_pretrained(tmp_path / "saved", guard=guard)
    assert torch.equal(loaded.model.lm_head.weight, stack.model.lm_head.weight)


def test_a_local_base_keeps_its_own_code_which_runs_only_if_trusted(make_stack, guard, tiny_lm, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    base = shutil.copytree(tiny_lm, tmp_path / "base")
    (base / "own.py").write_text(OWN_CODE)
    (base / "private.py").write_text(f"KEY = {KEY!r}")
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnForCausalLM"}
    change(base / "config.json", model_type="own", architectures=["OwnForCausalLM"], auto_map=classes)
    trust, saved = {"trust_remote_code": True}, tmp_path / "saved"
    stack = make_stack(str(base), base_kwargs=trust, detoxifier=tiny_lm)
    stack.save_pretrained(saved)
    assert not list(saved.rglob("private.py"))
    with pytest.raises(OSError, match="custom code"):
        DetoxifierStackPipeline.from_pretrained(saved, guard=guard)
    loaded = DetoxifierStackPipeline.from_pretrained(saved, guard=guard, base_kwargs=trust)
    assert type(loaded.model).__name__ == "OwnForCausalLM"
    assert torch.equal(loaded.model.lm_head.weight, stack.model.lm_head.weight)


def test_cards_quote_every_section_that_they_cite_also_without_symlinks(tmp_path, monkeypatch):
    texts = [file.read_text() for top in (catalogue.WEIGHTS, PIPELINES) for file in top.glob("*/README.md")]
    linked = list(map(cards.standalone, texts))
    for text, whole in zip(texts, linked, strict=True):
        assert all(f": {section}\n" in whole for section in re.findall(r"docs/(\w+\.md#[\w-]+)", text))

    shutil.copytree(PIPELINES.with_name("docs"), tmp_path / "docs")
    (stubs := tmp_path / "hf_detox/models/weights/docs").mkdir(parents=True)
    for page in catalogue.DOCS.iterdir():
        (stubs / page.name).write_text(f"../../../../docs/{page.name}")
    monkeypatch.setattr(cards, "DOCS", stubs)
    assert list(map(cards.standalone, texts)) == linked
    shutil.rmtree(tmp_path / "docs")
    assert "docs/results.md" in cards.standalone(card(catalogue.GUARD))


def test_publishing_refuses_a_repo_with_its_owners_own_weights(saved_guard, tmp_path):
    upload = Upload("me/detox-guard", "model", tmp_path)
    upload.check_place([".gitattributes"], tmp_path.joinpath)
    for present in (files_in(saved_guard), ["pytorch_model.bin"]):
        with pytest.raises(FileExistsError, match="did not put there"):
            upload.check_place(present, saved_guard.joinpath)
    (tmp_path / "README.md").write_text("hf download me/hf_detox hf_detox-0.0.1-py3-none-any.whl --local-dir .")
    upload.check_place(files_in(saved_guard), tmp_path.joinpath)


def test_a_hub_out_of_reach_is_explained(monkeypatch):
    monkeypatch.setattr("hf_detox.models.hub.HfApi", partial(HfApi, f"http://127.0.0.1:{free_port()}"))
    with pytest.raises(ConnectionError, match="Cannot reach the Hub for 'me/guard'"):
        Repo("me/guard", token="hf_test")
