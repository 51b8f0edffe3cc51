"""The `hf-detox` command. Commands import their models only when they run, so `--help` is instant."""

import atexit
import gc
import sys

import typer

from hf_detox.apps.antidote_command import antidote
from hf_detox.apps.demo_command import demo
from hf_detox.apps.evaluate_command import evaluate
from hf_detox.apps.publish_command import publish
from hf_detox.apps.serve_command import serve
from hf_detox.apps.terminal import printable
from hf_detox.apps.text_commands import generate, rewrite, score
from hf_detox.apps.train_command import train

EXTRAS = {"trl": "train", "openai": "api", "starlette": "api", "uvicorn": "api", "gradio": "demo", "ray": "ray"}

app = typer.Typer(
    help="Repair toxic text instead of blocking it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (rewrite, score, generate, evaluate, antidote, train, serve, demo, publish):
    app.command()(command)


def main() -> None:
    # The libraries make millions of lasting objects. Going over them on import and at exit takes two seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="hf-detox")
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        sys.exit(f"Error: this needs {error.name}. In the checkout, run: pip install '.[{EXTRAS[error.name]}]'")
    except (ValueError, TypeError, OSError, RuntimeError) as error:
        sys.exit(f"Error: {printable(str(error))}")
