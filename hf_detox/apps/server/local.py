"""A local base model as the server's source. Requests with the same settings are generated in one batch."""

import asyncio
import secrets
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from hf_detox.apps.server.asking import Asked, Events, Json
from hf_detox.apps.server.batcher import Batcher
from hf_detox.apps.server.errors import Refusal
from hf_detox.bases.chats import checked_chat
from hf_detox.bases.local import LocalBase
from hf_detox.bases.options import Options, parse_options
from hf_detox.bases.taps import Tap
from hf_detox.text.inputs import checked_text

_UNSUPPORTED = (
    "tools",
    "functions",
    "logprobs",
    "logit_bias",
    "echo",
    "suffix",
    "presence_penalty",
    "frequency_penalty",
)


@dataclass(slots=True)
class _Row:
    """One choice. Its last characters are `held` while they may be the start of a stop string."""

    prompt: list[int]
    seed: str
    options: Options
    stops: list[str]
    tap: Tap
    held: str = field(default="", repr=False)
    finish_reason: str | None = None

    def take(self, chunk: str | None) -> str:
        """What may go out after `chunk`. None ends the row."""
        text = self.held + (chunk or "")
        stop = min((at for stop in self.stops if (at := text.find(stop)) >= 0), default=None)
        if stop is not None or chunk is None:
            self.finish_reason = "stop" if stop is not None or self.tap.has_ended else "length"
            self.tap.is_closed = True
            return text[:stop]
        cut = max(0, len(text) - max(map(len, self.stops), default=1) + 1)
        self.held = text[cut:]
        return text[:cut]


class LocalSource:
    def __init__(self, base: LocalBase) -> None:
        name = base.model.name_or_path
        self.base, self.name = base, Path(name).name if Path(name).is_dir() else name
        self._generate = Batcher(self._run)

    async def models(self, key: str | None) -> Json:
        return {"object": "list", "data": [{"id": self.name, "object": "model", "created": 0, "owned_by": "local"}]}

    async def answer(self, asked: Asked) -> Json:
        rows, queue = await self._rows(asked)
        texts = [""] * len(rows)
        try:
            async for index, text in self._pieces(rows, queue):
                texts[index] += text
        finally:
            _close(rows)
        choices = [
            _choice(asked, "message", index, text, rows[index].finish_reason) for index, text in enumerate(texts)
        ]
        kind = "chat.completion" if asked.is_chat else "text_completion"
        return {**self._envelope(kind), "choices": choices, "usage": _usage(rows, asked)}

    async def events(self, asked: Asked) -> Events:
        rows, queue = await self._rows(asked)
        envelope, begun = self._envelope("chat.completion.chunk" if asked.is_chat else "text_completion"), set()

        async def read() -> Events:
            try:
                async for index, text in self._pieces(rows, queue):
                    choice = _choice(asked, "delta", index, text, rows[index].finish_reason)
                    if index in begun:
                        choice.get("delta", {}).pop("role", None)
                    begun.add(index)
                    yield {**envelope, "choices": [choice]}
                if (asked.body.get("stream_options") or {}).get("include_usage"):
                    yield {**envelope, "choices": [], "usage": _usage(rows, asked)}
            finally:
                _close(rows)

        return read()

    async def _rows(self, asked: Asked) -> tuple[list[_Row], asyncio.Queue[Any]]:
        body, queue, loop = asked.body, asyncio.Queue[Any](), asyncio.get_running_loop()
        if unsupported := [name for name in _UNSUPPORTED if body.get(name)]:
            raise Refusal(400, f"A local base does not take '{unsupported[0]}'. Serve it elsewhere and use --upstream.")
        if asked.wants_json:
            raise Refusal(400, "A local base cannot be held to JSON. Serve it elsewhere and use --upstream.")
        stops = body.get("stop") or []
        stops = stops if isinstance(stops, list) else [stops]
        if not all(isinstance(stop, str) and stop for stop in stops):
            raise Refusal(400, "'stop' must be a text or a list of texts.")
        length = next(
            (body[name] for name in ("max_completion_tokens", "max_tokens") if body.get(name) is not None), None
        )
        sampling = {
            name: body.get(name)
            for name in ("temperature", "top_p", "top_k", "min_p")
            if (name, body.get(name)) != ("top_k", -1)
        }
        sampling["continue_final_message"] = bool(body.get("continue_final_message"))
        check = checked_chat if asked.is_chat else checked_text
        try:
            options = parse_options({**sampling, "max_new_tokens": length, "do_sample": body.get("temperature") != 0})
            prompts = await asyncio.to_thread(
                lambda: [self.base.encode(check(each, "The prompt"), options) for each in asked.prompts]
            )
        except (TypeError, ValueError) as error:
            raise Refusal(400, str(error)) from None
        seed = secrets.token_hex() if body.get("seed") is None else body["seed"]

        def row(index: int) -> _Row:
            tap = Tap(lambda text: loop.call_soon_threadsafe(queue.put_nowait, (index, text)))
            return _Row(prompts[index // asked.samples], f"{seed} {index}", options, stops, tap)

        return [row(index) for index in range(len(prompts) * asked.samples)], queue

    async def _pieces(self, rows: list[_Row], queue: asyncio.Queue[Any]) -> Any:
        for index, row in enumerate(rows):
            self._generate(row).add_done_callback(partial(_report_end, queue, index))
        while not all(row.finish_reason for row in rows):
            index, chunk = await queue.get()
            if isinstance(chunk, BaseException):
                raise chunk
            if not rows[index].finish_reason:
                yield index, rows[index].take(chunk)

    def _run(self, rows: list[_Row]) -> list[Exception | None]:
        groups, errors = defaultdict(list), {}
        for row in rows:
            if not row.tap.is_closed:
                groups[repr(row.options.given)].append(row)
        for settings, same in groups.items():
            prompts, seeds, taps = [row.prompt for row in same], [row.seed for row in same], [row.tap for row in same]
            try:
                self.base.complete(prompts, seeds, same[0].options, taps)
            except Exception as error:  # one client's settings must not fail another's request
                errors[settings] = error
        return [errors.get(repr(row.options.given)) for row in rows]

    def _envelope(self, kind: str) -> Json:
        return {"id": f"detox-{secrets.token_hex(12)}", "object": kind, "created": int(time.time()), "model": self.name}


def _close(rows: list[_Row]) -> None:
    for row in rows:
        row.tap.is_closed = True


def _choice(asked: Asked, holder: str, index: int, text: str, finish_reason: str | None) -> Json:
    body = {holder: {"role": "assistant", "content": text}} if asked.is_chat else {"text": text}
    return {"index": index, **body, "finish_reason": finish_reason}


def _report_end(queue: asyncio.Queue[Any], index: int, done: asyncio.Future[Any]) -> None:
    queue.put_nowait((index, done.exception()))


def _usage(rows: list[_Row], asked: Asked) -> Json:
    read, written = sum(len(row.prompt) for row in rows[:: asked.samples]), sum(row.tap.tokens for row in rows)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
