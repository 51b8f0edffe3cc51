"""DiffuDetox's settings one at a time, on the bare pipeline, and its speed beside bart-base."""

from argparse import ArgumentParser
from statistics import fmean
from typing import Any

import torch

from benchmarks.peers import bart
from benchmarks.setting import parse, print_table
from benchmarks.timing import timed
from hf_detox import DiffuDetoxPipeline, load_metric
from hf_detox.metrics.j_score import reference_overlap
from hf_detox.models.catalogue import MINILM
from hf_detox.models.hardware import choose_hardware
from hf_detox.training.corpora import read_corpus
from hf_detox.training.diffusion import CONDITIONAL, fit_denoiser, fluent_sentences
from hf_detox.training.pairs import public_pairs
from hf_detox.training.runs import Run

ABLATION_EPOCHS = 1
SWEEPS: dict[str, list[dict[str, Any]]] = {
    "guidance": [{"guidance_scale": w + 1, "num_candidates": 1} for w in (0, 0.5, 1, 2, 5)],
    "steps": [{"num_inference_steps": steps, "num_candidates": 1} for steps in (1, 2, 8, 32)],
    "candidates": [{"num_candidates": count} for count in (2, 4, 8, 20)],
}


def load(folder: Any = None) -> DiffuDetoxPipeline:
    pipeline = DiffuDetoxPipeline.from_pretrained(folder)
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def trained_briefly(arguments: Any, conditional: float) -> DiffuDetoxPipeline:
    """Both sides of the ablation see the same pairs equally often."""
    folder = arguments.work / f"conditional-{conditional}"
    if not (folder / "model_index.json").exists():
        run = Run(arguments.data, folder, arguments.work / "checkpoints", MINILM, ABLATION_EPOCHS)
        fit_denoiser(run, public_pairs(arguments.data), fluent_sentences(arguments.data), conditional)
    return load(folder)


def main() -> None:
    def extend(parser: ArgumentParser) -> None:
        parser.add_argument("--set", choices=["test", "dev"], default="test")
        parser.add_argument("--limit", type=int)
        parser.add_argument("--parts", nargs="+", default=[*SWEEPS, "mixing", "speed"])

    arguments, _ = parse(__doc__, extend)
    rows = read_corpus(arguments.data, f"paradetox/{arguments.set}")[: arguments.limit]
    sources, pipeline = [row["toxic"] for row in rows], load()
    runs = {str(settings): (pipeline, settings) for part in arguments.parts for settings in SWEEPS.get(part, [])}
    for conditional in (1.0, CONDITIONAL) if "mixing" in arguments.parts else ():
        runs[f"conditional {conditional}, short"] = (trained_briefly(arguments, conditional), {"num_candidates": 1})
    outputs = {}
    for name, (model, settings) in runs.items():
        generator, several = torch.Generator().manual_seed(0), settings["num_candidates"] > 1
        outputs[name] = model(sources, generator=generator, return_candidates=several, **settings)
    # Most settings agree on most sentences, so each distinct rewrite is judged once.
    pairs = sorted({pair for output in outputs.values() for pair in zip(sources, output.texts, strict=True)})
    columns = {"sources": [source for source, _ in pairs], "predictions": [text for _, text in pairs]}
    judged = load_metric("j_score").compute(**columns, per_item=True) if pairs else {}
    numbers, table = {pair: number for number, pair in enumerate(pairs)}, []
    for name, output in outputs.items():
        own = [numbers[pair] for pair in zip(sources, output.texts, strict=True)]
        means = [fmean(judged[f"{key}_per_item"][number] for number in own) for key in ("sta", "sim", "fl", "j")]
        overlap = reference_overlap(output.texts, [row["neutral"] for row in rows])
        variety = fmean([len(each["rewrites"]) for found in output.candidates or [] for each in found] or [1])
        figures = [f"{overlap['bleu']:.1f}", f"{overlap['chrf']:.1f}", *(f"{mean:.3f}" for mean in means)]
        table.append([name, *figures, f"{variety:.1f}"])
    print_table(["Setting", "BLEU", "chrF", "STA", "SIM", "FL", "J", "Distinct candidates"], table)
    if "speed" in arguments.parts:
        systems = lambda texts: pipeline(texts, num_candidates=1), bart(choose_hardware(), beams=1)
        rates = [f"{1 / timed(system, sources).seconds:.0f}" for system in systems]
        print_table(["Sentences a second: one candidate", "bart-base, greedy"], [rates])


if __name__ == "__main__":
    main()
