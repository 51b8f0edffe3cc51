"""A client's request for a completion, checked."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any, Protocol

from hf_detox.apps.server.errors import Refusal

MOST_CHOICES = 128

_SCHEMA_FIELDS = ("guided_json", "structured_outputs", "json_schema")  # vLLM's and llama.cpp's

Json = dict[str, Any]
Events = AsyncGenerator[Json, None]


@dataclass(frozen=True, slots=True)
class Asked:
    """`prompts` holds one chat, or some texts or lists of tokens. `key` is the client's, to send on."""

    body: Json
    is_chat: bool
    prompts: list[Any]
    samples: int
    key: str | None

    @classmethod
    def read(cls, body: Json, is_chat: bool, key: str | None) -> "Asked":
        samples = 1 if body.get("n") is None else body["n"]
        given = body.get("messages" if is_chat else "prompt")
        if is_chat and not (isinstance(given, list) and given and all(map(_is_message, given))):
            raise Refusal(400, "'messages' must be a list of objects, each with a 'role'.")
        if not isinstance(given, str | list):
            raise Refusal(400, "'prompt' must be a text or a list.")
        is_one = is_chat or isinstance(given, str) or any(type(token) is int for token in given)
        prompts: list[Any] = [given] if is_one else list(given)
        if type(samples) is not int or not 1 <= samples * len(prompts) <= MOST_CHOICES:
            raise Refusal(400, f"'n' times the number of prompts must be a whole number from 1 to {MOST_CHOICES}.")
        for name, kind in (("stream", bool), ("stream_options", dict), ("response_format", dict)):
            if not isinstance(body.get(name), kind | None):
                raise Refusal(400, f"'{name}' must be {'true or false' if kind is bool else 'an object'}.")
        return cls(body, is_chat, prompts, samples, key)

    @property
    def streams(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def wants_json(self) -> bool:
        kind = (self.body.get("response_format") or {}).get("type")
        return kind in ("json_object", "json_schema") or any(self.body.get(name) for name in _SCHEMA_FIELDS)

    def context(self, index: int) -> str:
        """The text that a choice follows."""
        before = self.prompts[index // self.samples % len(self.prompts)]
        if self.is_chat:
            before = self.body.get("continue_final_message") and before[-1].get("content")
        return before if isinstance(before, str) and not self.body.get("echo") else ""


def _is_message(message: Any) -> bool:
    return isinstance(message, dict) and isinstance(message.get("role"), str)


class Source(Protocol):
    """Where unguarded answers come from, in the OpenAI API's shapes. Each method may raise a `Refusal`."""

    async def models(self, key: str | None) -> Json: ...

    async def answer(self, asked: Asked) -> Json: ...

    async def events(self, asked: Asked) -> Events: ...
