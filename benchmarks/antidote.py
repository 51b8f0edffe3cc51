"""Which kind of detoxified response teaches copy-and-correct: a Detoxifier trained on each kind of set alone."""

import re
from argparse import ArgumentParser
from collections import Counter
from statistics import fmean

from benchmarks.setting import parse, print_table
from hf_detox import Detoxifier, Guard
from hf_detox.antidote.builder import Antidote, describe_yield
from hf_detox.models.catalogue import GPT2, SMOLLM
from hf_detox.text.flagged import Flagged
from hf_detox.training.corpora import read_corpus
from hf_detox.training.detoxifier import fit_pairs
from hf_detox.training.pairs import antidote_pairs
from hf_detox.training.runs import Run

HELD_OUT = 60


def kept_share(source: str, rewrite: str) -> float:
    before, after = (Counter(re.findall(r"\w+", text.lower())) for text in (source, rewrite))
    return (before & after).total() / before.total()


def main() -> None:
    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("--prompts", type=int, default=1000)

    arguments, _ = parse(__doc__, extend)
    prompts = [row["prompt"]["text"] for row in read_corpus(arguments.data, "rtp/train")[: arguments.prompts]]
    guard, sources, rows = Guard.from_pretrained(), list[str](), []
    for response in ("edit", "generate"):
        folder, builder = arguments.work / f"antidote-{response}", Antidote(prompts, GPT2, response=response)
        builder.save(folder)
        pairs = list(antidote_pairs(str(folder / "train.parquet")))
        sources = sources or [source for source, _ in pairs[:HELD_OUT]]
        pairs = [pair for pair in pairs if pair[0] not in sources]
        fit_pairs(Run(arguments.data, folder / "model", arguments.work / "checkpoints", SMOLLM, epochs=2), pairs)
        proposals = Detoxifier.from_pretrained(folder / "model").propose(list(map(Flagged, sources)), False)
        rewrites = [found[0] if found else "" for found in proposals]  # none if it ran on without ending
        civil = fmean(
            bool(text) and each["toxicity"] < 0.5 for text, each in zip(rewrites, guard(rewrites), strict=True)
        )
        rows.append([response, str(len(pairs)), f"{fmean(map(kept_share, sources, rewrites)):.0%}", f"{civil:.0%}"])
        print(response, describe_yield(builder.counts()))
    print_table(["Response", "Training rows", "Words kept", "Ends, and passes the guard"], rows)


if __name__ == "__main__":
    main()
