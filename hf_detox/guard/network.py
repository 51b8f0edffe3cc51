"""The guard's encoder and its two heads, and how they are stored. Knows nothing about sentences or thresholds."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import AutoModel

from hf_detox.models.hardware import Hardware
from hf_detox.models.loading import load_model
from hf_detox.models.manifest import damaged, read_versioned
from hf_detox.models.origin import remember

CONFIG_FILE = "guard_config.json"
WEIGHTS_FILE = "model.safetensors"
FORMAT_VERSION = 1
HARMS = ("threat", "identity_attack")
OUTPUTS = ("toxicity", *HARMS)


@dataclass(frozen=True, slots=True)
class GuardConfig:
    """`rude_words`, commonest first, only settle what a disguised word spells; they flag nothing."""

    backbone: str
    revision: str | None
    rude_words: list[str]
    format_version: int = FORMAT_VERSION


class GuardNetwork(nn.Module):
    """The embeddings stay the backbone's, so they are neither trained nor stored."""

    def __init__(self, settings: GuardConfig, hardware: Hardware) -> None:
        super().__init__()
        self.settings = settings
        self.encoder = load_model(AutoModel, settings.backbone, hardware, revision=settings.revision)
        self.encoder.pooler = None
        self.encoder.embeddings.requires_grad_(False)
        width = self.encoder.config.hidden_size
        self.sentence_head = nn.Linear(2 * width, len(OUTPUTS))
        self.token_head = nn.Linear(width, 1)
        self.to(hardware.device, hardware.dtype)

    def forward(
        self, input_ids: torch.Tensor | None, attention_mask: torch.Tensor, embeddings: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits for each of `OUTPUTS`, and for each token's being toxic."""
        states = self.encoder(
            input_ids=input_ids, attention_mask=attention_mask, inputs_embeds=embeddings
        ).last_hidden_state
        real = attention_mask[..., None].bool()
        mean = (states * real).sum(1) / real.sum(1)
        # The maximum keeps one rude word from being averaged away in a long sentence.
        peak = states.masked_fill(~real, -torch.inf).amax(1)
        return self.sentence_head(torch.cat([mean, peak], -1)), self.token_head(states).squeeze(-1)

    def trained_weights(self) -> dict[str, torch.Tensor]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: weight.detach().to("cpu", torch.bfloat16) for name, weight in self.trained_weights().items()}
        save_file(weights, folder / WEIGHTS_FILE)
        (folder / CONFIG_FILE).write_text(json.dumps(asdict(self.settings), indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, config_file: Path, weights_file: Path, hardware: Hardware) -> "GuardNetwork":
        try:
            settings = GuardConfig(**read_versioned(config_file, FORMAT_VERSION))
            weights = load_file(weights_file)
        except TypeError as error:
            raise damaged(config_file, str(error)) from error
        except SafetensorError as error:
            raise damaged(weights_file, str(error)) from error
        network = cls(settings, hardware)
        if _shapes(weights) != _shapes(network.trained_weights()):
            raise ValueError(
                f"{weights_file} does not fit the encoder '{settings.backbone}'. Download or train it again."
            )
        network.load_state_dict(weights, strict=False)
        remember(network, weights_file.parent)
        return network.eval()


def _shapes(weights: dict[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}
