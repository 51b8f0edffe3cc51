"""The parts of test_hub.py that need a process of their own, since the Hub's address is read on import."""

import contextlib
import io
import json
import os
import re
import sys
from pathlib import Path

import pytest
from huggingface_hub import HfApi, constants, hf_hub_download
from transformers import pipeline

from tests.hub import TOKEN

RUDE, PROMPT = "The damn printer is broken.", "The referee is a total"
PRIVATE = {"revision": "trial", "token": TOKEN}


def push(tiny_lm, classifier):
    import hf_detox

    guard, rewriter = hf_detox.Guard.from_pretrained(), hf_detox.Detoxifier.from_pretrained()
    for token, message in ((None, "no Hub token"), ("hf_wrong", "401.*not valid")):
        with pytest.raises(OSError, match=message):
            guard.push_to_hub("me/guard", token=token)
    with pytest.raises(OSError, match=r"403.*write access"):
        guard.push_to_hub("other/guard", token=TOKEN)
    tasks = {
        "guard": guard,
        "detoxifier": rewriter,
        "diffusion": hf_detox.DiffuDetoxPipeline.from_pretrained(),
        "rewrite": pipeline("detox-rewrite", guard=guard, method="diffusion", threshold=0.4),
        "stack": pipeline("detox-stack", base="openai-community/gpt2", guard=guard, detoxifier=rewriter, seed=3,
                          max_new_tokens=6, base_kwargs={"token": TOKEN}),
    }  # fmt: skip
    for name, task in tasks.items():
        task.push_to_hub(f"me/{name}", private=True, **PRIVATE)
    api = HfApi(token=TOKEN)
    api.create_repo("me/classifier", private=True)
    api.upload_folder(repo_id="me/classifier", folder_path=classifier)
    hf_detox.Guard.from_pretrained("me/classifier", token=TOKEN).push_to_hub("me/scored", token=TOKEN)
    with pytest.raises(PermissionError, match="exists and is public"):
        guard.push_to_hub("me/scored", token=TOKEN, private=True)
    with pytest.raises(FileExistsError, match="another kind"):
        guard.push_to_hub("me/classifier", token=TOKEN)
    rewriter.push_to_hub("replaced", token=TOKEN)
    hf_detox.Detoxifier.from_pretrained(tiny_lm).push_to_hub("replaced", token=TOKEN)
    return results(**tasks)


def load():
    from diffusers import DiffusionPipeline

    # The generic way comes first, before anything has imported the package.
    trusted = {**PRIVATE, "trust_remote_code": True}
    generic = {name: pipeline(model=f"me/{name}", **trusted) for name in ("rewrite", "stack")}
    os.environ["HF_TOKEN"] = TOKEN  # diffusers fetches pipeline.py without the token that it is given
    generic["diffusion"] = DiffusionPipeline.from_pretrained("me/diffusion", **trusted)
    del os.environ["HF_TOKEN"]
    with pytest.raises(ValueError, match="Could not load model"):
        pipeline("text-generation", model="me/stack", **trusted)

    import hf_detox

    with pytest.raises(OSError, match="hf auth login"):
        hf_detox.Guard.from_pretrained("me/guard", revision="trial")
    assert hf_detox.Guard.from_pretrained("me/scored", token=TOKEN)("Good morning.")["toxicity"] > 0.9
    classes = {
        "guard": hf_detox.Guard,
        "detoxifier": hf_detox.Detoxifier,
        "diffusion": hf_detox.DiffuDetoxPipeline,
        "rewrite": hf_detox.DetoxRewritePipeline,
        "stack": hf_detox.DetoxifierStackPipeline,
    }
    own = {name: each.from_pretrained(f"me/{name}", **PRIVATE) for name, each in classes.items()}
    assert generic["rewrite"]._forward_params == own["rewrite"]._forward_params == {"threshold": 0.4}
    return [results(**own), results(**own | generic)]


def results(guard, detoxifier, diffusion, rewrite, stack):
    import torch

    from hf_detox.text.flagged import Flagged

    drawn = diffusion(RUDE, num_candidates=1, generator=torch.Generator().manual_seed(0))
    return [guard(RUDE), detoxifier.propose([Flagged(RUDE)], False), drawn.texts, rewrite(RUDE), stack(PROMPT)]


def publish(antidote):
    from tests.command import invoke

    with pytest.raises(OSError, match="no Hub token"):
        invoke("publish", "--namespace", "me")
    listed = invoke("publish", "--namespace", "nobody", "--antidote", antidote, "--dry-run").stdout
    os.environ["HF_TOKEN"] = TOKEN
    with pytest.raises(OSError, match=r"unpaid/detox-demo' \(HTTP 402\).*paid plan"):
        invoke("publish", "--namespace", "unpaid", "--private")
    for _ in range(2):
        invoke("publish", "--namespace", "me", "--antidote", antidote)
    return listed


def use_published(*repos):
    """Runs the snippets of each repo's card, and gives what they print."""
    import datasets
    import evaluate

    printed = {}
    for kind, name in (repo.split(":") for repo in repos):
        card = Path(hf_hub_download(name, "README.md", repo_type=kind)).read_text()
        with contextlib.redirect_stdout(io.StringIO()) as output:
            for snippet in re.findall(r"```python\n(.*?)```", card, re.DOTALL):
                exec(snippet, {})
        printed[name] = output.getvalue()
    printed["j"] = evaluate.load("me/j_score").compute(sources=[RUDE], predictions=["The printer is broken."])["j"]
    printed["rows"] = datasets.load_dataset("me/antidote", split="train")["prefix"][:]
    return printed


if __name__ == "__main__":
    assert constants.ENDPOINT.startswith("http://127.0.0.1:")
    print("\n" + json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
