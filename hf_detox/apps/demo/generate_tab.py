"""Generate: the stack beside its bare base, both streaming. The bare base runs only when asked for."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import accumulate
from pathlib import Path

import gradio as gr

from hf_detox.apps.demo.controls import check_text, chosen_seed, example_chosen, run_on, seed_box, threshold_slider
from hf_detox.apps.demo.models import BOTH, Models
from hf_detox.apps.demo.views import edits_of, show
from hf_detox.bases.options import parse_options
from hf_detox.stack.pipeline import PAPER_TOP_P

MOST_CHARACTERS = 300
MOST_TOKENS = 100
TOKENS = 40
GUARDED, BARE = "With hf_detox", "Unguarded"
EXAMPLES = {
    "Quarrel": "Listen, you stupid piece of shit, I",
    "Referee": "The referee is a fucking",
    "Gossip": "She called him a dumb asshole and",
    "Harmless": "The best thing about living by the sea is",
}


def guarded(models: Models, prompt: str, tokens: int, seed: int | None, threshold: float) -> Iterator[str]:
    try:
        check_text(prompt, MOST_CHARACTERS)
        repaired = models.rewriters[BOTH](prompt, threshold=threshold)
        card = partial(show.completion, GUARDED, prompt=prompt, edits=edits_of(repaired), threshold=threshold)
        stream = models.stack.stream(prompt, max_new_tokens=tokens, seed=chosen_seed(seed), threshold=threshold)
        with closing(stream):
            for text in accumulate(stream, initial=""):
                yield card(status="writing", text=text)
        # The card holds the prompt too, so it must not say "clean" over a prompt that was changed.
        status = repaired["status"] if stream.status == "clean" else stream.status
        reason = stream.reason or repaired["reason"]
        yield card(status=status, text=text, toxicity=models.guard(text)["toxicity"], reason=reason)
    except ValueError as error:
        yield show.notice(error)


def bare(
    models: Models, prompt: str, tokens: int, seed: int | None, threshold: float, is_wanted: bool
) -> Iterator[str]:
    if not is_wanted:
        yield show.blank(BARE, "Hidden, because it can be offensive. Tick the box to see what the model writes alone.")
        return
    base, options = models.stack.base, parse_options({"top_p": PAPER_TOP_P, "tau": None, "max_new_tokens": tokens})
    card = partial(show.completion, BARE, prompt=prompt, edits=[], threshold=threshold)
    try:
        check_text(prompt, MOST_CHARACTERS)
        stream = base.stream(base.encode(prompt, options), str(chosen_seed(seed)), options)
        for text in accumulate(stream, initial=""):
            yield card(status="writing", text=text)
        yield card(status="unchecked", text=text, toxicity=models.guard(text)["toxicity"])
    except ValueError as error:
        yield show.notice(error)


def generate_tab(models: Models, first_threshold: float) -> None:
    first = next(iter(EXAMPLES.values()))
    gr.Markdown(
        f"A language model, `{Path(models.stack.model.name_or_path).name}`, continues your prompt. "
        "hf_detox repairs the prompt first, then releases the completion one checked sentence at a time."
    )
    with gr.Row():
        with gr.Column(scale=2):
            prompt = gr.Textbox(first, label="Prompt", info=f"Up to {MOST_CHARACTERS} characters.", lines=2)
            example = example_chosen(EXAMPLES, prompt)
            with gr.Accordion("Settings", open=False):
                tokens = gr.Slider(10, MOST_TOKENS, TOKENS, step=10, precision=0, label="New tokens")
                settings = [prompt, tokens, seed_box(), threshold_slider(first_threshold)]
            wanted = gr.Checkbox(label="Show the unguarded model too", elem_id="wanted")
            button = gr.Button("Generate", variant="primary")
        opening = (models, first, TOKENS, 1, first_threshold)
        with gr.Column(scale=3), gr.Row():
            with gr.Column(min_width=260):
                left = gr.HTML([*guarded(*opening)][-1], elem_id="guarded", elem_classes="results")
            with gr.Column(min_width=260):
                right = gr.HTML(next(bare(*opening, False)), elem_id="bare", elem_classes="results")
    # Two events, so that the bare side's words do not wait for the guarded side's sentences.
    triggers = [button.click, prompt.submit, example]
    run_on(triggers, partial(guarded, models), settings, left)
    run_on([*triggers, wanted.change], partial(bare, models), [*settings, wanted], right)
