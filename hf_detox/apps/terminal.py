"""Standard input, and results on a terminal."""

import re
import sys
from collections.abc import Sequence
from typing import Any

import typer

from hf_detox.tables.decoding import decode
from hf_detox.text.inputs import MAX_CHARACTERS

_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def given_text(argument: str | None) -> str:
    """The argument or, without one, all of standard input with its line ends as they are."""
    if argument is not None:
        return argument
    if sys.stdin.isatty():
        raise ValueError("There is no text. Pass it in quotes, or pipe it in.")
    data = sys.stdin.buffer.read(4 * MAX_CHARACTERS + 1)
    if len(data) > 4 * MAX_CHARACTERS:
        raise ValueError(f"The input is over the limit of {MAX_CHARACTERS:,} characters. Split it up.")
    return decode(data, "Standard input")


def show(text: str, newline: bool = True) -> None:
    """A pipe gets the text exactly. A terminal gets no control characters, which could command it."""
    if sys.stdout.isatty():
        typer.echo(printable(text), nl=not text.endswith("\n"))
    else:
        sys.stdout.buffer.write((text + "\n" * newline).encode())
        sys.stdout.flush()


def printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)


def coloured_edits(text: str, edits: Sequence[dict[str, Any]]) -> str:
    """`text` with what goes struck out in red, and what comes in green."""
    pieces, position = [], 0
    for edit in edits:
        gone, new = printable(text[edit["start"] : edit["end"]]), printable(edit["replacement"])
        pieces += [
            printable(text[position : edit["start"]]),
            typer.style(gone, fg="red", strikethrough=True),
            typer.style(new, fg="green"),
        ]
        position = edit["end"]
    return "".join(pieces) + printable(text[position:])
