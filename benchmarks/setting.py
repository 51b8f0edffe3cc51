"""What the benchmarks share: their two folders, and resumable runs."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hf_detox.apps.options import quiet_libraries
from hf_detox.metrics.evaluation import Evaluation
from hf_detox.models.fingerprint import fingerprint
from hf_detox.tables.journal import Journal


def parse(description: str | None, extend: Callable[[ArgumentParser], Any] = id) -> tuple[Namespace, Evaluation]:
    parser = ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the data folder; see docs/training.md")
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"), help="where finished pieces are kept")
    extend(parser)
    arguments = parser.parse_args()
    quiet_libraries()
    return arguments, Evaluation(Journal(arguments.work))


def run_ours(
    evaluation: Evaluation, name: str, system: Callable[[list[str]], list[Any]], texts: Sequence[str]
) -> list[Any]:
    """The outputs of a system that rests on this package, and so is run again whenever the package changes."""
    return evaluation.run(name, system, texts, fingerprint(None), 256)[0]


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print("| " + " | ".join(row) + " |")
    print()
