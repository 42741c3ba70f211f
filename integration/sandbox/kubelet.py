"""Stands in for a cluster's kubelets. No container runs: it writes pods' statuses and logs.

A pod starts once the real scheduler has bound it, and does what script.py reads from its command.
An image with `missing` in its name cannot be pulled.
"""

from __future__ import annotations

import contextlib
import datetime
import json
import math
import threading
import time
from pathlib import Path

from .client import UNREACHABLE, Client, Json
from .pod_logs import serve_logs
from .script import Run, plan

PODS = "/api/v1/pods"


def path_of(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def status_after(step: str, run: Run) -> tuple[str, Json]:
    """The pod's phase, and its containers' state."""
    if step == "start":
        return "Running", {"running": {}}
    if step == "back off":
        message = f'Back-off pulling image "{run.pod["spec"]["containers"][0]["image"]}"'
        return "Pending", {"waiting": {"reason": "ImagePullBackOff", "message": message}}
    reason = {0: "Completed", 137: "OOMKilled"}.get(run.exit_code, "Error")
    ended = {"terminated": {"exitCode": run.exit_code, "reason": reason}}
    return "Failed" if run.exit_code else "Succeeded", ended


def is_half_deleted(pod: Json) -> bool:
    """An API server marks an ended pod and then removes it. If it dies in between, the garbage
    collector does not try again, and it is left to the kubelet."""
    marked_at = pod["metadata"].get("deletionTimestamp")
    if not marked_at or pod["metadata"].get("finalizers"):
        return False
    return time.time() > datetime.datetime.fromisoformat(marked_at).timestamp() + 3


class Kubelet:
    def __init__(self, api: Client, certificate: Path, key: Path) -> None:
        self._api = api
        self._logs = serve_logs(certificate, key, self.run_of)
        self._changed = threading.Condition()
        self._runs: dict[str, Run] = {}  # By pod UID, for good.
        self._live: set[str] = set()  # The pods that exist, and may need something done.
        self._holding = False
        self._closed = False
        for loop in (self._follow, self._act):
            threading.Thread(target=loop, daemon=True).start()

    def add_node(self, name: str, room: dict[str, str], labels: dict[str, str]) -> None:
        status: Json = {"capacity": room, "allocatable": room}
        status["addresses"] = [{"type": "InternalIP", "address": "127.0.0.1"}]
        status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": self._logs.server_port}}
        ready = {"conditions": [{"type": "Ready", "status": "True"}]}
        node = {"metadata": {"name": name, "labels": labels}, "status": {**status, **ready}}
        self._api.call("POST", "/api/v1/nodes", node)

    def started(self, namespace: str) -> list[Json]:
        """Every pod that has ever been started in the namespace, deleted or not."""
        with self._changed:
            pods = [run.pod for run in self._runs.values()]
        return [pod for pod in pods if pod["metadata"]["namespace"] == namespace]

    def run_of(self, namespace: str, name: str) -> Run | None:
        """That of the latest pod of the name."""
        path = path_of({"metadata": {"namespace": namespace, "name": name}})
        with self._changed:
            return next((r for r in reversed(self._runs.values()) if path_of(r.pod) == path), None)

    def write(self, pod: Json, *lines: str) -> None:
        """Adds to a started pod's log."""
        with self._changed:
            self._runs[pod["metadata"]["uid"]].log += [(time.time(), line) for line in lines]

    def end(self, pod: Json, exit_code: int = 0) -> None:
        """Makes a started pod's container exit now."""
        with self._changed:
            run = self._runs[pod["metadata"]["uid"]]
            run.ends_at, run.exit_code = 0, exit_code
            self._changed.notify()

    def hold_deletions(self, holding: bool) -> None:
        """While held, a deleted pod goes on running, as one that is slow to stop does."""
        with self._changed:
            self._holding = holding
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._logs.shutdown()
        self._logs.server_close()

    def _follow(self) -> None:
        while not self._closed:
            with contextlib.suppress(*UNREACHABLE, ValueError):
                listed = self._api.call("GET", PODS)
                with self._changed:
                    self._live.clear()
                for pod in listed["items"]:
                    self._see(pod, exists=True)
                version = listed["metadata"]["resourceVersion"]
                for line in self._api.lines(f"{PODS}?watch=true&resourceVersion={version}"):
                    event = json.loads(line)
                    if event["type"] != "ERROR":
                        self._see(event["object"], exists=event["type"] != "DELETED")
            time.sleep(0.2)

    def _see(self, pod: Json, exists: bool) -> None:
        uid = pod["metadata"]["uid"]
        if not pod["spec"].get("nodeName"):
            return
        with self._changed:
            self._runs[uid] = self._runs.get(uid) or plan(pod)
            self._runs[uid].pod = pod
            if exists:
                self._live.add(uid)
            else:
                self._live.discard(uid)
            self._changed.notify()

    def _act(self) -> None:
        done: set[tuple[str, str]] = set()  # So that nothing is repeated while the watch lags.
        while not self._closed:
            with self._changed:
                self._changed.wait(0.05)
                due = [(uid, self._next_step(self._runs[uid])) for uid in self._live]
            for uid, step in due:
                if step and (uid, step) not in done:
                    with contextlib.suppress(*UNREACHABLE):
                        self._take(step, self._runs[uid])
                        done.add((uid, step))

    def _next_step(self, run: Run) -> str | None:
        phase = run.pod["status"]["phase"]
        stopping = run.pod["metadata"].get("deletionGracePeriodSeconds") and not self._holding
        if phase in ("Succeeded", "Failed"):
            return "remove" if stopping or is_half_deleted(run.pod) else None
        if stopping and run.ends_at > time.time():
            run.ends_at, run.exit_code = -math.inf, 143
        if phase == "Pending" and run.cannot_pull():
            return "remove" if stopping else "back off"
        if phase == "Pending":
            return "start"
        return "end" if run.ends_at <= time.time() else None

    def _take(self, step: str, run: Run) -> None:
        if step == "remove":
            options = {
                "gracePeriodSeconds": 0,
                "preconditions": {"uid": run.pod["metadata"]["uid"]},
            }
            self._api.call("DELETE", path_of(run.pod), options)
            return
        running = step == "start"
        phase, state = status_after(step, run)
        status = {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": str(running)}],
            "containerStatuses": [
                {"name": c["name"], "image": c["image"], "ready": running, "state": state}
                for c in run.pod["spec"]["containers"]
            ],
        }
        self._api.call("PATCH", path_of(run.pod) + "/status", {"status": status})
