"""Whole lives of direct jobs, from submission until they are gone from worker and hub."""

from __future__ import annotations

import re
import time

from ..sandbox import manifests
from ..sandbox.client import Json
from ..sandbox.hub import Hub
from ..sandbox.processes import Workspace
from ..sandbox.waiting import until
from .figures import Figures
from .simulated import Fleet, Jobs, add_teams, count_jobs, ledger_mib, team
from .traffic import PATIENCE_SECONDS, post

RUN_SECONDS = 1
QUOTA_AN_AGENT = 20  # In jobs. The nodes have room for more.
STEADY_RATE, STEADY_MINUTES = 300, 20


def short_job() -> Json:
    return manifests.job("", "", "sleep 1", ttlSecondsAfterFinished=0)


def live(hub: Hub, fleet: Fleet, jobs: Jobs, count: int, batch: int, ahead: int) -> Figures:
    """No more than `ahead` jobs are unfinished at a time."""
    started = time.monotonic()
    cpu, fleet_cpu = hub.process.cpu_seconds(), fleet.process.cpu_seconds()
    for first in range(0, count, batch):
        fleet.await_counts("jobs to end", lambda counts: first + batch - counts.finished <= ahead)
        post(hub.api, "/v1/apply", jobs.body(range(count)[first : first + batch]))
    fleet.await_counts("the last job", lambda c: c.finished >= count and c.removed == c.created)
    until("the hub to have no jobs", lambda: count_jobs(hub) == 0)
    return {
        "job lives a second": count / (time.monotonic() - started),
        "attempts a job": fleet.counts().created / count,
        "the hub's CPU a job, ms": 1000 * (hub.process.cpu_seconds() - cpu) / count,
        "the simulated agents' CPU a job, ms": 1000
        * (fleet.process.cpu_seconds() - fleet_cpu)
        / count,
        "the hub's peak memory, MiB": hub.process.peak_memory_mib(),
    }


def restart_under_load(hub: Hub, fleet: Fleet, jobs: Jobs, numbers: range, batch: int) -> Figures:
    for first in range(0, len(numbers), batch):
        post(hub.api, "/v1/apply", jobs.body(numbers[first : first + batch]))
    started = time.monotonic()
    hub.process.kill()
    fleet.await_counts("the links to end", lambda counts: counts.linked == 0)
    held = fleet.counts().created - fleet.counts().removed
    hub.start()
    seconds = fleet.await_ready() - started
    until("those jobs to end", lambda: count_jobs(hub) == 0, PATIENCE_SECONDS)
    return {"from kill -9 until all are Ready, s": seconds, "jobs on the workers then": held}


def live_on_fleet(hub: Hub, agents: int, model: Json, count: int, batch: int) -> Figures:
    teams = max(agents // 10, 1)
    add_teams(hub, teams, cpu=QUOTA_AN_AGENT * agents // teams)
    fleet = Fleet(hub, agents, RUN_SECONDS)
    jobs, ahead = Jobs(model, teams), QUOTA_AN_AGENT * agents
    figures = live(hub, fleet, jobs, count, batch, ahead)
    return figures | restart_under_load(hub, fleet, jobs, range(count, count + ahead), batch)


def fleet(scale: float) -> Figures:
    """200,000 jobs that run for a second, on 1,000 agents with simulated clusters."""
    with Workspace() as workspace:
        agents, count = round(1000 * scale), round(200_000 * scale)
        return live_on_fleet(Hub(workspace), agents, short_job(), count, batch=2 * agents)


def large(scale: float) -> Figures:
    """20,000 of those with pod templates of 32 KiB, on 100 agents."""
    model = short_job()
    container = model["spec"]["template"]["spec"]["containers"][0]
    container["env"] = [{"name": f"SETTING_{n:03}", "value": "x" * 48} for n in range(400)]
    with Workspace() as workspace:
        return live_on_fleet(Hub(workspace), 100, model, round(20_000 * scale), batch=100)


def preemption(scale: float) -> Figures:
    """50,000 of those of three priorities, in 128 queues under a cohort six deep, on 100 agents."""
    teams, cpu, depth = 128, 16, 6
    policy = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}
    leaves = 2 ** (depth - 1)
    objects = [manifests.queues("default", "0")[0]]
    for n in range(2, 2 * leaves):
        objects.append(manifests.kueue("Cohort", f"tree-{n}", {"parentName": f"tree-{n // 2}"}))
    for n in range(teams):
        objects += team(n, cpu, cohortName=f"tree-{leaves + n % leaves}", preemption=policy)
    for n in range(3):
        metadata = {"name": f"priority-{n}"}
        kind = {"apiVersion": manifests.KUEUE, "kind": "WorkloadPriorityClass"}
        objects.append({**kind, "metadata": metadata, "value": n})
    model = short_job()
    model["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = "priority-@priority"
    # Demand sweeps from team to team, so that each takes back what the ones before have borrowed.
    jobs = Jobs(model, teams, team=lambda n: n // 48 % teams, priority=lambda n: n % 3)
    with Workspace() as workspace:
        hub = Hub(workspace)
        hub.apply(*objects)
        agents = Fleet(hub, 100, RUN_SECONDS)
        count = round(50_000 * scale)
        figures = live(hub, agents, jobs, count, batch=200, ahead=2 * teams * cpu)
        metrics = hub.api.send("GET", "/metrics")[1].decode()
        counts = re.findall(r"^kueue_preempted_workloads_total\S* (\S+)", metrics, re.M)
        return figures | {"preemptions a job": sum(map(float, counts)) / count}


def steady() -> Figures:
    """300 of those a second for 20 minutes. A deleted job is remembered for 10."""
    with Workspace() as workspace:
        hub = Hub(workspace)
        add_teams(hub, 10, cpu=200)
        agents, jobs, figures = Fleet(hub, 100, RUN_SECONDS), Jobs(short_job(), 10), {}
        started = time.monotonic()
        for second in range(1, 60 * STEADY_MINUTES + 1):
            numbers = range(second * STEADY_RATE, (second + 1) * STEADY_RATE)
            post(hub.api, "/v1/apply", jobs.body(numbers))
            time.sleep(max(0, started + second - time.monotonic()))
            if second % 240 == 0:
                figures[f"after {second // 60} minutes: the ledger, MiB"] = ledger_mib(hub)
                figures[f"after {second // 60} minutes: the hub, MiB"] = hub.process.memory_mib()
        return figures | {"jobs that have finished": agents.counts().finished}
