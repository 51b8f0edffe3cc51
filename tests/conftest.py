import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"

import pytest
from hypothesis import HealthCheck, settings
from transformers import pipeline

import hf_detox
from tests import tiny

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
