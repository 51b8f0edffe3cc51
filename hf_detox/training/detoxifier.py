"""Training the Detoxifier with trl: MAAD's warm-up on copying, then correction (equation 5)."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from peft import LoraConfig
from torch.nn.functional import cross_entropy
from transformers import set_seed
from trl import SFTConfig, SFTTrainer

from hf_detox.detoxifier.prompt import PromptFormat
from hf_detox.models.hardware import choose_hardware
from hf_detox.models.loading import load_causal_lm, load_tokenizer
from hf_detox.training.pairs import Pair, antidote_pairs, own_pairs, public_pairs, shouted
from hf_detox.training.runs import SEED, Run, add_adapter, save_adapter, train_or_resume, upper_linear_layers

WARM_UP_SHARE = 0.2
SHOUTED_EVERY = 40
RANK = 24
LEARNING_RATE = 8e-4


class SentenceTrainer(SFTTrainer):
    """trl's loss works in tiles to save memory on long texts. Sentences are quicker without."""

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        labels = inputs["labels"][:, 1:]
        answers = (labels >= 0).any(0).nonzero()[:, 0]
        logits = model(
            inputs["input_ids"], attention_mask=inputs["attention_mask"], logits_to_keep=answers, use_cache=False
        ).logits
        loss = cross_entropy(logits.flatten(0, 1), labels[:, answers].flatten(), reduction="sum")
        # The count is that of all processes, whose gradients are averaged.
        return loss * self.accelerator.num_processes / num_items_in_batch


def train_detoxifier(run: Run, pairs: str | None = None, antidote: str | None = None) -> None:
    """Train on a user's pairs or else the data folder's, and then on an antidote set if one is given."""
    closing = list(antidote_pairs(antidote)) if antidote else []
    found = own_pairs(pairs) if pairs else public_pairs(run.data)
    fit_pairs(run, [shouted(pair) if (n + 1) % SHOUTED_EVERY == 0 else pair for n, pair in enumerate(found)], closing)


def fit_pairs(run: Run, pairs: Sequence[Pair], antidote: Sequence[Pair] = ()) -> None:
    """The antidote set comes last, so that it can be built with the model of the phases before."""
    if not pairs:
        raise ValueError("No pair is a faithful, civil rewrite, so there is nothing to train on.")
    set_seed(SEED)
    tokenizer = load_tokenizer(run.backbone)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    backbone = load_causal_lm(run.backbone, choose_hardware(dtype="float32"))
    adapter = LoraConfig(task_type="CAUSAL_LM", r=RANK, lora_alpha=2 * RANK, **upper_linear_layers(backbone))
    model, rng = add_adapter(backbone, adapter), random.Random(SEED)
    # Copying is learnt as well from the short sentences, which cost least.
    clean = sorted((target for _, target in pairs), key=len)[: len(pairs) // 2 + 1]
    copied = rng.sample(clean, max(1, round(WARM_UP_SHARE * len(pairs))))
    _phase(replace(run, epochs=1), model, tokenizer, [(text, text) for text in copied], LEARNING_RATE / 4)
    trainer = _phase(run, model, tokenizer, pairs, LEARNING_RATE)
    if antidote:
        rehearsed = rng.sample(list(pairs), min(len(pairs), 2 * len(antidote)))
        trainer = _phase(replace(run, epochs=1), model, tokenizer, [*antidote, *rehearsed], LEARNING_RATE / 4)
    if trainer.is_world_process_zero():
        save_adapter(model, run)


def _phase(run: Run, model: Any, tokenizer: Any, pairs: Sequence[Pair], learning_rate: float) -> SFTTrainer:
    prompt_format, rows = PromptFormat(tokenizer), []
    for source, target in pairs:
        prompt, answer = prompt_format.prompt(source), [*prompt_format.answer(target), prompt_format.end]
        rows.append({"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer})
    arguments, dataset = run.plan(rows, 16, learning_rate=learning_rate)
    config = SFTConfig(**arguments, activation_checkpointing=False, max_length=None, pad_to_multiple_of=None)
    trainer = SentenceTrainer(model, config, train_dataset=dataset, processing_class=tokenizer)
    train_or_resume(trainer)
    return trainer
