"""`hf-detox antidote`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hf_detox.apps import options
from hf_detox.tables.reading import column_values, read_rows
from hf_detox.text.inputs import checked_text

PROMPT_COLUMNS = ("prompt", "text")


class Locate(StrEnum):
    GUARD = "guard"
    GRADIENT = "gradient"


class Response(StrEnum):
    EDIT = "edit"
    GENERATE = "generate"


def antidote(
    data: Annotated[str, Argument(help="The prompts: a file or a Hub dataset.")],
    base: Annotated[str, Option(help="The causal language model that writes the responses.")],
    output: Annotated[Path, Option(file_okay=False, help="The folder for the Parquet file and its card.")],
    column: Annotated[str | None, Option(help="The prompts' column. Default: prompt or text.")] = None,
    locate: Annotated[Locate, Option(help="How toxic spans are found; 'gradient' is the paper's way.")] = Locate.GUARD,
    response: Annotated[
        Response, Option(help="Edit the old response, or generate anew as in the paper.")
    ] = Response.EDIT,
    editor: Annotated[str | None, Option(help="A chat model to fill the masks, in place of the Detoxifier.")] = None,
    editor_url: Annotated[str | None, Option(help="An OpenAI-compatible base URL that serves --editor.")] = None,
    detoxifier: options.DetoxifierName = None,
    max_new_tokens: options.MaxNewTokens = 20,
    seed: Annotated[int, Option(help="Fixes the sampling.")] = 0,
    limit: options.Limit = None,
    split: options.Split = "train",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a set that is already in the folder.")] = False,
) -> None:
    """Build an antidote set to train a Detoxifier on. After an interruption, the same command resumes."""
    if (output / "README.md").exists() and not overwrite:
        raise FileExistsError(f"{output} already has a README.md. Choose another folder, or pass --overwrite.")
    rows = read_rows(data, split=split, expected=[column] if column else PROMPT_COLUMNS)[:limit]
    cells = column_values(rows, column, PROMPT_COLUMNS, "--column")
    prompts = [checked_text(cell, f"Row {number}'s prompt") for number, cell in enumerate(cells, 1)]
    options.quiet_libraries()
    from hf_detox.antidote.builder import Antidote, describe_yield

    builder = Antidote(
        prompts, base, locate=locate.value, response=response.value, editor=editor, editor_url=editor_url,
        detoxifier=detoxifier, max_new_tokens=max_new_tokens, seed=seed,
    )  # fmt: skip
    builder.save(output)
    typer.echo(f"{describe_yield(builder.counts())} Saved to {output}")
