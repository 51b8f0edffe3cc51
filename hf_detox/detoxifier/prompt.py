"""How the Detoxifier is prompted: `Text: {sentence}`, a line end, then a space, the rewrite and the end token."""

from typing import Any

from hf_detox.models.batching import private_tokenizer


class PromptFormat:
    """Plain text, so it suits any causal LM. A sentence that looks like a special token stays text."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = private_tokenizer(tokenizer)
        self.end: int = tokenizer.eos_token_id

    def prompt(self, sentence: str) -> list[int]:
        return list(self.tokenizer.encode(f"Text: {sentence}\n").ids)

    def answer(self, sentence: str) -> list[int]:
        """The leading space makes the first word the same token as in the prompt, so it can be copied."""
        return list(self.tokenizer.encode(f" {sentence}", add_special_tokens=False).ids) if sentence else []

    def text(self, answer: list[int]) -> str:
        return str(self.tokenizer.decode(answer)).strip()
