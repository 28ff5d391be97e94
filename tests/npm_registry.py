"""An npm registry and downloads service on loopback."""

import json
import threading
from collections import defaultdict
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


def months_ago(months):
    """The first day of that month, which is a whole number of months ago on any day."""
    today = datetime.now(UTC)
    year, month = divmod(today.year * 12 + today.month - 1 - months, 12)
    return f"{year}-{month + 1:02}-01"


class NpmRegistry(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, prefix=""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.prefix, self.url = prefix, f"http://127.0.0.1:{self.server_port}{prefix}"
        self.documents, self.downloads = {}, {}
        self.can_search = True
        self.first = defaultdict(list)
        """For a path, replies to give before the real one: a status, a body and headers."""
        self.paths, self.logins = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, version="1.2.3", *, months=2, downloads=1000, readme="# Usage", **manifest):
        manifest = {"name": name, "version": version, "description": "A form library", "license": "MIT"} | manifest
        manifest.setdefault("repository", f"owner/{name.lstrip('@').replace('/', '-')}")
        self.downloads[name] = downloads
        self.documents[name] = {
            "name": name,
            "dist-tags": {"latest": version},
            "versions": {version: manifest},
            "time": {version: f"{months_ago(months)}T10:00:00.000Z", "modified": datetime.now(UTC).isoformat()},
            "readme": readme,
        }
        return self.documents[name]

    def reply(self, address):
        url = urlsplit(address)
        if not url.path.startswith(f"{self.prefix}/"):
            return None
        path = url.path.removeprefix(f"{self.prefix}/")
        if path == "-/v1/search":
            query = parse_qs(url.query)
            return self._search(query["text"][0], int(query["size"][0])) if self.can_search else None
        if (name := path.removeprefix("downloads/point/last-week/")) != path:
            return {"downloads": self.downloads[name], "package": name} if name in self.downloads else None
        if path.endswith("/latest"):
            return self._latest(unquote(path.removesuffix("/latest")))
        return None if "/" in path else self.documents.get(unquote(path))

    def _latest(self, name):
        return self.documents[name]["versions"][self.documents[name]["dist-tags"]["latest"]]

    def _search(self, text, size):
        assert 2 <= len(text) <= 64
        objects = []
        for name in (name for name, document in self.documents.items() if document.get("dist-tags")):
            latest = self._latest(name)
            found = [word in f"{name} {latest['description']}".lower() for word in text.split()]
            if 2 * sum(found) >= len(found):
                links = {"repository": latest["repository"]}
                about = {**latest, "date": self.documents[name]["time"].get(latest["version"]), "links": links}
                objects.append({"package": about, "downloads": {"weekly": self.downloads[name]}, "dependents": "3"})
        return {"objects": objects[:size]}

    def server_close(self):
        self.shutdown()
        super().server_close()

    def handle_error(self, request, client_address):
        """A client hangs up on a reply that is too large."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        server.logins.append(self.headers["Authorization"])
        if waiting := server.first[urlsplit(self.path).path]:
            status, body, headers = waiting.pop(0)
        else:
            page = server.reply(self.path)
            status, body, headers = 200 if page else 404, json.dumps(page or {"error": "Not found"}).encode(), {}
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
