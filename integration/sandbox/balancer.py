"""A TCP load balancer on loopback, which passes TLS through as a Kubernetes Service does."""

from __future__ import annotations

import contextlib
import http.client
import itertools
import socket
import socketserver
import ssl
import threading
from collections.abc import Callable
from typing import Any

Address = tuple[str, int]


def passes_probe(address: Address, path: str, seconds: float) -> bool:
    """As a kubelet's HTTPS probe, which checks no certificate."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    with contextlib.closing(
        http.client.HTTPSConnection(*address, context=tls, timeout=seconds)
    ) as link:
        try:
            link.request("GET", path)
            return link.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


def pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


class Balancer(socketserver.ThreadingTCPServer):
    """Gives each connection to the next of `backends()`. One that it has made stays as it is."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, address: Address, backends: Callable[[], list[Address]]) -> None:
        super().__init__(address, socketserver.BaseRequestHandler)
        self.port = int(self.server_address[1])
        self._backends, self._turns = backends, itertools.count()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        if not (backends := self._backends()):
            return
        with contextlib.suppress(OSError):
            with socket.create_connection(backends[next(self._turns) % len(backends)]) as server:
                for end in (request, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                back = threading.Thread(target=pump, args=(server, request), daemon=True)
                back.start()
                pump(request, server)
                back.join()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
