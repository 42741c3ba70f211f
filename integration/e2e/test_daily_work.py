"""run, suspend, priority, hold, drain, top, usage and doctor."""

import csv
import json

import pytest

from ..sandbox.waiting import until
from .terminal import in_background
from .way import cluster_queue, cpus
from .world import note

RUN = ("run", "--image", "busybox")


@pytest.mark.parametrize("code", [0, 3, 137])
def test_run_shows_the_log_and_exits_as_the_job_did(world, code):
    world.start(world.east)
    done = world.try_ctl(*RUN, "-f", "--", "sh", "-c", f"echo one; sleep 1; echo two; exit {code}")
    assert (done.returncode, done.stdout) == (code, "one\ntwo\n")
    assert ("OOMKilled" in done.stderr) == (code == 137)


def test_run_makes_the_job_that_was_asked_for(world):
    world.start(world.east)
    flags = "--cpu 500m --pods 2 -e A=b,c=d --label team=ml -- sleep infinity -n x".split()
    assert world.ctl(*RUN, "train", *flags) == "job.batch/train created\n"
    world.runs("train", pods=2)
    (job,) = world.east.jobs(world.ns)
    (container,) = job["spec"]["template"]["spec"]["containers"]
    assert container["command"] == ["sleep", "infinity", "-n", "x"]
    assert container["env"] == [{"name": "A", "value": "b,c=d"}]
    assert (job["metadata"]["labels"]["team"], world.cpu_used()) == ("ml", "1")
    assert "already" in world.try_ctl(*RUN, "train", "--", "true").stderr
    assert 'did you mean "main"' in world.try_ctl(*RUN, "-q", "mian", "--", "true").stderr


def test_waiting_fails_if_the_time_runs_out_or_the_job_is_deleted(world):
    hub = world.start()
    late = world.try_ctl(*RUN, "late", "--wait", "--timeout=1s")
    assert late.returncode != 0 and "timed out" in late.stderr and world.job("late")
    waiter = in_background(hub, "waiter", "-n", world.ns, *RUN, "doomed", "--wait")
    until("the job", lambda: world.job("doomed"))
    world.ctl("delete", "job/doomed")
    assert waiter.wait() != 0 and "deleted" in waiter.output()


def test_jobs_are_suspended_resumed_and_reordered_and_queues_held_and_drained(way):
    way.start(cluster_queue("team", cpus("1")))

    def ctl(*words):
        """A job's Workload comes a moment after it."""
        return until(f"{words}", lambda: way.hub.try_ctl("-n", way.ns, *words).stdout)

    way.submit("first")
    way.runs("first")
    for name in ("second", "third"):
        way.submit(name)
        way.waits(name, "no room")
    assert (
        "only a waiting job's" in way.hub.try_ctl("-n", way.ns, "priority", "first", "high").stderr
    )
    assert ctl("priority", "third", "high") == "job.batch/third has priority high\n"
    way.await_job("third", "to be first", lambda j: note(j, "position-in-cluster-queue") == "0")

    assert ctl("suspend", "first") == "job.batch/first suspended\n"
    way.runs("third")
    way.waits("first", "", state="Suspended")
    ctl("suspend", "second")
    way.waits("second", "", state="Suspended")

    assert ctl("hold", "team") == "clusterqueue.kueue.x-k8s.io/team held\n"
    ctl("resume", "first")
    way.waits("first", "stopped")
    assert way.pods("third")
    assert ctl("drain", "team").endswith("team drained\n")
    assert way.used() == {}
    ctl("resume", "clusterqueue/team")
    way.runs("third", attempt=2)


def test_a_selector_picks_the_jobs_to_suspend_or_delete(world):
    hub = world.start()
    for name, sweep in [("a", "1"), ("b", "1"), ("c", "2")]:
        world.ctl(*RUN, name, "--label", f"sweep={sweep}")
    world.ctl("suspend", "-l", "sweep=1")
    hub.process.kill()
    hub.start()
    assert [note(world.job(name), "state") for name in "abc"] == [
        "Suspended",
        "Suspended",
        "Pending",
    ]
    world.ctl("delete", "jobs", "-l", "sweep=1")
    assert world.ctl("get", "jobs", "-o", "name") == "job.batch/c\n"


def test_top_shows_quota_by_queue_and_capacity_by_worker(world):
    world.start(world.east)
    world.submit("train", cpu="3")
    world.submit("next", cpu="3")
    world.runs("train")
    assert (
        world.ctl("top", "queues").split()[10:]
        == "team Active 1 1 standard cpu 3 4 [######## ] 75% -".split()
    )
    until(
        "its use",
        lambda: "east Ready 1 2 cpu 3 128 [# ] 2% 125"
        in " ".join(world.ctl("top", "workers").split()),
    )


def test_usage_counts_what_was_held_and_outlasts_the_job_and_a_restart(world):
    hub = world.start(world.east)

    def core_seconds(*flags):
        rows = list(csv.DictReader(hub.ctl("usage", "-o", "csv", *flags).splitlines()))
        assert all((row["queue"], row["unit"]) == ("team", "core-hours") for row in rows)
        return sum(3600 * float(row["usage"]) for row in rows)

    world.submit("train", cpu="4")
    until("a running job to count", lambda: core_seconds() > 8)
    world.end_pods(world.runs("train"), "train")
    world.ends("train")
    world.await_cpu_used("0")
    used = core_seconds()
    world.ctl("delete", "job/train")
    hub.process.kill()
    hub.start()
    assert core_seconds() == used == core_seconds("-n", world.ns, "--since", "1d")
    assert core_seconds("--from", "2020-01-01", "--to", "2020-02-01") == 0
    assert core_seconds("-n", "elsewhere") == 0
    token = hub.ctl("token", "create", "kim", "--role=viewer", "-n", "other", "-o=token").strip()
    assert core_seconds("--token", token) == 0


def test_doctor_gives_a_verdict_and_a_remedy_for_each_check(world):
    hub = world.start(world.east)

    def troubles():
        done = hub.try_ctl("doctor", "-o", "json")
        found = {c["check"]: c for c in json.loads(done.stdout)["checks"] if c["verdict"] != "ok"}
        assert all(check["remedy"] for check in found.values())
        assert (done.returncode != 0) == any(c["verdict"] == "failed" for c in found.values())
        return {name: check["message"] for name, check in found.items()}

    assert troubles() == {} and "All is well" in hub.ctl("doctor")
    world.submit("huge", cpu="9")
    hub.apply(cluster_queue("broken", {"absent": {"cpu": "1"}}))
    hub.agents["east"].kill()
    world.await_readiness(world.east, "Disconnected")
    found = troubles()
    assert "east" in found["workers"] and "absent" in found["queues"] and "never" in found["jobs"]
    hub.process.kill()
    assert list(troubles()) == ["hub"]
