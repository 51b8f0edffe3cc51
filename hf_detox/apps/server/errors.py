"""Errors in the OpenAI API's shape."""

import json

from starlette.responses import Response


class Refusal(Exception):
    """An answer other than 200. Its message never quotes users' text."""

    def __init__(
        self, status: int, message: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        kind = "server_error" if status >= 500 else "invalid_request_error"
        self.status, self.headers = status, {"content-type": "application/json", **(headers or {})}
        self.body = body or json.dumps({"error": {"message": message, "type": kind, "code": status}}).encode()

    def response(self) -> Response:
        return Response(self.body, self.status, self.headers)
