"""Each of these does its harm, and returns once that is undone."""

from __future__ import annotations

import random
import subprocess
import time

from .fleet import CERTIFICATE_SECONDS, LOST_AFTER_SECONDS, Fleet
from .jobs import Submitter


class Faults:
    def __init__(self, fleet: Fleet, submitter: Submitter, dice: random.Random) -> None:
        self._fleet, self._hub, self._submitter, self._dice = fleet, fleet.hub, submitter, dice

    def _any_worker(self) -> str:
        return self._dice.choice(self._fleet.workers).name

    def kill_the_hub(self) -> None:
        self._hub.process.kill()
        time.sleep(self._dice.uniform(0, 3))
        self._hub.start()

    def kill_an_agent(self) -> None:
        name = self._any_worker()
        self._hub.agents[name].kill()
        time.sleep(self._dice.uniform(0, 3))
        self._hub.agents[name].start()

    def restart_an_api_server(self) -> None:
        with self._dice.choice([self._fleet.home, *self._fleet.workers]).api_server_down():
            time.sleep(self._dice.uniform(0, 3))

    def swallow_a_link(self, seconds: float = 12) -> None:
        link = self._fleet.links[self._any_worker()]
        link.swallowing = True
        time.sleep(seconds)
        link.swallowing = False

    def swallow_a_link_until_its_worker_is_lost(self) -> None:
        self.swallow_a_link(LOST_AFTER_SECONDS + 20)

    def fill_the_disk(self) -> None:
        # A new log has no room of its own yet.
        self._hub.process.kill()
        self._hub.start()
        self._fleet.disk.fill()
        if self._hub.process.wait(300) != 1:
            raise RuntimeError("the hub did not stop on a full disk")
        self._fleet.disk.make_room()
        self._hub.start()

    def damage_the_ledger(self) -> None:
        """A direct job that is acknowledged after the backup would rightly be lost with it."""
        backup = self._fleet.workspace.folder / "hub.backup"
        with self._submitter.direct_door:
            self._hub.ctl("backup", backup)
            time.sleep(3)
            self._hub.process.kill()
            (self._hub.folder / "ledger.db-wal").unlink(missing_ok=True)
            with (self._hub.folder / "ledger.db").open("r+b") as ledger:
                ledger.seek(4096)
                ledger.write(self._dice.randbytes(16384))
            self._hub.process.start()
            if (
                self._hub.process.wait() != 1
                or "is damaged" not in self._hub.process.output()[-400:]
            ):
                raise RuntimeError("the hub did not refuse a damaged ledger")
            restore = ["--data-dir", str(self._hub.folder), "--restore", str(backup)]
            subprocess.run(
                [self._fleet.disk.programs / "berth-hub", *restore], check=True, capture_output=True
            )
            self._hub.start()

    def let_a_certificate_expire(self) -> None:
        name = self._any_worker()
        self._hub.agents[name].kill()
        time.sleep(CERTIFICATE_SECONDS + 1)
        self._hub.agents[name].start()
        if (
            self._hub.agents[name].wait() != 1
            or "--rejoin" not in self._hub.agents[name].output()[-400:]
        ):
            raise RuntimeError("the agent did not say that its certificate has expired")
        self._fleet.join(name, "--rejoin")
