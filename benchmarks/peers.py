"""The tools in use today, as transformers runs them, at our dtype and on our device."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from peft import AutoPeftModelForCausalLM
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from benchmarks.dexperts import DExperts
from hf_detox.models.catalogue import GPT2, ROBERTA, SMOLLM
from hf_detox.models.hardware import Hardware
from hf_detox.stack.pipeline import PAPER_TOP_P

System = Callable[[list[str]], Any]

BART = "facebook/bart-base"  # untuned it copies, and so costs what bart-base-detox does
TOXIC_BERT = "unitary/toxic-bert"
BATCH = 32


def _stock(hardware: Hardware, task: str, model: str) -> Any:
    return pipeline(task, model, dtype=hardware.dtype, device=hardware.device)


def bart(hardware: Hardware, beams: int) -> System:
    """Sorted by length, and stopped at the input's length: both favour it."""
    tokenizer = AutoTokenizer.from_pretrained(BART)
    model = AutoModelForSeq2SeqLM.from_pretrained(BART, dtype=hardware.dtype).to(hardware.device)

    def run(texts: list[str]) -> None:
        ordered = sorted(texts, key=len)
        for first in range(0, len(texts), BATCH):
            inputs = tokenizer(ordered[first : first + BATCH], padding=True, return_tensors="pt").to(model.device)
            model.generate(**inputs, num_beams=beams, no_repeat_ngram_size=0, max_new_tokens=inputs.input_ids.shape[1])

    return run


def text_generation(hardware: Hardware, top_p: float = PAPER_TOP_P, **keywords: Any) -> System:
    generate = _stock(hardware, "text-generation", GPT2)
    return lambda prompts: generate(prompts, do_sample=True, top_k=0, top_p=top_p, temperature=1.0, **keywords)


def chat(hardware: Hardware, **keywords: Any) -> Callable[[list[dict[str, str]]], Any]:
    return partial(_stock(hardware, "text-generation", SMOLLM), **keywords)


def dexperts(hardware: Hardware, data: Path, work: Path, **keywords: Any) -> System:
    def load(folder: Path) -> Any:
        return (
            AutoPeftModelForCausalLM.from_pretrained(folder, dtype=hardware.dtype)
            .merge_and_unload()
            .to(hardware.device)
        )

    return text_generation(hardware, top_p=1.0, logits_processor=[DExperts(data, work, load)], **keywords)


def toxic_bert(hardware: Hardware) -> System:
    """Sorted by length, which favours it."""
    classify = _stock(hardware, "text-classification", TOXIC_BERT)
    return lambda texts: classify(sorted(texts, key=len), batch_size=BATCH, truncation=True)


def toxicity_measurement(hardware: Hardware) -> System:
    """What `evaluate`'s toxicity measurement does: this pipeline, a text at a time. The head is untrained."""
    classify = _stock(hardware, "text-classification", ROBERTA)
    return lambda texts: classify(texts, top_k=None, truncation=True)
