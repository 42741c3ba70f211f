"""What a soak runs: a hub with a management cluster, and two workers that can be cut off."""

from __future__ import annotations

import contextlib

from ..sandbox import manifests
from ..sandbox.cluster import clusters
from ..sandbox.hub import Hub
from ..sandbox.processes import Workspace
from ..sandbox.relay import Relay
from ..sandbox.small_disk import SmallDisk

NAMESPACE = "soak"
LOST_AFTER_SECONDS = 30
CERTIFICATE_SECONDS = 120  # Two thirds of this outlast the longest outage.


class Fleet:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self.home, *self.workers = stack.enter_context(clusters(["home", "east", "west"]))
        self.workspace = stack.enter_context(Workspace())
        self.disk = SmallDisk(self.workspace, 256)
        berth = {"keepFinishedFor": "45s", "retainFinishedFor": "2m", "fenceMargin": "10s"}
        berth["agentCertificateLifetime"] = f"{CERTIFICATE_SECONDS}s"
        settings = {"multiKueue": {"workerLostTimeout": f"{LOST_AFTER_SECONDS}s"}, "berth": berth}
        flags = ("--kubeconfig", self.home.hub_kubeconfig(), "--install")
        self.hub = Hub(self.workspace, settings, *flags, programs=self.disk.programs)
        self.home.kubectl("create", "namespace", NAMESPACE)
        self.hub.apply(*manifests.queues(NAMESPACE, cpu="4"))
        self.links = {one.name: stack.enter_context(Relay(self.hub.port)) for one in self.workers}
        for worker in self.workers:
            self.join(worker.name)

    def check_running(self) -> None:
        for process in (self.hub.process, *self.hub.agents.values()):
            process.check_running()

    def join(self, name: str, *flags: str) -> None:
        worker = next(one for one in self.workers if one.name == name)
        self.hub.start_agent(
            name,
            *("--join", self.hub.token(name, *flags), "--kubeconfig", worker.agent_kubeconfig),
            *("--hub-url", f"https://127.0.0.1:{self.links[name].port}"),
        )
        self.hub.await_ready(name)
