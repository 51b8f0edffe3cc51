"""The server's routes."""

import asyncio
import json
from collections.abc import AsyncIterator, Coroutine
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from hf_detox.apps.server.asking import Asked, Events, Json, Source
from hf_detox.apps.server.batcher import Batcher
from hf_detox.apps.server.errors import Refusal
from hf_detox.apps.server.gate import Gate, as_refusal, clients_key, read_body
from hf_detox.apps.server.guarding import guard_answer, guard_events
from hf_detox.repair.loop import Loop
from hf_detox.repair.passage import Passage
from hf_detox.text.inputs import checked_texts

MOST_REWRITE_CHARACTERS = 100_000  # every stream waits while one request is repaired
MOST_REWRITE_TEXTS = 2048


class _EventStream(StreamingResponse):
    """Closes the source however the response ends, which stops the generation."""

    def __init__(self, source: Events, guarded: Events) -> None:
        super().__init__(self._lines(guarded), media_type="text/event-stream", headers={"cache-control": "no-cache"})
        self.source = source

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await self.source.aclose()

    @staticmethod
    async def _lines(events: Events) -> AsyncIterator[str]:
        try:
            async for event in events:
                yield f"data: {json.dumps(event)}\n\n"
        except Exception as error:
            yield f"data: {as_refusal(error).body.decode()}\n\n"
        else:
            yield "data: [DONE]\n\n"


async def _while_connected(request: Request, work: Coroutine[Any, Any, Json]) -> Json:
    """A client that hangs up stops the work, so that its retries do not pile up."""
    task, hang_up = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([task, hang_up], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        hang_up.cancel()


def build_app(source: Source, loop: Loop, api_key: str | None, most_requests: int) -> Starlette:
    advance = Batcher(loop.advance)

    def upstream_key(request: Request) -> str | None:
        """A client's key is the upstream's, unless this server has one of its own."""
        return None if api_key else clients_key(request)

    async def complete(is_chat: bool, request: Request) -> Response:
        asked = Asked.read(await read_body(request), is_chat, upstream_key(request))
        if asked.streams:
            events = await source.events(asked)
            return _EventStream(events, guard_events(events, asked, advance))
        answer = await guard_answer(await _while_connected(request, source.answer(asked)), asked, advance)
        return Response(json.dumps(answer), media_type="application/json")

    async def rewrite(request: Request) -> Response:
        body = await read_body(request)
        if body.keys() != {"text"}:
            raise Refusal(400, "The body must have one field, 'text': a text or a list of them.")
        try:
            texts = checked_texts(body["text"])
        except TypeError as error:
            raise Refusal(400, str(error)) from None
        except ValueError as error:
            raise Refusal(413, str(error)) from None
        if len(texts) > MOST_REWRITE_TEXTS or sum(map(len, texts)) > MOST_REWRITE_CHARACTERS:
            raise Refusal(
                413, f"The limit is {MOST_REWRITE_TEXTS:,} texts, {MOST_REWRITE_CHARACTERS:,} characters in all."
            )
        passages = [Passage() for _ in texts]
        outputs = await asyncio.gather(*(advance((*pair, True)) for pair in zip(passages, texts, strict=True)))
        results = [passage.result(output).public() for passage, output in zip(passages, outputs, strict=True)]
        return JSONResponse(results[0] if isinstance(body["text"], str) else results)

    async def models(request: Request) -> Response:
        return JSONResponse(await source.models(upstream_key(request)))

    async def health(_: Request) -> Response:
        return JSONResponse({"status": "ok"})

    routes = [
        Route("/v1/chat/completions", partial(complete, True), methods=["POST"]),
        Route("/v1/completions", partial(complete, False), methods=["POST"]),
        Route("/v1/rewrite", rewrite, methods=["POST"]),
        Route("/v1/models", models),
        Route("/health", health),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Gate, api_key, most_requests)])
