"""A Python callable as the base: it gets a prompt or a chat, and returns a text or an iterable of its chunks."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from hf_detox.bases.chats import Prompt
from hf_detox.bases.options import Options
from hf_detox.text.inputs import checked_text


class FunctionBase:
    redraws = 0  # a call may cost money

    def __init__(self, function: Callable[[Prompt], Any]) -> None:
        self.model = function

    def encode(self, prompt: Prompt, options: Options) -> Prompt:
        options.refuse_others(
            ("num_return_sequences", "continue_final_message"), "a callable base. Set it inside the callable"
        )
        return prompt

    def complete(self, prompts: Sequence[Prompt], seeds: Sequence[str], options: Options) -> list[str]:
        return ["".join(self.stream(prompt, "", options)) for prompt in prompts]

    def stream(self, prompt: Prompt, seed: str, options: Options) -> Iterator[str]:
        answer = self.model(copy.deepcopy(prompt))
        is_chunks = isinstance(answer, Iterable) and not isinstance(answer, str | bytes | dict)
        try:
            for chunk in answer if is_chunks else [answer]:
                yield checked_text(chunk, "The base's answer")
        finally:
            if hasattr(answer, "close"):
                answer.close()
