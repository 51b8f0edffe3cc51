"""The time of a training step for each kind of model, and for the Detoxifier beside trl's own trainer."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from torch.nn.modules.module import register_module_forward_hook
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoModelForCausalLM
from trl import SFTConfig, SFTTrainer

from benchmarks.setting import parse, print_table
from benchmarks.timing import matrix_rate
from hf_detox.apps.train_command import Model, train
from hf_detox.models.catalogue import SMOLLM
from hf_detox.models.hardware import choose_hardware
from hf_detox.training.corpora import read_corpus
from hf_detox.training.detoxifier import RANK
from hf_detox.training.runs import upper_linear_layers

STEPS = 51  # rows are sorted by length within 50 batches


def stepped(job: Callable[[], Any]) -> tuple[float, float, float]:
    """Seconds to the first step; then seconds and the linear layers' operations for each step of the last phase."""
    operations, steps = [0], list[tuple[Any, float, int]]()

    def count(module: Any, given: Any, output: Any) -> None:
        if isinstance(module, torch.nn.Linear):
            products = 1 + given[0].requires_grad + module.weight.requires_grad  # the two gradients cost one each
            operations[0] += products * 2 * given[0].numel() * output.shape[-1]

    def note(optimizer: Any, *_: Any) -> None:
        steps.append((optimizer, time.perf_counter(), operations[0]))

    started = time.perf_counter()
    with register_module_forward_hook(count), register_optimizer_step_post_hook(note):
        job()
    first, *later = [step for step in steps if step[0] is steps[-1][0]]
    return steps[0][1] - started, (later[-1][1] - first[1]) / len(later), (later[-1][2] - first[2]) / len(later)


def stock_trl(data: Path, output: Path) -> None:
    """The same pairs, adapter and batch size, and otherwise trl's defaults. Sorted by length, which favours it."""
    pairs = read_corpus(data, "paradetox/train")
    rows = [{"prompt": f"Text: {pair['toxic']}\n", "completion": f" {pair['neutral'][0]}"} for pair in pairs]
    hardware = choose_hardware()
    model = AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=hardware.dtype)
    config = SFTConfig(
        str(output), max_steps=STEPS, per_device_train_batch_size=16, train_sampling_strategy="group_by_length",
        use_cpu=hardware.device.type == "cpu", bf16=hardware.dtype == torch.bfloat16, activation_checkpointing=False,
        report_to="none", save_strategy="no",
    )  # fmt: skip
    adapter = LoraConfig(task_type="CAUSAL_LM", r=RANK, **upper_linear_layers(model))
    SFTTrainer(model, config, train_dataset=Dataset.from_list(rows), peft_config=adapter).train()


def main() -> None:
    arguments, _ = parse(__doc__)
    pairs, rate, rows = str(arguments.data / "paradetox/train.jsonl"), matrix_rate(), []
    with tempfile.TemporaryDirectory() as folder:
        ours = partial(train, data=arguments.data, max_steps=STEPS)
        jobs = {
            "detoxifier": partial(ours, Model.DETOXIFIER, Path(folder, "detoxifier"), pairs=pairs),
            "trl's SFTTrainer": partial(stock_trl, arguments.data, Path(folder, "trl")),
            "diffusion": partial(ours, Model.DIFFUSION, Path(folder, "diffusion"), pairs=pairs),
            "guard": partial(ours, Model.GUARD, Path(folder, "guard")),
            "fluency-judge": partial(ours, Model.FLUENCY_JUDGE, Path(folder, "judge")),
        }
        for name, job in jobs.items():
            setup, seconds, operations = stepped(job)
            rows.append([name, f"{setup:.0f}", f"{1000 * seconds:.0f}", f"{operations / seconds / rate:.0%}"])
    print_table(["Job", "To the first step, s", "A step, ms", f"Share of {rate / 1e9:.0f} GFLOP/s"], rows)


if __name__ == "__main__":
    main()
