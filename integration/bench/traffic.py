"""Sending Jobs to API servers, and seeing them arrive."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from ..sandbox.client import UNREACHABLE, ApiError, Client, Json
from ..sandbox.cluster import Cluster

PATIENCE_SECONDS = 900


def jobs_in(namespace: str) -> str:
    return f"/apis/batch/v1/namespaces/{namespace}/jobs"


def post(api: Client, path: str, body: bytes) -> None:
    status, reply = api.send("POST", path, body)
    if status >= 400:
        raise ApiError(status, reply)


def post_each(apis: list[Client], path: str, objects: list[Json], clients: int = 16) -> None:
    """To each server in turn."""

    def post_one(index: int) -> None:
        post(apis[index % len(apis)], path, json.dumps(objects[index]).encode())

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(post_one, range(len(objects))))


def is_unsuspended(job: Json) -> bool:
    return not job["spec"].get("suspend")


class Arrivals:
    """When each Job of a namespace first passed a test, as the clusters' own watches show it."""

    def __init__(
        self,
        clusters: list[Cluster],
        namespace: str,
        test: Callable[[Json], object] = is_unsuspended,
    ) -> None:
        self._times: dict[str, float] = {}
        self._changed = threading.Condition()
        self._test = test
        self._failure: Exception | None = None
        for cluster in clusters:
            threading.Thread(
                target=self._follow, args=[cluster.api, jobs_in(namespace)], daemon=True
            ).start()

    def time_of(self, count: int) -> float:
        """Waits until so many have, and gives the time of the last."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._failure or len(self._times) >= count, PATIENCE_SECONDS
            )
            if (arrived := len(self._times)) < count:
                raise RuntimeError(f"only {arrived} of {count} Jobs arrived") from self._failure
            return sorted(self._times.values())[count - 1]

    def _follow(self, api: Client, path: str) -> None:
        try:
            while True:  # A server ends a watch that falls behind. A new one shows every Job.
                self._note(api.lines(f"{path}?watch=true"))
        except (*UNREACHABLE, ValueError) as error:
            with self._changed:
                self._failure = error
                self._changed.notify()

    def _note(self, lines: Iterator[bytes]) -> None:
        for event in map(json.loads, lines):
            if event["type"] != "ERROR" and self._test(event["object"]):
                with self._changed:
                    self._times.setdefault(event["object"]["metadata"]["name"], time.monotonic())
                    self._changed.notify()
