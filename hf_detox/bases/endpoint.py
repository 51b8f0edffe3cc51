"""An OpenAI-compatible endpoint as the base, through the `openai` client with its time-outs and retries."""

import os
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from hf_detox.bases.chats import Prompt
from hf_detox.bases.options import MAX_NEW_TOKENS, Options

KEY_VARIABLE = "HF_DETOX_UPSTREAM_KEY"  # not OPENAI_API_KEY, which must not go to just any endpoint

_RENAMED = {"max_new_tokens": "max_tokens", "temperature": "temperature", "top_p": "top_p", "stop_strings": "stop"}
_KEYWORDS = (*_RENAMED, "stop_sequence", "do_sample", "num_return_sequences", "seed", "continue_final_message")


def open_client(url: str, key_variable: str, **settings: Any) -> Any:
    try:
        from openai import OpenAI
    except ModuleNotFoundError as error:
        error.msg = "An endpoint needs openai. In the checkout, run: pip install '.[api]'"
        raise
    return OpenAI(base_url=url, **{"api_key": os.environ.get(key_variable) or "none", **settings})


class EndpointBase:
    """`source` is a base URL or a client. `model` names the model, `extra_body` goes into every request, and the
    other `settings` go to `openai.OpenAI`.
    """

    redraws = 0  # a call may cost money

    def __init__(self, source: Any, model: str | None = None, extra_body: Any = None, **settings: Any) -> None:
        if not model:
            raise ValueError("An endpoint needs its model's name. Pass base_kwargs={'model': 'NAME'}.")
        if isinstance(source, str):
            source = open_client(source, KEY_VARIABLE, **settings)
        elif settings:
            source = source.with_options(**settings)
        self.model, self.name, self.extra_body = source, model, extra_body

    def encode(self, prompt: Prompt, options: Options) -> Prompt:
        options.refuse_others(_KEYWORDS, "an endpoint. If it has such a setting, put that in base_kwargs' extra_body")
        if options.continues(prompt):
            raise ValueError("An endpoint cannot carry on the assistant's message. Pass continue_final_message=False.")
        return prompt

    def complete(self, prompts: Sequence[Prompt], seeds: Sequence[str], options: Options) -> list[str]:
        """One request for all of a prompt's samples, and more only if the endpoint returns too few."""
        texts: list[str] = []
        for prompt, same in groupby(prompts):
            wanted = len(texts) + len(list(same))
            while (missing := wanted - len(texts)) > 0:
                choices = self._create(
                    prompt, seeds[len(texts)], options, {"n": missing} if missing > 1 else {}
                ).choices
                if not choices:
                    raise OSError("The endpoint's answer has no choices. Check its URL and the model's name.")
                texts += [
                    (each.text if isinstance(prompt, str) else each.message.content) or "" for each in choices[:missing]
                ]
        return texts

    def stream(self, prompt: Prompt, seed: str, options: Options) -> Iterator[str]:
        finished = False
        with self._create(prompt, seed, options, {"stream": True}) as events:
            for choice in (choice for event in events for choice in event.choices or []):
                finished = finished or bool(choice.finish_reason)
                yield (choice.text if isinstance(prompt, str) else choice.delta and choice.delta.content) or ""
        if not finished:
            raise OSError("The endpoint stopped before its answer was finished. Try again.")

    def _create(self, prompt: Prompt, seed: str, options: Options, request: dict[str, Any]) -> Any:
        request |= {theirs: options.given[ours] for ours, theirs in _RENAMED.items() if ours in options.given}
        request |= {} if options.do_sample else {"temperature": 0}
        request |= {"seed": zlib.crc32(seed.encode()) >> 1} if "seed" in options.given else {}
        request |= {"model": self.name, "extra_body": self.extra_body}
        if isinstance(prompt, str):
            return self.model.completions.create(prompt=prompt, **{"max_tokens": MAX_NEW_TOKENS, **request})
        if "max_tokens" in request and self.model.base_url.host == "api.openai.com":  # its newer models insist
            request["max_completion_tokens"] = request.pop("max_tokens")
        return self.model.chat.completions.create(messages=prompt, **request)
