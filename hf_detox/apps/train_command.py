"""`hf-detox train`."""

from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hf_detox.apps.options import quiet_libraries
from hf_detox.models import catalogue


class Model(StrEnum):
    GUARD = "guard"
    DETOXIFIER = "detoxifier"
    DIFFUSION = "diffusion"
    RANKER = "ranker"
    RISK = "risk"
    TOXICITY_JUDGE = "toxicity-judge"
    FLUENCY_JUDGE = "fluency-judge"


# The module in hf_detox.training, and the backbone and epochs of the shipped weights.
RECIPES = {
    Model.GUARD: ("guard", catalogue.MINILM, 2),
    Model.DETOXIFIER: ("detoxifier", catalogue.SMOLLM, 1),
    Model.DIFFUSION: ("diffusion", catalogue.MINILM, 2.5),
    Model.RANKER: ("ranker", catalogue.DISTILBERT, 1),
    Model.RISK: ("risk", catalogue.MINILM, 2),
    Model.TOXICITY_JUDGE: ("judges", catalogue.ROBERTA, 2),
    Model.FLUENCY_JUDGE: ("judges", catalogue.ROBERTA, 3),
}


def train(
    model: Annotated[Model, Argument(help="What to train.")],
    output: Annotated[Path, Option(file_okay=False, help="The folder to write the weights to.")],
    data: Annotated[
        Path | None, Option(exists=True, file_okay=False, help="The data folder; see docs/training.md.")
    ] = None,
    pairs: Annotated[
        str | None, Option(help="For the two rewriters: your own table with the columns toxic and neutral.")
    ] = None,
    backbone: Annotated[
        str | None, Option(help="The model to start from. Default: that of the shipped weights.")
    ] = None,
    epochs: Annotated[float | None, Option(min=0.001, help="Default: those of the shipped weights.")] = None,
    antidote: Annotated[str | None, Option(help="For the Detoxifier: an antidote set to train on as well.")] = None,
    checkpoints: Annotated[Path | None, Option(file_okay=False, help="Default: OUTPUT/checkpoints.")] = None,
    save_steps: Annotated[int, Option(min=1, help="Steps between checkpoints.")] = 100,
    max_steps: Annotated[int, Option(help="Stop each phase early, to try a recipe.", show_default=False)] = -1,
) -> None:
    """Train one of the models. After an interruption, the same command resumes."""
    if antidote and model is not Model.DETOXIFIER:
        raise ValueError("--antidote is only for `hf-detox train detoxifier`.")
    if pairs and model not in (Model.DETOXIFIER, Model.DIFFUSION):
        raise ValueError("--pairs is only for `hf-detox train detoxifier` and `hf-detox train diffusion`.")
    if data is None and not pairs:
        raise ValueError("There is nothing to train on. Give --data, or --pairs for one of the two rewriters.")
    quiet_libraries()
    from hf_detox.training.runs import Run

    module, usual_backbone, usual_epochs = RECIPES[model]
    run = Run(
        data or output,  # which holds no corpus
        output,
        checkpoints or output / "checkpoints",
        backbone or usual_backbone,
        epochs or usual_epochs,
        max_steps,
        save_steps,
    )
    trainer = getattr(import_module(f"hf_detox.training.{module}"), f"train_{model.name.lower()}")
    trainer(run, **{name: value for name, value in (("pairs", pairs), ("antidote", antidote)) if value})
    typer.echo(f"Saved to {output}")
