"""The forward process on text embeddings (Floto et al., equation 1) and its deterministic reverse, by DDIM."""

import math

import torch
from diffusers.configuration_utils import ConfigMixin, register_to_config
from diffusers.schedulers.scheduling_ddim import DDIMSchedulerOutput
from diffusers.schedulers.scheduling_utils import SchedulerMixin


class TextEmbeddingScheduler(SchedulerMixin, ConfigMixin):
    """The signal, sqrt(alpha_bar / (1 - alpha_bar)), falls log-uniformly from `most_signal` to `least_signal`.

    Above that range every slot can be read off, and below it none: there is nothing to learn in either.
    The model predicts the clean embeddings.
    """

    order = 1

    @register_to_config
    def __init__(self, num_train_timesteps: int = 1000, least_signal: float = 0.06, most_signal: float = 0.7) -> None:
        self.signals = torch.logspace(math.log10(most_signal), math.log10(least_signal), num_train_timesteps)
        self.alphas_cumprod = self.signals**2 / (1 + self.signals**2)
        self.init_noise_sigma = 1.0
        self.set_timesteps(num_train_timesteps)

    def set_timesteps(self, num_inference_steps: int, device: torch.device | str | None = None) -> None:
        """Evenly spaced, from the noisiest."""
        most = self.config.num_train_timesteps
        if type(num_inference_steps) is not int or not 1 <= num_inference_steps <= most:
            raise ValueError(f"num_inference_steps is {num_inference_steps!r}. Use a whole number from 1 to {most}.")
        self.num_inference_steps = num_inference_steps
        self.timesteps = (most - 1 - torch.arange(num_inference_steps) * most // num_inference_steps).to(device)

    def scale_model_input(self, sample: torch.Tensor, timestep: torch.Tensor | int) -> torch.Tensor:
        """The sample with noise of variance 1: signal * embedding + noise."""
        return sample / (1 - self._alpha_bar(timestep, sample)).sqrt()

    def add_noise(self, original_samples: torch.Tensor, noise: torch.Tensor, timesteps: torch.Tensor) -> torch.Tensor:
        alpha_bar = self._alpha_bar(timesteps, original_samples)
        return alpha_bar.sqrt() * original_samples + (1 - alpha_bar).sqrt() * noise

    def step(
        self, model_output: torch.Tensor, timestep: torch.Tensor | int, sample: torch.Tensor, return_dict: bool = True
    ) -> DDIMSchedulerOutput | tuple[torch.Tensor, torch.Tensor]:
        """Move to the next of `timesteps` along the noise that the prediction implies; after the last, to no noise."""
        alpha_bar = self._alpha_bar(timestep, sample)
        noise = (sample - alpha_bar.sqrt() * model_output) / (1 - alpha_bar).sqrt()
        later = self.timesteps[self.timesteps < int(timestep)]
        previous = self.add_noise(model_output, noise, later[0]) if len(later) else model_output
        return DDIMSchedulerOutput(previous, model_output) if return_dict else (previous, model_output)

    @staticmethod
    def round_to_tokens(sample: torch.Tensor, embeddings: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
        """For each slot, 0 if it is nearest to its word's `own` embedding, or else 1 + its nearest row of `embeddings`.

        All have the same norm, so the nearest has the largest product. A tie goes to the word's own.
        """
        best, rows = (sample @ embeddings.T).max(-1)
        return torch.where((sample * own[:, None]).sum(-1) >= best - 0.1, 0, rows + 1)

    def _alpha_bar(self, timestep: torch.Tensor | int, like: torch.Tensor) -> torch.Tensor:
        chosen = self.alphas_cumprod[torch.as_tensor(timestep).cpu()].to(like.device)
        return chosen.reshape(-1, *[1] * (like.dim() - 1))
