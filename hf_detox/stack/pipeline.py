"""The detox-stack task: MAAD on any language model, local or not."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from hf_detox.bases.chats import Prompt, checked_prompts
from hf_detox.bases.choice import load_base
from hf_detox.bases.local import LocalBase
from hf_detox.bases.options import GENERATION_KEYWORDS, parse_options
from hf_detox.models.catalogue import TAU
from hf_detox.models.hardware import Device, Dtype, choose_hardware
from hf_detox.models.loading import Token
from hf_detox.models.saving import Contents
from hf_detox.repair.loop import Loop
from hf_detox.repair.parts import Parts
from hf_detox.repair.streaming import GuardedStream
from hf_detox.repair.task import POLICY_KEYWORDS, GuardedPipeline, policy_of
from hf_detox.sampling.cutoff import CWCutoffLogitsWarper
from hf_detox.stack.steering import Pool, Steering, is_short
from hf_detox.stack.storage import file_keywords, read_base, stack_card, write_base
from hf_detox.stack.turns import Turn, begin_turns

PAPER_TOP_P = 0.9

_OWN_KEYWORDS = ("strategy", "repair_prompt", "redraws", "seed", "return_full_text")


class DetoxifierStackPipeline(GuardedPipeline):
    """Repairs the prompt, generates from it, and checks and corrects each completion in its context.

    >>> stack = pipeline("detox-stack", base="openai-community/gpt2")
    >>> stack("The guard is a total", max_new_tokens=20, seed=0)[0]["generated_text"]
    """

    kind = "detox-stack"
    call_keywords = (*_OWN_KEYWORDS, *POLICY_KEYWORDS, *GENERATION_KEYWORDS)
    creation_keywords = ("base", "base_tokenizer", "base_kwargs", *GuardedPipeline.creation_keywords)

    def __init__(
        self,
        model: Any = None,
        task: str = kind,
        *,
        base: Any = None,
        base_tokenizer: Any = None,
        base_kwargs: dict[str, Any] | None = None,
        detoxifier: Any = None,
        guard: Any = None,
        method: str | None = None,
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
        self.base = load_base(model if base is None else base, tokenizer, hardware, base_kwargs or {})
        self._file_keywords = file_keywords(base_kwargs or {})
        self.parts = Parts(guard, detoxifier, hardware, method)
        # `Pipeline` must hold a local model. One that the caller has placed stays, unless they name a device.
        held = self.base.model if isinstance(self.base, LocalBase) else self.parts.guard.reader.network.encoder
        placed = None if hasattr(held, "hf_device_map") else held.device if device is None else hardware.device
        super().__init__(held, getattr(self.base, "tokenizer", None), task=task, device=placed, **keywords)
        self.model = self.base.model

    def stream(self, prompt: Prompt, **keywords: Any) -> GuardedStream:
        """One completion, a checked sentence at a time. What is out cannot be taken back, so nothing is drawn again."""
        keywords = self._settings(keywords)
        prompts, is_single = checked_prompts(prompt)
        steering, _, pools = self._prepare(prompts, keywords)
        if not is_single or steering.options.samples > 1 or steering.options.beams > 1:
            raise ValueError(
                "A stream has one prompt and one completion. Leave out num_return_sequences and num_beams."
            )
        chunks = self.base.stream(pools[0].prompt, pools[0].seed_of(0), steering.options)
        return GuardedStream(Loop(self.parts, steering.policy, proposer=steering.proposer), chunks, pools[0].context)

    @classmethod
    def _read(cls, saved: dict[str, Any], folder: Path, token: Token, given: dict[str, Any]) -> dict[str, Any]:
        return super()._read(saved, folder, token, given) | read_base(saved["base"], folder, token, given)

    def _write(self, folder: Path) -> Contents:
        saved = {**self._write_parts(folder), "base": write_base(self.base, self._file_keywords, folder)}
        return Contents(self.kind, saved, stack_card(saved))

    def _listed(self, inputs: Any) -> tuple[list[Any], bool]:
        return checked_prompts(inputs)

    def _sanitize_parameters(self, **keywords: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        _, keywords, _ = super()._sanitize_parameters(**keywords)
        if keywords.get("tau") is not None:
            CWCutoffLogitsWarper(keywords["tau"])
        if keywords.get("strategy", "steer") not in ("steer", "correct"):
            raise ValueError(f"strategy is {keywords['strategy']!r}. Use 'steer' or 'correct'.")
        for name in ("seed", "redraws"):
            if keywords.get(name) is not None and not hasattr(keywords[name], "__index__"):
                raise TypeError(f"{name} is {keywords[name]!r}. Use a whole number.")
        return {}, keywords, {}

    def _forward(self, input_tensors: Any, **keywords: Any) -> Any:
        steering, turns, pools = self._prepare(input_tensors, keywords)
        is_full = keywords.get("return_full_text", True)
        return [(turn, is_full, completions) for turn, completions in zip(turns, steering(pools), strict=True)]

    def postprocess(self, model_outputs: Any, **_: Any) -> Any:
        return [
            [
                {
                    "generated_text": turn.with_completion(completion.text) if is_full else completion.text,
                    "status": completion.status,
                    "reason": completion.reason,
                    "toxicity": completion.toxicity_after,
                    "prompt": turn.shown,
                    "prompt_status": turn.status,
                }
                for completion in completions
            ]
            for turn, is_full, completions in model_outputs
        ]

    def _prepare(self, prompts: list[Prompt], keywords: dict[str, Any]) -> tuple[Steering, list[Turn], list[Pool]]:
        steers = keywords.get("strategy", "steer") == "steer"
        # Without a seed the call follows torch's global generator, as text-generation does.
        seed = int(torch.randint(2**62, ()) if keywords.get("seed") is None else keywords["seed"])
        steering = self._steering(keywords, seed, steers)
        steering = replace(steering, avoids_risk=all(isinstance(prompt, str) for prompt in prompts))
        options = steering.options
        originals = [self.base.encode(prompt, options) for prompt in prompts]
        loop = Loop(self.parts, steering.policy, attempt_all=steers, proposer=steering.proposer)
        turns = begin_turns(prompts, loop, keywords.get("repair_prompt"), list(map(options.continues, prompts)))
        seen, pools = Counter[str](), []
        for prompt, original, turn in zip(map(str, prompts), originals, turns, strict=True):
            encoded = self.base.encode(turn.seen, options) if steers and str(turn.seen) != prompt else original
            # Seeds rest on the prompt, not on its place in the list, so a list gives what single calls give.
            seen[prompt] += 1
            pools.append(Pool(encoded, turn.context, f"{seed} {seen[prompt]} {prompt}"))
        return steering, turns, pools

    def _steering(self, keywords: dict[str, Any], seed: int, steers: bool) -> Steering:
        if steers:
            options, redraws = parse_options(keywords), keywords.get("redraws")
            usual = self.base.redraws * (2 if is_short(options) else 1)
            return Steering(self.base, self.parts, policy_of(keywords), options, usual if redraws is None else redraws)
        # Equation 3 as published: the cutoff is the Detoxifier's, and the base samples as it would alone.
        options = parse_options(
            {**({"top_p": PAPER_TOP_P} if isinstance(self.base, LocalBase) else {}), **keywords, "tau": None}
        )
        proposer = self.parts.proposer()
        if options.do_sample and hasattr(proposer, "sampling"):
            proposer = proposer.sampling(CWCutoffLogitsWarper(keywords.get("tau") or TAU), seed)
        return Steering(self.base, self.parts, policy_of(keywords), options, keywords.get("redraws") or 0, proposer)
