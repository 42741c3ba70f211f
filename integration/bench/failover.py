"""How long admissions stop when the leader of two replicas is killed, paused or told to stop."""

from __future__ import annotations

import contextlib
import signal
import statistics

from ..sandbox import manifests
from ..sandbox.client import UNREACHABLE
from ..sandbox.cluster import clusters
from ..sandbox.hub import Hub
from ..sandbox.load import Load
from ..sandbox.processes import Workspace
from ..sandbox.replicas import Replicas
from ..sandbox.waiting import until
from .figures import Figures

ROUNDS = 3
FAULTS = {"killed": signal.SIGKILL, "paused": signal.SIGSTOP, "told to stop": signal.SIGTERM}


def stands_by(hub: Hub) -> bool:
    with contextlib.suppress(*UNREACHABLE):
        return b"berth_leader 0" in hub.api.send("GET", "/metrics")[1]
    return False


def gap_after(fault: signal.Signals, replicas: Replicas, load: Load) -> float:
    """The leader is then brought back, to stand by."""
    leader = replicas.leader()
    leader.process.send(fault)
    gap = load.seconds_to_next_start()
    if fault == signal.SIGSTOP:
        leader.process.send(signal.SIGCONT)
    else:
        leader.process.wait()
        leader.start()
    until("it to stand by", lambda: stands_by(leader))
    load.seconds_to_next_start()
    return gap


def failover() -> Figures:
    """Two replicas, whose leader fails."""
    figures: Figures = {}
    with contextlib.ExitStack() as stack:
        home, *workers = stack.enter_context(clusters(["home", "east", "west"]))
        replicas = Replicas(stack.enter_context(Workspace()), home, {"berth": {"replicas": 2}})
        stack.callback(replicas.close)
        hub, _ = replicas.add(), replicas.add()
        hub.apply(*manifests.queues("default", cpu="1M"))
        for worker in workers:
            hub.join(worker)
        load = Load(home, workers, "default")
        stack.callback(load.stop)
        load.seconds_to_next_start()
        for name, fault in FAULTS.items():
            gaps = [gap_after(fault, replicas, load) for _ in range(ROUNDS)]
            figures |= {
                f"{name}: median, s": statistics.median(gaps),
                f"{name}: longest, s": max(gaps),
            }
    return figures
