"""Child processes that cannot outlive this one."""

from __future__ import annotations

import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

# It leads the children's process group, and ends that group when its input closes: that is, when
# this process ends, even by SIGKILL.
REAPER = "trap '' HUP INT TERM; read -r _; kill -KILL 0"

_ports_given: set[int] = set()
_ports_lock = threading.Lock()


def free_port() -> int:
    """Below the ephemeral range, so that no connection takes it while its server restarts.

    Tests that run side by side each draw from a share of their own, for the same reason.
    """
    share = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    shares = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    with _ports_lock:
        while True:
            port = random.randrange(20000 + share, 32000, shares)
            with socket.socket() as probe:
                try:
                    probe.bind(("127.0.0.1", port))
                except OSError:
                    continue
            if port not in _ports_given:
                _ports_given.add(port)
                return port


class Process:
    """A child whose output goes to a log, and that can be ended and started again."""

    def __init__(self, group: int, log: Path, command: list[str], env: Mapping[str, str]) -> None:
        self.command = command
        self._group, self._log, self._env = group, log, {**os.environ, **env}
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
                process_group=self._group,
            )

    @property
    def pid(self) -> int:
        return self._child.pid

    def running(self) -> bool:
        return self._child.poll() is None

    def wait(self, seconds: float = 60) -> int:
        return self._child.wait(seconds)

    def send(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def check_running(self) -> None:
        if not self.running():
            raise RuntimeError(f"{self.command[0]} has ended:\n{self.output()[-2000:]}")

    def memory_mib(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024

    def peak_memory_mib(self) -> float:
        return self.memory_mib("VmHWM")

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Workspace:
    """A temporary folder and the processes that work in it. Leaving it removes them all."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="berth-"))
        self._reaper = subprocess.Popen(
            ["sh", "-c", REAPER], stdin=subprocess.PIPE, process_group=0
        )
        self._processes: list[Process] = []

    def spawn(self, name: str, *command: object, env: Mapping[str, str] | None = None) -> Process:
        log = self.folder / f"{name}.log"
        process = Process(self._reaper.pid, log, [str(word) for word in command], env or {})
        self._processes.append(process)
        return process

    def logs(self, lines: int = 40) -> str:
        """The end of each process's output."""
        return "\n".join(
            "\n".join([f"--- {log.name}", *log.read_text(errors="replace").splitlines()[-lines:]])
            for log in sorted(self.folder.glob("*.log"))
        )

    def __enter__(self) -> Workspace:
        return self

    def __exit__(self, *_: object) -> None:
        self._reaper.communicate()
        for process in self._processes:
            process.kill()
        shutil.rmtree(self.folder)
