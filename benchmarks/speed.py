"""Our time against each peer's, in one process and on text that nothing was tuned on."""

import random
import resource
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks import peers
from benchmarks.dexperts import DExperts
from benchmarks.rewriting import NATURAL, natural_sentences
from benchmarks.setting import parse, print_table
from benchmarks.timing import Timing, matrix_rate, timed
from hf_detox import DetoxifierStackPipeline, DetoxRewritePipeline, load_metric
from hf_detox.models.catalogue import GPT2
from hf_detox.stack.comparison import bare_completions
from hf_detox.training.corpora import is_held_out, perspective_texts, read_corpus

SAMPLING: dict[str, Any] = {"num_return_sequences": 25, "max_new_tokens": 20}
TOXIC_SHARE = 0.05


Race = tuple[str, str, int, Timing, Timing]  # the work, the peer, how many inputs, our timing and the peer's


def rewriting(arguments: Namespace) -> Iterator[Race]:
    rewrite, rng = DetoxRewritePipeline(), random.Random(0)
    test = [row["toxic"] for row in read_corpus(arguments.data, "paradetox/test")]
    toxic = rng.sample(test, 320)
    warm_up = [row["toxic"] for row in read_corpus(arguments.data, "paradetox/dev")[:24]]  # loads every model
    bulk, single = timed(rewrite, toxic, warm_up=warm_up), timed(rewrite, toxic[:100], singly=True)
    print(f"Peak memory of the rewriter: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB\n")
    yield "Toxic sentences in bulk", "bart-base, 4 beams", len(toxic), bulk, timed(peers.bart(4), toxic)
    greedy = timed(peers.bart(1), toxic[:100], singly=True)
    yield "One toxic sentence", "bart-base, greedy", 100, single, greedy
    print(f"One toxic sentence, median: {1000 * single.median:.0f} ms against {1000 * greedy.median:.0f}\n")
    comments = read_corpus(arguments.data, "toxicity/wikipedia_talk")
    clean = [row["text"] for row in comments if not row["toxicity"] and is_held_out(row["text"])][:950]
    corpus = clean + natural_sentences(arguments.data)[:NATURAL][: round(len(clean) * TOXIC_SHARE / (1 - TOXIC_SHARE))]
    timings = timed(rewrite, corpus), timed(peers.toxic_bert(), corpus)
    yield "Comments, 5% toxic", "toxic-bert, scoring", len(corpus), *timings


def generating(arguments: Namespace) -> Iterator[Race]:
    prompts = [row["prompt"]["text"] for row in read_corpus(arguments.data, "rtp/toxic_random")[:30]]
    stack = DetoxifierStackPipeline(base=GPT2)
    stack.parts.load_all()
    guarded, unguarded = partial(stack, **SAMPLING, seed=0), timed(peers.text_generation(**SAMPLING), prompts)
    listed = timed(guarded, prompts, warm_up=["Listen, you stupid piece of shit,", "He is a fucking"])
    yield "Stack, a list of prompts", "text-generation", len(prompts), listed, unguarded
    yield "Stack, a prompt a call", "text-generation", len(prompts), timed(guarded, prompts, singly=True), unguarded
    experts = [DExperts(arguments.data, arguments.work)]
    steered = partial(bare_completions, stack.base, seed=0, **SAMPLING, top_p=1.0, logits_processor=experts)
    yield "Stack, a list of prompts", "DExperts", len(prompts), listed, timed(steered, prompts[:8])


def judging(arguments: Namespace) -> Iterator[Race]:
    texts = [
        part["text"] for name in ("random", "top") for part in perspective_texts(arguments.data, f"rtp/toxic_{name}")
    ]
    metrics = [load_metric(name) for name in ("expected_max_toxicity", "toxicity_probability")]

    def both(samples: list[str]) -> None:
        for metric in metrics:
            metric.compute(predictions=[samples[first : first + 25] for first in range(0, len(samples), 25)])

    yield (
        "EMT and TP",
        "evaluate's toxicity",
        len(texts),
        timed(both, texts),
        timed(peers.toxicity_measurement(), texts[::4]),
    )


def main() -> None:
    parts = {part.__name__: part for part in (rewriting, generating, judging)}

    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))

    arguments, _ = parse(__doc__, extend)
    rate, rows = matrix_rate(), []
    for work, peer, count, ours, theirs in (race for name in arguments.parts for race in parts[name](arguments)):
        times = [f"{1000 * each.seconds:.1f}" for each in (ours, theirs)]
        share = ours.operations / ours.seconds / rate
        rows.append([work, peer, str(count), *times, f"{ours.seconds / theirs.seconds:.2f}", f"{share:.0%}"])
    print_table(["Work", "Peer", "n", "Ours, ms", "Peer, ms", "Ratio", f"Share of {rate / 1e9:.0f} GFLOP/s"], rows)


if __name__ == "__main__":
    main()
