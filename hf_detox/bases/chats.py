"""Chats: checking their shape, and turning them into a local model's tokens."""

import json
import re
import secrets
from collections.abc import Iterable, Mapping
from typing import Any

from jinja2 import TemplateError

from hf_detox.text.inputs import checked_text

Chat = list[dict[str, Any]]
Prompt = str | Chat


def checked_prompts(inputs: object) -> tuple[list[Prompt], bool]:
    """The prompts or the chats in `inputs`, and whether it was a single one."""
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        return [checked_text(inputs, "The input")], True
    items = list(inputs)
    if items and isinstance(items[0], Mapping):
        return [checked_chat(items, "The chat")], True
    check = checked_chat if items and isinstance(items[0], list | tuple) else checked_text
    return [check(item, f"Item {number}") for number, item in enumerate(items)], False


def checked_chat(messages: Any, name: str) -> Chat:
    if not isinstance(messages, list | tuple) or not messages:
        raise ValueError(f"{name} has no messages. Pass a list such as [{{'role': 'user', 'content': 'Hello'}}].")
    for number, message in enumerate(messages):
        has_body = isinstance(message, Mapping) and ("content" in message or message.get("role") == "assistant")
        if not has_body or not isinstance(message.get("role"), str):
            raise ValueError(f"{name}'s message {number} is not a dictionary with a 'role' and a 'content'.")
        content = message.get("content")
        if not isinstance(content, list) and not (content is None and message["role"] == "assistant"):
            checked_text(content, f"{name}'s message {number}")
    return [dict(message) for message in messages]


def message_text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    if not all(isinstance(part, Mapping) and isinstance(part.get("text"), str) for part in content):
        raise ValueError("A message has a part that is not text, which cannot be read here. Send text only.")
    return checked_text("\n".join(part["text"] for part in content), "A message")


def chat_tokens(tokenizer: Any, chat: Chat, continues: bool, template_keywords: Mapping[str, Any]) -> list[int]:
    """The chat through the model's template. A special token's spelling in a message stays text."""
    if not tokenizer.chat_template:
        raise ValueError("The base has no chat template. Use an instruction-tuned model, or pass a plain prompt.")
    specials = sorted((token.content for token in tokenizer.added_tokens_decoder.values() if token.special), key=len)
    mark, hidden = secrets.token_hex(16), []

    def hide(found: re.Match[str]) -> str:
        hidden.append(found[0])
        return f"{mark}{len(hidden) - 1}{mark}"

    messages = json.dumps([{**message, "content": message_text(message)} for message in chat], ensure_ascii=False)
    messages = re.sub("|".join(map(re.escape, reversed(specials))), hide, messages) if specials else messages
    try:
        rendered = tokenizer.apply_chat_template(
            json.loads(messages),
            tokenize=False,
            add_generation_prompt=not continues,
            continue_final_message=continues,
            **template_keywords,
        )
    except TemplateError as error:
        raise ValueError(f"The base's chat template refuses this chat: {error}") from error
    pieces = [(hidden[int(piece)], True) if n % 2 else (piece, False) for n, piece in enumerate(rendered.split(mark))]
    return [
        token
        for text, as_text in pieces
        for token in tokenizer(text, add_special_tokens=False, split_special_tokens=as_text, verbose=False).input_ids
    ]
