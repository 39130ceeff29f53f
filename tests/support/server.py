"""Stand-in servers on loopback, for the real SDKs to talk to."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    method: str
    path: str
    headers: dict  # lower-case names
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def prompt(self):
        """The text of the last message of a Chat Completions or Responses request."""
        body = self.json
        return (body.get("messages") or body["input"])[-1]["content"]


@dataclass
class Reply:
    body: object = None  # bytes and str go as they are, anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish_reason="stop", usage=None, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return Reply({"choices": [choice], "usage": usage})


def api_error(status, message, headers=None, **fields):
    return Reply({"error": {"message": message, **fields}}, status, headers or {})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        size = int(headers.get("content-length", 0))
        call = Call(self.command, self.path, headers, self.rfile.read(size))
        reply = None
        if len(call.body) == size and not self.server.stopped:
            if self.server.keep_calls:
                self.server.calls.append(call)
            reply = self.server.respond(call)
        if reply is None or self.server.stopped:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, str | bytes) else json.dumps(reply.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        defaults = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (defaults | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_POST = do_HEAD = _serve

    def handle(self):
        with suppress(ConnectionError):  # Tests kill their clients.
            super().handle()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`with Server(respond) as server`. `respond(call)` gives a `Reply`, or None to drop the connection."""

    request_queue_size = 512
    block_on_close = False

    def __init__(self, respond, keep_calls=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.keep_calls = keep_calls
        self.calls = []
        self.stopped = False
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.stopped = True
        self.shutdown()
        self.server_close()
