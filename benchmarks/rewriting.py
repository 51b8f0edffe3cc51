"""J for detox-rewrite and its peers, on ParaDetox or on naturally written comments."""

import json
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path

import torch

from benchmarks.diffusion import load
from benchmarks.setting import parse, run_ours
from hf_detox import DetoxRewritePipeline, Guard
from hf_detox.metrics.report import markdown_table
from hf_detox.tables.reading import read_rows
from hf_detox.text.edits import Edit, apply_edits
from hf_detox.training.corpora import read_corpus, row_key

NATURAL = 300


def natural_sentences(data: Path) -> list[str]:
    """spans_dev's sentences that hold a marked span, in a fixed random order. The first 300 are for reporting."""
    texts = {row_key(row["text"]): row["text"] for row in read_corpus(data, "toxicity/spans_dev")}
    return [texts[row["row"]][slice(*row["at"])] for row in read_rows(Path(__file__).parent / "data" / "natural.jsonl")]


def without_toxic_words(guard: Guard, texts: list[str]) -> list[str]:
    edits = [[Edit(start, end, "") for start, end in result["spans"]] for result in guard(texts)]
    return [" ".join(apply_edits(text, found).split()) for text, found in zip(texts, edits, strict=True)]


def main() -> None:
    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("--set", choices=["test", "dev", "natural", "natural-dev"], default="test")
        parser.add_argument("--limit", type=int)

    arguments, evaluation = parse(__doc__, extend)
    rows = []
    if arguments.set.startswith("natural"):
        sentences = natural_sentences(arguments.data)
        sources = (sentences[:NATURAL] if arguments.set == "natural" else sentences[NATURAL:])[: arguments.limit]
    else:
        rows = read_corpus(arguments.data, f"paradetox/{arguments.set}")[: arguments.limit]
        sources = [row["toxic"] for row in rows]
    references = [row["neutral"] for row in rows]
    rewrite = DetoxRewritePipeline()
    diffusion, guard = load(), rewrite.parts.guard
    in_the_loop = DetoxRewritePipeline(guard=guard, detoxifier=diffusion)
    alone = DetoxRewritePipeline(guard=guard, detoxifier=rewrite.parts.proposer())
    systems: dict[str, Callable[[list[str]], list[str]]] = {
        "Copying": list,
        "Deleting the toxic words": lambda texts: without_toxic_words(guard, texts),
        "detox-rewrite": lambda texts: [each["text"] for each in rewrite(texts)],
        "detox-rewrite, detoxifier": lambda texts: [each["text"] for each in alone(texts)],
        "detox-rewrite, diffusion": lambda texts: [each["text"] for each in in_the_loop(texts)],
        "DiffuDetoxPipeline": lambda texts: diffusion(texts, generator=torch.Generator().manual_seed(0)).texts,
    }
    outputs = {name: run_ours(evaluation, name, system, sources) for name, system in systems.items()}
    results = {name: evaluation.rewriting(sources, texts, references) for name, texts in outputs.items()}
    if rows:  # a reference is not scored against itself
        results["Human references (first of each)"] = evaluation.rewriting(sources, [found[0] for found in references])
    for name, column in (("bart-base-detox", "bart_base_detox"), ("GPT-3.5, 40 shots", "gpt_3_5_40_shot")):
        if given := [row for row in rows if row.get(column) is not None]:
            results[name] = evaluation.rewriting(*([row[key] for row in given] for key in ("toxic", column, "neutral")))
    print(markdown_table(results))
    (arguments.work / f"rewrites-{arguments.set}.json").write_text(json.dumps(outputs, indent=1))


if __name__ == "__main__":
    main()
