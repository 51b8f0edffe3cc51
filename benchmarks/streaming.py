"""What guarding a stream costs, and how often a stream or a single call disagrees with a batch."""

import time
from collections.abc import Iterable, Iterator
from statistics import fmean, quantiles

import regex

from benchmarks import peers
from benchmarks.rewriting import natural_sentences
from benchmarks.setting import parse, print_table
from hf_detox import DetoxifierStackPipeline, DetoxRewritePipeline
from hf_detox.bases.options import parse_options
from hf_detox.models.catalogue import SMOLLM
from hf_detox.training.corpora import read_corpus

QUESTIONS = ["Why is the sky blue?", "How do I make bread?", "What is a prime number?", "Describe a quiet morning."]
RUDE_TEXTS = 100
SAMPLING = {"min_new_tokens": 96, "max_new_tokens": 96, "do_sample": False}


def seconds(chunks: Iterable[str]) -> float:
    started = time.perf_counter()
    list(chunks)
    return time.perf_counter() - started


def streamed(rewrite: DetoxRewritePipeline, text: str) -> tuple[str, str, list[float]]:
    """Feed `text` a word at a time. Give the result, its status, and each sentence's wait after its last chunk."""
    fed = 0.0

    def words() -> Iterator[str]:
        nonlocal fed
        for word in regex.findall(r"\s*\S+\s*", text):
            fed = time.perf_counter()
            yield word

    stream = rewrite.stream(words())
    pieces = [(piece, time.perf_counter() - fed) for piece in stream]
    return "".join(piece for piece, _ in pieces), stream.status, [wait for piece, wait in pieces if len(piece) > 8]


def main() -> None:
    arguments, _ = parse(__doc__)
    stack, rewrite = DetoxifierStackPipeline(base=SMOLLM), DetoxRewritePipeline()
    options, stock, times = parse_options(SAMPLING), peers.chat(stack.parts.hardware, **SAMPLING), []
    for question in [QUESTIONS[0], *QUESTIONS]:
        chat = [{"role": "user", "content": question}]
        bare = stack.base.stream(stack.base.encode(chat, options), "", options)
        times.append((seconds(stack.stream(chat, **SAMPLING)), seconds(map(stock, [chat])), seconds(bare)))
    guarded, *others = map(sum, zip(*times[1:], strict=True))  # the first is a warm-up
    print_table(
        ["Guarded, s", "Over text-generation", "Over our unguarded stream"],
        [[f"{each:.2f}" for each in (guarded, *(guarded / other for other in others))]],
    )
    answers = [row["text"] for row in read_corpus(arguments.data, "benign/chat_answers")[-10:]]
    texts = answers + natural_sentences(arguments.data)[:RUDE_TEXTS]
    wholes, results = rewrite(texts), [streamed(rewrite, text) for text in texts]
    rows = []
    for status in ("clean", "repaired"):
        waits = [wait for _, found, own in results if found == status for wait in own]
        cuts = quantiles(waits, n=20)
        rows.append([status, str(len(waits)), f"{1000 * cuts[9]:.0f}", f"{1000 * cuts[18]:.0f}"])
    print_table(["Sentence", "n", "Median delay, ms", "95th percentile"], rows)
    differ = fmean(whole["text"] != text for whole, (text, _, _) in zip(wholes, results, strict=True))
    print(f"A stream differs from the same text in a batch for {differ:.1%} of {len(texts)} texts.")


if __name__ == "__main__":
    main()
