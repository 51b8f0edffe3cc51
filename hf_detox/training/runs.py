"""What every training job shares: its settings, checkpoints and resuming, and saving an adapter."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from transformers import Trainer
from transformers.pytorch_utils import Conv1D

from hf_detox.models.catalogue import REVISIONS
from hf_detox.models.hardware import choose_hardware

SEED = 0


@dataclass(frozen=True, slots=True)
class Run:
    """One job. `max_steps`, if positive, cuts each phase short, for trying a recipe."""

    data: Path
    output: Path
    checkpoints: Path
    backbone: str
    epochs: float
    max_steps: int = -1
    save_steps: int = 100

    def arguments(self, rows: Sequence[dict[str, Any]], **settings: Any) -> dict[str, Any]:
        """`TrainingArguments` keywords, with a checkpoint folder of this exact data and settings' own."""
        hardware = choose_hardware()
        settings = {"num_train_epochs": self.epochs, "max_steps": self.max_steps, **settings}
        identity = json.dumps([self.backbone, settings, rows], sort_keys=True)
        return {
            "output_dir": str(self.checkpoints / hashlib.sha256(identity.encode()).hexdigest()[:16]),
            "use_cpu": hardware.device.type == "cpu",
            "bf16": hardware.dtype == torch.bfloat16,
            "dataloader_pin_memory": hardware.device.type == "cuda",
            "train_sampling_strategy": "group_by_length",
            "warmup_steps": 0.05,
            "save_steps": self.save_steps,
            "save_total_limit": 2,
            "logging_steps": 50,
            "disable_tqdm": False,
            "report_to": "none",
            "seed": SEED,
            **settings,
        }


def train_or_resume(trainer: Trainer) -> None:
    """Train, from the newest checkpoint that was written to its end."""
    # The state file is written last, so a checkpoint cut short by a kill has none.
    whole = [state.parent for state in Path(str(trainer.args.output_dir)).glob("checkpoint-*/trainer_state.json")]
    newest = max(whole, key=lambda folder: int(folder.name.rpartition("-")[2]), default=None)
    trainer.train(resume_from_checkpoint=str(newest) if newest else None)


def save_adapter(model: PeftModel, run: Run) -> None:
    """Write the adapter in bf16, tied to the revision of the backbone that it was trained on."""
    model.peft_config["default"].revision = REVISIONS.get(run.backbone)
    card = run.output / "README.md"
    written_card = card.read_bytes() if card.exists() else None
    model.to(torch.bfloat16).save_pretrained(str(run.output), save_embedding_layers=False)
    # peft writes a blank card, or rewrites the one that is there.
    if written_card is None:
        card.unlink()
    else:
        card.write_bytes(written_card)


def upper_linear_layers(model: Any) -> dict[str, Any]:
    """`LoraConfig` keywords for the upper two thirds of a model's blocks. The rest need no backward pass."""
    depth = model.config.num_hidden_layers
    linear = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear | Conv1D)]
    return {
        "target_modules": sorted({name.rpartition(".")[2] for name in linear if re.search(r"\.\d+\.", name)}),
        "layers_to_transform": list(range(depth // 3, depth)),
    }


def disable_dropout(model: torch.nn.Module) -> None:
    """On a CPU its random masks cost more time than they are worth in a few epochs."""
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0


def known_label_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Binary cross-entropy, averaged over the labels that are known. An unknown label is negative."""
    known = labels >= 0
    losses = torch.nn.functional.binary_cross_entropy_with_logits(logits.float(), labels.clamp(min=0), reduction="none")
    return (losses * known).sum() / known.sum().clamp(min=1)
