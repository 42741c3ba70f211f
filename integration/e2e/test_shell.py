"""berthctl in a shell: completion, colour, progress, suggestions, and as kubectl's plugin."""

import os
import subprocess

import pytest

from ..sandbox import manifests
from ..sandbox.hub import BIN
from .operators import example
from .terminal import OnTerminal, await_output, environment

COMPLETE = """
source <(berthctl completion bash)
COMP_LINE=$1 COMP_POINT=${#1}
read -ra COMP_WORDS <<<"$1"
[[ $1 != *" " ]] || COMP_WORDS+=("")
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
"$(complete -p berthctl | sed -E 's/.*-F ([^ ]+).*/\\1/')"
echo "${COMPREPLY[@]}"
"""


@pytest.fixture
def shell(hub):
    hub.apply(
        *manifests.queues("ml", "1"), manifests.job("ml", "train"), manifests.job("ml", "tune")
    )
    env = environment(hub, PATH=f"{BIN}:{os.environ['PATH']}")
    return lambda *command: subprocess.run(command, env=env, capture_output=True, text=True)


def test_bash_completes_commands_flags_kinds_and_the_hubs_names(shell):
    for line, words in {
        "berthctl ex": ["explain"],
        "berthctl worker unc": ["uncordon"],
        "berthctl logs --all-": ["--all-containers", "--all-pods"],
        "berthctl get clusterq": ["clusterqueues"],
        "berthctl -n ml logs t": ["train", "tune"],
        "berthctl describe -n ml job tr": ["train"],
        "berthctl hold ": ["team"],
        "berthctl -nml resume t": ["team", "train", "tune"],
        'berthctl -n "ml" logs tr': ["train"],
        "berthctl run -- ls --": [],
        "berthctl usage --by n": ["namespace"],
    }.items():
        assert sorted(shell("bash", "-c", COMPLETE, "bash", line).stdout.split()) == words, line


def test_it_works_as_kubectl_berth(shell):
    assert (
        shell("kubectl", "berth", "-n", "ml", "get", "job/tune", "-o", "name").stdout
        == "job.batch/tune\n"
    )
    assert "Usage: kubectl berth" in shell("kubectl", "berth", "--help").stdout
    assert shell("kubectl", "__complete", "berth", "expl").stdout.split()[0] == "explain"


def test_a_slip_gets_a_suggestion(shell):
    for words, meant in {
        "explian train": "explain",
        "get jbos": "jobs",
        "-n ml get job trian": "train",
        "-n ml delete job tnue": "tune",
        "hold taem": "team",
        "-n ml resume mian": "main",
        "worker cordn east": "cordon",
        "logs train --folow": "--follow",
    }.items():
        done = shell("berthctl", *words.split())
        assert done.returncode != 0 and f'did you mean "{meant}"?' in done.stderr, words


def test_a_bare_name_finds_its_job_among_many_that_are_like_it(hub):
    hub.apply(*example("jobset.yaml", "ml"))
    hub.apply(*(manifests.job("ml", f"ensemble-{number}") for number in range(600)))
    assert hub.ctl("-n", "ml", "explain", "ensemble").startswith("jobset.")


def test_colour_is_for_terminals_that_want_it(hub, shell):
    words = ("-n", "ml", "get", "jobs")
    assert "\x1b[33mPending" in OnTerminal(hub, *words).finish()
    assert "\x1b" not in OnTerminal(hub, *words, NO_COLOR="1").finish()
    assert "\x1b" not in OnTerminal(hub, *words, TERM="dumb").finish()
    assert "Pending" in (piped := hub.ctl(*words)) and "\x1b" not in piped


def test_a_long_wait_shows_its_progress_on_a_terminal(hub, shell):
    waiter = OnTerminal(hub, "-n", "ml", "wait", "job/train", "--for=delete")
    await_output(waiter, "job.batch/train")
    assert "\r" in waiter.output() and "\n" not in waiter.output()
    hub.ctl("-n", "ml", "delete", "job/train")
    assert waiter.finish().endswith("\n")
