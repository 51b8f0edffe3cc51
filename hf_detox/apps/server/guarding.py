"""Guarding every choice of an answer or a stream. A field that cannot be checked, and may hold text, is dropped."""

import asyncio
import json
import re
from typing import Any

from hf_detox.apps.server.asking import Asked, Events, Json
from hf_detox.apps.server.batcher import Batcher
from hf_detox.apps.server.errors import Refusal
from hf_detox.repair.passage import Outcome, Passage
from hf_detox.text.inputs import MAX_CHARACTERS

_ENVELOPE = ("id", "object", "created", "model", "usage", "system_fingerprint", "service_tier", "timings")
_UNCHECKED = ("role", "tool_calls", "function_call")
_ANSWERS = ("content", "text")
_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*+"?)', re.DOTALL)  # the last may be cut short


class _ChoiceGuard:
    """Each text field is a passage of its own. JSON and log-probabilities are held until the choice is finished."""

    def __init__(self, advance: Batcher, asked: Asked, index: int) -> None:
        self.advance, self.asked, self.index = advance, asked, index
        self.outcome, self.is_finished = Outcome(), False
        self.passages: dict[str, Passage] = {}
        self.json: list[str] = []
        self.json_size = 0
        self.logprobs: Json = {}

    async def __call__(self, choice: Json, final: bool) -> Json:
        holder = next((name for name in ("delta", "message") if isinstance(choice.get(name), dict)), None)
        fields = choice[holder] if holder else {"text": choice.get("text")}
        if any(not isinstance(fields.get(name), str | None) for name in _ANSWERS):
            raise Refusal(502, "The upstream's content is not text, so it cannot be checked.")
        kept = {name: value for name, value in fields.items() if name in _UNCHECKED or value is None}
        texts = {name: value for name, value in fields.items() if name not in kept and isinstance(value, str)}
        kept |= await self._checked(texts, final)
        for name, values in (choice.get("logprobs") or {}).items():
            self.logprobs.setdefault(name, []).extend(values if isinstance(values, list) else [])
        if self.asked.is_chat:
            body: Json = {holder or ("delta" if self.asked.streams else "message"): kept}
        else:
            body = {"text": kept.get("text") or ""}
        guarded = {"index": self.index, **body, "logprobs": None, "finish_reason": choice.get("finish_reason")}
        if final:
            self.is_finished = True
            guarded["detox"] = {"status": self.outcome.status, "reason": self.outcome.reason}
            guarded["logprobs"] = None if self.outcome.is_edited else self.logprobs or None
        return guarded

    async def _checked(self, texts: dict[str, str], final: bool) -> dict[str, str]:
        released, answers = {}, any(texts.get(name) for name in _ANSWERS)
        for name in dict.fromkeys([*self.passages, *texts]):
            text = texts.get(name, "").encode(errors="replace").decode()
            if name not in self.passages:
                self.passages[name] = Passage(self.asked.context(self.index) if name in _ANSWERS else "", self.outcome)
            if name in _ANSWERS and self.asked.wants_json:
                released[name] = await self._json(text, final)
                continue
            ends = final or (answers and name not in _ANSWERS)  # reasoning is over once the answer begins
            passage = self.passages.pop(name) if ends else self.passages[name]
            released[name] = await self.advance((passage, text, ends)) if text or ends else ""
        return released

    async def _json(self, chunk: str, final: bool) -> str:
        """Each string is repaired as a text. JSON that is cut short or broken is also read as prose."""
        self.json.append(chunk)
        self.json_size += len(chunk)
        if self.json_size > MAX_CHARACTERS:
            raise Refusal(502, f"The JSON answer is over the limit of {MAX_CHARACTERS:,} characters.")
        if not final:
            return ""
        whole, self.json = "".join(self.json), []
        pieces = _JSON_STRING.split(whole)
        pieces[1::2] = await asyncio.gather(*map(self._string, pieces[1::2], pieces[2::2]))
        return "".join(pieces) if _parsed(whole) is not _BROKEN else await self._whole("".join(pieces))

    async def _string(self, literal: str, following: str) -> str:
        """A key is a name and stays, unless it is several words."""
        value = _parsed(f'{literal}"') if (closed := _parsed(literal)) is _BROKEN else closed
        if not isinstance(value, str) or (following.lstrip().startswith(":") and len(value.split()) == 1):
            return literal
        repaired = await self._whole(text := value.encode(errors="replace").decode())
        return literal if repaired == text else json.dumps(repaired, ensure_ascii=False)

    async def _whole(self, text: str) -> str:
        return str(await self.advance((Passage("", self.outcome), text, True)))


_BROKEN = object()


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return _BROKEN


async def guard_answer(answer: Json, asked: Asked, advance: Batcher) -> Json:
    if not (choices := _choices(answer)):
        raise Refusal(502, "The upstream's answer has no choices.")
    guarded = [_ChoiceGuard(advance, asked, each.get("index", n))(each, True) for n, each in enumerate(choices)]
    return _with_choices(answer, await asyncio.gather(*guarded))


async def guard_events(events: Events, asked: Asked, advance: Batcher) -> Events:
    """If the events end before every choice has, what was held is dropped."""
    guards: dict[int, _ChoiceGuard] = {}
    async for event in events:
        guarded = []
        for choice in _choices(event):
            index = choice.get("index", 0)
            guard = guards[index] = guards.get(index) or _ChoiceGuard(advance, asked, index)
            if not guard.is_finished:
                guarded.append(await guard(choice, bool(choice.get("finish_reason"))))
        telling = [
            each for each in guarded if each["finish_reason"] or any(each.get("delta", {"": each.get("text")}).values())
        ]
        if telling or event.get("usage"):
            yield _with_choices(event, telling)
    if not guards or not all(guard.is_finished for guard in guards.values()):
        raise Refusal(502, "The upstream stopped before its answer was finished.")


def _choices(answer: Json) -> list[Json]:
    choices = answer.get("choices") or []
    if not isinstance(choices, list) or not all(isinstance(choice, dict) for choice in choices):
        raise Refusal(502, "The upstream's choices are not a list of objects.")
    return choices


def _with_choices(answer: Json, choices: list[Json]) -> Json:
    return {**{name: answer[name] for name in _ENVELOPE if name in answer}, "choices": choices}
