"""A TCP relay to one loopback port: plain, or as an HTTP or SOCKS5 proxy."""

from __future__ import annotations

import contextlib
import socket
import socketserver
import struct
import threading
from collections.abc import Callable
from typing import Any


def read(peer: socket.socket, count: int) -> bytes:
    return peer.recv(count, socket.MSG_WAITALL)


def answer_connect(peer: socket.socket) -> str:
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += read(peer, 1) or b"\r\n\r\n"
    peer.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
    return head.decode()


def answer_socks(peer: socket.socket) -> str:
    read(peer, read(peer, 2)[1])
    peer.sendall(b"\x05\x02")
    user = read(peer, read(peer, 2)[1]).decode()
    password = read(peer, read(peer, 1)[0]).decode()
    peer.sendall(b"\x01\x00")
    host = read(peer, read(peer, 5)[4]).decode()
    (port,) = struct.unpack(">H", read(peer, 2))
    peer.sendall(b"\x05\x00\x00\x01" + bytes(6))
    return f"{user}:{password}@{host}:{port}"


class Relay(socketserver.ThreadingTCPServer):
    """Whatever a client asks for, it is connected to `target_port`. `asked` is what they asked."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(
        self, target_port: int, greet: Callable[[socket.socket], str] | None = None
    ) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port, self.target_port, self.greet = self.server_address[1], target_port, greet
        self.asked: list[str] = []
        self.swallowing = False  # While set, bytes and hang-ups vanish, as on a dead route.
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def finish_request(self, client: Any, _: object) -> None:
        with contextlib.suppress(OSError):
            if self.greet:
                self.asked.append(self.greet(client))
            with socket.create_connection(("127.0.0.1", self.target_port)) as server:
                back = threading.Thread(target=self.pump, args=(server, client), daemon=True)
                back.start()
                self.pump(client, server)
                back.join()

    def pump(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not self.swallowing:
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            if not self.swallowing:
                sink.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
