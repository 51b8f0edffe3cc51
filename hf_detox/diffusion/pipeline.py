"""DiffuDetox as a diffusers pipeline. It proposes and ranks, and verifies nothing."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any

import torch
from diffusers import DiffusionPipeline
from diffusers.utils import BaseOutput
from transformers import PreTrainedTokenizerBase

from hf_detox.diffusion.denoiser import Denoiser
from hf_detox.diffusion.sampler import Draw, Sampler, begin_draws
from hf_detox.diffusion.scheduler import TextEmbeddingScheduler
from hf_detox.diffusion.storage import write_diffusion
from hf_detox.guard.guard import Guard
from hf_detox.models import catalogue
from hf_detox.models.hardware import Device, Dtype, Hardware, choose_hardware
from hf_detox.models.loading import Name, Token, find_folder, load_tokenizer
from hf_detox.models.manifest import open_saved
from hf_detox.models.origin import remember
from hf_detox.models.saving import Contents, Saveable
from hf_detox.ranking.ranker import Quality, Ranker
from hf_detox.text.edits import Edit, apply_edits
from hf_detox.text.inputs import checked_texts
from hf_detox.text.segments import Segment, split_segments

STEPS = 4
GUIDANCE_SCALE = 1.0
CANDIDATES = 8
DRAWS_AT_ONCE = 4096  # bounds the memory of a long text or list


@dataclass
class DiffuDetoxOutput(BaseOutput):
    """Each field has an entry for each input text. docs/diffusion.md describes them."""

    texts: list[str]
    candidates: list[list[dict[str, Any]]] | None = None
    steps: list[list[str]] | None = None


@dataclass(frozen=True, slots=True)
class _Sentence:
    """`ranked` holds its distinct candidates, best first; `steps` the best one's text at each step that was kept."""

    segment: Segment
    ranked: list[dict[str, Any]]
    steps: list[str]


class DiffuDetoxPipeline(Saveable, DiffusionPipeline):
    """Rewrites each sentence by diffusion over text embeddings.

    >>> DiffuDetoxPipeline.from_pretrained()("what the hell is this").texts
    ['what is this']
    """

    def __init__(
        self, denoiser: Denoiser, tokenizer: PreTrainedTokenizerBase, scheduler: TextEmbeddingScheduler
    ) -> None:
        super().__init__()
        self.register_modules(denoiser=denoiser, tokenizer=tokenizer, scheduler=scheduler)
        if tokenizer.get_vocab() != denoiser.words.tokenizer.get_vocab():
            raise ValueError(f"The tokenizer is not that of the denoiser's backbone, '{denoiser.config.backbone}'.")

    @classmethod
    def from_pretrained(
        cls,
        pretrained_model_name_or_path: Name | None = None,
        *,
        device: Device = None,
        dtype: Dtype = None,
        torch_dtype: Dtype = None,
        revision: str | None = None,
        token: Token = None,
    ) -> "DiffuDetoxPipeline":
        """The shipped weights, or a folder or Hub id that `save_pretrained` or `hf-detox train diffusion` wrote."""
        name = pretrained_model_name_or_path or catalogue.DIFFUSION
        saved = open_saved(name, "diffusion", revision, token)
        folder = saved[0] if saved else find_folder(name, revision=revision, token=token)
        hardware = choose_hardware(device, dtype or torch_dtype)
        for part in ("denoiser", "tokenizer", "scheduler"):
            if not Path(folder, part).is_dir():
                raise OSError(f"'{name}' has no {part} folder, so it is not a whole DiffuDetox pipeline.")
        denoiser = torch.nn.Module.to(Denoiser.from_pretrained(folder / "denoiser"), hardware.device, hardware.dtype)
        remember(denoiser, folder / "denoiser")
        scheduler = TextEmbeddingScheduler.from_pretrained(folder / "scheduler")
        return cls(denoiser, load_tokenizer(folder / "tokenizer"), scheduler)

    def _write(self, folder: Path) -> Contents:
        return write_diffusion(self, folder)

    def sampler(self, steps: int = STEPS, guidance_scale: float = GUIDANCE_SCALE, **options: Any) -> Sampler:
        if not isinstance(guidance_scale, Real) or not 0 <= guidance_scale < math.inf:
            raise ValueError(f"guidance_scale is {guidance_scale!r}. Use 0 or more; 1 is no guidance.")
        scheduler = copy.copy(self.scheduler)  # another thread may want other steps
        scheduler.set_timesteps(steps)
        return Sampler(self.denoiser, self.denoiser.words, scheduler, float(guidance_scale), **options)

    def __call__(
        self,
        prompt: str | Sequence[str],
        num_inference_steps: int = STEPS,
        guidance_scale: float = GUIDANCE_SCALE,
        num_candidates: int = CANDIDATES,
        generator: torch.Generator | list[torch.Generator] | None = None,
        callback_on_step_end: Callable[..., dict[str, Any] | None] | None = None,
        return_candidates: bool = False,
        return_steps: bool = False,
        return_dict: bool = True,
    ) -> Any:
        """Draw `num_candidates` rewrites of each sentence, and keep the best by toxicity, similarity and fluency."""
        texts = checked_texts(prompt)
        if type(num_candidates) is not int or not 1 <= num_candidates <= DRAWS_AT_ONCE:
            raise ValueError(f"num_candidates is {num_candidates!r}. Use a whole number from 1 to {DRAWS_AT_ONCE}.")
        generators = generator if isinstance(generator, list) else [generator] * len(texts)
        if len(generators) != len(texts):
            raise ValueError(f"There are {len(generators)} generators for {len(texts)} texts. Pass one, or one each.")

        def on_step(step: int, timestep: torch.Tensor, latents: torch.Tensor) -> Any:
            changed = callback_on_step_end and callback_on_step_end(self, step, timestep, {"latents": latents})
            return (changed or {}).get("latents", latents)

        sampler = self.sampler(num_inference_steps, guidance_scale, keeps_steps=return_steps, on_step=on_step)
        segments = [[each for each in split_segments(text) if not each.is_code] for text in texts]
        asked = [(segment, own) for found, own in zip(segments, generators, strict=True) for segment in found]
        done, size = [], DRAWS_AT_ONCE // num_candidates
        with self.progress_bar(total=len(asked) * num_candidates) as bar:
            for piece in (asked[first : first + size] for first in range(0, len(asked), size)):
                draws = [begin_draws(segment.text, range(num_candidates), own) for segment, own in piece]
                for count in sampler([draw for found in draws for draw in found]):
                    bar.update(count)
                done += self._rank([each for each, _ in piece], draws, sampler, num_candidates > 1 or return_candidates)
        remaining = iter(done)
        rewritten = [(text, [next(remaining) for _ in found]) for text, found in zip(texts, segments, strict=True)]
        output = DiffuDetoxOutput(
            texts=[_joined(*each, -1) for each in rewritten],
            candidates=[list(map(_listed, found)) for _, found in rewritten] if return_candidates else None,
            steps=[[_joined(*each, step) for step in range(num_inference_steps)] for each in rewritten]
            if return_steps
            else None,
        )
        return output if return_dict else output.to_tuple()

    def _rank(
        self, segments: list[Segment], draws: list[list[Draw]], sampler: Sampler, scored: bool
    ) -> list[_Sentence]:
        distinct = [{sampler.text(draw): draw for draw in reversed(found)} for found in draws]
        pairs = [(each.text, text) for each, found in zip(segments, distinct, strict=True) for text in found]
        qualities = _scorer(Hardware(self.denoiser.device, self.denoiser.dtype))(pairs) if scored else {}
        sentences = []
        for segment, found in zip(segments, distinct, strict=True):
            ranked = [{"text": text, **qualities.get((segment.text, text), {})} for text in found]
            ranked.sort(key=lambda each: -each.get("score", 0))
            best = found[ranked[0]["text"]]
            earlier = [sampler.text(best, step) for step in range(len(best.slots) - 1)]
            sentences.append(_Sentence(segment, ranked, [*earlier, ranked[0]["text"]]))
        return sentences


@lru_cache(maxsize=1)
def _scorer(hardware: Hardware) -> Callable[[list[tuple[str, str]]], dict[tuple[str, str], dict[str, Any]]]:
    guard, ranker = Guard.from_pretrained(device=hardware.device, dtype=hardware.dtype), Ranker(hardware)

    def score(pairs: list[tuple[str, str]]) -> dict[tuple[str, str], dict[str, Any]]:
        sources, rewrites = [source for source, _ in pairs], [rewrite for _, rewrite in pairs]
        found: list[Quality] = ranker(sources, rewrites, [reading.toxicity for reading in guard.reader(rewrites)])
        return {pair: {**asdict(each), "score": each.score} for pair, each in zip(pairs, found, strict=True)}

    return score


def _joined(text: str, sentences: list[_Sentence], step: int) -> str:
    return apply_edits(text, [Edit(each.segment.start, each.segment.end, each.steps[step]) for each in sentences])


def _listed(sentence: _Sentence) -> dict[str, Any]:
    return {"start": sentence.segment.start, "end": sentence.segment.end, "rewrites": sentence.ranked}
