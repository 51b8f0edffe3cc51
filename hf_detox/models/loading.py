"""Loading models, tokenizers and adapters from a folder or the Hub, with errors that say what to do."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download, try_to_load_from_cache
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
from transformers.utils import cached_file, logging

from hf_detox.models.catalogue import REVISIONS
from hf_detox.models.hardware import Hardware
from hf_detox.models.origin import remember
from hf_detox.models.packing import pack

Name = str | os.PathLike[str]
Token = str | bool | None

_HUB_KEYWORDS = ("revision", "token", "cache_dir", "subfolder", "local_files_only", "trust_remote_code")


def hub_options(name: Name, **options: Any) -> dict[str, Any]:
    """`from_pretrained` keywords. A backbone of ours is pinned, and once cached costs no request."""
    hub = {key: value for key, value in options.items() if key in _HUB_KEYWORDS and value is not None}
    pinned = REVISIONS.get(str(name))
    if pinned and hub.setdefault("revision", pinned) == pinned:
        files = ("config.json", "model.safetensors", "tokenizer.json")
        if all(
            isinstance(try_to_load_from_cache(str(name), file, hub.get("cache_dir"), pinned), str) for file in files
        ):
            hub["local_files_only"] = True
    return {"trust_remote_code": False, **hub}


def find_file(name: Name, file: str, **options: Any) -> Path | None:
    """A model's file, or None if the model exists without it."""
    hub = hub_options(name, **options)
    del hub["trust_remote_code"]
    with _explained(name):
        found = cached_file(str(name), file, _raise_exceptions_for_missing_entries=False, **hub)
    return Path(found) if found else None


def find_folder(name: Name, **options: Any) -> Path:
    """`name` if it is a folder, or else a download of that Hub repo."""
    with _explained(name):
        return Path(name if Path(name).is_dir() else snapshot_download(str(name), **options))


def load_config(name: Name, **options: Any) -> Any:
    """The model's config; for an adapter that has none, its backbone's."""
    name, options = _holder_of("config.json", name, options)
    with _explained(name):
        return AutoConfig.from_pretrained(name, **hub_options(name, **options))


def load_tokenizer(name: Name, **options: Any) -> Any:
    """The model's tokenizer; for an adapter that has none, its backbone's."""
    name, options = _holder_of("tokenizer_config.json", name, options)
    with _explained(name):
        tokenizer = AutoTokenizer.from_pretrained(name, **hub_options(name, **options))
    # From a folder without tokenizer files, transformers builds a tokenizer that knows no text.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OSError(f"'{name}' has no tokenizer. Save one beside the model with tokenizer.save_pretrained().")
    return tokenizer


def load_model(auto_class: Any, name: Name, hardware: Hardware, **options: Any) -> Any:
    """A model ready for inference. A peft adapter is merged into its backbone."""
    adapter = _backbone_of(name, options)
    source, source_options = adapter or (name, options)
    keywords = {"dtype": hardware.dtype, **source_options, **hub_options(source, **source_options)}
    config = {"config": load_config(name, **options)} if adapter else {}
    with _explained(source), _quiet_load_report():
        model, report = auto_class.from_pretrained(source, output_loading_info=True, **config, **keywords)
    if adapter:
        from peft import PeftModel

        hub = {key: options[key] for key in ("revision", "token", "cache_dir") if key in options}
        with _explained(name):
            model = PeftModel.from_pretrained(model, str(name), **hub).merge_and_unload()
    elif missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ValueError(
            f"'{name}' has no trained weights for {missing[0]}, so it is not a {type(model).__name__}. "
            "Choose a model that was trained for this task."
        )
    model = model.eval() if "device_map" in options else model.to(hardware.device).eval()
    pack(model)
    if file := find_file(name, "adapter_config.json" if adapter else "config.json", **options):
        remember(model, file.parent, None if Path(name).is_dir() else str(name))
    return model


def load_causal_lm(name: Name, hardware: Hardware, **options: Any) -> Any:
    check_causal(load_config(name, **options), str(name))
    return load_model(AutoModelForCausalLM, name, hardware, **options)


def check_causal(config: Any, name: str) -> None:
    """Refuse encoders and classifiers, which `AutoModelForCausalLM` would give a random head."""
    known = set(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values())
    architectures = config.architectures or []
    named = any(kind in known or kind.endswith("ForCausalLM") for kind in architectures)
    multimodal = config.get_text_config() is not config
    if config.is_encoder_decoder or (architectures and not named and not multimodal):
        kind = architectures[0] if architectures else config.model_type
        raise ValueError(f"'{name}' is a {kind}, not a causal language model. Use one such as openai-community/gpt2.")


def _backbone_of(name: Name, options: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    """If `name` is a peft adapter: its backbone, and the options to load that with."""
    file = None if str(name) in REVISIONS else find_file(name, "adapter_config.json", **options)
    if file is None:
        return None
    with _explained(name):
        adapter = json.loads(file.read_text(encoding="utf-8"))
    return adapter["base_model_name_or_path"], {**options, "revision": adapter.get("revision")}


def _holder_of(file: str, name: Name, options: dict[str, Any]) -> tuple[Name, dict[str, Any]]:
    backbone = _backbone_of(name, options)
    return backbone if backbone and not find_file(name, file, **options) else (name, options)


@contextmanager
def _explained(name: Name) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, json.JSONDecodeError) as error:
        raise OSError(f"A file of '{name}' is damaged. Download, save or train it again. ({error})") from error
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise OSError(
            f"Cannot load the model '{name}'. Check the folder or Hub id, your connection, "
            f"and `hf auth login` if the model is private. ({cause})"
        ) from error


@contextmanager
def _quiet_load_report() -> Iterator[None]:
    """transformers' table of missing weights alarms users when an adapter is about to supply them."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
