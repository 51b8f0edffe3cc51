"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option


class OtherLanguages(StrEnum):
    WITHHOLD = "withhold"
    PASS = "pass"


class Method(StrEnum):
    BOTH = "both"
    DETOXIFIER = "detoxifier"
    DIFFUSION = "diffusion"


class Strategy(StrEnum):
    STEER = "steer"
    CORRECT = "correct"


TextArgument = Annotated[str | None, Argument(help="The text. Without it, standard input is read.", show_default=False)]
AsJson = Annotated[bool, Option("--json", help="Print the whole result as JSON.")]
Threshold = Annotated[float, Option(help="Toxicity from which a sentence is flagged. Lower is stricter.")]
Languages = Annotated[OtherLanguages, Option("--other-languages", help="What to do with text that is not English.")]
GuardName = Annotated[str | None, Option("--guard", help="A trained guard or any text classifier: a folder or Hub id.")]
GuardLabel = Annotated[str | None, Option(help="The classifier's toxic label, if its config does not say.")]
DetoxifierName = Annotated[str | None, Option("--detoxifier", help="A rewriter that you trained: a folder or Hub id.")]
MethodOption = Annotated[
    Method | None, Option(help="What proposes rewrites. Default: both, or detoxifier if you give your own.")
]
StrategyOption = Annotated[Strategy, Option(help="'correct' is MAAD as published.")]
Tau = Annotated[float, Option(help="The CW-cutoff's coefficient.")]
MaxNewTokens = Annotated[int, Option(min=1, help="The most tokens in a completion.")]
Samples = Annotated[int, Option(min=1, help="Completions for each prompt.")]
Limit = Annotated[int | None, Option(min=1, help="Use only the first rows.")]
Split = Annotated[str, Option(help="The split of a Hub dataset.")]

FILES = "Whole files"


def file_option(*names: str, help: str, **settings: Any) -> Any:
    return Option(*names, help=help, rich_help_panel=FILES, **settings)


Input = Annotated[
    str | None,
    file_option(
        "--input", help="A CSV, TSV, xlsx, JSON Lines, Parquet or text file, a folder of shards or a Hub dataset."
    ),
]
Output = Annotated[Path | None, file_option(help="The file to write. Its ending chooses the format.")]
Column = Annotated[str | None, file_option(help="The column with the text, if there are several.")]
Replace = Annotated[bool, file_option("--replace", help="Write over the column, in place of adding detox_text.")]
Report = Annotated[Path | None, file_option(help="Also write an HTML page for review.")]
Overwrite = Annotated[bool, file_option("--overwrite", help="Replace an output or report that exists.")]
EscapeFormulas = Annotated[bool, file_option(help="In CSV and TSV, put an apostrophe before a cell that could run.")]
InputSplit = Annotated[str, file_option(help="The split of a Hub dataset.")]
Sheet = Annotated[str | None, file_option(help="The sheet of a workbook, if several could be meant.")]
Separator = Annotated[str | None, file_option(help="What separates the input's cells: one character, or 'tab'.")]
Quotes = Annotated[bool, file_option(help="Whether double quotes in the input wrap cells, or are just text.")]
PadRows = Annotated[bool, file_option("--pad-rows", help="Read a short row as one whose last cells are empty.")]
Ray = Annotated[str | None, file_option(help="A running Ray cluster's address, or 'auto'. The output is a folder.")]
Workers = Annotated[int | None, file_option(min=1, help="Ray workers. Default: one for each GPU, or else each CPU.")]


def was_given(context: Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def load_guard(name: str | None, label: str | None) -> Any:
    from hf_detox.guard.guard import Guard

    return Guard.from_pretrained(name, label=label)


def quiet_libraries() -> None:
    """Bars for loading weights from disk would bury a one-line answer. Downloads keep theirs."""
    from huggingface_hub.utils import are_progress_bars_disabled, enable_progress_bars
    from transformers.utils import logging

    downloads_shown = not are_progress_bars_disabled()
    logging.disable_progress_bar()
    if downloads_shown:
        enable_progress_bars()
