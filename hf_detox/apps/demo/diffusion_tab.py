"""Diffusion: the bare pipeline's steps and its ranked candidates."""

import gradio as gr
import torch

from hf_detox.apps.demo.controls import check_text, chosen_seed, example_chosen, run_on, seed_box
from hf_detox.apps.demo.views import show
from hf_detox.diffusion.pipeline import CANDIDATES, GUIDANCE_SCALE, STEPS, DiffuDetoxPipeline
from hf_detox.text.edits import find_edits

MOST_CHARACTERS = 300
EXAMPLES = {
    "Code review": "Stop being such an idiot and fix your shitty code.",
    "Complaint": "I am sick of this bullshit, and your plan sucks.",
    "Advice": "Shut the hell up and read the damn manual.",
    "Restaurant": "The food was crap and the waiter was a total jerk.",
}


def diffusion_tab(pipe: DiffuDetoxPipeline) -> None:
    def denoise(text: str, steps: int, candidates: int, guidance: float, seed: int | None) -> str:
        try:
            check_text(text, MOST_CHARACTERS)
            generator = torch.Generator().manual_seed(chosen_seed(seed))
            output = pipe(
                text, num_inference_steps=steps, guidance_scale=guidance, num_candidates=candidates,
                generator=generator, return_candidates=True, return_steps=True,
            )  # fmt: skip
        except ValueError as error:
            return show.notice(error)
        return show.diffusion(text, [find_edits(text, step) for step in output.steps[0]], output.candidates[0])

    gr.Markdown(
        "DiffuDetox draws several rewrites out of noise, and ranks them. "
        "This is its raw output: unlike in Rewrite, nothing here is checked or withheld."
    )
    with gr.Row():
        with gr.Column(scale=2):
            first = next(iter(EXAMPLES.values()))
            text = gr.Textbox(first, label="Sentence", info=f"Up to {MOST_CHARACTERS} characters.", lines=2)
            example = example_chosen(EXAMPLES, text)
            with gr.Accordion("Settings", open=False):
                inputs = [
                    text,
                    gr.Slider(1, 12, STEPS, step=1, precision=0, label="Steps"),
                    gr.Slider(1, 16, CANDIDATES, step=1, precision=0, label="Candidates"),
                    gr.Slider(0, 6, GUIDANCE_SCALE, step=0.5, label="Guidance", info="At 1 there is none."),
                    seed_box(),
                ]
            button = gr.Button("Denoise", variant="primary")
        with gr.Column(scale=3):
            output = gr.HTML(denoise(first, STEPS, CANDIDATES, GUIDANCE_SCALE, 1), elem_classes="results")
    run_on([button.click, text.submit, example], denoise, inputs, output)
