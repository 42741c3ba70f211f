"""The part of a kubelet's API that an API server reads containers' logs from."""

from __future__ import annotations

import contextlib
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from .script import Run

FindRun = Callable[[str, str], Run | None]
FLOOD = ["y" * 100] * 1000


def text_of(lines: list[tuple[float, str]], timestamps: bool) -> bytes:
    def stamp(at: float) -> str:
        return datetime.fromtimestamp(at, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f000Z ")

    stamps = {at: stamp(at) if timestamps else "" for at in {at for at, _ in lines}}
    return "".join(f"{stamps[at]}{line}\n" for at, line in lines).encode(errors="surrogateescape")


def parts_of(run: Run, query: dict[str, str]) -> Iterator[bytes]:
    """As a kubelet does, it takes the tail first, and then leaves out what is too old."""
    since = time.time() - float(query.get("sinceSeconds", "inf"))
    if "sinceTime" in query:
        since = datetime.fromisoformat(query["sinceTime"]).timestamp()
    sent, hang_ups = None, run.hang_ups
    while run.hang_ups == hang_ups:
        now = time.time()
        is_last = now >= run.ends_at or query.get("follow") != "true"
        lines = sorted((line for line in run.log if line[0] <= now), key=lambda line: line[0])
        if sent is None:
            sent = max(0, len(lines) - int(query.get("tailLines", len(lines))))
        fresh, sent = [line for line in lines[sent:] if line[0] >= since], len(lines)
        if run.floods:
            fresh += [(now, line) for line in FLOOD]
        yield text_of(fresh, query.get("timestamps") == "true")
        if is_last:
            return
        time.sleep(0 if run.floods else 0.05)


def serve_logs(certificate: Path, key: Path, find: FindRun) -> ThreadingHTTPServer:
    """`find` takes a namespace and a pod's name. Every container has its pod's one log."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        error_content_type, error_message_format = "text/plain", "%(explain)s"

        def do_GET(self) -> None:
            url = urlsplit(self.path)
            names = url.path.removeprefix("/containerLogs/").split("/")
            run = find(names[0], names[1]) if len(names) == 3 else None
            if run is None:
                return self.send_error(404)
            if run.cannot_pull():
                return self.send_error(400, explain="the container is waiting to start")
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
            with contextlib.suppress(OSError):
                for part in filter(None, parts_of(run, dict(parse_qsl(url.query)))):
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
                    run.bytes_read += len(part)
                self.wfile.write(b"0\r\n\r\n")

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
