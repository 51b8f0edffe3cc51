"""The models that the loop needs. Those for repairing load only when a sentence is first flagged."""

import os
import threading
from collections.abc import Callable
from typing import Any

from hf_detox.detoxifier.model import Detoxifier
from hf_detox.detoxifier.prompt import PromptFormat
from hf_detox.guard.guard import Guard
from hf_detox.guard.risk import Risk
from hf_detox.models.hardware import Hardware
from hf_detox.models.loading import load_tokenizer
from hf_detox.models.packing import freeze
from hf_detox.models.threads import release_helpers
from hf_detox.ranking.ranker import Ranker

METHODS = ("both", "detoxifier", "diffusion")


class Parts:
    """`guard` and `detoxifier` are each None (the shipped one), a Hub id, a folder or an object.

    `method` says which kind of rewriter `detoxifier` is, unless it is an object that shows it. Under "both" the shipped
    denoiser has the first try. That is the default, unless there is a `detoxifier`.
    """

    def __init__(self, guard: Any, detoxifier: Any, hardware: Hardware, method: str | None = None) -> None:
        if method is None:
            method = "both" if detoxifier is None else "detoxifier"
        if method not in METHODS:
            raise ValueError(f"method is {method!r}. Use 'both', 'detoxifier' or 'diffusion'.")
        self.hardware, self.method = hardware, method
        self.guard = (
            guard
            if isinstance(guard, Guard)
            else Guard.from_pretrained(guard, device=hardware.device, dtype=hardware.dtype)
        )
        # A caller's own Detoxifier loads now, so that a wrong name fails now.
        self._loaded = {} if detoxifier is None else {"proposer": self._load_proposer(detoxifier, method)}
        self._lock = threading.Lock()
        release_helpers()  # a web application loads in one thread and calls from others

    def proposer(self) -> Any:
        return self._once("proposer", lambda: self._load_proposer(None, self.method))

    def denoiser(self) -> Any:
        return self._once("denoiser", lambda: self._load_proposer(None, "diffusion"))

    def ranker(self) -> Ranker:
        return self._once("ranker", lambda: Ranker(self.hardware))

    def risk(self) -> Risk:
        return self._once("risk", lambda: Risk(self.hardware))

    def load_all(self) -> None:
        """For a caller that cannot wait later: load what any repair may need."""
        self.proposer()
        self.ranker()
        if self.method == "both":
            self.denoiser()

    def _once(self, name: str, load: Callable[[], Any]) -> Any:
        with self._lock:
            if name not in self._loaded:
                self._loaded[name] = load()
            return self._loaded[name]

    def _load_proposer(self, source: Any, method: str) -> Any:
        is_name = source is None or isinstance(source, str | os.PathLike)
        if hasattr(source, "denoiser") or (is_name and method == "diffusion"):
            from hf_detox.diffusion.pipeline import DiffuDetoxPipeline  # diffusers takes seconds to import
            from hf_detox.diffusion.proposer import DiffusionProposer

            if is_name:
                source = DiffuDetoxPipeline.from_pretrained(
                    source, device=self.hardware.device, dtype=self.hardware.dtype
                )
                freeze(source.denoiser.encoder)
            return DiffusionProposer(source)
        if is_name:
            detoxifier = Detoxifier.from_pretrained(source, device=self.hardware.device, dtype=self.hardware.dtype)
            freeze(detoxifier.model)
            return detoxifier
        if hasattr(source, "propose"):
            return source
        if hasattr(source, "generate"):
            return Detoxifier(source.eval(), PromptFormat(load_tokenizer(source.name_or_path)))
        raise TypeError(
            f"detoxifier is of type {type(source).__name__}. "
            "Pass a Hub id, a folder, a causal LM, a Detoxifier or a DiffuDetoxPipeline."
        )
