"""JSON over HTTPS, for an API server or the hub."""

from __future__ import annotations

import http.client
import json
import ssl
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"{status}: {body.decode(errors='replace')[:1000]}")
        self.status = status


# What a call may raise while its server is down or restarting.
UNREACHABLE = (ApiError, OSError, http.client.HTTPException)


def condition(obj: Json | None, kind: str) -> Json | None:
    """The object's condition of that type, if it is True."""
    conditions = (obj or {}).get("status", {}).get("conditions") or []
    return next((c for c in conditions if c["type"] == kind and c["status"] == "True"), None)


class Client:
    """Safe to share between threads: each keeps its own connection."""

    def __init__(
        self, port: int, authority: Path, token: str = "", certificate: Path | None = None
    ) -> None:
        self.port = port
        self.tls = ssl.create_default_context(cafile=authority)
        if certificate:
            self.tls.load_cert_chain(certificate)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._local = threading.local()

    def connect(self, timeout: float | None = 60) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=self.tls, timeout=timeout
        )

    def send(
        self, method: str, path: str, body: bytes | None = None, media: str = "application/json"
    ) -> tuple[int, bytes]:
        headers = {**self._headers, "Content-Type": media}
        while True:
            reused = getattr(self._local, "connection", None)
            connection = self._local.connection = reused or self.connect()
            try:
                connection.request(method, path, body, headers)
                reply = connection.getresponse()
                return reply.status, reply.read()
            except (OSError, http.client.HTTPException):
                connection.close()
                self._local.connection = None
                if not reused:  # Otherwise the server may only have restarted since.
                    raise

    def call(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Json:
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        payload = None if body is None else json.dumps(body).encode()
        status, reply = self.send(method, path, payload, media)
        if status >= 400:
            raise ApiError(status, reply)
        answer: Json = json.loads(reply)
        return answer

    def find(self, path: str) -> Json | None:
        try:
            return self.call("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def items(self, path: str) -> list[Json]:
        return list(self.call("GET", path)["items"])

    def lines(self, path: str, timeout: float | None = None) -> Iterator[bytes]:
        """Opens a stream before it returns."""
        connection = self.connect(timeout)
        connection.request("GET", path, headers=self._headers)
        reply = connection.getresponse()
        if reply.status >= 400:
            raise ApiError(reply.status, reply.read())
        return iter(reply)
