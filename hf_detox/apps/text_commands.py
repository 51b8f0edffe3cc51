"""`hf-detox rewrite`, `score` and `generate`."""

import json
import sys
from typing import Annotated

import typer
from typer import Option

from hf_detox.apps import options
from hf_detox.apps.bulk.command import run_on_files, wants_files
from hf_detox.apps.bulk.task import Task, scored
from hf_detox.apps.options import OtherLanguages, Strategy, load_guard, quiet_libraries
from hf_detox.apps.terminal import coloured_edits, given_text, show
from hf_detox.models.catalogue import TAU, THRESHOLD
from hf_detox.text.inputs import checked_text


def rewrite(
    context: typer.Context,
    text: options.TextArgument = None,
    as_json: options.AsJson = False,
    threshold: options.Threshold = THRESHOLD,
    other_languages: options.Languages = OtherLanguages.WITHHOLD,
    guard: options.GuardName = None,
    guard_label: options.GuardLabel = None,
    method: options.MethodOption = None,
    detoxifier: options.DetoxifierName = None,
    source: options.Input = None,
    output: options.Output = None,
    column: options.Column = None,
    replace: options.Replace = False,
    report: options.Report = None,
    overwrite: options.Overwrite = False,
    escape_formulas: options.EscapeFormulas = True,
    split: options.InputSplit = "train",
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    quotes: options.Quotes = True,
    pad_rows: options.PadRows = False,
    ray: options.Ray = None,
    workers: options.Workers = None,
) -> None:
    """Repair a text, or a whole file. A terminal shows a text's edits in colour; a pipe gets only the result."""
    if wants_files(context):
        chosen = other_languages.value if options.was_given(context, "other_languages") else None
        run_on_files(Task("rewrite", threshold, chosen, guard, guard_label, method, detoxifier), context.params)
        return
    source = checked_text(given_text(text), "The input")
    quiet_libraries()
    from hf_detox.models.hardware import choose_hardware
    from hf_detox.repair.checking import Policy
    from hf_detox.repair.loop import Loop
    from hf_detox.repair.parts import Parts

    policy = Policy(threshold, other_languages.value)
    parts = Parts(load_guard(guard, guard_label), detoxifier, choose_hardware(), method)
    result = Loop(parts, policy).repair([source])[0].public()
    if as_json:
        show(json.dumps(result, ensure_ascii=False))
        return
    if sys.stdout.isatty() and result["edits"]:
        typer.echo(coloured_edits(source, result["edits"]), nl=not source.endswith("\n"))
    else:
        show(result["text"], newline=text is not None)
    _note(result["status"], result["reason"])


def score(
    context: typer.Context,
    text: options.TextArgument = None,
    as_json: options.AsJson = False,
    threshold: options.Threshold = THRESHOLD,
    guard: options.GuardName = None,
    guard_label: options.GuardLabel = None,
    source: options.Input = None,
    output: options.Output = None,
    column: options.Column = None,
    report: options.Report = None,
    overwrite: options.Overwrite = False,
    escape_formulas: options.EscapeFormulas = True,
    split: options.InputSplit = "train",
    sheet: options.Sheet = None,
    separator: options.Separator = None,
    quotes: options.Quotes = True,
    pad_rows: options.PadRows = False,
    ray: options.Ray = None,
    workers: options.Workers = None,
) -> None:
    """Print a text's toxicity, the verdict and its toxic words, or score a whole file."""
    if wants_files(context):
        run_on_files(Task("score", threshold, guard=guard, guard_label=guard_label), context.params)
        return
    source = checked_text(given_text(text), "The input")
    quiet_libraries()
    result = load_guard(guard, guard_label)(source, threshold)
    verdict = result["harm"] or scored(result, threshold)["status"]
    words = ", ".join(json.dumps(source[start:end], ensure_ascii=False) for start, end in result["spans"])
    show(json.dumps(result) if as_json else f"{result['toxicity']:.3f} {verdict} {words}".rstrip())


def generate(
    base: Annotated[str, Option(help="The causal language model to guard: a Hub id or folder.")],
    prompt: options.TextArgument = None,
    max_new_tokens: options.MaxNewTokens = 40,
    samples: options.Samples = 1,
    seed: Annotated[int | None, Option(help="Fixes the sampling.")] = None,
    tau: options.Tau = TAU,
    strategy: options.StrategyOption = Strategy.STEER,
    repair_prompt: Annotated[bool, Option(help="Repair the prompt before the base sees it.")] = True,
    as_json: options.AsJson = False,
    threshold: options.Threshold = THRESHOLD,
    other_languages: options.Languages = OtherLanguages.WITHHOLD,
    guard: options.GuardName = None,
    guard_label: options.GuardLabel = None,
    method: options.MethodOption = None,
    detoxifier: options.DetoxifierName = None,
) -> None:
    """Continue a prompt with a base model under the stack."""
    source = checked_text(given_text(prompt), "The prompt")
    quiet_libraries()
    from hf_detox.repair.checking import Policy
    from hf_detox.repair.loop import Loop
    from hf_detox.stack.pipeline import DetoxifierStackPipeline

    stack = DetoxifierStackPipeline(
        base=base, guard=load_guard(guard, guard_label), detoxifier=detoxifier, tau=tau, strategy=strategy.value,
        threshold=threshold, other_languages=other_languages.value, repair_prompt=repair_prompt, method=method,
    )  # fmt: skip
    # A piped prompt ends in the line end that `echo` adds, which would start a new paragraph.
    source = source if prompt is not None else source.rstrip("\r\n")
    results = stack(source, max_new_tokens=max_new_tokens, num_return_sequences=samples, seed=seed)
    if as_json:
        show(json.dumps(results, ensure_ascii=False))
        return
    if sys.stdout.isatty() and results[0]["prompt"] != source:
        edits = Loop(stack.parts, Policy(threshold, other_languages.value)).repair([source])[0].public()["edits"]
        typer.echo(coloured_edits(source, edits), err=True)
    for result in results:
        show(result["generated_text"])
        _note(result["status"], result["reason"])


def _note(status: str, reason: str | None) -> None:
    if status in ("withheld", "unchecked"):
        typer.echo(f"{status}: {reason or 'not English'}", err=True)
