"""The executor as a server, on loopback. In production, put a proxy with TLS in front of it."""

import argparse
import json
import logging
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from executor import configured, log

MAX_MESSAGE_BYTES = 64 * 1024


class Handler(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_MESSAGE_BYTES:
            self.send_error(HTTPStatus.BAD_REQUEST, "Send a Content-Length of at most 64 KiB")
            return
        status, reply = configured().answer(self.rfile.read(int(length)))
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """The executor logs each task itself."""


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve the billing executor.")
    parser.add_argument("--port", type=int, default=8481)
    port = parser.parse_args().port
    try:
        configured()
    except KeyError as missing:
        parser.error(f"set {missing} in the environment")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        log.info("listening on 127.0.0.1:%d", server.server_port)
        server.serve_forever()


if __name__ == "__main__":
    main()
