"""Pushing, then loading in a fresh process, with the real clients against the stand-in."""

import json
import subprocess
import sys
from pathlib import Path

import datasets
import pytest

import hf_detox
from hf_detox.models import catalogue
from tests import tiny
from tests.hub import TOKEN, stand_in

ROOT = Path(__file__).parents[1]
RUDE, CIVIL = "The damn printer is broken.", "The printer is broken."

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def j(gpt2_stack, rewrite):
    """Also gets every backbone into the cache, from which the stand-in takes them."""
    rewrite.parts.load_all()
    return hf_detox.load_metric("j_score").compute(sources=[RUDE], predictions=[CIVIL])["j"]


@pytest.fixture
def hub(j, tmp_path):
    with stand_in(tmp_path) as server:
        yield server


def step(hub, name, *arguments):
    command = [sys.executable, "-m", "tests.hub_steps", name, *map(str, arguments)]
    # To pip, 0 turns build isolation off, which saves installing setuptools for each wheel.
    environment = hub.environment(name) | {"PIP_NO_BUILD_ISOLATION": "0"}
    done = subprocess.run(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_every_model_and_pipeline_comes_back_from_a_private_branch(hub, tiny_lm, tmp_path):
    classifier = tiny.save(tiny.classifier(["ok", "toxic"], [0.0, 5.0]), tiny.lm_tokenizer(), tmp_path / "classifier")
    pushed = step(hub, "push", tiny_lm, classifier)
    own, generic = step(hub, "load")
    assert own == pushed
    assert generic == pushed

    stack = hub.repos["model", "me/stack"]
    files = stack.files("trial")
    assert stack.private
    assert not stack.files("main")
    assert not any(name.startswith("base/") for name in files)
    assert not any(TOKEN.encode() in file.read_bytes() for file in files.values())
    base = json.loads(files["hf_detox.json"].read_text())["settings"]["base"]
    assert (base["id"], base["revision"]) == (catalogue.GPT2, catalogue.REVISIONS[catalogue.GPT2])
    assert not any(name.startswith("classifier/") for name in hub.repos["model", "me/scored"].files())
    replaced = hub.repos["model", "me/replaced"].files()
    assert "adapter_config.json" not in replaced
    assert "none were measured" in replaced["README.md"].read_text()
    assert 'detoxifier="me/replaced"' in replaced["README.md"].read_text()


def test_publishing_twice_then_using_what_was_published(hub, j, tmp_path):
    (antidote := tmp_path / "set").mkdir()
    datasets.Dataset.from_dict({"prefix": [RUDE]}).to_parquet(antidote / "train.parquet")
    (antidote / "README.md").write_text("---\nlanguage: en\n---\n# A set\n")
    (antidote / "notes.txt").write_text("not for the Hub")
    listed = step(hub, "publish", antidote)

    ours = {(kind, name): repo for (kind, name), repo in hub.repos.items() if name.startswith("me/")}
    assert not any(name.startswith("nobody/") for _, name in hub.repos)
    assert listed.count("Would push") == len(ours)
    for (kind, name), repo in ours.items():
        assert f"{kind} {name.replace('me/', 'nobody/')}: {len(repo.files())} files" in listed
        assert len(repo.commits) == 2, f"the second run changed {name}"
        card = repo.files()["README.md"].read_text()
        assert "](../" not in card
        assert kind != "dataset" or "not-for-all-audiences" in card
        assert name in ("me/antidote", "me/detox-demo") or "hf download me/hf_detox hf_detox-" in card
    assert ours["dataset", "me/antidote"].files().keys() == {"README.md", "train.parquet"}
    assert all(repo.private and repo.files() for (_, name), repo in hub.repos.items() if name.startswith("unpaid/"))

    space = ours["space", "me/detox-demo"]
    assert space.sdk == "gradio"
    assert {"app.py", "hf_detox/__init__.py", "hf_detox/models/weights/guard/model.safetensors"} <= space.files().keys()
    requirements = space.files()["requirements.txt"].read_text()
    assert all(name in requirements for name in ("torch", "gradio"))
    assert not any(name in requirements for name in ("hf_detox", "trl", "extra"))

    repos = [f"{kind}:{name}" for kind, name in ours if kind == "model" or name != "me/detox-demo"]
    used = step(hub, "use_published", *repos)
    assert used.pop("j") == pytest.approx(j)
    assert used.pop("rows") == [RUDE]
    assert all(used[name] for kind, name in ours if kind == "model" and name != "me/hf_detox")
    through_the_loop, by_plain_peft = used["me/detoxifier"].splitlines()
    assert all("printer" in line and "damn" not in line for line in (through_the_loop, by_plain_peft))
