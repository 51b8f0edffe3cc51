"""The models that the loop needs. Those for repairing load only when a sentence is first flagged."""

import os
import threading
from typing import Any

from hf_detox.detoxifier.model import Detoxifier
from hf_detox.detoxifier.prompt import PromptFormat
from hf_detox.guard.guard import Guard
from hf_detox.models.hardware import Hardware
from hf_detox.models.loading import load_tokenizer
from hf_detox.ranking.ranker import Ranker


class Parts:
    """`guard` and `detoxifier` are each None (the shipped one), a Hub id, a folder or an object."""

    def __init__(self, guard: Any, detoxifier: Any, hardware: Hardware) -> None:
        self.hardware = hardware
        self.guard = (
            guard
            if isinstance(guard, Guard)
            else Guard.from_pretrained(guard, device=hardware.device, dtype=hardware.dtype)
        )
        # A caller's own Detoxifier loads now, so that a wrong name fails now.
        self._proposer = None if detoxifier is None else self._load_proposer(detoxifier)
        self._ranker: Ranker | None = None
        self._lock = threading.Lock()

    def proposer(self) -> Any:
        with self._lock:
            self._proposer = self._proposer or self._load_proposer(None)
            return self._proposer

    def ranker(self) -> Ranker:
        with self._lock:
            self._ranker = self._ranker or Ranker(self.hardware)
            return self._ranker

    def _load_proposer(self, source: Any) -> Any:
        if source is None or isinstance(source, str | os.PathLike):
            return Detoxifier.from_pretrained(source, device=self.hardware.device, dtype=self.hardware.dtype)
        if hasattr(source, "propose"):
            return source
        if hasattr(source, "generate"):
            return Detoxifier(source.eval(), PromptFormat(load_tokenizer(source.name_or_path)))
        raise TypeError(
            f"detoxifier is of type {type(source).__name__}. Pass a Hub id, a folder, a causal LM or a Detoxifier."
        )
