"""File: upload a table, and download it with the repaired text beside the original."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from hf_detox.apps.bulk.job import Job
from hf_detox.apps.bulk.run import rewrite_file
from hf_detox.apps.bulk.task import Task
from hf_detox.apps.demo.controls import threshold_slider
from hf_detox.apps.demo.models import BOTH, Models
from hf_detox.apps.demo.rewrite_tab import EXAMPLES
from hf_detox.apps.demo.views import edits_of, show
from hf_detox.repair.checking import Policy
from hf_detox.tables.formats import FORMATS
from hf_detox.tables.writing import write_rows

MOST_MEGABYTES = 1
MOST_ROWS = 1_000
MOST_CHARACTERS = 200_000
MINUTES_KEPT = 10
ROWS_SHOWN = 5

WAITING = "The download keeps your columns, and adds the repaired text, a status, a reason and the scores."


def check_size(source: Path, output: Path, column: str | None) -> None:
    """The limit on bytes is not enough: workbooks and Parquet files are compressed."""
    rows = list(islice(Job(source, output, Task("rewrite"), column).table(), MOST_ROWS + 1))
    if len(rows) > MOST_ROWS or sum(len(str(cell)) for row in rows for cell in row.values()) > MOST_CHARACTERS:
        raise ValueError(
            f"{source.name} is over the demo's limit of {MOST_ROWS:,} rows and {MOST_CHARACTERS:,} characters. "
            "Upload a part of it, or run hf-detox rewrite --input, which takes any size."
        )


def file_tab(models: Models, first_threshold: float) -> None:
    def example_table() -> str | None:
        """Written on each request, since the file of a `gr.Examples` would expire with the uploads."""
        with TemporaryDirectory() as folder:
            path = Path(folder, "comments.csv")
            write_rows(path, ["id", "text"], ({"id": at, "text": text} for at, text in enumerate(EXAMPLES.values(), 1)))
            return upload.move_resource_to_block_cache(path)

    def cleared() -> tuple[str, Any]:
        return show.blank("Result", WAITING), gr.DownloadButton(value=None, visible=False)

    def repair(path: str | None, column: str | None, method: str, threshold: float) -> tuple[str, Any]:
        if path is None:
            return show.notice("There is no file yet. Upload one, or choose the example."), cleared()[1]
        source, column = Path(path), (column or "").strip() or None
        if not source.exists():
            return show.notice(f"Uploads are deleted after {MINUTES_KEPT} minutes. Upload it again."), cleared()[1]
        policy, progress = Policy(threshold, models.other_languages), gr.Progress()
        with TemporaryDirectory() as folder:
            # Plain lines would have no room for a row's status.
            output = Path(folder, f"{source.stem}.detox{source.suffix.lower().replace('.txt', '.csv')}")
            try:
                check_size(source, output, column)
                pipeline = models.rewriters[method]
                summary = rewrite_file(
                    source, output, column, pipeline, policy, lambda *done: progress(done, unit="rows")
                )
            except (ValueError, OSError) as error:
                message = str(error).replace(str(source), source.name).replace("with --column", "in the Column box")
                return show.notice(message), cleared()[1]
            kept = download.move_resource_to_block_cache(output)  # where it expires with the uploads
        changed = [(each, edits_of(each.result)) for each in summary.doubtful[:ROWS_SHOWN]]
        return show.table(summary, changed), gr.DownloadButton(f"Download {output.name}", kept, visible=True)

    gr.Markdown(
        f"Repair a table of up to {MOST_ROWS:,} rows and {MOST_MEGABYTES} MB: {', '.join(FORMATS)}. "
        f"Your file and its result are deleted after {MINUTES_KEPT} minutes."
    )
    with gr.Row():
        with gr.Column(scale=2):
            upload = gr.File(label="Table", file_types=list(FORMATS), height=150)
            example = gr.Button("Use an example table", size="md")
            column = gr.Textbox(label="Column", placeholder="Needed only if several hold text", max_lines=1)
            with gr.Accordion("Settings", open=False):
                method = gr.Radio(
                    list(models.rewriters), value=BOTH, label="Method",
                    info="With both, diffusion tries first, and the Detoxifier takes what is left.",
                )  # fmt: skip
                threshold = threshold_slider(first_threshold)
            button = gr.Button("Repair the file", variant="primary")
        with gr.Column(scale=3):
            result = gr.HTML(show.blank("Result", WAITING), elem_classes="results")
            download = gr.DownloadButton(visible=False, variant="primary")
    example.click(example_table, None, upload, show_progress="hidden")
    upload.change(cleared, None, [result, download], show_progress="hidden")
    button.click(repair, [upload, column, method, threshold], [result, download], show_progress_on=result)
