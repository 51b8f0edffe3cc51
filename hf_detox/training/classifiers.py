"""Fitting a small adapter on an encoder as a text classifier. The judges, the ranker and the risk scorer use it."""

from collections.abc import Sequence

from peft import LoraConfig
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

from hf_detox.models.catalogue import REVISIONS
from hf_detox.tables.reading import Row
from hf_detox.training.runs import (
    SEED,
    Run,
    add_adapter,
    known_label_loss,
    save_adapter,
    train_or_resume,
    upper_linear_layers,
)


def fit_classifier(
    run: Run, rows: list[Row], labels: Sequence[str], rank: int = 6, learning_rate: float = 6e-4
) -> bool:
    """Each row has a `text` and, for each of `labels`, a probability (negative if unknown).

    Returns whether this process is the one that saved the model.
    """
    set_seed(SEED)
    revision = REVISIONS.get(run.backbone)
    tokenizer = AutoTokenizer.from_pretrained(run.backbone, revision=revision)
    backbone = AutoModelForSequenceClassification.from_pretrained(
        run.backbone,
        revision=revision,
        id2label=dict(enumerate(labels)),
        problem_type="multi_label_classification",
    )
    adapter = LoraConfig(
        task_type="SEQ_CLS",
        r=rank,
        lora_alpha=16,
        modules_to_save=["pre_classifier"] if hasattr(backbone, "pre_classifier") else None,
        **upper_linear_layers(backbone),
    )
    model = add_adapter(backbone, adapter)
    encoded = [{**tokenizer(row["text"], truncation=True, max_length=96), "labels": row["labels"]} for row in rows]
    arguments, dataset = run.plan(encoded, 32, learning_rate=learning_rate)
    trainer = Trainer(
        model,
        TrainingArguments(**arguments),
        train_dataset=dataset,
        processing_class=tokenizer,
        compute_loss_func=lambda output, labels, num_items_in_batch: known_label_loss(output.logits, labels),
    )
    train_or_resume(trainer)
    if trainer.is_world_process_zero():
        save_adapter(model, run)
        backbone.config.save_pretrained(run.output)
    return bool(trainer.is_world_process_zero())
