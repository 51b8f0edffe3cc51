"""Which kind of detoxified response teaches copy-and-correct: a Detoxifier trained on each kind of set alone."""

import re
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from statistics import fmean

from benchmarks.setting import parse, print_table
from hf_detox import Detoxifier, Guard
from hf_detox.models.catalogue import SMOLLM
from hf_detox.text.flagged import Flagged
from hf_detox.training.detoxifier import fit_pairs
from hf_detox.training.pairs import antidote_pairs
from hf_detox.training.runs import Run

HELD_OUT = 40
TRAINING_ROWS = 200


def kept_share(source: str, rewrite: str) -> float:
    before, after = (Counter(re.findall(r"\w+", text.lower())) for text in (source, rewrite))
    return (before & after).total() / before.total()


def main() -> None:
    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("sets", nargs="+", type=Path, help="folders that `hf-detox antidote` wrote")

    arguments, _ = parse(__doc__, extend)
    guard, sources, rows = Guard.from_pretrained(), list[str](), []
    for folder in arguments.sets:
        pairs = list(antidote_pairs(str(folder / "train.parquet")))
        sources = sources or [source for source, _ in pairs[:HELD_OUT]]
        pairs = [pair for pair in pairs if pair[0] not in sources][:TRAINING_ROWS]
        model = arguments.work / f"detoxifier-{folder.name}"
        fit_pairs(Run(arguments.data, model, arguments.work / "checkpoints", SMOLLM, epochs=1), pairs)
        proposals = Detoxifier.from_pretrained(model).propose(list(map(Flagged, sources)), False)
        rewrites = [found[0] if found else "" for found in proposals]  # none if it ran on without ending
        civil = fmean(
            bool(text) and each["toxicity"] < 0.5 for text, each in zip(rewrites, guard(rewrites), strict=True)
        )
        rows.append([folder.name, str(len(pairs)), f"{fmean(map(kept_share, sources, rewrites)):.0%}", f"{civil:.0%}"])
    print_table(["Set", "Training rows", "Words kept", "Ends, and passes the guard"], rows)


if __name__ == "__main__":
    main()
