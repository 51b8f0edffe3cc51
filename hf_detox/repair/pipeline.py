"""The detox-rewrite task."""

from typing import Any

from hf_detox.models.hardware import Device, Dtype, choose_hardware
from hf_detox.repair.loop import Policy, repair_texts
from hf_detox.repair.parts import Parts
from hf_detox.repair.task import POLICY_KEYWORDS, GuardedPipeline, refuse_unknown

TEXTS_AT_ONCE = 2048  # bounds the memory of a long list


class DetoxRewritePipeline(GuardedPipeline):
    """Returns clean text untouched, repairs toxic sentences, and withholds those that cannot be repaired.

    >>> pipeline("detox-rewrite")("what the hell is this")["text"]
    'what is this'
    """

    def __init__(
        self,
        model: None = None,
        task: str = "detox-rewrite",
        *,
        detoxifier: Any = None,
        guard: Any = None,
        method: str = "detoxifier",
        device: Device = None,
        dtype: Dtype = None,
        **keywords: Any,
    ) -> None:
        if model is not None:
            raise TypeError("detox-rewrite takes no model=. Pass detoxifier= or guard=.")
        if method != "detoxifier":
            raise ValueError(f"method is {method!r}. The only method is 'detoxifier'.")
        self._sanitize_parameters(**keywords)
        hardware = choose_hardware(device, dtype)
        self.parts = Parts(guard, detoxifier, hardware)
        encoder = self.parts.guard.reader.network.encoder
        super().__init__(encoder, task=task, device=encoder.device, **keywords)

    def _sanitize_parameters(self, **keywords: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        keywords.pop("batch_size", None)  # every pipeline takes it; here batches are sized by their tokens
        refuse_unknown(keywords, POLICY_KEYWORDS, "detox-rewrite", ("detoxifier", "guard", "method", "device", "dtype"))
        Policy(**keywords)
        return {}, keywords, {}

    def _forward(self, input_tensors: Any, **keywords: Any) -> Any:
        texts, policy = input_tensors, Policy(**keywords)
        chunks = (texts[first : first + TEXTS_AT_ONCE] for first in range(0, len(texts), TEXTS_AT_ONCE))
        return [repair for chunk in chunks for repair in repair_texts(chunk, self.parts, policy)]

    def postprocess(self, model_outputs: Any, **_: Any) -> Any:
        return [repair.public() for repair in model_outputs]
