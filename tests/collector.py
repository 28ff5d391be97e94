"""A stand-in for LangSmith on loopback, which takes what the real SDK sends."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TENANT = str(uuid.uuid4())


class Collector(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.spans, self.feedback, self.projects = {}, [], {}
        self.datasets, self.examples = {}, {}
        self.bodies, self.keys = [], set()
        self.refusal, self.hangs, self.lag, self.most_bytes = None, False, 0, 20 * 2**20
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def everything(self):
        return b"".join(self.bodies).decode()

    @property
    def roots(self):
        return self.children(None)

    def children(self, parent):
        found = [span for span in self.spans.values() if span.get("parent_run_id") == (parent and parent["id"])]
        return sorted(found, key=lambda span: span["dotted_order"])

    def tree(self, parent):
        """Names, where a span that has children is a pair of its name and their tree."""
        return [(span["name"], below) if (below := self.tree(span)) else span["name"] for span in self.children(parent)]

    def of_type(self, run_type):
        found = [span for span in self.spans.values() if span["run_type"] == run_type]
        return sorted(found, key=lambda span: span["dotted_order"])

    def ratings(self, root):
        return {given["key"]: given for given in self.feedback if given["run_id"] == root["id"]}

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()

    def handle_error(self, request, client_address):
        """Clients give up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.bodies.append(body)
        server.keys.add(self.headers.get("x-api-key"))
        if server.hangs:
            server.closing.wait()
        if server.refusal:
            return self._send({"detail": "no"}, server.refusal)
        match self.command, address.path:
            case "GET", "/info":
                threads = {"scale_up_nthreads_limit": 4, "scale_up_qsize_trigger": 1000, "scale_down_nempty_trigger": 4}
                sizes = {"size_limit": 100, "size_limit_bytes": server.most_bytes}
                return self._send({"version": "0.16.0", "batch_ingest_config": threads | sizes})
            case "GET", "/sessions" | "/datasets":
                known = server.projects if address.path == "/sessions" else server.datasets
                return self._send([known[name] for name in parse_qs(address.query).get("name", []) if name in known])
            case "POST", "/sessions":
                project = {"reference_dataset_id": None, **json.loads(body), "tenant_id": TENANT}
                return self._send(server.projects.setdefault(project["name"], project))
            case "POST", "/feedback":
                if (given := json.loads(body))["id"] in {earlier["id"] for earlier in server.feedback}:
                    return self._send({"detail": "it exists"}, 409)
                server.feedback.append(given)
                return self._send({})
            case "POST", "/datasets":
                dataset = json.loads(body) | {"id": str(uuid.uuid4()), "created_at": "2026-01-01T00:00:00Z"}
                return self._send(server.datasets.setdefault(dataset["name"], dataset))
            case "GET", "/examples":
                query = parse_qs(address.query)
                found = [each for each in server.examples.values() if each["dataset_id"] == query["dataset"][0]]
                return self._send(found[int(query["offset"][0]) :][:100])
            case "POST", "/examples/bulk":
                return self._create(server.examples, json.loads(body))
            case "POST", "/runs":
                return self._create(server.spans, [json.loads(body)])
            case "POST", "/runs/multipart":
                if len(body) > server.most_bytes:
                    return self._send({"detail": "too large"}, 413)
                server.closing.wait(server.lag)
                self._take_spans(body)
                return self._send({}, 202)
        return self._send({"detail": "not found"}, 404)

    do_POST = do_GET

    def _create(self, known, items):
        if any(item["id"] in known for item in items):
            return self._send({"detail": "it exists"}, 409)
        known.update({item["id"]: item for item in items})
        return self._send(items)

    def _take_spans(self, body):
        boundary = self.headers["Content-Type"].partition("boundary=")[2].strip('"')
        for part in body.split(f"--{boundary}".encode())[1:-1]:
            head, _, data = part.partition(b"\r\n\r\n")
            _, span_id, *field = head.decode().partition('name="')[2].partition('"')[0].split(".")
            given = {field[0]: json.loads(data)} if field else json.loads(data)
            self.server.spans.setdefault(span_id, {}).update({k: v for k, v in given.items() if v is not None})

    def _send(self, page, status=200):
        data = json.dumps(page).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
