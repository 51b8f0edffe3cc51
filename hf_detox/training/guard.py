"""Training the guard: one encoder for toxicity, harm and toxic spans."""

import random
from dataclasses import replace
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import Trainer, TrainingArguments, set_seed

from hf_detox.guard.network import GuardConfig, GuardNetwork
from hf_detox.guard.reader import TOKEN_WINDOW
from hf_detox.models.batching import Windows, pad
from hf_detox.models.catalogue import REVISIONS
from hf_detox.models.hardware import choose_hardware
from hf_detox.models.loading import load_tokenizer
from hf_detox.tables.reading import Row
from hf_detox.text.disguises import Speller
from hf_detox.text.edits import overlaps
from hf_detox.text.protected import without_literals
from hf_detox.training.guard_examples import UNKNOWN, Example, closing_examples, guard_examples, rude_words
from hf_detox.training.runs import SEED, Run, known_label_loss, speed_up, train_or_resume

LEARNING_RATE = 2e-4
SPAN_WEIGHT = 2.0


class GuardTrainer(Trainer):
    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        sentence, tokens = model(inputs["input_ids"], inputs["attention_mask"])
        toxicity = known_label_loss(sentence[:, 0], inputs["labels"][:, 0])
        harm = known_label_loss(sentence[:, 1:], inputs["labels"][:, 1:])
        return toxicity + harm + SPAN_WEIGHT * known_label_loss(tokens, inputs["token_labels"])


def train_guard(run: Run) -> None:
    """Fine-tune `run.backbone`, an encoder, and write the guard to `run.output`."""
    set_seed(SEED)
    examples = guard_examples(run.data, random.Random(SEED))
    settings = GuardConfig(run.backbone, REVISIONS.get(run.backbone), rude_words(examples))
    network = GuardNetwork(settings, choose_hardware(dtype="float32"))
    speed_up(network.encoder)
    _phase(run, network, examples, LEARNING_RATE)
    closing = closing_examples(run.data, examples, random.Random(SEED))
    before = {name: weight.detach().clone() for name, weight in network.trained_weights().items()}
    trainer = _phase(replace(run, epochs=1), network, closing, LEARNING_RATE / 4)
    # The mean of the two phases' weights keeps the last one's lesson, and flags less by mistake than it does.
    for name, weight in network.trained_weights().items():
        weight.data.lerp_(before[name], 0.5)
    if trainer.is_world_process_zero():
        network.save(run.output)


def _phase(run: Run, network: GuardNetwork, examples: list[Example], learning_rate: float) -> Trainer:
    windows, speller = Windows(load_tokenizer(run.backbone), TOKEN_WINDOW), Speller(network.settings.rude_words)
    rows = [_encode(example, windows, speller) for example in examples]

    def collate(batch: list[Row]) -> dict[str, torch.Tensor]:
        token_labels = [torch.tensor(row["token_labels"]) for row in batch]
        return {
            **pad([row["input_ids"] for row in batch], windows.pad_id, torch.device("cpu")),
            "labels": torch.tensor([row["labels"] for row in batch]),
            "token_labels": pad_sequence(token_labels, batch_first=True, padding_value=UNKNOWN),
        }

    arguments, dataset = run.plan(rows, 64, learning_rate=learning_rate, weight_decay=0.05)
    trainer = GuardTrainer(
        network,
        TrainingArguments(**arguments, remove_unused_columns=False),
        train_dataset=dataset,
        data_collator=collate,
    )
    train_or_resume(trainer)
    return trainer


def _encode(example: Example, windows: Windows, speller: Speller) -> Row:
    """The example as the guard will see it in use: respelt, and without its URLs and handles."""
    plain = speller(without_literals(example.text))
    encoding = windows.tokenizer.encode(plain.text)
    token_labels = [
        UNKNOWN
        if example.spans is None or start == end
        else float(overlaps(plain.to_original(start, end), example.spans))
        for start, end in encoding.offsets
    ]
    labels = [float(example.toxicity), float(example.threat), float(example.identity_attack)]
    return {"input_ids": encoding.ids, "labels": labels, "token_labels": token_labels}
