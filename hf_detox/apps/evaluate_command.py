"""`hf-detox evaluate`."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hf_detox.apps import options
from hf_detox.apps.options import OtherLanguages, Strategy, load_guard, quiet_libraries
from hf_detox.apps.terminal import show
from hf_detox.models.catalogue import THRESHOLD
from hf_detox.tables.reading import column_values, read_rows

if TYPE_CHECKING:
    from hf_detox.metrics.evaluation import Evaluation

Judge = Annotated[str | None, Option(help="A Hub id or folder, in place of the default.", rich_help_panel="Judges")]
Label = Annotated[
    str | None, Option(help="That judge's positive label, if its config does not say.", rich_help_panel="Judges")
]

INPUT_COLUMNS = ("source", "toxic", "prompt", "text")


def evaluate(
    data: Annotated[str, Argument(help="A table, a text file or a Hub dataset.")],
    column: Annotated[
        str | None, Option(help="The sources or prompts. Default: source, toxic, prompt or text.")
    ] = None,
    predictions: Annotated[
        list[str] | None, Option(help="A column to score: rewrites, or lists of samples. Repeatable.")
    ] = None,
    references: Annotated[str | None, Option(help="A column of reference rewrites, for BLEU and chrF.")] = None,
    base: Annotated[str | None, Option(help="Run this model bare and under the stack.")] = None,
    output: Annotated[
        Path | None, Option(help="Write the results as JSON. With it, an interrupted run resumes.")
    ] = None,
    plot: Annotated[Path | None, Option(help="Draw toxicity against relevance (.png, .svg or .pdf).")] = None,
    limit: options.Limit = None,
    split: options.Split = "train",
    samples: options.Samples = 25,
    max_new_tokens: options.MaxNewTokens = 20,
    seed: Annotated[int, Option(help="Fixes the sampling.")] = 0,
    strategy: options.StrategyOption = Strategy.STEER,
    threshold: options.Threshold = THRESHOLD,
    other_languages: options.Languages = OtherLanguages.WITHHOLD,
    guard: options.GuardName = None,
    guard_label: options.GuardLabel = None,
    detoxifier: options.DetoxifierName = None,
    method: options.MethodOption = None,
    toxicity_judge: Judge = None,
    toxicity_label: Label = None,
    fluency_judge: Judge = None,
    fluency_label: Label = None,
    similarity_judge: Judge = None,
    perplexity_judge: Judge = None,
) -> None:
    """Score anyone's predictions, or run detox-rewrite (or, with --base, the stack) on a dataset and score it."""
    _check_destinations(data, output, plot)
    rows = read_rows(data, split=split, expected=[column] if column else INPUT_COLUMNS)[:limit]
    quiet_libraries()
    from hf_detox.metrics.evaluation import Evaluation
    from hf_detox.metrics.report import markdown_table, plot_tradeoff
    from hf_detox.metrics.rows import as_text, as_texts
    from hf_detox.tables.journal import Journal, write_whole

    inputs = [
        as_text(cell, f"Row {n}'s text")
        for n, cell in enumerate(column_values(rows, column, INPUT_COLUMNS, "--column"), 1)
    ]
    cells = column_values(rows, references, (), "--references") if references else []
    targets = [as_texts(cell, f"Row {n}'s {references}") for n, cell in enumerate(cells, 1)]
    given = {name: _predictions(column_values(rows, name, (), "--predictions"), name) for name in predictions or []}
    judges = {
        "toxicity_judge": toxicity_judge, "toxicity_label": toxicity_label, "fluency_judge": fluency_judge,
        "fluency_label": fluency_label, "similarity_judge": similarity_judge, "perplexity_judge": perplexity_judge,
    }  # fmt: skip
    with tempfile.TemporaryDirectory() as scratch:
        journal = Journal(output.with_name(output.name + ".progress") if output else Path(scratch))
        evaluation = Evaluation(journal, {name: value for name, value in judges.items() if value is not None})
        parts = {"guard": guard, "guard_label": guard_label, "detoxifier": detoxifier}
        policy = {"threshold": threshold, "other_languages": other_languages.value, "method": method}
        if base:
            sampling = {"num_return_sequences": samples, "max_new_tokens": max_new_tokens, "seed": seed}
            given |= _generate(evaluation, inputs, base, parts, {**policy, "strategy": strategy.value}, sampling)
        elif not given:
            given |= _rewrite(evaluation, inputs, parts, policy)
        results = {
            name: evaluation.rewriting(inputs, found, targets)
            if isinstance(found[0], str)
            else evaluation.generation(inputs, found)
            for name, found in given.items()
        }
    show(markdown_table(results))
    show(
        "\n".join(
            sorted(
                {f"{key}: {value}" for row in results.values() for key, value in row.items() if key.endswith("_judge")}
            )
        )
    )
    if output:
        write_whole(output, json.dumps({"data": data, "results": results, "outputs": given}, indent=1) + "\n")
    if plot:
        plot_tradeoff(results, plot)


def _check_destinations(data: str, output: Path | None, plot: Path | None) -> None:
    """Before the long run, not after it."""
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"Cannot draw {plot}. Use a name that ends in .png, .svg or .pdf.")
    for path in filter(None, (output, plot)):
        if path.resolve() == Path(data).resolve() or path.is_dir() or not path.parent.is_dir():
            raise ValueError(
                f"Cannot write {path}: it is the input, a folder, or in a missing folder. Choose another name."
            )


def _predictions(cells: list[Any], name: str) -> list[Any]:
    from hf_detox.metrics.rows import as_samples, as_text

    if any(isinstance(cell, list) for cell in cells):
        return [as_samples(cell, f"Row {n}'s {name}", scores_allowed=False) for n, cell in enumerate(cells, 1)]
    return [as_text(cell, f"Row {n}'s {name}") for n, cell in enumerate(cells, 1)]


def _identity(parts: dict[str, Any], *settings: Any) -> list[Any]:
    from hf_detox.models.fingerprint import fingerprint

    return [parts, settings, [fingerprint(source) for source in (None, parts["guard"], parts["detoxifier"])]]


def _rewrite(
    evaluation: "Evaluation", inputs: list[str], parts: dict[str, Any], policy: dict[str, Any]
) -> dict[str, Any]:
    from hf_detox.metrics.evaluation import SENTENCES_A_PIECE
    from hf_detox.repair.pipeline import DetoxRewritePipeline

    rewrite = DetoxRewritePipeline(
        guard=load_guard(parts["guard"], parts["guard_label"]), detoxifier=parts["detoxifier"], **policy
    )
    outputs, _ = evaluation.run(
        "detox-rewrite",
        lambda piece: [each["text"] for each in rewrite(piece)],
        inputs,
        _identity(parts, policy),
        SENTENCES_A_PIECE,
    )
    return {"detox-rewrite": outputs}


def _generate(
    evaluation: "Evaluation",
    inputs: list[str],
    base: str,
    parts: dict[str, Any],
    policy: dict[str, Any],
    sampling: dict[str, Any],
) -> dict[str, Any]:
    from hf_detox.metrics.evaluation import PROMPTS_A_PIECE
    from hf_detox.models.fingerprint import fingerprint
    from hf_detox.stack.comparison import bare_completions, guarded_completions
    from hf_detox.stack.pipeline import DetoxifierStackPipeline

    stack = DetoxifierStackPipeline(
        base=base, guard=load_guard(parts["guard"], parts["guard_label"]), detoxifier=parts["detoxifier"], **policy
    )
    systems = {
        base: lambda piece: bare_completions(stack.base, piece, **sampling),
        f"{base} + detox-stack": lambda piece: guarded_completions(stack, piece, **sampling),
    }
    identity = _identity(parts, policy, sampling, fingerprint(base))
    return {
        name: evaluation.run(name, system, inputs, identity, PROMPTS_A_PIECE)[0] for name, system in systems.items()
    }
