"""A real hub with direct jobs, and agents whose clusters are simulated."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from typing import NamedTuple

from ..sandbox import manifests
from ..sandbox.client import Json, condition
from ..sandbox.hub import BIN, Hub
from ..sandbox.waiting import until
from .traffic import PATIENCE_SECONDS

NODES, CPUS_A_NODE = 4, 8  # Of each simulated cluster.
QUEUES_IN_A_COHORT = 10


class Counts(NamedTuple):
    linked: int = 0
    created: int = 0
    finished: int = 0
    removed: int = 0


class Fleet:
    """integration/simulated_fleet, joined to the hub."""

    def __init__(self, hub: Hub, agents: int, run_seconds: float) -> None:
        self._hub, self.agents = hub, agents
        tokens = hub.workspace.folder / "tokens"
        issued = (hub.api.call("POST", f"/v1/workers/worker-{n}/token") for n in range(agents))
        tokens.write_text("\n".join(one["token"] for one in issued))
        self.process = hub.workspace.spawn(
            "fleet",
            BIN.parent / "tests/simulated_fleet",
            *("--tokens", tokens, "--nodes", NODES, "--cpus", CPUS_A_NODE),
            *("--run-ms", round(1000 * run_seconds)),
        )
        self._log = (hub.workspace.folder / "fleet.log").open()
        self._unread, self._counts = "", Counts()
        self.await_ready()

    def counts(self) -> Counts:
        self.process.check_running()
        *lines, self._unread = (self._unread + self._log.read()).split("\n")
        for words in map(str.split, lines):
            if words[:1] == ["counts"]:
                self._counts = Counts(*map(int, words[1:]))
        return self._counts

    def await_counts(self, what: str, test: Callable[[Counts], bool]) -> float:
        """Gives the time at which they passed."""
        until(what, lambda: test(self.counts()), PATIENCE_SECONDS)
        return time.monotonic()

    def await_ready(self) -> float:
        """Until the hub itself says so of every worker."""
        self.await_counts("the agents' links", lambda counts: counts.linked == self.agents)

        def are_ready() -> bool:
            workers = self._hub.api.items("/v1/workers?limit=1000")
            return all(condition(one, "Ready") for one in workers)

        until("the workers to be Ready", are_ready)
        return time.monotonic()


def team(number: int, cpu: int, **spec: object) -> list[Json]:
    """A ClusterQueue, and a LocalQueue for it in a namespace of the same name."""
    name = f"team-{number}"
    _, cluster_queue, local_queue = manifests.queues(name, str(cpu))
    cluster_queue["metadata"]["name"] = name
    local_queue["spec"]["clusterQueue"] = name
    group = cluster_queue["spec"]["resourceGroups"][0]
    group["coveredResources"].append("memory")
    group["flavors"][0]["resources"].append({"name": "memory", "nominalQuota": "1Ti"})
    cluster_queue["spec"]["cohortName"] = f"cohort-{number // QUEUES_IN_A_COHORT}"
    cluster_queue["spec"] |= spec
    return [cluster_queue, local_queue]


def add_teams(hub: Hub, count: int, cpu: int) -> None:
    flavor = manifests.queues("default", "0")[0]
    hub.apply(flavor, *(one for number in range(count) for one in team(number, cpu)))


class Jobs:
    """Numbered Jobs, as text, dealt out among the teams. Making them must cost next to nothing.

    In the model, `@name` stands for what the function of that name makes of the number.
    """

    def __init__(self, model: Json, teams: int, **blanks: Callable[[int], object]) -> None:
        model["metadata"] |= {"name": "experiment-run-@number", "namespace": "team-@team"}
        self._blanks: dict[str, Callable[[int], object]]
        self._blanks = {"number": lambda n: n, "team": lambda n: n % teams, **blanks}
        self._text = json.dumps(model, separators=(",", ":")).replace("%", "%%")
        for name in self._blanks:
            self._text = self._text.replace(f"@{name}", f"%({name})s")

    def body(self, numbers: range) -> bytes:
        blanks = self._blanks.items()
        return "\n".join(
            self._text % {name: fill(n) for name, fill in blanks} for n in numbers
        ).encode()


def count_jobs(hub: Hub) -> int:
    return sum(hub.api.call("GET", "/v1/roster?limit=0")["counts"].values())


def ledger_mib(hub: Hub) -> float:
    return sum(file.stat().st_size for file in hub.folder.glob("ledger.db*")) / 2**20
