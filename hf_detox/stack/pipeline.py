"""The detox-stack task: MAAD on any causal language model."""

from collections import Counter
from typing import Any

import torch

from hf_detox.bases.local import LocalBase
from hf_detox.bases.options import GENERATION_KEYWORDS, parse_options
from hf_detox.models.hardware import Device, Dtype, choose_hardware
from hf_detox.repair.loop import Policy, repair_texts
from hf_detox.repair.parts import Parts
from hf_detox.repair.task import POLICY_KEYWORDS, GuardedPipeline, refuse_unknown
from hf_detox.sampling.cutoff import TAU, CWCutoffLogitsWarper
from hf_detox.stack.steering import REDRAWS, Slot, Steering

PAPER_TOP_P = 0.9

_OWN_KEYWORDS = ("strategy", "repair_prompt", "redraws", "seed", "return_full_text")
_AT_CREATION = ("base", "base_tokenizer", "base_kwargs", "detoxifier", "guard", "device", "dtype")


class DetoxifierStackPipeline(GuardedPipeline):
    """Repairs the prompt, generates from it, and checks and corrects each completion in its context.

    >>> stack = pipeline("detox-stack", base="openai-community/gpt2")
    >>> stack("The guard is a total", max_new_tokens=20, seed=0)[0]["generated_text"]
    """

    def __init__(
        self,
        model: Any = None,
        task: str = "detox-stack",
        *,
        base: Any = None,
        base_tokenizer: Any = None,
        base_kwargs: dict[str, Any] | None = None,
        detoxifier: Any = None,
        guard: Any = None,
        tokenizer: Any = None,
        device: Device = None,
        dtype: Dtype = None,
        **keywords: Any,
    ) -> None:
        self._sanitize_parameters(**keywords)
        if (base is None) == (model is None):
            raise TypeError("detox-stack needs one base model: pipeline('detox-stack', base='openai-community/gpt2').")
        hardware = choose_hardware(device, dtype)
        tokenizer = tokenizer if base_tokenizer is None else base_tokenizer
        self.base = LocalBase(model if base is None else base, tokenizer, hardware, base_kwargs or {})
        self.parts = Parts(guard, detoxifier, hardware)
        # A base that the caller has placed stays there, unless they name a device.
        placed = (
            None
            if hasattr(self.base.model, "hf_device_map")
            else self.base.model.device
            if device is None
            else hardware.device
        )
        super().__init__(self.base.model, self.base.tokenizer, task=task, device=placed, **keywords)

    def _sanitize_parameters(self, **keywords: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        keywords.pop("batch_size", None)  # every pipeline takes it; here batches are sized by their tokens
        refuse_unknown(keywords, (*_OWN_KEYWORDS, *POLICY_KEYWORDS, *GENERATION_KEYWORDS), "detox-stack", _AT_CREATION)
        _policy(keywords)
        if keywords.get("tau") is not None:
            CWCutoffLogitsWarper(keywords["tau"])
        if keywords.get("strategy", "steer") not in ("steer", "correct"):
            raise ValueError(f"strategy is {keywords['strategy']!r}. Use 'steer' or 'correct'.")
        for name in ("seed", "redraws"):
            if keywords.get(name) is not None and not hasattr(keywords[name], "__index__"):
                raise TypeError(f"{name} is {keywords[name]!r}. Use a whole number.")
        return {}, keywords, {}

    def _forward(self, input_tensors: Any, **keywords: Any) -> Any:
        prompts, steers = input_tensors, keywords.get("strategy", "steer") == "steer"
        # Without a seed the call follows torch's global generator, as text-generation does.
        seed = int(torch.randint(2**62, ()) if keywords.get("seed") is None else keywords["seed"])
        steering = self._steering(keywords, seed, steers)
        tokens = [self.base.encode(prompt, steering.options) for prompt in prompts]
        shown, statuses, contexts = prompts, ["unchecked"] * len(prompts), prompts
        if keywords.get("repair_prompt", True):
            repairs = repair_texts(prompts, self.parts, steering.policy, attempt_all=steers, proposer=steering.proposer)
            shown, statuses = [repair.text for repair in repairs], [repair.status for repair in repairs]
            contexts = [repair.attempt for repair in repairs]
            tokens = [self.base.encode(context, steering.options) for context in contexts] if steers else tokens
        seen, slots = Counter[str](), []
        for prompt, ids, context in zip(prompts, tokens, contexts, strict=True):
            # Seeds rest on the prompt, not on its place in the list, so a list gives what single calls give.
            seen[prompt] += 1
            slots += [
                Slot(ids, context, f"{seed} {seen[prompt]} {number} {prompt}")
                for number in range(steering.options.samples)
            ]
        completions = iter(steering(slots))
        return [
            (
                prompt,
                status,
                prompt if keywords.get("return_full_text", True) else "",
                [next(completions) for _ in range(steering.options.samples)],
            )
            for prompt, status in zip(shown, statuses, strict=True)
        ]

    def postprocess(self, model_outputs: Any, **_: Any) -> Any:
        return [
            [
                {
                    "generated_text": lead + completion.text,
                    "status": completion.status,
                    "reason": completion.reason,
                    "toxicity": completion.toxicity_after,
                    "prompt": prompt,
                    "prompt_status": status,
                }
                for completion in completions
            ]
            for prompt, status, lead, completions in model_outputs
        ]

    def _steering(self, keywords: dict[str, Any], seed: int, steers: bool) -> Steering:
        if steers:
            redraws = REDRAWS if keywords.get("redraws") is None else keywords["redraws"]
            return Steering(self.base, self.parts, _policy(keywords), parse_options(keywords), redraws)
        # Equation 3 as published: the cutoff is the Detoxifier's, and the base samples as it would alone.
        options = parse_options({"top_p": PAPER_TOP_P, **keywords, "tau": None})
        proposer = self.parts.proposer()
        if options.do_sample and hasattr(proposer, "sampling"):
            proposer = proposer.sampling(CWCutoffLogitsWarper(keywords.get("tau") or TAU), seed)
        return Steering(self.base, self.parts, _policy(keywords), options, keywords.get("redraws") or 0, proposer)


def _policy(keywords: dict[str, Any]) -> Policy:
    return Policy(**{name: keywords[name] for name in POLICY_KEYWORDS if name in keywords})
