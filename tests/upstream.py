"""A scripted OpenAI-compatible server on loopback. Each request says, in `script`, what it is to be told."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 3, "completion_tokens": 4, "total_tokens": 7}


class Handler(BaseHTTPRequestHandler):
    """`messages` are the choices, streamed three characters at a time. `dies` leaves the stream unfinished."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append((self.headers, None))
        self.reply({"object": "list", "data": [{"id": "scripted", "object": "model"}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers, body))
        script, is_chat = body["script"], "chat" in self.path
        time.sleep(script.get("wait", 0))
        if "status" in script:
            self.reply({"error": {"message": "Slow down", "code": "quota"}}, script["status"])
        elif body.get("stream"):
            try:
                self.stream(script, is_chat)
            except ConnectionError:
                self.server.hung_up.set()
        else:
            choices = [
                choice(index, message, "message" if is_chat else None, script.get("finish", "stop"))
                for index, message in enumerate(script["messages"])
            ]
            self.reply({"id": "a", "choices": choices, "usage": USAGE, "debug": script["messages"]})

    def reply(self, body, status=200):
        self.begin("application/json", status)
        self.wfile.write(json.dumps(body).encode())

    def begin(self, kind, status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Retry-After", "7")
        self.end_headers()

    def stream(self, script, is_chat):
        self.begin("text/event-stream")
        holder = "delta" if is_chat else None
        for index, message in enumerate(script["messages"]):
            for name, value in message.items():
                for piece in [value[at : at + 3] for at in range(0, len(value), 3)]:
                    self.event({"id": "a", "choices": [choice(index, {name: piece}, holder, None)]})
                    time.sleep(script.get("pause", 0))
            if script.get("dies"):
                return
            self.event({"id": "a", "choices": [choice(index, {}, holder, script.get("finish", "stop"))]})
        self.event({"id": "a", "choices": [], "usage": USAGE})
        self.wfile.write(b"data: [DONE]\n\n")

    def event(self, body):
        self.wfile.write(f"data: {json.dumps(body, ensure_ascii=False)}\n\n".encode())


def choice(index, message, holder, finish_reason):
    text = message.get("content") or ""
    logprobs = {"content": [{"token": text, "logprob": -1.0, "top_logprobs": []}]} if text else None
    body = {holder: message} if holder else {"text": text}
    return {"index": index, **body, "logprobs": logprobs, "finish_reason": finish_reason}


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def scripted_upstream():
    with Server(("127.0.0.1", 0), Handler) as server:
        server.requests, server.hung_up = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def says(*texts, **script):
    """The `extra_body` that makes the upstream give these answers."""
    return {"script": {"messages": [{"content": text} if isinstance(text, str) else text for text in texts], **script}}
