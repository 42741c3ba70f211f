"""Has the built hub make a ledger with something of every sort in it, and keeps it as text.

Run it once for each new format:  python3 -m integration.keep_ledger
"""

from __future__ import annotations

import contextlib
import signal
import sqlite3

from .sandbox import manifests
from .sandbox.cluster import ROOT, Cluster, clusters
from .sandbox.hub import Hub
from .sandbox.processes import Workspace
from .sandbox.waiting import until


def fill(hub: Hub, worker: Cluster) -> None:
    """hub/ledger/kept_test.cpp expects just this."""
    settings = {"name": "settings", "namespace": "ml", "labels": {"berth.dev/propagate": "true"}}
    hub.apply(*manifests.queues("ml", "3"))
    hub.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": settings, "data": {"a": "b"}})
    hub.ctl("token", "create", "ci", "--role", "user", "--namespaces", "ml")
    hub.join(worker)
    hub.apply(manifests.job("ml", "done", "sleep 0"))
    hub.ctl("-n", "ml", "wait", "job/done", "--for=condition=Complete")
    volumes = {"volumes": [{"name": "settings", "configMap": {"name": "settings"}}]}
    hub.apply(*(manifests.job("ml", name, pod=volumes) for name in ("suspended", "deleted")))
    hub.apply(manifests.job("ml", "runs", cpu="2"))
    hub.ctl("-n", "ml", "suspend", "suspended")
    hub.ctl("-n", "ml", "delete", "job", "deleted")
    path = "/v1/jobs/runs?namespace=ml"
    until("its pod", lambda: hub.api.call("GET", path)["status"].get("ready"))
    hub.apply(manifests.job("ml", "waits", cpu="2"))


def main() -> None:
    with clusters(["east"]) as (worker,), Workspace() as workspace:
        hub = Hub(workspace)
        fill(hub, worker)
        hub.process.send(signal.SIGTERM)
        hub.process.wait()
        with contextlib.closing(sqlite3.connect(hub.folder / "ledger.db")) as ledger:
            marks = {
                name: ledger.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            }
            lines = [*ledger.iterdump(), *(f"PRAGMA {name} = {marks[name]};" for name in marks)]
    file = ROOT / f"schema/ledger/kept/{marks['user_version']}.sql"
    file.parent.mkdir(exist_ok=True)
    with file.open("x") as kept:
        kept.write("\n".join(lines) + "\n")
    print(f"wrote {file}")


if __name__ == "__main__":
    main()
