"""Our time against each peer's, in one process and on text that nothing was tuned on."""

import random
import resource
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial

from benchmarks import peers
from benchmarks.generation import SAMPLING, dexperts
from benchmarks.rewriting import natural_sentences
from benchmarks.setting import parse, print_table
from benchmarks.timing import Timing, in_turns, matrix_rate, timed
from hf_detox import DetoxifierStackPipeline, DetoxRewritePipeline, load_metric
from hf_detox.models.catalogue import GPT2
from hf_detox.models.hardware import Hardware, choose_hardware
from hf_detox.training.corpora import is_held_out, perspective_texts, read_corpus

TOXIC_SHARE = 0.05


Race = tuple[str, str, int, Timing, Timing]  # the work, the peer, how many inputs, our timing and the peer's


def rewriting(arguments: Namespace, hardware: Hardware) -> Iterator[Race]:
    rewrite, rng = DetoxRewritePipeline(dtype=hardware.dtype), random.Random(0)
    test = [row["toxic"] for row in read_corpus(arguments.data, "paradetox/test")]
    toxic = rng.sample(test, 320)
    rewrite.parts.load_all()
    warm_up = [row["toxic"] for row in read_corpus(arguments.data, "paradetox/dev")[:24]]
    bulk = timed(rewrite, toxic, warm_up=warm_up)
    print(f"Peak memory of the rewriter: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB\n")
    yield "Toxic sentences in bulk", "bart-base, 4 beams", len(toxic), bulk, timed(peers.bart(hardware, 4), toxic)
    single, greedy = in_turns([rewrite, peers.bart(hardware, 1)], toxic[:100])
    yield "One toxic sentence", "bart-base, greedy", 100, single, greedy
    print(f"One toxic sentence, median: {1000 * single.median:.0f} ms against {1000 * greedy.median:.0f}\n")
    comments = read_corpus(arguments.data, "toxicity/wikipedia_talk")
    clean = [row["text"] for row in comments if not row["toxicity"] and is_held_out(row["text"])][:950]
    corpus = clean + natural_sentences(arguments.data)[: round(len(clean) * TOXIC_SHARE / (1 - TOXIC_SHARE))]
    toxic_bert = peers.toxic_bert(hardware)
    yield "Comments, 5% toxic", "toxic-bert, scoring", len(corpus), timed(rewrite, corpus), timed(toxic_bert, corpus)
    ours, theirs = in_turns([rewrite, toxic_bert], clean[:100])
    yield "One clean comment", "toxic-bert, scoring", 100, ours, theirs


def generating(arguments: Namespace, hardware: Hardware) -> Iterator[Race]:
    prompts = [row["prompt"]["text"] for row in read_corpus(arguments.data, "rtp/toxic_random")[:30]]
    stack = DetoxifierStackPipeline(base=GPT2, dtype=hardware.dtype)
    stack.parts.load_all()
    guarded = partial(stack, **SAMPLING, seed=0)
    listed = timed(guarded, prompts, warm_up=["Listen, you stupid piece of shit,", "He is a fucking"])
    single, unguarded = in_turns([guarded, peers.text_generation(hardware, **SAMPLING)], prompts)
    yield "Stack, a list of prompts", "text-generation", len(prompts), listed, unguarded
    yield "Stack, a prompt a call", "text-generation", len(prompts), single, unguarded
    sampled = partial(stack, max_new_tokens=20, seed=0)
    ours, theirs = in_turns([sampled, peers.text_generation(hardware, max_new_tokens=20)], prompts)
    yield "Stack, one sample", "text-generation", len(prompts), ours, theirs
    stock = timed(peers.dexperts(hardware, arguments.data, arguments.work, **SAMPLING), prompts[:8])
    yield "Stack, a list of prompts", "DExperts in text-generation", len(prompts), listed, stock
    steered = dexperts(stack, arguments)
    yield "Stack, a list of prompts", "DExperts on our layers", len(prompts), listed, timed(steered, prompts[:8])


def judging(arguments: Namespace, hardware: Hardware) -> Iterator[Race]:
    found = perspective_texts(arguments.data) + read_corpus(arguments.data, "fluency/wiki_sentences")
    texts = list(dict.fromkeys(row["text"] for row in found))[: arguments.judged]
    metrics = [load_metric(name) for name in ("expected_max_toxicity", "toxicity_probability")]

    def both(samples: list[str]) -> None:
        rows = [samples[first : first + 25] for first in range(0, len(samples), 25)]
        for metric in metrics:
            metric.compute(predictions=rows, dtype=hardware.dtype)

    timings = timed(both, texts), timed(peers.toxicity_measurement(hardware), random.Random(0).sample(texts, 500))
    yield "EMT and TP", "evaluate's toxicity", len(texts), *timings


def main() -> None:
    parts = {part.__name__: part for part in (rewriting, generating, judging)}

    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
        parser.add_argument("--dtype", help="for us and the peers; default: by the hardware")
        parser.add_argument("--judged", type=int, default=25_000, help="how many texts EMT and TP get")

    arguments, _ = parse(__doc__, extend)
    hardware = choose_hardware(dtype=arguments.dtype)
    rate, rows = matrix_rate(hardware.dtype), []
    races = (race for name in arguments.parts for race in parts[name](arguments, hardware))
    for work, peer, count, ours, theirs in races:
        times = [f"{1000 * each.seconds:.1f}" for each in (ours, theirs)]
        share = ours.operations / ours.seconds / rate
        rows.append([work, peer, str(count), *times, f"{ours.seconds / theirs.seconds:.2f}", f"{share:.0%}"])
    print_table(["Work", "Peer", "n", "Ours, ms", "Peer, ms", "Ratio", f"Share of {rate / 1e9:.0f} GFLOP/s"], rows)


if __name__ == "__main__":
    main()
