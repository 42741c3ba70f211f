"""Berth's own programs, run as a user runs them."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .client import UNREACHABLE, Client, Json, condition
from .cluster import ROOT, Cluster
from .processes import Process, Workspace, free_port
from .waiting import until

BIN = Path(os.environ.get("BERTH_BIN", ROOT / "build/bin")).resolve()


@functools.cache
def is_sanitized() -> bool:
    """Such programs are slower, and need far more of addresses and of memory."""
    return b"__sanitizer_" in (BIN / "berth-hub").read_bytes()


class Hub:
    """A berth-hub, and the agents that join it."""

    def __init__(
        self,
        workspace: Workspace,
        settings: Json | None = None,
        *flags: object,
        name: str = "hub",
        programs: Path = BIN,
        port: int = 0,
    ) -> None:
        self.workspace, self.port, self._programs = workspace, port or free_port(), programs
        self.folder = workspace.folder / name
        self.admin_conf = self.folder / "admin.conf"
        self.agents: dict[str, Process] = {}
        self.config = workspace.folder / f"{name}.yaml"
        self.configure(settings or {})
        self.process = workspace.spawn(
            name,
            programs / "berth-hub",
            *("--data-dir", self.folder, "--listen", f"127.0.0.1:{self.port}"),
            *("--config", self.config, *flags),
        )
        self.wait_until_serving()

    def configure(self, settings: Json) -> None:
        """For its next start."""
        self.config.write_text(json.dumps({"kind": "Configuration", **settings}))

    def start(self) -> None:
        """After its process has ended."""
        self.process.start()
        self.wait_until_serving()

    def wait_until_serving(self) -> None:
        def serving() -> bool:
            self.process.check_running()
            with contextlib.suppress(*UNREACHABLE):
                authority, admin = self.folder / "ca.crt", self.folder / "admin.pem"
                self.api = Client(self.port, authority, certificate=admin)
                return self.api.send("GET", "/readyz")[0] == 200
            return False

        until("the hub to serve", serving)

    def try_ctl(self, *words: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [str(word) for word in (self._programs / "berthctl", *words)]
        env = {**os.environ, "BERTH_CONFIG": str(self.admin_conf)}
        return subprocess.run(
            command, input=stdin, env=env, capture_output=True, text=True, timeout=300
        )

    def ctl(self, *words: object, stdin: str = "") -> str:
        """What berthctl printed. It must succeed."""
        done = self.try_ctl(*words, stdin=stdin)
        if done.returncode != 0:
            raise RuntimeError(f"berthctl {' '.join(map(str, words))}: {done.stderr}")
        return done.stdout

    def apply(self, *objects: Json) -> str:
        return self.ctl("apply", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    def token(self, worker: str, *flags: str) -> str:
        return self.ctl("worker", "add", worker, "-o", "token", *flags).strip()

    def start_agent(
        self, name: str, *flags: object, env: Mapping[str, str] | None = None
    ) -> Process:
        """An agent whose data folder and log are called after `name`."""
        folder = self.workspace.folder / f"agent-{name}"
        self.agents[name] = self.workspace.spawn(
            f"agent-{name}", self._programs / "berth-agent", "--data-dir", folder, *flags, env=env
        )
        return self.agents[name]

    def join(self, cluster: Cluster, *flags: object) -> None:
        """Makes the cluster a worker of its own name, and waits until it is Ready."""
        token = self.token(cluster.name)
        self.start_agent(
            cluster.name, "--join", token, "--kubeconfig", cluster.agent_kubeconfig, *flags
        )
        self.await_ready(cluster.name)

    def await_ready(self, worker: str) -> None:
        def ready() -> Json | None:
            self.agents[worker].check_running()
            return condition(self.api.find(f"/v1/workers/{worker}"), "Ready")

        until(f"worker {worker} to be Ready", ready)
