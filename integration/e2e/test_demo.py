"""./dev demo."""

import os
import signal
import subprocess
import sys

import pytest

from ..sandbox.hub import BIN
from ..sandbox.waiting import until

DEMO = [sys.executable, "-m", "integration.demo"]


@pytest.mark.parametrize("flags", ["", "--kubectl", "--standalone"])
def test_the_demo_shows_what_it_says_and_its_hint_works(workspace, flags):
    demo = workspace.spawn("demo", *DEMO, *flags.split())
    until("the hint", lambda: demo.check_running() or "Ctrl-C" in demo.output(), 400)
    assert "SIMULATED" in demo.output()
    hint = demo.output().split("try:\n")[1].split("\n\n")[0].replace(" -w", "")
    env = {**os.environ, "KUBECACHEDIR": str(workspace.folder / "cache")}
    tried = subprocess.check_output(["bash", "-ec", hint], text=True, env=env)
    assert "job.batch/finetune-" in tried and "Completed" in tried
    assert ("$ kubectl apply" in demo.output()) == bool(flags)
    demo.send(signal.SIGINT)
    assert demo.wait() == 0


def test_with_exit_it_ends_with_0(workspace):
    demo = workspace.spawn("demo", *DEMO, "--exit")
    assert demo.wait(400) == 0 and "Every job was submitted once" in demo.output()


def test_it_fails_if_the_jobs_complete_without_ever_waiting(workspace, tmp_path):
    for program in ("berth-hub", "berth-agent"):
        (tmp_path / program).symlink_to(BIN / program)
    (tmp_path / "berthctl").write_text(
        f"""#!/bin/sh
case $3 in
  *queue.yaml) sed 's/nominalQuota: 8/nominalQuota: 80/' "$3" | {BIN}/berthctl apply -f - ;;
  *) {BIN}/berthctl "$@" ;;
esac
"""
    )
    (tmp_path / "berthctl").chmod(0o755)
    demo = workspace.spawn("demo", *DEMO, "--exit", env={"BERTH_BIN": str(tmp_path)})
    assert demo.wait(400) == 1 and "The demo failed: no job waited for quota" in demo.output()
