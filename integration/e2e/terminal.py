"""berthctl while it runs: on a terminal, or with its output in a file."""

import os
import pty
import subprocess
import threading

from ..sandbox.hub import BIN
from ..sandbox.waiting import until


def environment(hub, **more):
    kept = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    return {**kept, "BERTH_CONFIG": str(hub.admin_conf), "TERM": "xterm", **more}


def in_background(hub, name, *words):
    return hub.workspace.spawn(name, BIN / "berthctl", *words, env=environment(hub))


def await_output(process, words):
    until(f"the output to have {words!r}", lambda: words in process.output())


class OnTerminal:
    def __init__(self, hub, *words, **env):
        ours, theirs = pty.openpty()
        self._seen = b""
        self._child = subprocess.Popen(
            [BIN / "berthctl", *words], stdout=theirs, stderr=theirs, env=environment(hub, **env)
        )
        os.close(theirs)
        self._reader = threading.Thread(target=self._read, args=[ours], daemon=True)
        self._reader.start()

    def _read(self, terminal):
        try:
            while part := os.read(terminal, 65536):
                self._seen += part
        except OSError:  # Its other end has been closed.
            pass
        os.close(terminal)

    def output(self):
        return self._seen.decode()

    def finish(self):
        assert self._child.wait(60) == 0, self.output()
        self._reader.join()
        return self.output()
