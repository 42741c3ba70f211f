"""A steady stream of Jobs through both doors, and a tally of what became of them."""

from __future__ import annotations

import collections
import contextlib
import datetime
import itertools
import threading
import time

from ..sandbox import manifests
from ..sandbox.client import UNREACHABLE, Json, condition
from .fleet import NAMESPACE, Fleet

JOBS = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs"
POLICIES = ["Requeue", "Wait", "Fence"]


class Submitter:
    def __init__(self, fleet: Fleet, jobs_a_second: float) -> None:
        self._fleet, self._pause = fleet, 2 / jobs_a_second
        self.acknowledged: set[str] = set()
        self.direct_door = threading.Lock()  # While it is held, none is submitted there.
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=self._submit, args=[door], daemon=True)
            for door in ("direct", "cluster")
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopped.set()
        for thread in self._threads:
            thread.join()

    def _submit(self, door: str) -> None:
        """After an outage it catches up. A job that gets no answer is not sent again."""
        due = time.monotonic()
        for number in itertools.count():
            if self._stopped.wait(max(0.05, due - time.monotonic())):
                return
            policy = POLICIES[number % 3]
            name = f"{door}-{policy.lower()}-{number}"
            pod = {"terminationGracePeriodSeconds": 1}
            job = manifests.job(NAMESPACE, name, "sleep 2", "100m", pod, ttlSecondsAfterFinished=60)
            job["metadata"]["labels"]["door"] = door
            job["metadata"]["annotations"] = {"berth.dev/on-worker-lost": policy}
            with contextlib.suppress(*UNREACHABLE):
                if door == "cluster":
                    self._fleet.home.api.call("POST", JOBS, job)
                else:
                    with self.direct_door:
                        self._fleet.hub.api.call("POST", "/v1/apply", job)
                self.acknowledged.add(name)
                due += self._pause


class Observer:
    """It takes outcomes from where users would, and counts runs at the workers' kubelets."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.finished_at: dict[str, float] = {}  # When that was first seen.
        self.failed: set[str] = set()
        self._stopped = threading.Event()
        for door in ("direct", "cluster"):
            threading.Thread(target=self._follow, args=[door], daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _follow(self, door: str) -> None:
        while not self._stopped.wait(3):
            with contextlib.suppress(*UNREACHABLE):
                for job in self._jobs_of(door):
                    if condition(job, "Failed"):
                        self.failed.add(job["metadata"]["name"])
                    if condition(job, "Complete"):
                        self.finished_at.setdefault(job["metadata"]["name"], time.time())

    def _jobs_of(self, door: str) -> list[Json]:
        if door == "cluster":
            return self._fleet.home.api.items(JOBS)
        return self._fleet.hub.api.items(
            f"/v1/jobs?namespace={NAMESPACE}&labelSelector=door%3Ddirect"
        )

    def runs(self) -> dict[str, list[float]]:
        """When each of a job's pods was made."""
        runs = collections.defaultdict(list)
        for worker in self._fleet.workers:
            for pod in worker.kubelet.started(NAMESPACE):
                made = datetime.datetime.fromisoformat(pod["metadata"]["creationTimestamp"])
                runs[pod["metadata"]["labels"]["job-name"]].append(made.timestamp())
        return runs

    def leftovers(self) -> dict[str, Json]:
        return {
            f"{one['metadata']['name']} on {worker.name}": one
            for worker in self._fleet.workers
            for one in worker.jobs(NAMESPACE) + worker.pods(NAMESPACE)
        }
