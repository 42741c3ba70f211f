"""A great many direct jobs that wait: taking them in, answering beside them, and restarting."""

from __future__ import annotations

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from ..sandbox import manifests
from ..sandbox.client import ApiError, Client
from ..sandbox.hub import Hub
from ..sandbox.processes import Workspace
from .figures import Figures
from .simulated import CPUS_A_NODE, NODES, Fleet, Jobs, add_teams, count_jobs, ledger_mib, team
from .traffic import post

JOBS_IN_A_REQUEST, CLIENTS = 2000, 3
SINGLES, READS = 1000, 20


def milliseconds_for(api: Client, path: str, body: bytes | None = None) -> float:
    started = time.monotonic()
    status, reply = api.send("POST" if body else "GET", path, body)
    if status != 200:
        raise ApiError(status, reply)
    return 1000 * (time.monotonic() - started)


def submit(hub: Hub, jobs: Jobs, count: int) -> Figures:
    numbers = range(count)
    bodies = [jobs.body(numbers[n : n + JOBS_IN_A_REQUEST]) for n in numbers[::JOBS_IN_A_REQUEST]]
    started, cpu = time.monotonic(), hub.process.cpu_seconds()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda body: post(hub.api, "/v1/apply", body), bodies))
    figures = {
        "submitted in batches, jobs a second": count / (time.monotonic() - started),
        "the hub's CPU a job, ms": 1000 * (hub.process.cpu_seconds() - cpu) / count,
    }
    singles = (jobs.body(range(n, n + 1)) for n in range(count, count + SINGLES))
    times = [milliseconds_for(hub.api, "/v1/apply", body) for body in singles]
    return figures | {
        "a single one: median, ms": statistics.median(times),
        "a single one: 99th percentile, ms": statistics.quantiles(times, n=100)[-1],
    }


def read(hub: Hub, last: int, teams: int) -> Figures:
    visibility = "/apis/visibility.kueue.x-k8s.io/v1beta2"
    job = f"/v1/jobs/experiment-run-{last}"
    paths = {
        "a page of 500 whole jobs": "/v1/jobs",
        "a page of the dashboard's list, with counts": "/v1/roster",
        "a step of a search": "/v1/roster?search=absent",
        "an explanation": f"{job}/explanation?namespace=team-{last % teams}",
        "what waits in a queue": f"{visibility}/clusterqueues/team-0/pendingworkloads",
        "the quota tree": "/v1/overview",
        "metrics": "/metrics",
    }
    figures = {}
    for what, path in paths.items():
        times = [milliseconds_for(hub.api, path) for _ in range(READS)]
        figures[f"{what}: median, ms"] = statistics.median(times)
        figures[f"{what}: longest, ms"] = max(times)
    return figures


def restart(hub: Hub, fleet: Fleet, teams: int) -> float:
    """Until a job that comes afterwards, to a queue with room, is on a worker."""
    hub.apply(*team(teams, cpu=1, cohortName="apart"))
    before = fleet.counts().created
    hub.process.kill()
    started = time.monotonic()
    hub.start()
    hub.apply(manifests.job(f"team-{teams}", "after"))
    return fleet.await_counts("an admission", lambda counts: counts.created > before) - started


def measure(jobs: Jobs, count: int, teams: int) -> Figures:
    """Each team has quota for one job, which runs for good."""
    with Workspace() as workspace:
        hub = Hub(workspace)
        add_teams(hub, teams, cpu=1)
        fleet = Fleet(hub, agents=teams // (NODES * CPUS_A_NODE) + 2, run_seconds=86400)
        figures = submit(hub, jobs, count) | read(hub, count - 1, teams)
        fleet.await_counts("the first jobs", lambda counts: counts.created == teams)
        peak = hub.process.peak_memory_mib()
        figures["from kill -9 to an admission, s"] = restart(hub, fleet, teams)
        if (held := count_jobs(hub)) != count + SINGLES + 1:
            raise RuntimeError(f"the hub has {held} jobs after its restart")
        return figures | {
            "the hub's peak memory, MiB": max(peak, hub.process.peak_memory_mib()),
            "the ledger, MiB": ledger_mib(hub),
        }


def backlog(scale: float) -> Figures:
    """1,000,000 direct jobs that wait in 1,000 queues."""
    teams = round(1000 * scale)
    return measure(Jobs(manifests.job("", ""), teams), round(1_000_000 * scale), teams)


def different(scale: float) -> Figures:
    """200,000 of those, of which no two ask for the same."""
    teams = round(1000 * scale)
    model = manifests.job("", "")
    model["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = "@bytes"
    return measure(Jobs(model, teams, bytes=lambda n: 2**30 + n), round(200_000 * scale), teams)
