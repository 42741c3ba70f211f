"""An agent's memory on a large cluster, and how soon a job overflows from a worker that is full."""

from __future__ import annotations

import statistics
import time

from ..sandbox import manifests
from ..sandbox.client import Json
from ..sandbox.cluster import Cluster, clusters
from ..sandbox.hub import Hub
from ..sandbox.processes import Workspace
from ..sandbox.waiting import until
from .figures import Figures
from .traffic import Arrivals, jobs_in, post_each

NODES, NODE_CPUS, PODS = 1000, 64, 20_000
OVERFLOWS = 20


def node(number: int) -> Json:
    labels = {f"example.com/label-{n}": f"value-{number % (n + 1)}" for n in range(20)}
    labels["kubernetes.io/hostname"] = f"node-{number}"
    room = {"cpu": str(NODE_CPUS), "memory": "512Gi", "nvidia.com/gpu": "8", "pods": "110"}
    images = [{"names": [f"example.com/image-{n}@sha256:{n:064}"]} for n in range(50)]
    status = {"capacity": room, "allocatable": room, "images": images}
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"name": f"node-{number}", "labels": labels}, "status": {**status, **ready}}


def pod(number: int) -> Json:
    container = {
        "name": "main",
        "image": "busybox:1.37",
        "env": [{"name": f"SETTING_{n}", "value": "x" * 40} for n in range(30)],
        "resources": {"requests": {"cpu": "100m", "memory": f"{1 + number % 2000}Mi"}},
    }
    spec = {"nodeName": f"node-{number % NODES}", "containers": [container]}
    return {"metadata": {"name": f"pod-{number}"}, "spec": spec}


def overflow_seconds(hub: Hub, east: Cluster, west: Cluster, number: int) -> float:
    """From submitting a job that fills east and one more, until west has the second."""
    namespace = f"overflow-{number}"
    hub.apply(*manifests.queues(namespace, cpu="1M"))
    whole_nodes = hub.api.call("GET", "/v1/workers/east")["status"]["nodes"]
    cpu = str(NODE_CPUS * 3 // 4)
    jobs = [
        manifests.job(namespace, "filler", cpu=cpu, parallelism=whole_nodes),
        manifests.job(namespace, "extra", cpu=cpu),
    ]
    on_east, on_west = Arrivals([east], namespace), Arrivals([west], namespace)
    started = time.monotonic()
    hub.api.call("POST", "/v1/apply", {"kind": "List", "items": jobs})
    seconds = on_west.time_of(1) - started
    on_east.time_of(1)
    hub.ctl("delete", "jobs", "--all", "-n", namespace, "--wait=false")
    for worker in (east, west):
        # No garbage collector runs to finish a deletion in the foreground.
        path = jobs_in(namespace)
        job = until(
            "a deletion",
            lambda: worker.api.items(path)[0]["metadata"].get("finalizers")
            and worker.api.items(path)[0],
        )
        worker.api.call(
            "PATCH", f"{path}/{job['metadata']['name']}", {"metadata": {"finalizers": None}}
        )
    until("the jobs to go", lambda: not hub.api.items(f"/v1/jobs?namespace={namespace}"))
    return seconds


def capacity() -> Figures:
    """A worker of 1,000 nodes and 20,000 pods."""
    with clusters(["east", "west"], runs_pods=False) as (east, west), Workspace() as workspace:
        east.service_account("default", "default")
        post_each([east.api], "/api/v1/nodes", [node(n) for n in range(NODES)])
        post_each([west.api], "/api/v1/nodes", [node(0)])
        post_each([east.api], "/api/v1/namespaces/default/pods", [pod(n) for n in range(PODS)])
        hub = Hub(workspace)
        started = time.monotonic()
        hub.join(east)
        joining = time.monotonic() - started
        status = hub.api.call("GET", "/v1/workers/east")["status"]
        hub.join(west)
        hub.ctl("worker", "set", "east", "--priority", "1")
        times = [1000 * overflow_seconds(hub, east, west, n) for n in range(OVERFLOWS)]
        return {
            "nodes that the hub sees": status["nodes"],
            "from joining to Ready, s": joining,
            "the agent's peak memory, MiB": hub.agents["east"].peak_memory_mib(),
            "overflow: median, ms": statistics.median(times),
            "overflow: longest, ms": max(times),
        }
