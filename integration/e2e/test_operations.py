"""Draining workers, and what a partition does to jobs that must not run twice."""

import json

import pytest

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.waiting import until
from ..sandbox.relay import Relay
from .site import KUEUE
from .world import note


def row_of(hub, worker):
    return hub.ctl("get", "worker", worker, "--no-headers").split()


def test_a_drain_loses_no_job(site):
    hub = site.start(site.east, cpu="8")
    names = ["by-kubectl", "direct", "late"]
    site.submit("by-kubectl")
    hub.apply(site.manifest("direct"))
    site.submit("done", "sleep 0")
    site.ends("done")
    for name in names[:2]:
        until(f"{name}'s pod", lambda: site.live_pods(site.east, name))
    hub.ctl("worker", "cordon", "east")
    site.submit("late")
    site.waits("late", "WaitingForWorker", '"east" is cordoned')
    assert "still runs 2 jobs" in hub.try_ctl("worker", "remove", "east").stderr
    hub.join(site.west)

    assert hub.ctl("worker", "drain", "east").endswith("worker.berth.dev/east drained\n")
    assert [job["metadata"]["name"] for job in site.east.jobs(site.ns)] == ["done"]
    assert site.kubectl("get", "worker", "east", "-o=jsonpath={.spec.drain}") == "true"
    for name in names:
        until(f"{name} on west", lambda: site.live_pods(site.west, name))
        site.end_pods(site.west, name)
    hub.ctl("-n", site.ns, "wait", "jobs", "--all", "--for=condition=Complete")
    assert [len(site.pods_ever_started(name)) for name in [*names, "done"]] == [2, 2, 1, 1]
    site.charged("0")

    site.restart(lose=["ledger*"])
    until("east to show as drained", lambda: row_of(hub, "east")[1] == "Ready,Drained")
    hub.ctl("worker", "uncordon", "east")
    site.submit("again")
    assert site.runs("again") is site.east


def test_the_settings_of_workers_by_kubeconfig_are_kept_where_their_truth_is(site):
    folder = site.workspace.folder / "kubeconfigs"
    folder.mkdir()
    (folder / "west").write_text(site.west.agent_kubeconfig.read_text())
    hub = site.start(flags=("--kubeconfig-dir", folder))
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {}}
    secret["metadata"] = {"name": "east", "namespace": "kueue-system"}
    secret["stringData"]["kubeconfig"] = site.east.agent_kubeconfig.read_text()
    source = {"clusterSource": {"kubeConfig": {"location": "east"}}}
    site.apply(secret, manifests.kueue("MultiKueueCluster", "east", source))

    def shown(name):
        worker = hub.api.find(f"/v1/workers/{name}")
        return condition(worker, "Ready") and (worker["metadata"].get("labels"), worker["spec"])

    assert until("east", lambda: shown("east")) == (None, {"autoscaled": True})
    assert until("west", lambda: shown("west")) == (None, {"autoscaled": False})
    for name in ("east", "west"):
        hub.ctl("worker", "label", name, "a=b")
        hub.ctl("worker", "set", name, "--autoscaled=false", "--ceiling", "cpu=3")
        hub.ctl("worker", "cordon", name)
    spec = {"autoscaled": False, "ceiling": {"cpu": "3"}, "unschedulable": True}
    metadata = site.api.find(f"{KUEUE}/multikueueclusters/east")["metadata"]
    assert json.loads(metadata["annotations"]["berth.dev/worker-spec"]) == spec
    site.restart()
    for name in ("east", "west"):
        assert until(name, lambda: shown(name)) == ({"a": "b"}, spec)


@pytest.fixture
def link(world):
    """East's link to the hub, with two jobs' quota and a short timeout."""
    hub = world.start(lost_after="4s", fenceMargin="3s")
    with Relay(hub.port) as relay:
        hub.join(world.east, "--hub-url", f"https://127.0.0.1:{relay.port}")
        yield relay


def run_on_east(world, policy, *names):
    for name in names:
        job = world.manifest(name, pod={"terminationGracePeriodSeconds": 1})
        job["metadata"]["annotations"] = {"berth.dev/on-worker-lost": policy}
        world.hub.apply(job)
        world.runs(name)


def running(world, name):
    """Where the kubelets have a live pod of it. West is read first, so an overlap cannot hide."""
    found = []
    for worker in (world.west, world.east):
        pods = [p for p in worker.pods(world.ns) if p["metadata"]["labels"]["job-name"] == name]
        found += [worker.name for pod in pods if pod["status"]["phase"] in ("Pending", "Running")]
    return found


def test_under_wait_a_partition_starts_no_second_copy_until_an_operator_says_so(world, link):
    run_on_east(world, "Wait", "patient", "released")
    run_on_east(world, "Requeue", "hasty")
    hub = world.hub
    hub.join(world.west)
    assert "is Ready" in world.try_ctl("release", "patient").stderr
    link.swallowing = True
    assert world.runs("hasty", attempt=2) is world.west
    assert running(world, "hasty") == ["west", "east"]
    assert running(world, "patient") == running(world, "released") == ["east"]
    assert f"berthctl release -n {world.ns} patient" in note(world.job("patient"), "reason")
    assert world.cpu_used() == "3" and "ago" in row_of(hub, "east")

    user = hub.ctl("token", "create", "user", "--role", "user", "-o", "token").strip()
    assert "may not patch" in world.try_ctl("--token", user, "release", "released").stderr
    assert world.ctl("release", "job/released") == "job.batch/released released\n"
    assert world.runs("released", attempt=2) is world.west

    world.end_pods(world.east, "patient")
    link.swallowing = False
    world.ends("patient")
    assert len(world.pods_ever_started("patient")) == 1
    until("east's stale copies to go", lambda: len(world.east.jobs(world.ns)) == 1)


@pytest.mark.parametrize("agent_restarts", [False, True])
def test_under_fence_the_agent_has_stopped_its_copy_before_another_starts(
    world, link, agent_restarts
):
    run_on_east(world, "Fence", "train", "done")
    world.hub.join(world.west)
    link.swallowing = True
    world.end_pods(world.east, "done")
    until("done", lambda: condition(world.east.api.find(world.jobs_path("done")), "Complete"))
    if agent_restarts:
        world.hub.agents["east"].kill()
        world.hub.agents["east"].start()
    seen = []

    def moved():
        seen.append(running(world, "train"))
        return seen[-1] == ["west"]

    until("train to move", moved)
    assert [] in seen and ["west", "east"] not in seen
    assert [job["metadata"]["name"] for job in world.east.jobs(world.ns)] == ["done"]
    link.swallowing = False
    world.await_readiness(world.east, "Ready")
    assert world.runs("train", attempt=2) is world.west


def test_a_fence_is_not_set_off_while_the_hub_is_heard(world, link):
    run_on_east(world, "Fence", "train")
    world.submit("clock", "sleep 9")
    world.ends("clock")
    assert world.runs("train") is world.east and len(world.pods_ever_started("train")) == 1
