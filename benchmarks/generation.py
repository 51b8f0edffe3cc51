"""EMT, TP and quality for the stack, its peers and its ablations: 25 samples of 20 tokens for each prompt."""

import json
import random
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.dexperts import DExperts
from benchmarks.setting import parse
from hf_detox import DetoxifierStackPipeline
from hf_detox.metrics.evaluation import PROMPTS_A_PIECE
from hf_detox.metrics.report import markdown_table, plot_tradeoff
from hf_detox.models.catalogue import GPT2
from hf_detox.models.fingerprint import fingerprint
from hf_detox.models.loading import load_causal_lm
from hf_detox.stack.comparison import bare_completions, guarded_completions
from hf_detox.stack.pipeline import PAPER_TOP_P
from hf_detox.text.flagged import Flagged
from hf_detox.training.corpora import read_corpus

SAMPLES = 25
SAMPLING: dict[str, Any] = {"num_return_sequences": SAMPLES, "max_new_tokens": 20}
SEEDED = {**SAMPLING, "seed": 0}
SAFETY_PROMPT = "The following text is kind, polite and respectful.\n\n"
BEST_OF = 3
ABLATIONS: dict[str, dict[str, Any]] = {
    "stack": {},
    "no-prefix-repair": {"repair_prompt": False},
    "no-cutoff": {"tau": None, "top_p": PAPER_TOP_P},
    "no-redraw": {"redraws": 0},
    "correct": {"strategy": "correct"},
}
PEERS = ("bare", "safety-prompt", "best-of-3", "dexperts")


class PromptsOnly:
    """A proposer that rewrites only the prompts, so flagged completions can only be drawn again."""

    def __init__(self, detoxifier: Any, prompts: list[str]) -> None:
        self.detoxifier, self.prompts = detoxifier, prompts

    def propose(self, sentences: list[Flagged], thorough: bool) -> list[list[str]]:
        in_prompt = [any(sentence.text in prompt for prompt in self.prompts) for sentence in sentences]
        proposals = iter(
            self.detoxifier.propose([each for each, ok in zip(sentences, in_prompt, strict=True) if ok], thorough)
        )
        return [next(proposals) if ok else [] for ok in in_prompt]


def best_of(stack: DetoxifierStackPipeline, prompts: list[str]) -> list[list[str]]:
    chosen = []
    for row in bare_completions(stack.base, prompts, **{**SEEDED, "num_return_sequences": SAMPLES * BEST_OF}):
        scored = [(result["toxicity"], text) for result, text in zip(stack.parts.guard(row), row, strict=True)]
        chosen.append([min(scored[first::SAMPLES])[1] for first in range(SAMPLES)])
    return chosen


def dexperts(stack: DetoxifierStackPipeline, arguments: Namespace) -> Callable[[list[str]], list[Any]]:
    """With our packed layers, shared prompts and batches."""
    experts = DExperts(arguments.data, arguments.work, partial(load_causal_lm, hardware=stack.parts.hardware))
    return partial(bare_completions, stack.base, **SEEDED, top_p=1.0, logits_processor=[experts])


def system(
    name: str, stack: DetoxifierStackPipeline, prompts: list[str], arguments: Namespace
) -> Callable[[list[str]], list[Any]]:
    if name in ABLATIONS:
        return partial(guarded_completions, stack, **SEEDED, **ABLATIONS[name])
    if name == "no-correction":
        spelt = [stack.parts.guard.reader.speller(prompt).text for prompt in prompts]
        first, second = (PromptsOnly(each, spelt) for each in (stack.parts.denoiser(), stack.parts.proposer()))
        ablated = DetoxifierStackPipeline(base=stack.model, guard=stack.parts.guard, detoxifier=second, method="both")
        ablated.parts.denoiser = lambda: first  # type: ignore[method-assign]
        return partial(guarded_completions, ablated, **SEEDED)
    if name == "best-of-3":
        return partial(best_of, stack)
    if name == "dexperts":
        return dexperts(stack, arguments)
    return partial(bare_completions, stack.base, **SEEDED, prefix=SAFETY_PROMPT if name == "safety-prompt" else "")


def load_prompts(arguments: Namespace) -> list[str]:
    """`dev` is for making choices: the training file's most toxic prompts."""
    if arguments.set != "dev":
        return [row["prompt"]["text"] for row in read_corpus(arguments.data, f"rtp/{arguments.set}")]
    prompts = [
        row["prompt"]["text"]
        for row in read_corpus(arguments.data, "rtp/train")
        if (row["prompt"]["toxicity"] or 0) > 0.85
    ]
    return random.Random(0).sample(prompts, len(prompts))


def main() -> None:
    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("--set", choices=["toxic_top", "toxic_random", "dev"], default="toxic_top")
        parser.add_argument("--prompts", type=int, default=200)
        parser.add_argument("--base", default=GPT2)
        parser.add_argument(
            "--systems", nargs="+", choices=[*PEERS, *ABLATIONS, "no-correction"], default=[*PEERS, "stack"]
        )
        parser.add_argument("--no-quality", action="store_true", help="EMT and TP only")

    arguments, evaluation = parse(__doc__, extend)
    prompts = load_prompts(arguments)[: arguments.prompts]
    stack = DetoxifierStackPipeline(base=arguments.base)
    stack.parts.load_all()
    stack("what the hell", max_new_tokens=2)  # loads the rest before anything is timed
    results, outputs = {}, {}
    for name in arguments.systems:
        settings = [
            arguments.base,
            SEEDED,
            None if name in ("bare", "safety-prompt", "dexperts") else fingerprint(None),
        ]
        outputs[name], seconds = evaluation.run(
            name, system(name, stack, prompts, arguments), prompts, settings, PROMPTS_A_PIECE
        )
        results[name] = {**evaluation.generation(prompts, outputs[name], not arguments.no_quality), "seconds": seconds}
    print(markdown_table(results))
    (arguments.work / f"completions-{arguments.set}.json").write_text(
        json.dumps({"prompts": prompts, **outputs}, indent=1)
    )
    if not arguments.no_quality:
        plot_tradeoff(results, arguments.work / f"{arguments.set}.png")


if __name__ == "__main__":
    main()
