"""A model server on loopback that replies from a script, in the protocol that it is asked in."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import protocols


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a name and arguments. Arguments that are a string go on the wire as they are."""
    finish: str | None = "stop"
    cached: int = 0
    stall: float = 0
    thought: str = ""
    """Sent as the protocol sends thinking, or its signature."""


@dataclass
class Refuse:
    status: int
    message: str
    headers: dict = field(default_factory=dict)


@dataclass
class Page:
    """A 200 with just this JSON, or with these server-sent events."""

    body: dict | list


HANG_UP = object()


def calls(name, /, **arguments):
    return Say(calls=[(name, arguments)])


def text_of(body):
    return "\n".join(message.get("content") or "" for message in body["messages"])


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {"/api/show": {"capabilities": ["completion", "tools"]}, "/v1/models": {"data": [{"id": "m"}]}}
        self.count_tokens = lambda body: len(text_of(body) + json.dumps(body.get("tools", ""))) // 4
        self.closing = threading.Event()
        self.play("Done.")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *replies):
        """Give these in order, then the last for ever. A function is called with the request's body."""
        self.replies, self.requests, self.headers, self.paths = replies, [], [], []

    def model(self, provider="openai", **more):
        """The `model` settings that lead here."""
        return {"name": f"{provider}:m", "base_url": self.url + "/v1" * (provider == "openai"), **more}

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_GET(self, body=None):
        page = self.server.pages.get(self.path)
        page = page(body) if callable(page) else page
        self._send(page or {"error": "not found"}, 200 if page else 404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not (write := protocols.writer_for(self.path)):
            return self.do_GET(body)
        server, is_ollama = self.server, self.path == "/api/chat"
        reply = server.replies[min(len(server.requests), len(server.replies) - 1)]
        server.requests.append(body)
        server.headers.append(self.headers)
        server.paths.append(self.path)
        reply = reply(body) if callable(reply) else reply
        if reply is HANG_UP:
            self.close_connection = True
            return None
        if isinstance(reply, Refuse):
            error = reply.message if is_ollama else {"message": reply.message}
            return self._send({"error": error}, reply.status, reply.headers)
        if isinstance(reply, Page) and isinstance(reply.body, list):
            events = (f"event: {e.get('type')}\n" * ("type" in e) + f"data: {json.dumps(e)}\n\n" for e in reply.body)
            return self._send("".join(events).encode(), headers={"Content-Type": "text/event-stream"})
        if isinstance(reply, Page):
            return self._send(reply.body)
        say = Say(reply) if isinstance(reply, str) else reply
        server.closing.wait(say.stall)
        page = write(say, server.count_tokens(body) if write in (protocols.openai, protocols.ollama) else 100)
        if write is protocols.openai and body.get("stream"):
            return self._send(protocols.as_events(page), headers={"Content-Type": "text/event-stream"})
        return self._send(page)

    def _send(self, page, status=200, headers=None):
        data = page if isinstance(page, bytes) else json.dumps(page).encode() + b"\n"
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
