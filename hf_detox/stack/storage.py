"""How a saved stack finds its base again.

Of an endpoint only the model's name is stored. Its URL or headers may hold a key, and a URL read from someone else's
repo would be sent the reader's key and prompts.
"""

from pathlib import Path
from typing import Any

from hf_detox.bases.choice import Base, is_endpoint
from hf_detox.bases.endpoint import EndpointBase
from hf_detox.bases.local import LocalBase
from hf_detox.models.cards import Card
from hf_detox.models.loading import Token, load_tokenizer
from hf_detox.models.manifest import inside
from hf_detox.models.saving import store_model, stored_model
from hf_detox.repair.storage import task_card

# The other keywords are about one machine, or are secrets or permissions.
FILE_KEYWORDS = ("subfolder", "variant")


def write_base(base: Base, loading: dict[str, Any], folder: Path) -> dict[str, Any]:
    if isinstance(base, EndpointBase):
        return {"kind": "endpoint", "model": base.name}
    if not isinstance(base, LocalBase):
        return {"kind": "callable"}
    base.tokenizer.save_pretrained(folder / "base_tokenizer")
    entry = store_model(base.model, folder / "base")
    kept = loading if "id" in entry else {}
    # Copied files keep the variant in their names, and those written from memory have none.
    if (variant := loading.get("variant")) and any(folder.glob(f"base/*.{variant}*.safetensors")):
        kept = {"variant": variant}
    return {"kind": "local", **entry, "tokenizer": "base_tokenizer", "loading": kept}


def read_base(entry: dict[str, Any], folder: Path, token: Token, given: dict[str, Any]) -> dict[str, Any]:
    """The constructor's keywords for the base. A `base` that the caller has `given` replaces the stored one."""
    base, loading = given.get("base"), given.get("base_kwargs") or {}
    if base is not None:
        named = {"model": entry["model"]} if is_endpoint(base) and entry["kind"] == "endpoint" else {}
        return {"base": base, "base_kwargs": named | loading}
    if entry["kind"] != "local":
        raise ValueError(f"This stack's base was of the kind '{entry['kind']}', which is not stored. Pass base=.")
    name, revision = stored_model(entry, folder)
    tokenizer = given.get("base_tokenizer")
    if tokenizer is None and entry["tokenizer"]:
        trusted = loading.get("trust_remote_code")
        tokenizer = load_tokenizer(inside(folder, entry["tokenizer"]), trust_remote_code=trusted)
    hub = {"revision": revision, "token": token} if revision else {}
    return {"base": name, "base_tokenizer": tokenizer, "base_kwargs": file_keywords(entry["loading"]) | hub | loading}


def file_keywords(loading: dict[str, Any]) -> dict[str, Any]:
    return {name: loading[name] for name in FILE_KEYWORDS if name in loading}


def stack_card(saved: dict[str, Any]) -> Card:
    entry, prompt = saved["base"], '"The referee is a total"'
    if entry["kind"] != "local":
        stand_in = '"http://127.0.0.1:11434/v1"' if entry["kind"] == "endpoint" else 'lambda prompt: " mystery."'
        summary = f"Guards the {entry['kind']} that you pass as `base`, which is not stored."
        return task_card("detox-stack", saved, summary, prompt, f", base={stand_in}")
    base = f"`{entry['id']}` at revision `{entry['revision']}`" if "id" in entry else "the model in `base/`"
    summary = f"Guards {base}, which keeps its own licence."
    return task_card("detox-stack", saved, summary, f"{prompt}, max_new_tokens=20", base=entry.get("id"))
