"""The one network for the conditional and the unconditional case: an encoder that reads a draft of the canvas."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from diffusers import ModelMixin
from diffusers.configuration_utils import ConfigMixin, register_to_config
from torch import nn
from transformers import AutoModel

from hf_detox.diffusion.canvas import BLANK, COPY, FIRST_WORD, SLOTS
from hf_detox.diffusion.sources import Sources, WordTokens
from hf_detox.models.hardware import choose_hardware
from hf_detox.models.loading import load_model, load_tokenizer

FORMAT_VERSION = 1
CODE_SIZE = 64
HEAD_SIZE = 96
HEAD_GAIN = 4  # the head starts at zero, and must learn faster than the pretrained encoder
CERTAIN = 1e4  # a logit that no likelihood outweighs


class Prediction(NamedTuple):
    """`logits` are over a slot's choices, and `sample` is the expected clean embedding, which training skips."""

    logits: torch.Tensor
    sample: torch.Tensor


class Denoiser(ModelMixin, ConfigMixin):
    """`vocabulary` holds the words that it can write. The encoder's embeddings stay the backbone's and are not stored.

    A slot's embedding, its *code*, is a whitened projection of the backbone's, scaled to a fixed norm.
    """

    @register_to_config
    def __init__(
        self, backbone: str, backbone_revision: str | None, vocabulary: list[str], format_version: int = FORMAT_VERSION
    ) -> None:
        super().__init__()
        if format_version > FORMAT_VERSION:
            raise ValueError("This denoiser was saved by a newer hf_detox. Upgrade to read it.")
        self.encoder = load_model(AutoModel, backbone, choose_hardware("cpu", "float32"), revision=backbone_revision)
        self.encoder.pooler = None
        for module in self.encoder.embeddings.modules():
            for name, weight in list(module.named_parameters(recurse=False)):
                delattr(module, name)
                module.register_buffer(name, weight.detach(), persistent=False)
        width, size = self.encoder.config.hidden_size, len(vocabulary)
        self.words = words = WordTokens(load_tokenizer(backbone, revision=backbone_revision))
        self.register_buffer("new_words", self._embed(words.sources([words(vocabulary)]))[1], persistent=False)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("axes", torch.zeros(width, CODE_SIZE))
        self.register_buffer("codes", torch.zeros(1 + size, CODE_SIZE))  # the blank's, then each new word's
        self.register_buffer("prior", torch.zeros(SLOTS, FIRST_WORD + size))
        self.condition = nn.Parameter(torch.full((width,), 0.5))
        self.state = nn.Linear(SLOTS + 3 + (SLOTS - 1) * CODE_SIZE, width, bias=False)
        self.head = nn.Linear(width, SLOTS * (FIRST_WORD + HEAD_SIZE))
        self.word_head = nn.Parameter(torch.randn(size, HEAD_SIZE) / 2)
        nn.init.normal_(self.state.weight, std=0.01)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **keywords: Any) -> "Denoiser":
        """As diffusers' own, except that weights which do not fit raise instead of being left random."""
        keywords = {**keywords, "low_cpu_mem_usage": False, "output_loading_info": True, "use_safetensors": True}
        remedy = f"The denoiser in '{pretrained_model_name_or_path}' is damaged or does not fit its config."
        try:
            model, report = super().from_pretrained(pretrained_model_name_or_path, **keywords)
        except (OSError, RuntimeError, TypeError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise OSError(f"{remedy} Download or train it again. ({cause})") from error
        if report["missing_keys"] or report["unexpected_keys"] or report["mismatched_keys"]:
            raise OSError(f"{remedy} Download or train it again.")
        return model

    def prepare(self, slots: Sequence[Sequence[int]]) -> None:
        """Before training: choose the codes, and take the prior over choices from the training `slots`."""
        table = self.encoder.get_input_embeddings().weight
        self.centre.copy_(table.mean(0).bfloat16())  # rounded as they will be stored
        _, spread, axes = torch.linalg.svd(table - self.centre, full_matrices=False)
        self.axes[:, : len(spread)] = (axes.T / spread)[:, :CODE_SIZE].bfloat16()
        self.codes.copy_(self._code(torch.cat([torch.randn_like(table[:1]), self.new_words])).bfloat16())
        counts = torch.stack([column.bincount(minlength=self.prior.shape[1]) for column in torch.tensor(slots).T]) + 0.5
        self.prior.copy_((counts / counts.sum(1, keepdim=True)).log().bfloat16())
        self.prior[1:, COPY] = -CERTAIN

    def own_codes(self, sources: Sources) -> torch.Tensor:
        return self._code(self._embed(sources)[1])

    def embed_slots(self, slots: torch.Tensor, sources: Sources) -> torch.Tensor:
        """x_0: the code of each slot's choice."""
        chosen = self.codes.float()[(slots - 1).clamp(min=0)]
        return torch.where(slots[..., None] == COPY, self.own_codes(sources)[:, None], chosen)

    def forward(
        self, sample: torch.Tensor, signal: torch.Tensor, sources: Sources, conditional: torch.Tensor
    ) -> Prediction:
        """`sample` is signal * x_0 + noise, of shape (words, slots, code). The other tensors have a value per word."""
        tokens, words = self._embed(sources)
        own, codes = self._code(words), self.codes.float()
        with torch.autocast(sample.device.type, enabled=False):
            scaled = sample * signal[:, None, None]
            copy = (scaled * own[:, None]).sum(-1, keepdim=True)
            copy[:, 0, 0] += CERTAIN * sources.locks
            evidence = torch.cat([copy, scaled @ codes.T], -1) + self.prior.float()
        # Raw noise would swamp the pretrained embeddings, so the encoder reads what each slot probably holds.
        draft = evidence.softmax(-1).to(tokens.dtype)
        state = [draft[:, :1, COPY], draft[..., BLANK], signal.log()[:, None] / 2 + 1, ~conditional[:, None]]
        state.append((draft[:, 1:, FIRST_WORD:] @ self.codes[1:]).flatten(1))
        added = self.state(torch.cat([part.to(tokens.dtype) for part in state], -1))
        added = added + draft[:, 0, FIRST_WORD:] @ self.new_words
        shown = draft[:, :1, COPY] + conditional[:, None] * self.condition
        embeddings = tokens * sources.to_tokens(shown, 1.0) + sources.to_tokens(added, 0.0)
        states = self.encoder(inputs_embeds=embeddings, attention_mask=sources.attention_mask).last_hidden_state
        heads = HEAD_GAIN * self.head(sources.to_words(states)).unflatten(-1, (SLOTS, -1))
        logits = evidence + torch.cat(
            [heads[..., :FIRST_WORD], heads[..., FIRST_WORD:].contiguous() @ self.word_head.T], -1
        )
        if self.training:
            return Prediction(logits, sample[:0])
        chances = logits.softmax(-1)
        return Prediction(logits, chances[..., :1] * own[:, None] + chances[..., 1:] @ codes)

    def _embed(self, sources: Sources) -> tuple[torch.Tensor, torch.Tensor]:
        tokens = self.encoder.get_input_embeddings()(sources.input_ids)
        return tokens, sources.to_words(tokens)

    def _code(self, embeddings: torch.Tensor) -> torch.Tensor:
        with torch.autocast(embeddings.device.type, enabled=False):
            projected = (embeddings.float() - self.centre.float()) @ self.axes.float()
        return nn.functional.normalize(projected, dim=-1) * CODE_SIZE**0.5
