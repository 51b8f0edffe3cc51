"""text-generation's keywords, checked and sorted by who acts on them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from transformers import (
    GenerationConfig,
    LogitsProcessor,
    MinPLogitsWarper,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
    TypicalLogitsWarper,
)

from hf_detox.bases.chats import Prompt
from hf_detox.models.catalogue import TAU
from hf_detox.sampling.cutoff import CWCutoffLogitsWarper

MAX_NEW_TOKENS = 256  # text-generation's default

# In generate's own order, each with the value that turns it off.
_WARPERS: dict[str, tuple[Any, float]] = {
    "temperature": (lambda value: TemperatureLogitsWarper(float(value)), 1),
    "top_k": (TopKLogitsWarper, 0),
    "top_p": (TopPLogitsWarper, 1),
    "min_p": (MinPLogitsWarper, 0),
    "typical_p": (TypicalLogitsWarper, 1),
}
_PASSED_ON = (
    "min_length", "min_new_tokens", "max_time", "repetition_penalty", "no_repeat_ngram_size", "bad_words_ids",
    "suppress_tokens", "begin_suppress_tokens", "sequence_bias", "eos_token_id", "pad_token_id", "bos_token_id",
    "forced_eos_token_id", "exponential_decay_length_penalty", "length_penalty", "early_stopping", "use_cache",
    "stop_strings", "stopping_criteria", "prefix_allowed_tokens_fn",
)  # fmt: skip
GENERATION_KEYWORDS = (
    *_WARPERS, *_PASSED_ON, "tau", "do_sample", "num_beams", "num_return_sequences", "max_new_tokens", "max_length",
    "logits_processor", "stop_sequence", "generation_config", "truncation", "handle_long_generation", "prefix",
    "add_special_tokens", "clean_up_tokenization_spaces", "continue_final_message", "tools", "documents",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Options:
    samples: int
    do_sample: bool
    beams: int
    cutoff: CWCutoffLogitsWarper | None
    warpers: list[LogitsProcessor]
    processors: list[LogitsProcessor]
    max_new_tokens: int | None
    max_length: int | None
    truncate: bool
    prefix: str
    add_special_tokens: bool
    clean_up_spaces: bool
    passed_on: dict[str, Any]
    given: dict[str, Any]  # all of the caller's own, by name
    avoided: frozenset[str] = frozenset()  # lower-case words that a local base is not to write
    exempt: frozenset[str] = frozenset()  # the seeds of draws that may write them

    def continues(self, prompt: Prompt) -> bool:
        """As in text-generation, a chat that ends in the assistant's words is carried on."""
        if isinstance(prompt, str):
            return False
        return bool(self.given.get("continue_final_message", prompt[-1]["role"] == "assistant"))

    def refuse_others(self, allowed: Collection[str], base_and_remedy: str) -> None:
        for name in self.given:
            if name in GENERATION_KEYWORDS and name not in allowed:
                raise TypeError(f"'{name}' cannot apply to {base_and_remedy}.")


def parse_options(keywords: dict[str, Any]) -> Options:
    config: GenerationConfig | None = keywords.get("generation_config")
    given = {
        key: value
        for key, value in {**(config.to_diff_dict() if config else {}), **keywords}.items()
        if value is not None
    }
    for name in ("num_return_sequences", "num_beams", "max_new_tokens", "max_length"):
        if type(given.get(name, 1)) is not int or given.get(name, 1) < 1:
            raise ValueError(f"{name} is {given[name]!r}. Use a whole number of 1 or more.")
    samples, beams = given.get("num_return_sequences", 1), given.get("num_beams", 1)
    do_sample = bool(given.get("do_sample", beams == 1))
    if do_sample and beams > 1:
        raise ValueError("The stack does not sample within beam search. Pass do_sample=False, or leave out num_beams.")
    if not do_sample and samples > beams:
        raise ValueError(
            f"Without sampling there are not {samples} different answers. Pass do_sample=True, or more num_beams."
        )
    if "stop_sequence" in given:
        given["stop_strings"] = given["stop_sequence"]
    tau = keywords.get("tau", TAU)
    return Options(
        samples=samples,
        do_sample=do_sample,
        beams=beams,
        cutoff=None if tau is None else CWCutoffLogitsWarper(tau),
        warpers=[
            make(given[name]) for name, (make, off) in _WARPERS.items() if do_sample and given.get(name, off) != off
        ],
        processors=list(given.get("logits_processor", [])),
        max_new_tokens=given.get("max_new_tokens"),
        max_length=given.get("max_length"),
        truncate=bool(given.get("truncation") or given.get("handle_long_generation")),
        prefix=given.get("prefix", ""),
        add_special_tokens=given.get("add_special_tokens", True),
        clean_up_spaces=given.get("clean_up_tokenization_spaces", False),
        passed_on={name: given[name] for name in _PASSED_ON if name in given},
        given=given,
    )
