"""The page, and how it is served: no analytics, no outside hosts, a bounded queue and short-lived uploads."""

import os
from tempfile import TemporaryDirectory

import gradio as gr

from hf_detox.apps.demo.diffusion_tab import diffusion_tab
from hf_detox.apps.demo.file_tab import MINUTES_KEPT, MOST_MEGABYTES, file_tab
from hf_detox.apps.demo.generate_tab import generate_tab
from hf_detox.apps.demo.models import Models
from hf_detox.apps.demo.rewrite_tab import rewrite_tab
from hf_detox.apps.demo.style import CSS, THEME
from hf_detox.models.catalogue import THRESHOLD
from hf_detox.models.threads import release_helpers

MOST_WAITING = 20

HEADER = """
<h1>hf_detox</h1>
<p><del>Block</del> <ins>Repair</ins> toxic text. Clean sentences stay as they are, rude ones get a small edit,
and threats are withheld.</p>
"""
FOOTER = """
<p>English only. The examples hold rude language. Every score is the opinion of a small guard model, which often
misses sarcasm and veiled threats, and a rewrite can change the meaning. What you type is not stored.</p>
"""


def build_page(models: Models, threshold: float) -> gr.Blocks:
    """Tabs open on a worked example, so building the page also loads every model before the first visitor."""
    with gr.Blocks(title="hf_detox", analytics_enabled=False, delete_cache=(30, 60 * MINUTES_KEPT)) as page:
        gr.HTML(HEADER, elem_id="header")
        with gr.Tab("Rewrite", elem_id="rewrite"):
            rewrite_tab(models, threshold)
        with gr.Tab("Generate", elem_id="generate"):
            generate_tab(models, threshold)
        with gr.Tab("Diffusion", elem_id="diffusion"):
            diffusion_tab(models.diffusion)
        with gr.Tab("File", elem_id="file"):
            file_tab(models, threshold)
        gr.HTML(FOOTER, elem_classes="aside")
    return page.queue(max_size=MOST_WAITING, api_open=False)  # an open API would bypass the queue


def launch(models: Models, threshold: float = THRESHOLD, host: str | None = None, port: int | None = None) -> None:
    """Serve until interrupted. Without `host` Gradio takes 127.0.0.1, or the address that Spaces gives it."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # the argument to Blocks covers only that page
    # Gradio's own folder for uploads can be read by every user of the machine.
    with TemporaryDirectory(prefix="hf-detox-demo-") as uploads:
        os.environ["GRADIO_TEMP_DIR"] = uploads
        page = build_page(models, threshold)
        release_helpers()
        page.launch(
            server_name=host, server_port=port, theme=THEME, css=CSS, footer_links=[],
            max_file_size=f"{MOST_MEGABYTES}mb",
            share=False, ssr_mode=False, run_history=False, enable_monitoring=False,
        )  # fmt: skip
