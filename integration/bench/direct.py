"""Direct jobs to real workers, and what Berth's programs take when they have nothing to do."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

from ..sandbox import manifests
from ..sandbox.client import Json
from ..sandbox.cluster import Cluster, clusters
from ..sandbox.hub import Hub
from ..sandbox.processes import Workspace
from .figures import Figures
from .systems import add_ample_nodes
from .traffic import Arrivals, jobs_in, post_each

CLIENTS = 24  # As many as the two agents have calls under way.
ROUNDS = 3
IDLE_SECONDS = 60
FLOOR = "straight on the workers (the floor)"
Way = Callable[[str, list[Json]], object]


def ways_of(hub: Hub, workers: list[Cluster]) -> dict[str, Way]:
    apis = [worker.api for worker in workers]
    return {
        FLOOR: lambda namespace, jobs: post_each(apis, jobs_in(namespace), jobs, CLIENTS),
        "a request a job": lambda _, jobs: post_each([hub.api], "/v1/apply", jobs, CLIENTS),
        "one berthctl apply": lambda _, jobs: hub.apply(*jobs),
    }


def rate(hub: Hub, workers: list[Cluster], way: Way, namespace: str, count: int) -> float:
    for worker in workers:
        metadata = {"name": namespace, "labels": {"berth.dev/allow": "true"}}
        worker.api.call("POST", "/api/v1/namespaces", {"metadata": metadata})
    hub.apply(*manifests.queues(namespace, cpu="1M"))
    jobs = [manifests.job(namespace, f"job-{n}") for n in range(count)]
    arrivals, started = Arrivals(workers, namespace), time.monotonic()
    way(namespace, jobs)
    return count / (arrivals.time_of(count) - started)


def direct(scale: float) -> Figures:
    """1,000 direct jobs, until they exist on two workers."""
    count = round(1000 * scale)
    with clusters(["east", "west"], runs_pods=False) as workers, Workspace() as workspace:
        hub = Hub(workspace)
        for worker in workers:
            add_ample_nodes(worker)
            hub.join(worker)
        ways = list(ways_of(hub, workers).items())
        for number, (_, way) in enumerate(ways):
            rate(hub, workers, way, f"warm-up-{number}", 100)
        cpu = sum(process.cpu_seconds() for process in (hub.process, *hub.agents.values()))
        rates: dict[str, list[float]] = {name: [] for name, _ in ways}
        # The clusters fill as the run goes on, so each way takes its turn at going first.
        for turn in range(ROUNDS * len(ways)):
            name, way = ways[(turn + turn // len(ways)) % len(ways)]
            rates[name].append(rate(hub, workers, way, f"round-{turn}", count))
        cpu -= sum(process.cpu_seconds() for process in (hub.process, *hub.agents.values()))
        medians = {name: statistics.median(rounds) for name, rounds in rates.items()}
        return {
            **{f"{name}, jobs a second": median for name, median in medians.items()},
            **{
                f"{name}, % of the floor": 100 * medians[name] / medians[FLOOR]
                for name, _ in ways[1:]
            },
            "CPU a job, of the hub and agents, ms": -1000 * cpu / (ROUNDS * count * len(ways[1:])),
            "an agent's peak memory, MiB": hub.agents["east"].peak_memory_mib(),
        }


def idle() -> Figures:
    """Two hubs with a worker each, and a queue, for a minute."""
    with clusters(["home", "east", "west"]) as (home, east, west), Workspace() as workspace:
        embedded = Hub(workspace, name="embedded")
        managing = Hub(workspace, {}, "--kubeconfig", home.hub_kubeconfig(), "--install")
        for hub, worker in ((embedded, east), (managing, west)):
            hub.apply(*manifests.queues("default", cpu="1"))
            hub.join(worker)
        processes = {
            "an agent": embedded.agents["east"],
            "a hub": embedded.process,
            "a hub with a management cluster": managing.process,
        }
        before = {name: process.cpu_seconds() for name, process in processes.items()}
        time.sleep(IDLE_SECONDS)
        figures: Figures = {}
        for name, process in processes.items():
            busy = (process.cpu_seconds() - before[name]) / IDLE_SECONDS
            figures |= {f"{name}, MiB": process.memory_mib(), f"{name}, % of a core": 100 * busy}
        return figures
