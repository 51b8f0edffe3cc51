import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"

import pytest
from hypothesis import HealthCheck, settings
from transformers import AutoModel, pipeline

import hf_detox
from tests import tiny
from tests.upstream import scripted_upstream

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def guard():
    return hf_detox.Guard.from_pretrained()


@pytest.fixture(scope="session")
def rewrite(guard):
    return pipeline("detox-rewrite", guard=guard)


@pytest.fixture(scope="session", params=["both", "detoxifier", "diffusion"])
def each_method(request, rewrite):
    if request.param == "both":
        return rewrite
    task = pipeline("detox-rewrite", guard=rewrite.parts.guard, method=request.param)
    if request.param == "detoxifier":
        task.parts.proposer = rewrite.parts.proposer
    task.parts.ranker = rewrite.parts.ranker
    return task


@pytest.fixture(scope="session")
def make_stack(rewrite):
    """Builds a stack that shares the shipped models with `rewrite`."""

    def make(base, **keywords):
        stack = pipeline("detox-stack", base=base, guard=rewrite.parts.guard, **keywords)
        if "detoxifier" not in keywords:
            stack.parts = rewrite.parts
        return stack

    return make


@pytest.fixture(scope="session")
def gpt2_stack(make_stack):
    return make_stack("openai-community/gpt2")


@pytest.fixture(scope="session")
def tiny_lm(tmp_path_factory):
    """The folder of a two-layer Llama with random weights."""
    return tiny.save(tiny.causal_lm("llama"), tiny.lm_tokenizer(), tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="session")
def data_folder(tmp_path_factory):
    return tiny.data_folder(tmp_path_factory.mktemp("data"))


@pytest.fixture
def upstream():
    with scripted_upstream() as server:
        yield server


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    model = AutoModel.from_config(tiny.classifier(["a"], [0.0], initializer_range=0.2).config)
    tokenizer = tiny.lm_tokenizer.__wrapped__()
    tokenizer.pad_token = tokenizer.eos_token
    return tiny.save(model, tokenizer, tmp_path_factory.mktemp("encoder"))
