"""Inputs that several tabs share, and their checks."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

SEEDS = 2**32


def threshold_slider(value: float) -> gr.Slider:
    return gr.Slider(
        min(0.05, value), max(0.95, value), value, step=0.05, label="Threshold",
        info="Lower is stricter.",
    )  # fmt: skip


def seed_box() -> gr.Number:
    return gr.Number(0, precision=0, minimum=0, maximum=SEEDS, label="Seed", info="0 gives a new sample each time.")


def chosen_seed(seed: int | None) -> int:
    return seed or random.randint(1, SEEDS)


def example_chosen(examples: dict[str, str], box: gr.Textbox) -> Any:
    """Buttons that fill `box`, and the trigger that follows once they have."""
    chips = gr.Examples([[text] for text in examples.values()], box, example_labels=list(examples), label="Examples")
    return chips.load_input_event.then


def run_on(triggers: Sequence[Any], function: Callable[..., Any], inputs: Sequence[Any], outputs: Any) -> None:
    """A trigger that fires during a run is kept for afterwards, so the page ends on the latest inputs."""
    for trigger in triggers:  # `gr.on` cannot take an example's trigger
        trigger(function, inputs, outputs, trigger_mode="always_last", show_progress="minimal")


def check_text(text: str | None, most_characters: int) -> None:
    """A Textbox's own `max_length` would cut pasted text short without a word."""
    if not text or text.isspace():
        raise ValueError("There is no text yet. Type some, or choose an example.")
    if len(text) > most_characters:
        raise ValueError(f"That is {len(text):,} characters, over this tab's limit of {most_characters:,}. Shorten it.")
