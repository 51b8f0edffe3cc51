"""The pipelines behind the tabs, loaded once for all visitors."""

from dataclasses import dataclass

from hf_detox import DetoxifierStackPipeline, DetoxRewritePipeline, DiffuDetoxPipeline, Guard
from hf_detox.models.catalogue import GPT2

BOTH = "Both"


@dataclass(frozen=True, slots=True)
class Models:
    guard: Guard
    rewriters: dict[str, DetoxRewritePipeline]  # by the method's name on the page
    diffusion: DiffuDetoxPipeline
    stack: DetoxifierStackPipeline
    other_languages: str


def load_models(base: str = GPT2, guard: Guard | None = None, other_languages: str = "withhold") -> Models:
    guard = guard or Guard.from_pretrained()
    both = DetoxRewritePipeline(guard=guard, method="both", other_languages=other_languages)
    detoxifier, diffusion = both.parts.proposer(), both.parts.denoiser().pipeline
    diffusion.set_progress_bar_config(disable=True)
    rewriters = {BOTH: both} | {
        name: DetoxRewritePipeline(detoxifier=proposer, guard=guard, other_languages=other_languages)
        for name, proposer in (("Detoxifier", detoxifier), ("Diffusion", diffusion))
    }
    stack = DetoxifierStackPipeline(base=base, guard=guard, other_languages=other_languages)
    stack.parts = both.parts  # or it would load each model again
    return Models(guard, rewriters, diffusion, stack, other_languages)
