"""The Detoxifier's files: the peft adapter that it was loaded from, or else the whole model."""

import json
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerFast

from hf_detox.detoxifier.prompt import PromptFormat
from hf_detox.models import catalogue
from hf_detox.models.cards import weights_card
from hf_detox.models.origin import copy_stored
from hf_detox.models.saving import Contents

_USAGE = """```python
import hf_detox
from transformers import pipeline

rewrite = pipeline("detox-rewrite", detoxifier="REPO")
print(rewrite("The damn printer is broken.")["text"])
```

Without the package, and so without any check of the answer: the prompt is `Text: {{sentence}}` and a line end, with no
chat template. The answer is a space, the rewrite and the end token.

```python
from {library} import {loader}
from transformers import AutoTokenizer

model = {loader}.from_pretrained("REPO")
tokenizer = AutoTokenizer.from_pretrained("REPO")
prompt = tokenizer("Text: The damn printer is broken.\\n", return_tensors="pt")
tokens = model.generate(**prompt, max_new_tokens=30, do_sample=False, eos_token_id=tokenizer.eos_token_id)
print(tokenizer.decode(tokens[0, prompt.input_ids.shape[1] :], skip_special_tokens=True).strip())
```"""
_LIMITS = "it verifies nothing, and will reword a threat if asked. Use it through the loop."


def write_detoxifier(model: Any, prompts: PromptFormat, settings: dict[str, Any], folder: Path) -> Contents:
    if not copy_stored(model, folder):
        model.save_pretrained(folder)
    end = prompts.tokenizer.id_to_token(prompts.end)
    PreTrainedTokenizerFast(tokenizer_object=prompts.tokenizer, eos_token=end).save_pretrained(folder)
    if (adapter := folder / "adapter_config.json").exists():
        backbone = json.loads(adapter.read_text(encoding="utf-8"))["base_model_name_or_path"]
        usage = _USAGE.format(library="peft", loader="AutoPeftModelForCausalLM")
    else:
        backbone, usage = None, _USAGE.format(library="transformers", loader="AutoModelForCausalLM")
    card = weights_card(folder, catalogue.DETOXIFIER, "A Detoxifier", backbone, _LIMITS, usage)
    return Contents("detoxifier", settings, card)
