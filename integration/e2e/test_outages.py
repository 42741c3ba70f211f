"""Crashes, partitions and lost data."""

import collections
import json
import os
import resource
import shutil
import signal
import subprocess

import pytest

from ..sandbox import manifests
from ..sandbox.client import UNREACHABLE, condition
from ..sandbox.hub import BIN
from ..sandbox.waiting import until
from ..sandbox.relay import Relay
from .world import note


def crash(process):
    process.kill()
    process.start()


@pytest.mark.parametrize("victim", ["hub", "agents"])
def test_kill_9_with_jobs_in_flight_loses_none_repeats_none_and_leaves_nothing(world, victim):
    hub = world.start(world.east, world.west, cpu="8", keepFinishedFor="0")
    workers, names = (world.east, world.west), []

    def started():
        return sum(len(worker.kubelet.started(world.ns)) for worker in workers)

    # Each round's kill comes just as jobs are being created, while others run, end and are removed.
    for number in range(5):
        batch = [f"job-{number}-{n}" for n in range(8)]
        hub.apply(*(world.manifest(name, f"sleep 0.{n}") for n, name in enumerate(batch)))
        names += batch
        if number % 2:
            until("more pods to start", lambda: started() > len(names) - 8)
        if victim == "hub":
            hub.process.kill()
            hub.start()
        else:
            for agent in hub.agents.values():
                crash(agent)
        for worker in workers:
            hub.await_ready(worker.name)

    world.ctl("wait", "jobs", "--all", "--for=condition=Complete", "--timeout=120s")
    jobs = hub.api.items("/v1/jobs")
    assert sorted(job["metadata"]["name"] for job in jobs) == names
    assert {note(job, "attempt") for job in jobs} == {"1"}
    runs = collections.Counter({name: len(world.pods_ever_started(name)) for name in names})
    assert set(runs.values()) == {1}, runs
    until("the workers to be clear", lambda: not world.left_on(*workers))
    assert world.cpu_used() == "0"


@pytest.mark.parametrize("victim", ["hub", "agent"])
def test_jobs_run_on_and_end_while_it_is_down(world, victim):
    hub = world.start(world.east, cpu="3")
    for name in ("ends", "runs-on", "deleted", "waits"):
        world.submit(name)
    for name in ("ends", "runs-on", "deleted"):
        world.runs(name)
    world.east.kubelet.hold_deletions(True)
    world.ctl("delete", "job", "deleted", "--wait=false")

    (hub.process if victim == "hub" else hub.agents["east"]).kill()
    world.east.kubelet.hold_deletions(False)
    world.end_pods(world.east, "ends")
    remote = world.jobs_path("ends")
    until("it to end there", lambda: world.east.api.call("GET", remote)["status"].get("succeeded"))
    (hub if victim == "hub" else hub.agents["east"]).start()

    world.ends("ends")
    world.runs("waits")
    world.runs("runs-on")
    until("the deletion to end", lambda: world.job("deleted") is None)
    assert [len(world.pods_ever_started(name)) for name in ("ends", "runs-on", "waits")] == [
        1,
        1,
        1,
    ]
    assert not any(name.startswith("deleted") for name in world.left_on(world.east))
    assert world.cpu_used() == "2"


def moves_west(world):
    assert world.runs("train", attempt=2) is world.west
    assert world.readiness(world.east)["reason"] == "Lost" and world.cpu_used() == "2"


def old_copy_goes(world):
    world.hub.await_ready("east")
    until("the old copy to be removed", lambda: not world.left_on(world.east))
    job = world.job("train")
    assert (note(job, "state"), note(job, "worker"), world.cpu_used()) == ("Running", "west", "2")
    world.end_pods(world.west, "train")
    assert world.ends("train")["status"]["succeeded"] == 1


def test_a_worker_behind_a_silent_link_is_lost_and_comes_back(world):
    hub = world.start(lost_after="5s")
    with Relay(hub.port) as relay:
        hub.join(world.east, "--hub-url", f"https://127.0.0.1:{relay.port}")
        world.submit("train", cpu="2", backoffLimit=0)
        world.runs("train")
        hub.join(world.west)
        relay.swallowing = True
        moves_west(world)
        # What becomes of the older attempt must count for nothing.
        world.end_pods(world.east, "train", exit_code=1)
        until("the old copy to fail", lambda: condition(world.east.jobs(world.ns)[0], "Failed"))
        relay.swallowing = False
        old_copy_goes(world)
    assert "WorkerLost" in [event["reason"] for event in world.history("train")["events"]]


def test_a_worker_whose_api_server_is_down_is_not_ready_then_lost_and_comes_back(world):
    hub = world.start(world.east, world.west, lost_after="5s")
    world.submit("train", cpu="2")
    assert world.runs("train") is world.east
    with world.east.api_server_down():
        world.await_readiness(world.east, "ClusterUnreachable")
        assert "Connection refused" in world.readiness(world.east)["message"]
        assert hub.agents["east"].running()
        moves_west(world)
    old_copy_goes(world)


def test_a_short_outage_moves_nothing_and_holds_no_other_worker_up(world):
    hub = world.start(world.east, world.west)
    world.submit("train")
    assert world.runs("train") is world.east
    hub.agents["east"].send(signal.SIGSTOP)
    world.submit("other", "sleep 0")
    assert note(world.ends("other"), "worker") == "west"
    hub.agents["east"].kill()
    world.await_readiness(world.east, "Disconnected")
    assert "may be out of date" in note(world.job("train"), "reason")

    hub.agents["east"].start()
    world.end_pods(world.east, "train")
    assert (
        note(world.ends("train"), "attempt") == "1" and len(world.pods_ever_started("train")) == 1
    )


def test_an_agent_that_has_lost_its_folder_joins_again_and_finds_its_jobs(world):
    hub = world.start(world.east)
    world.submit("train")
    world.runs("train")
    former = hub.agents["east"]
    token = hub.token("east", "--rejoin")
    hub.start_agent("successor", "--join", token, "--kubeconfig", world.east.agent_kubeconfig)
    assert former.wait() == 1 and "joined again with another key" in former.output()
    world.end_pods(world.east, "train")
    assert (
        note(world.ends("train"), "attempt") == "1" and len(world.pods_ever_started("train")) == 1
    )


def test_a_lost_workers_old_copy_makes_way_for_the_next_attempt_there(world):
    hub = world.start(world.east, lost_after="4s")
    world.submit("train")
    world.runs("train")
    hub.agents["east"].kill()
    world.await_readiness(world.east, "Lost")
    assert world.cpu_used() == "0"

    world.east.kubelet.hold_deletions(True)
    hub.agents["east"].start()
    world.await_job("train", "to wait", lambda job: "same name" in (note(job, "reason") or ""))
    assert len(world.pods_ever_started("train")) == 1
    world.east.kubelet.hold_deletions(False)
    world.runs("train", attempt=2)
    assert len(world.east.pods(world.ns)) == 1


def stop_hub(hub):
    hub.process.send(signal.SIGTERM)
    assert hub.process.wait() == 0


def test_a_hub_that_has_lost_its_ledger_charges_what_runs_and_wipes_nothing(world):
    hub = world.start(world.east)
    world.submit("train", cpu="3")
    world.runs("train")
    stop_hub(hub)
    (hub.folder / "ledger.db").unlink()
    hub.start()
    assert (
        hub.agents["east"].wait() == 1 and "does not know this agent" in hub.agents["east"].output()
    )

    hub.apply(*manifests.queues(world.ns, "4"), world.manifest("next", cpu="2"))
    hub.join(world.east)
    assert world.cpu_used() == "3" and note(world.job("next"), "state") == "Pending"
    assert world.ctl("describe", "worker/east").split()[-4:] == [world.ns, "train", "team", "yes"]
    world.end_pods(world.east, "train")
    world.runs("next")
    assert "train" in world.left_on(world.east)


def test_a_hub_with_a_restored_ledger_adopts_what_was_started_since(world):
    hub = world.start(world.east, world.west, cpu="0")
    names = ["first", "second"]
    for name in names:
        world.submit(name)
    stop_hub(hub)
    backup = shutil.copy(hub.folder / "ledger.db", world.workspace.folder)
    hub.start()
    hub.apply(*manifests.queues(world.ns, "2"))
    ran_on = [world.runs(name) for name in names]
    assert set(ran_on) == {world.east, world.west}

    stop_hub(hub)
    shutil.copy(backup, hub.folder)
    hub.process.start()
    assert hub.process.wait() == 1 and "lacks its latest commits" in hub.process.output()
    (hub.folder / "recovering").touch()
    world.end_pods(ran_on[0], "first")
    hub.start()
    hub.apply(*manifests.queues(world.ns, "2"))
    world.ends("first")
    assert world.runs("second") is ran_on[1]
    assert [len(world.pods_ever_started(name)) for name in names] == [1, 1]
    assert world.cpu_used() == "1"


def test_a_hub_that_cannot_commit_stops_and_has_all_that_it_acknowledged(hub):
    limit = (hub.folder / "ledger.db-wal").stat().st_size + 300_000
    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (limit, limit))
    acknowledged = []
    with pytest.raises(UNREACHABLE):
        for name in (f"job-{n:04}" for n in range(1000)):
            hub.api.call("POST", "/v1/apply", manifests.job("default", name))
            acknowledged.append(name)
    assert hub.process.wait() == 1 and "cannot commit" in hub.process.output()
    hub.start()
    listed = json.loads(hub.ctl("get", "jobs", "-o", "json"))["items"]
    assert acknowledged and [job["metadata"]["name"] for job in listed] == acknowledged


@pytest.mark.parametrize("program", ["berth-hub", "berth-agent"])
def test_a_log_that_nobody_reads_kills_no_program(program, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    flags = ["--data-dir", tmp_path / "data", "--kubeconfig", tmp_path / "absent"]
    ended = subprocess.run([BIN / program, *flags], stdout=writing, stderr=writing, timeout=60)
    os.close(writing)
    assert ended.returncode == 1
