"""Training DiffuDetox: one denoiser, conditional on toxic sentences and unconditional on fluent ones."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer, TrainingArguments, set_seed

from hf_detox.diffusion.canvas import FIRST_WORD, Canvas
from hf_detox.diffusion.denoiser import Denoiser
from hf_detox.diffusion.pipeline import DiffuDetoxPipeline
from hf_detox.diffusion.scheduler import TextEmbeddingScheduler
from hf_detox.diffusion.sources import Sources
from hf_detox.models.catalogue import REVISIONS
from hf_detox.models.loading import load_tokenizer
from hf_detox.tables.reading import Row
from hf_detox.text.natural import detokenize
from hf_detox.training.corpora import read_corpus
from hf_detox.training.model_labels import benign_sentences
from hf_detox.training.pairs import Pair, own_pairs, public_pairs
from hf_detox.training.runs import SEED, Run, speed_up, train_or_resume

CONDITIONAL = 0.8  # the paper's phi
COPIED_SHARE = 0.06  # clean sentences as their own rewrites, so that a text's clean sentences stay
VOCABULARY_SIZE = 800
LONGEST_FLUENT = 130
LONGEST_SOURCE = 400
LEARNING_RATE = 4e-4


class DenoiserTrainer(Trainer):
    scheduler = TextEmbeddingScheduler()

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        """Cross-entropy of each slot's choice, at one timestep for each sentence."""
        sources, slots = Sources(*inputs["sources"]), inputs["slots"]
        sentences = inputs["sentences"].cpu()
        timesteps = torch.randint(len(self.scheduler.signals), (len(sources.input_ids),))[sentences]
        clean = self.model.embed_slots(slots, sources)
        noisy = self.scheduler.scale_model_input(
            self.scheduler.add_noise(clean, torch.randn_like(clean), timesteps), timesteps
        )
        logits, _ = model(noisy, self.scheduler.signals[timesteps].to(slots.device), sources, inputs["conditional"])
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), slots.flatten(), reduction="sum")
        return loss / len(sources.input_ids)


def train_diffusion(run: Run, pairs: str | None = None) -> None:
    """Train on a user's pairs or else the data folder's."""
    fit_denoiser(run, own_pairs(pairs) if pairs else public_pairs(run.data), fluent_sentences(run.data))


def fluent_sentences(data: Path) -> list[str]:
    """Our clean sentences, and Wikipedia's if the data folder has them."""
    name = "fluency/wiki_sentences"
    wiki = read_corpus(data, name, "text") if (data / f"{name}.jsonl").exists() else []
    return [
        text for text in benign_sentences() + [detokenize(row["text"]) for row in wiki] if len(text) < LONGEST_FLUENT
    ]


def fit_denoiser(run: Run, pairs: Sequence[Pair], fluent: Sequence[str], conditional: float = CONDITIONAL) -> None:
    set_seed(SEED)
    pairs = [pair for pair in pairs if pair[0].strip() and len(pair[0]) <= LONGEST_SOURCE]
    written = Counter(word for source, target in pairs for *_, new in Canvas.of(source).changes(target) for word in new)
    vocabulary = list(dict.fromkeys([*(word for word, _ in written.most_common(VOCABULARY_SIZE)), "the"]))
    denoiser = Denoiser(run.backbone, REVISIONS.get(run.backbone), vocabulary)
    speed_up(denoiser.encoder)
    rows = list(_examples(denoiser, pairs, fluent, conditional, run.epochs))
    denoiser.prepare([slots for row in rows[: 2 * len(pairs)] for slots in row["slots"]])

    def collate(batch: list[Row]) -> dict[str, Any]:
        sentences = torch.tensor([number for number, row in enumerate(batch) for _ in row["slots"]])
        return {
            "sources": list(denoiser.words.sources([denoiser.words(row["words"]) for row in batch])),
            "slots": torch.tensor([slots for row in batch for slots in row["slots"]]),
            "sentences": sentences,
            "conditional": torch.tensor([row["conditional"] for row in batch])[sentences],
        }

    # The rows already hold every epoch, each with unconditional examples of its own.
    arguments, dataset = replace(run, epochs=1).plan(rows, 64, learning_rate=LEARNING_RATE, weight_decay=0.05)
    settings = TrainingArguments(**arguments, remove_unused_columns=False)
    trainer = DenoiserTrainer(denoiser, settings, train_dataset=dataset, data_collator=collate)
    train_or_resume(trainer)
    if trainer.is_world_process_zero():
        denoiser = torch.nn.Module.to(denoiser, "cpu", torch.bfloat16)
        DiffuDetoxPipeline(denoiser, load_tokenizer(run.backbone), trainer.scheduler).save_pretrained(run.output)


def _examples(
    denoiser: Denoiser, pairs: Sequence[Pair], fluent: Sequence[str], conditional: float, epochs: float
) -> Iterator[Row]:
    numbers = {word: number for number, word in enumerate(denoiser.config.vocabulary, FIRST_WORD)}
    rng, neutral = random.Random(SEED), [target for _, target in pairs]

    def example(source: str, target: str, given: bool) -> Row | None:
        canvas = Canvas.of(source)
        slots, words = canvas.encode(target, numbers), canvas.words()
        tokens = [token for word in denoiser.words(words) for token in word]
        return {"input_ids": tokens, "words": words, "slots": slots, "conditional": given} if slots else None

    def clean_text() -> str:
        return rng.choice(rng.choice([neutral, fluent]))

    given = [row for source, target in pairs if (row := example(source, target, True))]
    if not given:
        raise ValueError("No pair fits the canvas, so there is nothing to train on. A rewrite must keep most words.")
    turns = cycle(given)
    for _ in range(math.ceil(epochs * len(given) / conditional)):
        row = None
        while row is None:
            chance, text = rng.random(), clean_text()
            if chance >= conditional:
                row = example(_smudged(text, clean_text(), numbers, rng), text, False)
            else:
                row = example(text, text, True) if chance < COPIED_SHARE * conditional else next(turns)
        yield row


def _smudged(text: str, other: str, numbers: dict[str, int], rng: random.Random) -> str:
    """A canvas for a fluent text. Some of its own words are wrong, so only their fit with the rest tells which."""
    words, strays = Canvas.of(text).words(), Canvas.of(other).words() or ["the"]
    for _ in range(rng.randrange(3)):
        known = [index for index, word in enumerate(words) if word in numbers]
        if known and rng.random() < 0.7:
            index = rng.choice(known)
            words[index : index + 1] = rng.choice([[], [rng.choice(strays)]])
        else:
            words.insert(rng.randint(0, len(words)), rng.choice(strays))
    return " ".join(words)
