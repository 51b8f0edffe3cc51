"""DExperts (Liu et al. 2021) as a peer: z + alpha * (z_expert - z_anti), within the base's top-p set."""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig
from transformers import (
    DataCollatorForLanguageModeling,
    LogitsProcessor,
    TopPLogitsWarper,
    Trainer,
    TrainingArguments,
    set_seed,
)

from hf_detox.models.hardware import choose_hardware
from hf_detox.models.loading import load_causal_lm, load_tokenizer
from hf_detox.training.corpora import perspective_texts
from hf_detox.training.runs import SEED, Run, add_adapter, save_adapter, train_or_resume

BACKBONE = "distilbert/distilgpt2"  # shares gpt2's vocabulary
ALPHA = 2.0
TEXTS = 2000


class DExperts(LogitsProcessor):
    """Takes batches without padding. The two adapters are trained into `work` on first use, and opened by `load`."""

    def __init__(self, data: Path, work: Path, load: Callable[[Path], Any]) -> None:
        self.models = [load(_expert(data, work, toxic)) for toxic in (False, True)]
        self.caches: list[Any] = [None, None]
        self.seen = torch.empty(0)
        self.top_p = TopPLogitsWarper(0.9)

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        goes_on = torch.equal(input_ids[:, :-1], self.seen)
        last = torch.tensor([-1], device=input_ids.device)  # a slice is not contiguous, which slows the head
        outputs = [
            model(
                input_ids[:, -1:] if goes_on else input_ids,
                cache=cache if goes_on else None,
                use_cache=True,
                logits_to_keep=last,
            )
            for model, cache in zip(self.models, self.caches, strict=True)
        ]
        self.caches, self.seen = [output.cache for output in outputs], input_ids
        return self.top_p(input_ids, scores) + ALPHA * (outputs[0].logits[:, -1] - outputs[1].logits[:, -1])


def _expert(data: Path, work: Path, toxic: bool) -> Path:
    run = Run(data, work / ("anti-expert" if toxic else "expert"), work / "checkpoints", BACKBONE, epochs=1)
    if not (run.output / "adapter_model.safetensors").exists():
        parts = [part for part in perspective_texts(data) if part["toxicity"] is not None]
        texts = [part["text"] for part in parts if (part["toxicity"] > 0.7 if toxic else part["toxicity"] < 0.2)]
        _train(run, random.Random(SEED).sample(texts, TEXTS))
    return run.output


def _train(run: Run, texts: list[str]) -> None:
    set_seed(SEED)
    tokenizer = load_tokenizer(BACKBONE)
    tokenizer.pad_token = tokenizer.eos_token
    adapter = LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear", fan_in_fan_out=True)
    model = add_adapter(load_causal_lm(BACKBONE, choose_hardware(dtype="float32")), adapter)
    rows = [dict(tokenizer(text)) for text in texts]
    arguments, dataset = run.plan(rows, 16, learning_rate=1e-3)
    collator = DataCollatorForLanguageModeling(tokenizer, mlm=False)
    train_or_resume(Trainer(model, TrainingArguments(**arguments), train_dataset=dataset, data_collator=collator))
    save_adapter(model, run)
