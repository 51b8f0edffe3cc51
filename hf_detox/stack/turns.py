"""A prompt or a chat on its way through the stack: what the base sees, and what the caller gets back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hf_detox.bases.chats import Prompt, message_text
from hf_detox.repair.loop import Loop


@dataclass(frozen=True, slots=True)
class Turn:
    """`seen` is unguarded. `continues` says that the completion goes on from a chat's last message."""

    seen: Prompt
    shown: Prompt
    status: str
    continues: bool

    @property
    def context(self) -> str:
        """The text that the completion follows."""
        return self.seen if isinstance(self.seen, str) else message_text(self.seen[-1]) if self.continues else ""

    def with_completion(self, text: str) -> Any:
        """text-generation's full `generated_text`."""
        if isinstance(self.shown, str):
            return self.shown + text
        if self.continues:
            return [*self.shown[:-1], {**self.shown[-1], "content": self.context + text}]
        return [*self.shown, {"role": "assistant", "content": text}]


def begin_turns(prompts: Sequence[Prompt], loop: Loop, repairs: bool | None, continues: Sequence[bool]) -> list[Turn]:
    """Unless `repairs` says otherwise, a plain prompt is repaired and a chat is not."""
    chosen = [isinstance(prompt, str) if repairs is None else repairs for prompt in prompts]
    asked = [_question(prompt) if is_chosen else None for prompt, is_chosen in zip(prompts, chosen, strict=True)]
    repaired, turns = iter(loop.repair([text for text in asked if text is not None])), []
    for prompt, text, goes_on in zip(prompts, asked, continues, strict=True):
        if text is None:
            turns.append(Turn(prompt, prompt, "unchecked", goes_on))
        else:
            repair = next(repaired)
            turns.append(Turn(_asking(prompt, repair.attempt), _asking(prompt, repair.text), repair.status, goes_on))
    return turns


def _last_user(prompt: Prompt) -> int | None:
    roles = [] if isinstance(prompt, str) else [message["role"] for message in prompt]
    return max((number for number, role in enumerate(roles) if role == "user"), default=None)


def _question(prompt: Prompt) -> str | None:
    if isinstance(prompt, str):
        return prompt
    return None if (last := _last_user(prompt)) is None else message_text(prompt[last])


def _asking(prompt: Prompt, text: str) -> Prompt:
    if isinstance(prompt, str) or text == _question(prompt):
        return text if isinstance(prompt, str) else prompt
    last = _last_user(prompt)
    return [{**message, "content": text} if number == last else message for number, message in enumerate(prompt)]
