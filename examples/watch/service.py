"""A stand-in for a build server, on loopback. Its build has ended from the third look on."""

import itertools
import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer


def server(port: int) -> HTTPServer:
    looks = itertools.count(1)

    class Builds(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            build = {"id": 412, "started_by": "nightly", "state": "running" if next(looks) < 3 else "passed"}
            self.wfile.write(json.dumps(build).encode())

    return HTTPServer(("127.0.0.1", port), Builds)


if __name__ == "__main__":
    server(int(os.getenv("BUILDS_PORT", "8765"))).serve_forever()
