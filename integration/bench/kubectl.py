"""Jobs that are created in a management cluster, under Berth or under Kueue."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable

from ..sandbox import manifests
from ..sandbox.client import Json, condition
from ..sandbox.cluster import Cluster
from ..sandbox.waiting import until
from .figures import Figures
from .systems import Maker, System, await_webhook, create, namespace_called, running
from .traffic import PATIENCE_SECONDS, Arrivals, is_unsuspended, jobs_in, post_each

IDLE_JOBS = 21
Test = Callable[[Json], object]


def jobs(namespace: str, count: int) -> list[Json]:
    return [manifests.job(namespace, f"job-{n}", "sleep 0") for n in range(count)]


def settle(system: System) -> tuple[int, float]:
    """Bookkeeping trails the work. Gives the count of writes, and the time at which it stopped."""
    everywhere = [system.home, *system.workers]
    writes, changed = -1, time.monotonic()

    def is_quiet() -> bool:
        nonlocal writes, changed
        time.sleep(1)
        now = time.monotonic()
        count = sum(cluster.writes(besides=("pods", "leases")) for cluster in everywhere)
        if count != writes:
            writes, changed = count, now
        return now - changed > 2

    until("the writes to stop", is_quiet, PATIENCE_SECONDS)
    return writes, changed


def rate(to: list[Cluster], arrivals: Arrivals, namespace: str, objects: list[Json]) -> float:
    started = time.monotonic()
    post_each([cluster.api for cluster in to], jobs_in(namespace), objects)
    return len(objects) / (arrivals.time_of(len(objects)) - started)


def idle_seconds(system: System, seen_on: list[Cluster], test: Test) -> float:
    system.add_team("idle", "8000")
    arrivals = Arrivals(seen_on, "idle", test)
    waits: list[float] = []
    for job in jobs("idle", IDLE_JOBS):
        time.sleep(0.2)
        started = time.monotonic()
        create(system.home, job)
        waits.append(arrivals.time_of(len(waits) + 1) - started)
    return statistics.median(waits)


def floor(system: System, count: int, test: Test) -> float:
    """The same Jobs, created where they run, with no queueing system left."""
    runners = system.workers or [system.home]
    for process in system.processes:
        process.kill()
    for cluster in runners:
        create(cluster, namespace_called("floor"))
        for kind in ("mutating", "validating"):
            path = f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"
            cluster.api.call("DELETE", path)
        await_webhook(cluster, present=False)
    plain = [job | {"metadata": {"name": job["metadata"]["name"]}} for job in jobs("floor", count)]
    return rate(runners, Arrivals(runners, "floor", test), "floor", plain)


def burst(system: System, count: int, seen_on: list[Cluster], test: Test) -> Figures:
    idle = idle_seconds(system, seen_on, test)
    system.add_team("burst", "8000")
    writes_before, cpu = settle(system)[0], system.cpu_seconds()
    arrivals, started = Arrivals(seen_on, "burst", test), time.monotonic()
    jobs_a_second = rate([system.home], arrivals, "burst", jobs("burst", count))
    writes, settled = settle(system)
    return {
        "jobs a second": jobs_a_second,
        "that, until the last write": count / (settled - started),
        "one job on an idle system, ms": 1000 * idle,
        "API writes a job": (writes - writes_before) / count,
        "CPU a job, ms": 1000 * (system.cpu_seconds() - cpu) / count,
        "peak memory of all its processes, MiB": sum(
            process.peak_memory_mib() for process in system.processes
        ),
        "the floor, jobs a second": floor(system, count, test),
    }


def dispatch(scale: float, make: Maker) -> Figures:
    """1,000 Jobs by kubectl's door, until they exist on two workers."""
    with running(make, workers=2) as system:
        return burst(system, round(1000 * scale), system.workers, is_unsuspended)


def lifecycle(scale: float, make: Maker) -> Figures:
    """300 of those, until their pods have run and the management cluster shows them Complete."""
    with running(make, workers=2, runs_pods=True) as system:
        return burst(
            system, round(300 * scale), [system.home], lambda job: condition(job, "Complete")
        )


def standalone(scale: float, make: Maker) -> Figures:
    """1,000 Jobs in one cluster, until they are unsuspended."""
    with running(make, workers=0) as system:
        return burst(system, round(1000 * scale), [system.home], is_unsuspended)


def pending_in(cluster: Cluster, queue: str) -> int:
    status = cluster.api.call("GET", f"/apis/{manifests.KUEUE}/clusterqueues/{queue}").get("status")
    return int((status or {}).get("pendingWorkloads", 0))


def waiting(scale: float, make: Maker) -> Figures:
    """5,000 Jobs that wait in one cluster, and a restart beside them."""
    count = round(5000 * scale)
    with running(make, workers=0) as system:
        home, process = system.home, system.processes[0]
        system.add_team("full", "0")
        system.add_team("free", "1")
        started, cpu = time.monotonic(), system.cpu_seconds()
        post_each([home.api], jobs_in("full"), jobs("full", count))
        until(
            "the backlog",
            lambda: pending_in(home, "full") == count,
            PATIENCE_SECONDS,
        )
        figures = {"jobs queued a second": count / (time.monotonic() - started)}
        settle(system)
        figures["CPU a job, ms"] = 1000 * (system.cpu_seconds() - cpu) / count
        figures["peak memory, MiB"] = process.peak_memory_mib()
        process.kill()
        arrivals, started = Arrivals([home], "free"), time.monotonic()
        process.start()
        await_webhook(home)
        create(home, *jobs("free", 1))
        return figures | {"from a restart to an admission, s": arrivals.time_of(1) - started}
