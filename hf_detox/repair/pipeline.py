"""The detox-rewrite task."""

from collections.abc import AsyncIterable, Iterable
from pathlib import Path
from typing import Any

from hf_detox.models.hardware import Device, Dtype, choose_hardware
from hf_detox.models.saving import Contents
from hf_detox.repair.checking import Policy
from hf_detox.repair.loop import Loop
from hf_detox.repair.parts import Parts
from hf_detox.repair.storage import task_card
from hf_detox.repair.streaming import AsyncGuardedStream, GuardedStream
from hf_detox.repair.task import POLICY_KEYWORDS, GuardedPipeline

TEXTS_AT_ONCE = 2048  # bounds the memory of a long list


class DetoxRewritePipeline(GuardedPipeline):
    """Returns clean text untouched, repairs toxic sentences, and withholds those that cannot be repaired.

    >>> pipeline("detox-rewrite")("what the hell is this")["text"]
    'what is this'
    """

    kind = "detox-rewrite"
    call_keywords = POLICY_KEYWORDS

    def __init__(
        self,
        model: None = None,
        task: str = kind,
        *,
        detoxifier: Any = None,
        guard: Any = None,
        method: str | None = None,
        device: Device = None,
        dtype: Dtype = None,
        **keywords: Any,
    ) -> None:
        if model is not None:
            raise TypeError("detox-rewrite takes no model=. Pass detoxifier= or guard=.")
        self._sanitize_parameters(**keywords)
        hardware = choose_hardware(device, dtype)
        self.parts = Parts(guard, detoxifier, hardware, method)
        encoder = self.parts.guard.reader.network.encoder
        super().__init__(encoder, task=task, device=encoder.device, **keywords)

    def stream(self, chunks: Iterable[str], **keywords: Any) -> GuardedStream:
        """Guard any iterable of strings. The pieces join to what the whole text gives."""
        return GuardedStream(Loop(self.parts, Policy(**self._settings(keywords))), chunks)

    def astream(self, chunks: AsyncIterable[str], **keywords: Any) -> AsyncGuardedStream:
        return AsyncGuardedStream(Loop(self.parts, Policy(**self._settings(keywords))), chunks)

    def _write(self, folder: Path) -> Contents:
        saved = self._write_parts(folder)
        card = task_card(self.kind, saved, "Repairs toxic text.", '"The damn printer is broken."')
        return Contents(self.kind, saved, card)

    def _forward(self, input_tensors: Any, **keywords: Any) -> Any:
        texts, policy = input_tensors, Policy(**keywords)
        chunks = (texts[first : first + TEXTS_AT_ONCE] for first in range(0, len(texts), TEXTS_AT_ONCE))
        return [repair for chunk in chunks for repair in Loop(self.parts, policy).repair(chunk)]

    def postprocess(self, model_outputs: Any, **_: Any) -> Any:
        return [repair.public() for repair in model_outputs]
