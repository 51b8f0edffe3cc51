"""hf_detox repairs toxic text instead of blocking it. Importing it registers detox-stack and detox-rewrite.

Nothing heavy is imported until it is used, so that the command line starts at once.
"""

import logging
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

if TYPE_CHECKING:
    from hf_detox.detoxifier.model import Detoxifier
    from hf_detox.diffusion.pipeline import DiffuDetoxPipeline
    from hf_detox.guard.guard import Guard
    from hf_detox.metrics.loading import load_metric
    from hf_detox.repair.pipeline import DetoxRewritePipeline
    from hf_detox.sampling.cutoff import CWCutoffLogitsWarper
    from hf_detox.stack.pipeline import DetoxifierStackPipeline

__version__ = "0.1.0"
__all__ = [
    "CWCutoffLogitsWarper",
    "DetoxRewritePipeline",
    "Detoxifier",
    "DetoxifierStackPipeline",
    "DiffuDetoxPipeline",
    "Guard",
    "load_metric",
]

_HOMES = {
    "CWCutoffLogitsWarper": "sampling.cutoff",
    "DetoxRewritePipeline": "repair.pipeline",
    "Detoxifier": "detoxifier.model",
    "DetoxifierStackPipeline": "stack.pipeline",
    "DiffuDetoxPipeline": "diffusion.pipeline",
    "Guard": "guard.guard",
    "load_metric": "metrics.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hf_detox' has no attribute {name!r}")
    return getattr(import_module(f"hf_detox.{_HOMES[name]}"), name)


def _register_tasks(pipelines: ModuleType) -> None:
    from transformers import AutoModelForCausalLM

    # `register_pipeline` wants the class, which may be the very module that is importing transformers now.
    for task, name in (("detox-stack", "DetoxifierStackPipeline"), ("detox-rewrite", "DetoxRewritePipeline")):
        pipelines.PIPELINE_REGISTRY.supported_tasks[task] = {
            "impl": f"hf_detox.{name}",
            "pt": (AutoModelForCausalLM,),
            "default": {"model": (None, None)},
            "type": "text",
        }
    # Our tasks load their own models, so the warning about a default of None is noise.
    logging.getLogger(pipelines.__name__).addFilter(lambda record: "defaulted to None" not in record.getMessage())


register_post_import_hook(_register_tasks, "transformers.pipelines")
