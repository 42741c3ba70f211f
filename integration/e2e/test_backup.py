"""berthctl backup, and what a hub makes of an old one."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import threading

import pytest

from ..sandbox import manifests
from ..sandbox.hub import BIN, Hub
from ..sandbox.waiting import until
from .site import labelled
from .way import BUDGET, checked, cpus
from .world import note


def restore(backup, folder, **options):
    command = [BIN / "berth-hub", "--restore", backup, "--data-dir", folder]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def test_a_backup_taken_under_load_has_whole_requests_and_all_that_was_acknowledged(workspace, hub):
    acknowledged, stop = [], threading.Event()

    def submit():
        while not stop.is_set():
            batch = len(acknowledged)
            hub.apply(*(manifests.job("default", f"job-{batch}-{n}") for n in range(200)))
            acknowledged.append(batch)

    submitter = threading.Thread(target=submit)
    submitter.start()
    until("some jobs", lambda: len(acknowledged) > 3)
    backup, least = workspace.folder / "hub.backup", len(acknowledged) * 200
    hub.ctl("backup", backup)
    stop.set()
    submitter.join()
    assert (
        backup.stat().st_mode & 0o077 == 0
        and '"verb":"backup"' in (hub.folder / "audit.log").read_text()
    )

    with backup.open("rb") as piped:
        assert "is sound" in restore("-", workspace.folder / "restored", stdin=piped).stdout
    restored = Hub(workspace, name="restored")
    count = len(restored.ctl("get", "jobs", "-o", "name").split())
    assert count >= least and count % 200 == 0
    assert (restored.folder / "ca.crt").read_text() == (hub.folder / "ca.crt").read_text()
    assert b"PRIVATE KEY" not in (restored.folder / "ledger.db").read_bytes()


def test_after_a_restore_nothing_is_deleted_and_nothing_runs_again(world):
    hub = world.start(world.east, cpu="1")
    for name in ("ran", "moves-on", "waits"):
        world.submit(name)
    world.runs("ran")
    backup = world.workspace.folder / "hub.backup"
    hub.join(world.west)
    hub.ctl("backup", backup)

    hub.ctl("worker", "cordon", "east")
    world.ctl("suspend", "waits")
    for name in ("ran", "moves-on"):
        world.end_pods(world.runs(name), name)
        world.ends(name)
    world.submit("unknown")
    assert world.runs("unknown") is world.west

    hub.process.kill()
    hub.agents["west"].kill()
    shutil.rmtree(hub.folder)
    assert restore(backup, hub.folder).returncode == 0
    hub.start()
    world.ends("ran")
    # A new job is no one's doubt, and starts once the hub's usual wait for its workers is over.
    world.submit("new", "sleep 0")
    world.ends("new")
    hub.process.kill()
    hub.start()
    hub.await_ready("east")
    assert 'on worker "west", which has yet to report' in note(world.job("moves-on"), "reason")

    hub.agents["west"].start()
    assert note(world.ends("moves-on"), "worker") == "west"
    assert "unknown" in hub.ctl("describe", "worker", "west")
    assert "1 job that the ledger does not know" in hub.try_ctl("doctor").stdout
    assert world.cpu_used() == "1" and not world.pods_ever_started("waits")
    world.end_pods(world.west, "unknown")
    world.runs("waits")
    assert "unknown" in world.left_on(world.west)
    for name in ("ran", "moves-on", "unknown"):
        assert len(world.pods_ever_started(name)) == 1


def go_back_to(backup, hub):
    hub.process.kill()
    assert restore(backup, hub.folder).returncode == 0
    hub.start()
    hub.await_ready("east")


def test_a_worker_that_joined_after_the_backup_is_waited_for(world):
    hub, backup = world.start(world.east), world.workspace.folder / "hub.backup"
    hub.ctl("worker", "cordon", "east")
    world.submit("train")
    hub.ctl("backup", backup)
    hub.join(world.west)
    world.end_pods(world.runs("train"), "train")
    world.ends("train")

    go_back_to(backup, hub)
    hub.ctl("worker", "uncordon", "east")
    until("west to be awaited", lambda: '"west"' in note(world.job("train"), "reason"))
    assert "it joined after the hub's ledger" in hub.ctl("get", "workers", "-o", "wide")
    hub.agents["west"].kill()
    hub.join(world.west)
    world.ends("train")
    assert len(world.pods_ever_started("train")) == 1


def test_a_job_that_held_a_reservation_in_the_backup_does_not_run_again(world):
    hub, backup = world.start(world.east, world.west), world.workspace.folder / "hub.backup"

    def pass_its_check():
        (check,) = world.job("train")["status"]["admissionChecks"]
        path = f"/v1/jobs/train/checks?namespace={world.ns}"
        hub.api.call("POST", path, {**check, "state": "Ready"})

    hub.apply(BUDGET, checked(cpus("1")))
    world.submit("train")
    hub.ctl("backup", backup)
    hub.ctl("worker", "cordon", "east")
    pass_its_check()
    world.end_pods(world.runs("train"), "train")
    world.ends("train")
    hub.agents["west"].kill()

    go_back_to(backup, hub)
    pass_its_check()
    free = json.dumps(manifests.queues(world.ns, "1")[1:]).replace('"team"', '"free"')
    hub.apply(*json.loads(free.replace('"main"', '"free"')))
    hub.apply(labelled(world.manifest("witness"), queue_name="free"))
    world.runs("witness")
    hub.agents["west"].start()
    world.ends("train")
    assert len(world.pods_ever_started("train")) == 1


def test_a_hub_with_a_management_cluster_is_restored_in_place(site):
    hub = site.start(site.east, cpu="1")
    for name in ("first", "second"):
        site.submit(name)
    site.runs("first")
    hub.ctl("backup", site.workspace.folder / "hub.backup")
    site.end_pods(site.east, "first")
    site.runs("second")
    assert restore(site.workspace.folder / "hub.backup", hub.folder).returncode == 0
    site.restart()
    with contextlib.closing(sqlite3.connect(hub.folder / "replaced.db")) as replaced:
        assert replaced.execute("SELECT count(*) FROM attempts").fetchone() == (2,)
    site.end_pods(site.east, "second")
    site.ends("second")
    assert [len(site.pods_ever_started(name)) for name in ("first", "second")] == [1, 1]


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda whole: whole[: len(whole) // 2], "damaged, cut short"),
        (lambda whole: whole[:4096] + b"\xff" * 8192 + whole[12288:], "damaged, cut short"),
        (lambda whole: b"apiVersion: v1\n", "not from `berthctl backup`"),
        (lambda whole: b"", "it is empty"),
    ],
    ids=["cut-short", "damaged", "another-file", "empty"],
)
def test_a_bad_backup_is_refused_and_changes_nothing(workspace, hub, spoil, words):
    backup = workspace.folder / "hub.backup"
    hub.ctl("backup", backup)
    backup.write_bytes(spoil(backup.read_bytes()))
    before = sorted(hub.folder.iterdir())
    refusal = restore(backup, hub.folder)
    assert refusal.returncode == 1 and words in refusal.stderr
    assert sorted(hub.folder.iterdir()) == before


def test_only_the_admin_takes_a_backup_and_only_its_own_hub_is_restored_from_it(workspace, hub):
    backup = workspace.folder / "hub.backup"
    backup.write_text("an earlier one")
    token = hub.ctl("token", "create", "boss", "--role", "admin", "-o", "token").strip()
    assert "only the holder of admin.conf" in hub.try_ctl("--token", token, "backup", backup).stderr
    assert backup.read_text() == "an earlier one" and not list(workspace.folder.glob("*.partial"))
    hub.ctl("backup", backup)
    assert "is of another hub" in restore(backup, Hub(workspace, name="other").folder).stderr
