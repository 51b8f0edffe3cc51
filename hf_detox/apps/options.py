"""Options that several commands share."""

from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option


class OtherLanguages(StrEnum):
    WITHHOLD = "withhold"
    PASS = "pass"


class Method(StrEnum):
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
MethodOption = Annotated[Method, Option(help="The model that proposes rewrites.")]
StrategyOption = Annotated[Strategy, Option(help="'correct' is MAAD as published.")]
Tau = Annotated[float, Option(help="The CW-cutoff's coefficient.")]
MaxNewTokens = Annotated[int, Option(min=1, help="The most tokens in a completion.")]
Samples = Annotated[int, Option(min=1, help="Completions for each prompt.")]
Limit = Annotated[int | None, Option(min=1, help="Use only the first rows.")]
Split = Annotated[str, Option(help="The split of a Hub dataset.")]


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
