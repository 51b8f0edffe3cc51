"""An OpenAI-compatible upstream as the server's source. Requests and errors pass through."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from openai import APIConnectionError, APIError, APIStatusError, APITimeoutError, AsyncOpenAI, AsyncStream, Omit

from hf_detox.apps.server.asking import Asked, Events, Json
from hf_detox.apps.server.errors import Refusal

_PASSED_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-request-id")


class Upstream:
    def __init__(self, url: str, key: str | None) -> None:
        # No retries: the caller's client has its own, and sees the upstream's first answer.
        self.client, self.key = AsyncOpenAI(base_url=url, api_key="none", max_retries=0), key

    async def models(self, key: str | None) -> Json:
        with _passed_on():
            return _object(await self.client.get("/models", cast_to=object, options=self._options(key)))

    async def answer(self, asked: Asked) -> Json:
        return _object(await self._post(asked))

    async def events(self, asked: Asked) -> Events:
        async def read(stream: Any) -> Events:
            async with stream:
                with _passed_on():
                    async for event in stream:
                        yield _object(event)

        return read(await self._post(asked, stream=True, stream_cls=AsyncStream[object]))

    async def _post(self, asked: Asked, **streaming: Any) -> Any:
        path = "/chat/completions" if asked.is_chat else "/completions"
        with _passed_on():
            options = self._options(asked.key)
            return await self.client.post(path, cast_to=object, body=asked.body, options=options, **streaming)

    def _options(self, clients_key: str | None) -> Any:
        """Nothing from OpenAI's own environment variables goes along, since the upstream may be anyone's."""
        key = self.key or clients_key
        omitted = {name: Omit() for name in ("Authorization", "OpenAI-Organization", "OpenAI-Project")}
        return {"headers": omitted | ({"Authorization": f"Bearer {key}"} if key else {})}


def _object(answer: Any) -> Json:
    if not isinstance(answer, dict):
        raise Refusal(502, "The upstream's answer is not a JSON object. Check that its URL ends in /v1.")
    return answer


def _error_body(error: Any) -> bytes:
    """Some hosts put the model's unchecked answer into the error."""
    fields = error.body if isinstance(error.body, dict) else {"message": "The upstream failed."}
    return json.dumps(
        {"error": {name: value for name, value in fields.items() if name != "failed_generation"}}
    ).encode()


@contextmanager
def _passed_on() -> Iterator[None]:
    try:
        yield
    except APIStatusError as error:
        headers = {name: value for name, value in error.response.headers.items() if name in _PASSED_HEADERS}
        body = _error_body(error) if b"failed_generation" in error.response.content else error.response.content
        raise Refusal(error.status_code, "The upstream refused.", body, headers) from None
    except APITimeoutError:
        raise Refusal(504, "The upstream did not answer in time.") from None
    except APIConnectionError:
        raise Refusal(502, "The upstream cannot be reached, or broke off.") from None
    except APIError as error:
        raise Refusal(502, "The upstream failed.", _error_body(error)) from None
    except json.JSONDecodeError:
        raise Refusal(502, "The upstream's answer is not valid JSON.") from None
