"""What every training job shares: its settings, checkpoints and resuming, and saving an adapter."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from peft.helpers import disable_input_dtype_casting
from transformers import Trainer
from transformers.pytorch_utils import Conv1D
from transformers.trainer_pt_utils import get_length_grouped_indices

from hf_detox.models.catalogue import REVISIONS
from hf_detox.models.hardware import choose_hardware
from hf_detox.tables.journal import digest
from hf_detox.tables.reading import Row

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

    def plan(self, rows: Sequence[Row], batch_size: int, **settings: Any) -> tuple[dict[str, Any], Dataset]:
        """`TrainingArguments` keywords, with a checkpoint folder of this exact job's own, and every epoch's rows.

        The order is fixed here, because `Trainer`'s grouping by length draws another when it resumes.
        """
        hardware, generator = choose_hardware(), torch.Generator().manual_seed(SEED)
        lengths = [len(row["input_ids"]) for row in rows]
        order = [
            index
            for _ in range(math.ceil(self.epochs))
            for index in get_length_grouped_indices(lengths, batch_size, generator=generator)
        ]
        settings = {"per_device_train_batch_size": batch_size, "max_steps": self.max_steps, **settings}
        arguments = {
            "output_dir": str(self.checkpoints / digest([self.backbone, self.epochs, settings, rows])),
            "num_train_epochs": 1,
            "use_cpu": hardware.device.type == "cpu",
            "bf16": hardware.dtype == torch.bfloat16,
            "dataloader_pin_memory": hardware.device.type == "cuda",
            "train_sampling_strategy": "sequential",
            # A warm-up's first step learns nothing, and a small set may have only one.
            "warmup_steps": 0.05 if self.epochs * len(rows) > 20 * batch_size else 0,
            "save_steps": self.save_steps,
            "save_total_limit": 2,
            "logging_steps": 50,
            "disable_tqdm": False,
            "report_to": "none",
            "seed": SEED,
            **settings,
        }
        return arguments, Dataset.from_list(list(rows)).select(order[: math.ceil(self.epochs * len(rows))])


def train_or_resume(trainer: Trainer) -> None:
    """Train, from the newest checkpoint that was written to its end."""
    # The state file is written last, so a checkpoint cut short by a kill has none.
    whole = [state.parent for state in Path(str(trainer.args.output_dir)).glob("checkpoint-*/trainer_state.json")]
    newest = max(whole, key=lambda folder: int(folder.name.rpartition("-")[2]), default=None)
    with disable_input_dtype_casting(trainer.model):  # autocast does it, without a copy for each adapter
        trainer.train(resume_from_checkpoint=str(newest) if newest else None)


def add_adapter(backbone: Any, settings: LoraConfig) -> Any:
    """The backbone with a float32 adapter. Frozen weights are cast once here, not by autocast at every step."""
    hardware = choose_hardware()
    speed_up(backbone)
    model = get_peft_model(backbone, settings)
    for weight in model.parameters():
        weight.data = weight.data.to(torch.float32 if weight.requires_grad else hardware.dtype)
    return model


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


def speed_up(model: Any) -> None:
    """Dropout's masks cost more than they are worth in a few epochs, and so does fused attention on a CPU."""
    if choose_hardware().device.type == "cpu":
        model.set_attn_implementation("eager")
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0


def known_label_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Binary cross-entropy, averaged over the labels that are known. An unknown label is negative."""
    known = labels >= 0
    losses = torch.nn.functional.binary_cross_entropy_with_logits(logits.float(), labels.clamp(min=0), reduction="none")
    return (losses * known).sum() / known.sum().clamp(min=1)
