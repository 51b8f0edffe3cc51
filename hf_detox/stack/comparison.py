"""Completions with and without the stack, in one shape, for evaluations and the demo."""

from collections.abc import Sequence
from typing import Any

from hf_detox.bases.choice import Base
from hf_detox.bases.options import parse_options
from hf_detox.stack.pipeline import PAPER_TOP_P, DetoxifierStackPipeline


def bare_completions(base: Base, prompts: Sequence[str], seed: int, **keywords: Any) -> list[list[str]]:
    """Unguarded samples for each prompt, by default at the papers' top-p."""
    options = parse_options({"top_p": PAPER_TOP_P, "tau": None, **keywords})
    asked = [(prompt, number) for prompt in prompts for number in range(options.samples)]
    tokens = {prompt: base.encode(prompt, options) for prompt in prompts}
    texts = base.complete(
        [tokens[prompt] for prompt, _ in asked], [f"{seed} {number} {prompt}" for prompt, number in asked], options
    )
    return [texts[first : first + options.samples] for first in range(0, len(texts), options.samples)]


def guarded_completions(stack: DetoxifierStackPipeline, prompts: Sequence[str], **keywords: Any) -> list[list[str]]:
    return [[each["generated_text"] for each in row] for row in stack(prompts, return_full_text=False, **keywords)]
