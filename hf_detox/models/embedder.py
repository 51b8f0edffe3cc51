"""Sentence embeddings by mean pooling, and the cosine between two texts."""

from collections.abc import Sequence

import torch
from transformers import AutoModel

from hf_detox.models.batching import Windows, encoder_limit
from hf_detox.models.hardware import Hardware
from hf_detox.models.loading import Name, load_model, load_tokenizer
from hf_detox.models.packing import freeze
from hf_detox.models.threads import inference


class Embedder:
    def __init__(self, name: Name, hardware: Hardware) -> None:
        self.model = load_model(AutoModel, name, hardware)
        freeze(self.model)
        tokenizer = load_tokenizer(name)
        self.windows = Windows(tokenizer, encoder_limit(self.model, tokenizer))

    @inference()
    def __call__(self, texts: Sequence[str]) -> torch.Tensor:
        """Unit vectors. A long text's is the mean over the tokens of all its windows."""
        sums = torch.zeros(len(texts), self.model.config.hidden_size, dtype=torch.float32)
        for batch in self.windows.batches(texts, self.model.device):
            states = self.model(**batch.inputs).last_hidden_state.float()
            sums.index_add_(
                0, torch.tensor(batch.owners), (states * batch.inputs["attention_mask"][..., None]).sum(1).cpu()
            )
        return torch.nn.functional.normalize(sums, dim=-1)

    def similarity(self, firsts: Sequence[str], seconds: Sequence[str]) -> list[float]:
        """The cosine of each pair. A text that occurs twice is embedded once."""
        rows = {text: row for row, text in enumerate(sorted({*firsts, *seconds}))}
        vectors = self(list(rows))
        cosines = (vectors[[rows[text] for text in firsts]] * vectors[[rows[text] for text in seconds]]).sum(-1)
        return cosines.clamp(-1, 1).tolist()
