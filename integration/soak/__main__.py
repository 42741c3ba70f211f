"""Jobs under real faults, on real control planes. docs/promises.md has the method."""

from __future__ import annotations

import argparse
import collections
import contextlib
import itertools
import json
import random
import shutil
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from ..sandbox.client import UNREACHABLE
from ..sandbox.cluster import ROOT
from ..sandbox.waiting import until
from .faults import Faults
from .fleet import LOST_AFTER_SECONDS, Fleet
from .jobs import Observer, Submitter

GROWTH_MAX = 1.15
LOGS = ROOT / "build/soak"


class Outage(NamedTuple):
    name: str
    began: float
    ended: float

    def may_have_moved(self, pods_made_at: list[float]) -> bool:
        """Whether it could cost a job with such pods its worker."""
        return self.ended - self.began > LOST_AFTER_SECONDS - 5 and any(
            self.began - 10 < made < self.ended + 20 for made in pods_made_at
        )


def inject(fleet: Fleet, kinds: list[Callable[[], None]], end: float) -> list[Outage]:
    """One after another, with a few seconds between them."""
    outages = []
    for fault in itertools.cycle(kinds):
        time.sleep(6)
        fleet.check_running()
        if time.monotonic() >= end:
            break
        name, began = fault.__name__.replace("_", " "), time.time()
        print(time.strftime("%T"), name, file=sys.stderr, flush=True)
        fault()
        outages.append(Outage(name, began, time.time()))
    return outages


def memory_of(fleet: Fleet) -> dict[str, float]:
    processes = {"the hub": fleet.hub.process}
    processes |= {f"the agent of {name}": one for name, one in fleet.hub.agents.items()}
    return {name: one.memory_mib() for name, one in processes.items()}


def report(submitter: Submitter, observer: Observer, fleet: Fleet, outages: list[Outage]) -> bool:
    """Whether all is well."""
    with contextlib.suppress(TimeoutError):
        until("all to finish", lambda: submitter.acknowledged <= observer.finished_at.keys(), 300)

    def is_clear() -> bool:
        time.sleep(2)
        with contextlib.suppress(*UNREACHABLE):
            return not observer.leftovers()
        return False

    with contextlib.suppress(TimeoutError):
        until("the workers to be cleared", is_clear, 180)
    runs, finished_at = observer.runs(), observer.finished_at
    twice = [name for name, times in runs.items() if len(times) > 1]
    status = fleet.hub.api.call("GET", "/v1/clusterqueues/team")["status"]
    left = observer.leftovers()
    (fleet.workspace.folder / "leftovers.log").write_text(json.dumps(left, indent=1))
    wrong = {
        "lost, or never finished": sorted(submitter.acknowledged - finished_at.keys()),
        "failed": sorted(observer.failed),
        "finished without a run": sorted(finished_at.keys() - runs.keys()),
        "run again after finishing": [n for n in twice if max(runs[n]) > finished_at.get(n, 1e12)],
        "run twice though they wait for their worker": [n for n in twice if "-wait-" in n],
        "run twice though no worker was lost": [
            n for n in twice if not any(one.may_have_moved(runs[n]) for one in outages)
        ],
        "left on a worker": list(left),
        "still holding quota": ["?"] * status["reservingWorkloads"],
    }
    print(f"{len(submitter.acknowledged):7} jobs acknowledged")
    print(f"{len(twice):7} run a second time before they had finished")
    for what, names in wrong.items():
        print(f"{len(names):7} {what} {' '.join(names[:10])}")
    return not any(wrong.values())


def keep_logs(fleet: Fleet) -> None:
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir(parents=True)
    for folder in (fleet.workspace.folder, fleet.home.kubeconfig.parents[1]):
        for log in folder.glob("*.log"):
            shutil.copy(log, LOGS)
    print(f"the logs are in {LOGS}", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev long soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="default 30")
    parser.add_argument("--rate", type=float, default=3.5, help="jobs a second; default 3.5")
    parser.add_argument("--seed", type=int, default=1, help="for the choice of victims")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        fleet = Fleet(stack)
        observer, submitter = Observer(fleet), Submitter(fleet, args.rate)
        stack.callback(observer.stop)
        stack.callback(submitter.stop)
        faults = Faults(fleet, submitter, random.Random(args.seed))
        kills = [faults.kill_the_hub, faults.kill_an_agent]
        harsh = [*kills, faults.fill_the_disk, faults.damage_the_ledger, faults.swallow_a_link]
        harsh += [faults.restart_an_api_server, *kills * 3, faults.let_a_certificate_expire]
        harsh += [*kills * 3, faults.swallow_a_link_until_its_worker_is_lost]
        # Memory can be seen to level off only in processes that live on.
        mild = [faults.swallow_a_link, faults.restart_an_api_server]
        mild += [faults.swallow_a_link_until_its_worker_is_lost]
        began, length = time.monotonic(), args.minutes * 60
        try:
            outages = inject(fleet, harsh, began + length * 0.55)
            outages += inject(fleet, mild, began + length * 0.75)
            earlier = memory_of(fleet)
            outages += inject(fleet, mild, began + length)
            later = memory_of(fleet)
            submitter.stop()
            is_well = report(submitter, observer, fleet, outages)
        finally:
            keep_logs(fleet)
        for name, count in collections.Counter(one.name for one in outages).items():
            print(f"{count:7} times: {name}")
        for name, mebibytes in later.items():
            print(f"{name} had {earlier[name]:.1f} MiB at 75%, and {mebibytes:.1f} at the end")
        is_flat = all(later[name] < earlier[name] * GROWTH_MAX for name in later)
        doors = collections.Counter(name.split("-")[0] for name in submitter.acknowledged)
        is_busy = min(doors["direct"], doors["cluster"]) >= 0.8 * args.rate * length / 2
        print(f"{doors['direct']} jobs came directly, and {doors['cluster']} by the cluster")
        return 0 if is_well and is_flat and is_busy else 1


if __name__ == "__main__":
    sys.exit(main())
