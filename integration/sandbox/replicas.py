"""Several replicas of a hub behind one address, as the chart has them."""

from __future__ import annotations

import threading
import time

from .balancer import Address, Balancer, passes_probe
from .client import Json
from .cluster import Cluster
from .hub import Hub
from .processes import Workspace, free_port

LEASE = "/apis/coordination.k8s.io/v1/namespaces/kueue-system/leases/berth-hub"


class Replicas:
    """A replica gets connections while it passes the chart's readiness probe."""

    def __init__(self, workspace: Workspace, home: Cluster, settings: Json) -> None:
        self.hubs: list[Hub] = []
        self._workspace, self._home, self._settings = workspace, home, settings
        self._ready: set[Address] = set()
        self._closed = False
        self.balancer = Balancer(("127.0.0.1", free_port()), lambda: sorted(self._ready))

    def add(self) -> Hub:
        port = free_port()
        threading.Thread(target=self._probe, args=[("127.0.0.1", port)], daemon=True).start()
        flags = ["--kubeconfig", self._home.hub_kubeconfig(), "--install"]
        flags += ["--advertise-url", f"https://127.0.0.1:{self.balancer.port}"]
        name = f"hub-{len(self.hubs)}"
        self.hubs.append(Hub(self._workspace, self._settings, *flags, name=name, port=port))
        return self.hubs[-1]

    def leader(self) -> Hub:
        holder = self._home.api.call("GET", LEASE)["spec"]["holderIdentity"]
        return next(
            hub for hub in self.hubs if (hub.folder / "replica").read_text().strip() == holder
        )

    def close(self) -> None:
        self._closed = True
        self.balancer.close()
        for hub in self.hubs:
            hub.process.kill()

    def _probe(self, address: Address) -> None:
        failures = 0
        while not self._closed:
            began = time.monotonic()
            failures = 0 if passes_probe(address, "/healthz", 2) else failures + 1
            if failures == 0:
                self._ready.add(address)
            elif failures >= 2:
                self._ready.discard(address)
            time.sleep(max(0, began + 2 - time.monotonic()))
