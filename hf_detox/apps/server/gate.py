"""Who and what gets in: the API key, and the limits on size and queue. It keeps users' text out of the logs."""

import ipaddress
import json
import logging
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from hf_detox.apps.server.asking import Json
from hf_detox.apps.server.errors import Refusal

MOST_BODY_BYTES = 4_000_000


@dataclass(slots=True)
class Gate:
    app: ASGIApp
    api_key: str | None
    most_requests: int
    requests: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == "/health":
            await self.app(scope, receive, send)
            return
        if refusal := self._refusal(Request(scope)):
            await refusal.response()(scope, receive, send)
            return
        self.requests += 1
        try:
            await self.app(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            await as_refusal(error).response()(scope, receive, send)
        finally:
            self.requests -= 1

    def _refusal(self, request: Request) -> Refusal | None:
        if self.api_key:
            if not secrets.compare_digest((clients_key(request) or "").encode(), self.api_key.encode()):
                return Refusal(401, "The API key is missing or wrong. Send it as 'Authorization: Bearer KEY'.")
        # Without a key, any web page could otherwise spend the upstream's credit through the user's browser.
        elif not all(
            map(_names_loopback, [f"//{request.headers.get('host', '')}", *request.headers.getlist("origin")])
        ):
            return Refusal(403, "Without an API key only 127.0.0.1 and localhost are served. Start with --api-key.")
        if self.requests >= self.most_requests:
            return Refusal(429, "The queue is full. Try again shortly.", headers={"retry-after": "1"})
        return None


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    # An exception's message and traceback may quote the text.
    logging.getLogger("uvicorn.error").error("A request failed with %s.", type(error).__name__)
    return Refusal(500, f"The server failed ({type(error).__name__}). Nothing unchecked was sent.")


def clients_key(request: Request) -> str | None:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else None


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _names_loopback(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname)
    except ValueError:
        return False


async def read_body(request: Request) -> Json:
    too_large = Refusal(413, f"The body is over the limit of {MOST_BODY_BYTES:,} bytes.")
    if int(request.headers.get("content-length", 0)) > MOST_BODY_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BODY_BYTES:
            raise too_large
    try:
        parsed = json.loads(body)
        json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()  # NaN and half a character cannot be sent on
    except (ValueError, RecursionError):
        raise Refusal(400, "The body is not valid JSON.") from None
    if not isinstance(parsed, dict):
        raise Refusal(400, "The body must be a JSON object.")
    return parsed
