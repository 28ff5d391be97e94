"""The scripted model. It asks for the page after the one that it was last shown, and keeps count of what it is sent."""

import json
import os
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.cost.work import RESULTS, WARM_UP, Job, answer

Message = dict[str, Any]


@dataclass
class Traffic:
    requests: int = 0
    whole_results: int = 0
    """Requests that held the whole of the page that was last asked for."""
    sent: int = 0
    """The bytes of the requests' bodies."""
    text: int = 0
    repeated: int = 0
    """How much of `text` was a prefix of the request before."""
    began: float = 0
    """When the first request came, by `time.monotonic`."""
    _latest: list[str] = field(default_factory=list)

    @property
    def prefix_share(self) -> float:
        return self.repeated / self.text

    @property
    def fresh(self) -> int:
        """What a server with a prefix cache has to read."""
        return self.text - self.repeated

    def count(self, body: dict[str, Any], size: int, has_whole_result: bool) -> None:
        self.began = self.began or time.monotonic()
        self.requests += 1
        self.whole_results += has_whole_result
        self.sent += size
        parts = [json.dumps(part) for part in (body["tools"], *body["messages"])]
        for before, now in zip(self._latest, parts, strict=False):
            if before != now:
                self.repeated += len(os.path.commonprefix([before, now]))  # noqa: RUF071
                break
            self.repeated += len(now)
        self.text += sum(map(len, parts))
        self._latest = parts


class ScriptedServer(ThreadingHTTPServer):
    """Speaks OpenAI's protocol on loopback."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self._counting = threading.Lock()
        self.play(Job("prose", 1))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def play(self, job: Job, seconds: float = 0) -> Traffic:
        """Lead each run through this job from now on, taking so many seconds a reply."""
        self.job, self.seconds, self.traffic = job, seconds, Traffic()
        return self.traffic

    def reply(self, data: bytes) -> dict[str, Any]:
        began, body = time.monotonic(), json.loads(data)
        page, shown = _latest_page(body["messages"])
        if is_measured := WARM_UP.encode() not in data:
            result = RESULTS[self.job.kind](page)
            with self._counting:
                self.traffic.count(body, len(data), _squeezed(result) in _squeezed(shown))
            time.sleep(max(0, began + self.seconds - time.monotonic()))
        message: Message = {"role": "assistant", "content": answer(page)}
        if goes_on := page + 1 < (self.job.steps if is_measured else 2):
            function = {"name": "read_page", "arguments": json.dumps({"page": page + 1})}
            message |= {"content": None, "tool_calls": [{"id": f"c{page}", "type": "function", "function": function}]}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if goes_on else "stop"}
        usage = {"prompt_tokens": len(data) // 4, "completion_tokens": 20, "total_tokens": len(data) // 4 + 20}
        return {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}


def _latest_page(messages: list[Message]) -> tuple[int, str]:
    for position in reversed(range(len(messages))):
        if calls := messages[position].get("tool_calls"):
            return json.loads(calls[0]["function"]["arguments"])["page"], messages[position + 1]["content"]
    return 0, ""


def _squeezed(result: object) -> str:
    """Harnesses differ in the spaces that they put in JSON."""
    return (result if isinstance(result, str) else json.dumps(result)).replace(" ", "")


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedServer
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # the head and the body go out as one packet

    def do_POST(self) -> None:
        reply = json.dumps(self.server.reply(self.rfile.read(int(self.headers["Content-Length"])))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *args: Any) -> None:
        pass
