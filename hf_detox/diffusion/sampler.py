"""The reverse process over a batch of sentences, with guidance (Floto et al., equation 5)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import torch
from diffusers.utils.torch_utils import randn_tensor

from hf_detox.diffusion.canvas import SLOTS, Canvas
from hf_detox.diffusion.denoiser import CODE_SIZE, Denoiser
from hf_detox.diffusion.scheduler import TextEmbeddingScheduler
from hf_detox.diffusion.sources import WordTokens
from hf_detox.models.batching import similar_lengths
from hf_detox.models.threads import inference
from hf_detox.text.edits import Span, overlaps
from hf_detox.text.protected import protected_regions

BATCH_SCALE = 0.2  # each word also has three rows of logits
FIRST_NOISE = 0.2
NOISE_STEP = 0.2

StepCallback = Callable[[int, torch.Tensor, torch.Tensor], torch.Tensor]


@dataclass(slots=True)
class Draw:
    """One candidate for one sentence. `slots` holds the rounded prediction of each step that was kept."""

    canvas: Canvas
    locks: list[int]
    noise: torch.Tensor
    slots: list[list[list[int]]] = field(default_factory=list)


def begin_draws(
    text: str, numbers: range, generator: Any, kept: Sequence[Span] = (), banned: Sequence[Span] = ()
) -> list[Draw]:
    """Protected text and `kept` must be copied, and `banned` must not.

    A sentence's first candidate starts from faint noise, which leads to its likeliest rewrite. Later ones start from
    more, up to the paper's standard normal.
    """
    canvas, kept = Canvas.of(text), [*kept, *protected_regions(text)]
    locks = [1 if overlaps(span, kept) else -overlaps(span, banned) for span in canvas.spans]
    noises = randn_tensor(
        (len(numbers), len(locks), SLOTS, CODE_SIZE),
        generator,
        dtype=torch.float32,
        device=getattr(generator, "device", None),
    )
    return [
        Draw(canvas, locks, noise * min(1.0, FIRST_NOISE + NOISE_STEP * number))
        for number, noise in zip(numbers, noises, strict=True)
    ]


@dataclass(frozen=True, slots=True)
class Sampler:
    """`scheduler` has its timesteps set, and is this sampler's own. `guidance_scale` is the paper's w + 1."""

    denoiser: Denoiser
    words: WordTokens
    scheduler: TextEmbeddingScheduler
    guidance_scale: float
    keeps_steps: bool = False
    on_step: StepCallback | None = None

    def __call__(self, draws: Sequence[Draw]) -> Iterator[int]:
        """Fill each draw's `slots`, and yield the size of each batch as it ends."""
        tokens = [self.words(draw.canvas.words()) for draw in draws]
        for indices in similar_lengths(
            [sum(map(len, words)) + 2 for words in tokens], self.denoiser.device, BATCH_SCALE
        ):
            self._denoise([draws[index] for index in indices], [tokens[index] for index in indices])
            yield len(indices)

    def text(self, draw: Draw, step: int = -1) -> str:
        return draw.canvas.decode(draw.slots[step], self.denoiser.config.vocabulary)

    @inference()
    def _denoise(self, draws: list[Draw], tokens: list[list[list[int]]]) -> None:
        device, scheduler = self.denoiser.device, self.scheduler
        sources = self.words.sources(tokens, [lock for draw in draws for lock in draw.locks], device)
        latents, own = torch.cat([draw.noise.to(device) for draw in draws]), self.denoiser.own_codes(sources)
        given = torch.ones(len(latents), dtype=torch.bool, device=device)
        for step, timestep in enumerate(scheduler.timesteps):
            inputs = scheduler.scale_model_input(latents, timestep), given * scheduler.signals[timestep].item(), sources
            clean = self.denoiser(*inputs, given).sample
            if self.guidance_scale != 1:
                # The noise is affine in the predicted embeddings, so mixing these mixes it.
                clean = torch.lerp(self.denoiser(*inputs, ~given).sample, clean, self.guidance_scale)
            if not clean.isfinite().all():
                raise RuntimeError("The denoiser returned NaN. Check its weights, or load it with dtype='float32'.")
            latents = scheduler.step(clean, timestep, latents, return_dict=False)[0]
            latents = self.on_step(step, timestep, latents) if self.on_step else latents
            is_last = step == len(scheduler.timesteps) - 1
            if is_last or self.keeps_steps:
                rounded = scheduler.round_to_tokens(latents if is_last else clean, self.denoiser.codes.float(), own)
                rows = iter(rounded.tolist())
                for draw in draws:
                    draw.slots.append(list(islice(rows, len(draw.locks))))
