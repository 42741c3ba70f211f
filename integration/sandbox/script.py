"""What a simulated pod does, as read from its first container's command.

`sleep N` runs for N seconds, and `sleep infinity` until the pod is ended or deleted. `echo TEXT`
writes a line to the log, `seq N` that many, and `yes` as many as are read. `exit N` gives the exit
code, of which 137 counts as running out of memory. A command with no `sleep` lasts a second.
"""

from __future__ import annotations

import math
import re
import time
from dataclasses import dataclass, field

from .client import Json

STEP = re.compile(r"\b(sleep|echo|seq|exit) ([^;&|\n]*)|\b(yes)\b")


@dataclass
class Run:
    """One pod that was started. Times are by the wall clock."""

    pod: Json  # As last seen.
    ends_at: float
    exit_code: int = 0
    log: list[tuple[float, str]] = field(default_factory=list)  # With the lines that are to come.
    floods: bool = False
    bytes_read: int = 0
    hang_ups: int = 0  # Adding one ends its open streams cleanly, as a proxy may.

    def cannot_pull(self) -> bool:
        return any("missing" in c["image"] for c in self.pod["spec"]["containers"])


def plan(pod: Json) -> Run:
    container = pod["spec"]["containers"][0]
    command = " ".join(container.get("command", []) + container.get("args", []))
    began = at = time.time()
    run = Run(pod, began + 1)
    for verb, words, flood in STEP.findall(command):
        amount = re.match(r"infinity|\d+(\.\d+)?", words)
        run.floods = run.floods or bool(flood)
        if verb == "echo":
            run.log.append((at, words.strip().strip("\"'")))
        elif verb == "sleep" and amount:
            run.ends_at = at = at + float(amount[0])
        elif verb == "seq" and amount:
            run.log += [(at, str(number + 1)) for number in range(int(amount[0]))]
        elif verb == "exit" and amount:
            run.exit_code = int(amount[0])
    if run.floods:
        run.ends_at = math.inf
    return run
