"""A full disk, a damaged ledger and an expired certificate: a clear refusal, and a way back."""

import contextlib
import itertools
import re
import shutil
import signal
import subprocess

import pytest

from ..sandbox import manifests
from ..sandbox.client import UNREACHABLE
from ..sandbox.hub import Hub
from ..sandbox.small_disk import SmallDisk
from ..sandbox.waiting import until
from .test_backup import restore


def test_on_a_full_disk_the_hub_stops_and_later_has_all_that_it_acknowledged(workspace):
    disk = SmallDisk(workspace, 16)
    hub, acknowledged = Hub(workspace, programs=disk.programs), []
    with contextlib.suppress(*UNREACHABLE):
        for number in itertools.count():
            if number == 20:
                disk.fill()
            hub.api.call("POST", "/v1/apply", manifests.job("default", f"job-{number}"))
            acknowledged.append(f"job.batch/job-{number}")
    assert hub.process.wait() == 1 and re.search("disk is full|No space left", hub.process.output())
    disk.make_room()
    hub.start()
    assert len(acknowledged) >= 20 and set(acknowledged) <= set(
        hub.ctl("get", "jobs", "-o", "name").split()
    )


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: bytes(100) + whole[100:],
        lambda whole: whole[:-8192] + b"\xff" * 8192,
    ],
    ids=["emptied", "cut-short", "header", "last-pages"],
)
def test_a_damaged_ledger_is_refused_untouched_and_a_backup_brings_it_back(hub, workspace, spoil):
    hub.apply(*(manifests.job("default", f"job-{number}") for number in range(200)))
    hub.ctl("backup", workspace.folder / "hub.backup")
    hub.process.send(signal.SIGTERM)
    hub.process.wait()
    ledger = hub.folder / "ledger.db"
    damaged = spoil(ledger.read_bytes())
    ledger.write_bytes(damaged)

    for _ in range(2):
        hub.process.start()
        assert hub.process.wait() == 1
        last = hub.process.output().splitlines()[-1]
        assert "ledger.db" in last and "it is damaged" in last and "--restore" in last
    assert ledger.read_bytes() == damaged
    assert restore(workspace.folder / "hub.backup", hub.folder).returncode == 0
    hub.start()
    assert len(hub.ctl("get", "jobs", "-o", "name").split()) == 200


@pytest.mark.parametrize(
    "spoil",
    [
        lambda log: log.unlink(),
        lambda log: log.write_bytes(bytes(32) + log.read_bytes()[32:]),
        lambda log: log.write_bytes(log.read_bytes()[:-100]),
    ],
    ids=["deleted", "header", "last-commit"],
)
def test_a_ledger_whose_log_has_lost_commits_is_refused_until_its_admin_accepts_that(hub, spoil):
    hub.apply(manifests.job("default", "early"))
    hub.process.send(signal.SIGTERM)
    hub.process.wait()
    hub.start()
    hub.apply(manifests.job("default", "late"))
    hub.process.kill()
    spoil(hub.folder / "ledger.db-wal")
    for _ in range(2):
        hub.process.start()
        assert hub.process.wait() == 1
        last = hub.process.output().splitlines()[-1]
        assert "lacks its latest commits" in last and "called recovering" in last
    (hub.folder / "recovering").touch()
    hub.start()
    assert hub.ctl("get", "jobs", "-o", "name").split() == ["job.batch/early"]


def test_a_ledger_that_is_refused_keeps_its_log(hub):
    hub.apply(manifests.job("default", "train"))
    hub.process.kill()
    ledger, log = hub.folder / "ledger.db", hub.folder / "ledger.db-wal"
    ledger.write_bytes(ledger.read_bytes()[:4096].ljust(ledger.stat().st_size, b"\xff"))
    before = ledger.read_bytes(), log.read_bytes()
    hub.process.start()
    assert hub.process.wait() == 1 and (ledger.read_bytes(), log.read_bytes()) == before


def test_a_ledger_that_is_moved_away_is_missed_aloud(hub):
    hub.apply(manifests.job("default", "train"))
    hub.process.kill()
    shutil.move(hub.folder / "ledger.db", hub.folder / "damaged.db")
    hub.start()
    assert "ledger.db is gone" in hub.process.output() and hub.api.items("/v1/jobs") == []


def test_an_agent_whose_certificate_has_expired_says_so_and_joins_again(world):
    hub = world.start(world.east, agentCertificateLifetime="3s")
    world.submit("train")
    world.runs("train")
    agent = hub.agents["east"]

    def is_refused():
        agent.kill()
        agent.start()
        with contextlib.suppress(subprocess.TimeoutExpired):
            return agent.wait(2) == 1

    hub.process.kill()
    until("the certificate to expire", is_refused)
    assert (
        "certificate expired at" in agent.output()
        and "berthctl worker add east --rejoin" in agent.output()
    )
    hub.start()
    token = hub.token("east", "--rejoin")
    hub.start_agent("east", "--join", token, "--kubeconfig", world.east.agent_kubeconfig)
    hub.await_ready("east")
    world.end_pods(world.east, "train")
    world.ends("train")
    assert len(world.pods_ever_started("train")) == 1
