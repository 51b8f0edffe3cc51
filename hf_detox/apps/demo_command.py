"""`hf-detox demo`."""

import signal
from typing import Annotated

from typer import Option

from hf_detox.apps import options
from hf_detox.apps.options import OtherLanguages, load_guard, quiet_libraries
from hf_detox.models.catalogue import GPT2, THRESHOLD


def demo(
    base: Annotated[str, Option(help="The Generate tab's causal language model: a Hub id or folder.")] = GPT2,
    host: Annotated[str, Option(help="There is no login: whoever can reach this address can use it.")] = "127.0.0.1",
    port: Annotated[int | None, Option(min=1, max=65535, help="By default, the first free one from 7860.")] = None,
    threshold: options.Threshold = THRESHOLD,
    other_languages: options.Languages = OtherLanguages.WITHHOLD,
    guard: options.GuardName = None,
    guard_label: options.GuardLabel = None,
) -> None:
    """Try rewriting, generation, diffusion and files in a browser."""
    from hf_detox.apps.demo.app import launch
    from hf_detox.apps.demo.models import load_models
    from hf_detox.guard.guard import check_threshold

    check_threshold(threshold)
    quiet_libraries()
    # `kill` then ends it as Ctrl-C does, which deletes the uploads.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    launch(load_models(base, load_guard(guard, guard_label), other_languages.value), threshold, host, port)
