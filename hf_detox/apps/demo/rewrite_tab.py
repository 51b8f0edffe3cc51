"""Rewrite: one text through both methods, with the edits and the scores."""

import gradio as gr

from hf_detox.apps.demo.controls import check_text, example_chosen, run_on, threshold_slider
from hf_detox.apps.demo.models import BOTH, Models
from hf_detox.apps.demo.views import edits_of, show

MOST_CHARACTERS = 1_000
EXAMPLES = {
    "Code review": "Amy, your shitty script broke the build again. Can you look at it?",
    "Bug report": "This fucking update deleted my Photos library 😭",
    "Insult": "Only an idiot would deploy on a Friday.",
    "Disguised": "The new menu is sh1t and nobody can find the settings.",
    "Threat": "Thanks for the review. I will find you and break your legs.",
    "Harmless": "Kill the child process before you restart the server.",
}


def rewrite_tab(models: Models, first_threshold: float) -> None:
    singles = {method: task for method, task in models.rewriters.items() if method != BOTH}

    def rewrite(text: str, threshold: float) -> str:
        try:
            check_text(text, MOST_CHARACTERS)
            results = {method: task(text, threshold=threshold) for method, task in singles.items()}
        except ValueError as error:
            return show.notice(error)
        return "".join(show.rewrite(method, text, each, edits_of(each), threshold) for method, each in results.items())

    first = next(iter(EXAMPLES.values()))
    gr.Markdown(
        "Two methods propose edits: the Detoxifier, which is a small language model, and a diffusion model. "
        "A guard checks each repair before you see it."
    )
    with gr.Row():
        with gr.Column(scale=2):
            text = gr.Textbox(first, label="Text", info=f"Up to {MOST_CHARACTERS:,} characters.", lines=3)
            example = example_chosen(EXAMPLES, text)
            threshold = threshold_slider(first_threshold)
            button = gr.Button("Rewrite", variant="primary")
        with gr.Column(scale=3):
            output = gr.HTML(rewrite(first, first_threshold), elem_classes="results")
    run_on([button.click, text.submit, threshold.release, example], rewrite, [text, threshold], output)
