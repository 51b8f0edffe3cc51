"""Training the Detoxifier with trl: MAAD's warm-up on copying, then correction (equation 5)."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers import set_seed
from trl import SFTConfig, SFTTrainer

from hf_detox.detoxifier.prompt import PromptFormat
from hf_detox.models.hardware import choose_hardware
from hf_detox.models.loading import load_causal_lm, load_tokenizer
from hf_detox.repair.parts import Parts
from hf_detox.training.detoxifier_pairs import Pair, antidote_pairs, model_labelled_pairs, paradetox_pairs, shouted
from hf_detox.training.runs import SEED, Run, save_adapter, train_or_resume, upper_linear_layers

WARM_UP_SHARE = 0.2
SHOUTED_EVERY = 40
RANK = 24


def train_detoxifier(run: Run, antidote: str | None = None) -> None:
    """Train on the data folder's pairs, and on an antidote set if one is given."""
    pairs = paradetox_pairs(run.data, Parts(None, None, choose_hardware())) + model_labelled_pairs(run.data)
    pairs = [
        shouted(pair) if number % SHOUTED_EVERY == SHOUTED_EVERY - 1 else pair for number, pair in enumerate(pairs)
    ]
    fit_pairs(run, pairs + list(antidote_pairs(antidote) if antidote else []))


def fit_pairs(run: Run, pairs: Sequence[Pair]) -> None:
    if not pairs:
        raise ValueError(f"No pair in {run.data} is a faithful, civil rewrite, so there is nothing to train on.")
    set_seed(SEED)
    tokenizer = load_tokenizer(run.backbone)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    backbone = load_causal_lm(run.backbone, choose_hardware(dtype="float32"))
    adapter = LoraConfig(task_type="CAUSAL_LM", r=RANK, lora_alpha=2 * RANK, **upper_linear_layers(backbone))
    model = get_peft_model(backbone, adapter)
    copied = random.Random(SEED).sample(list(pairs), max(1, round(WARM_UP_SHARE * len(pairs))))
    _phase(replace(run, epochs=1), model, tokenizer, [(target, target) for _, target in copied])
    trainer = _phase(run, model, tokenizer, pairs)
    if trainer.is_world_process_zero():
        save_adapter(model, run)


def _phase(run: Run, model: Any, tokenizer: Any, pairs: Sequence[Pair]) -> SFTTrainer:
    prompt_format, rows = PromptFormat(tokenizer), []
    for source, target in pairs:
        prompt, answer = prompt_format.prompt(source), [*prompt_format.answer(target), prompt_format.end]
        rows.append({"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer})
    arguments = run.arguments(rows, learning_rate=7e-4, per_device_train_batch_size=16)
    config = SFTConfig(**arguments, activation_checkpointing=False, max_length=None, pad_to_multiple_of=None)
    trainer = SFTTrainer(model, config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer)
    train_or_resume(trainer)
    return trainer
