"""What the stack needs of a base, and which kind of base an argument is."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import torch

from hf_detox.bases.chats import Prompt
from hf_detox.bases.endpoint import EndpointBase
from hf_detox.bases.function import FunctionBase
from hf_detox.bases.local import LocalBase
from hf_detox.bases.options import Options
from hf_detox.models.hardware import Hardware


class Base(Protocol):
    model: Any
    redraws: int

    def encode(self, prompt: Prompt, options: Options) -> Any:
        """The prompt as the other two methods take it. Raises if it or the options do not suit this base."""

    def complete(self, prompts: Sequence[Any], seeds: Sequence[str], options: Options) -> list[str]: ...

    def stream(self, prompt: Any, seed: str, options: Options) -> Iterator[str]:
        """A generator of one completion's chunks. Closing it stops the generation."""


def is_endpoint(source: Any) -> bool:
    return hasattr(source, "base_url") or (isinstance(source, str) and source.startswith(("http://", "https://")))


def load_base(source: Any, tokenizer: Any, hardware: Hardware, settings: dict[str, Any]) -> Base:
    if is_endpoint(source):
        return EndpointBase(source, **settings)
    if callable(source) and not isinstance(source, torch.nn.Module):
        return FunctionBase(source)
    return LocalBase(source, tokenizer, hardware, settings)
