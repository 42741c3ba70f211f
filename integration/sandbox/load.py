"""A steady stream of short Jobs to a management cluster, which goes on through faults."""

from __future__ import annotations

import contextlib
import itertools
import threading
import time

from . import manifests
from .client import UNREACHABLE
from .cluster import Cluster
from .waiting import until


class Load:
    def __init__(self, home: Cluster, workers: list[Cluster], namespace: str) -> None:
        self._home, self._workers, self._namespace = home, workers, namespace
        self._numbers = itertools.count()
        self._asked_at: dict[str, float] = {}
        self._stopped = threading.Event()
        self._threads = [threading.Thread(target=self._submit, daemon=True) for _ in range(3)]
        for thread in self._threads:
            thread.start()

    def started(self) -> list[str]:
        """The Job of every pod that a worker has ever started."""
        pods = [pod for one in self._workers for pod in one.kubelet.started(self._namespace)]
        return sorted(pod["metadata"]["labels"]["job-name"] for pod in pods)

    def seconds_to_next_start(self) -> float:
        """Until a Job that is submitted after this moment runs on a worker."""
        began = time.monotonic()
        until(
            "a new Job to run",
            lambda: any(self._asked_at.get(name, 0) > began for name in self.started()),
        )
        return time.monotonic() - began

    def stop(self) -> None:
        self._stopped.set()
        for thread in self._threads:
            thread.join()

    def _submit(self) -> None:
        path = f"/apis/batch/v1/namespaces/{self._namespace}/jobs"
        while not self._stopped.wait(1):
            name = f"load-{next(self._numbers)}"
            self._asked_at[name] = time.monotonic()
            with contextlib.suppress(*UNREACHABLE):
                self._home.api.call(
                    "POST", path, manifests.job(self._namespace, name, "sleep 1", "10m")
                )
