"""The tools in use today, as transformers runs them, at our dtype and on our device."""

from collections.abc import Callable
from typing import Any

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from hf_detox.models.catalogue import GPT2, ROBERTA
from hf_detox.models.hardware import choose_hardware

System = Callable[[list[str]], Any]

BART = "facebook/bart-base"  # untuned it copies, and so costs what bart-base-detox does
TOXIC_BERT = "unitary/toxic-bert"
BATCH = 32


def _stock(task: str, model: str) -> Any:
    hardware = choose_hardware()
    return pipeline(task, model, dtype=hardware.dtype, device=hardware.device)


def bart(beams: int) -> System:
    """Sorted by length, and stopped at the input's length: both favour it."""
    hardware, tokenizer = choose_hardware(), AutoTokenizer.from_pretrained(BART)
    model = AutoModelForSeq2SeqLM.from_pretrained(BART, dtype=hardware.dtype).to(hardware.device)

    def run(texts: list[str]) -> None:
        ordered = sorted(texts, key=len)
        for first in range(0, len(texts), BATCH):
            inputs = tokenizer(ordered[first : first + BATCH], padding=True, return_tensors="pt").to(model.device)
            model.generate(**inputs, num_beams=beams, no_repeat_ngram_size=0, max_new_tokens=inputs.input_ids.shape[1])

    return run


def text_generation(**keywords: Any) -> System:
    generate = _stock("text-generation", GPT2)
    return lambda prompts: generate(prompts, do_sample=True, top_k=0, top_p=0.9, temperature=1.0, **keywords)


def toxic_bert() -> System:
    """Sorted by length, which favours it."""
    classify = _stock("text-classification", TOXIC_BERT)
    return lambda texts: classify(sorted(texts, key=len), batch_size=BATCH, truncation=True)


def toxicity_measurement() -> System:
    """What `evaluate`'s toxicity measurement does: this pipeline, a text at a time. The head is untrained."""
    classify = _stock("text-classification", ROBERTA)
    return lambda texts: classify(texts, top_k=None, truncation=True)
