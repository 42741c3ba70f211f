"""Where jobs go, with the real scheduler binding their pods."""

import pytest

from ..sandbox import manifests
from ..sandbox.cluster import ROOT
from ..sandbox.waiting import until
from .nodes import BLOCK, GPU, RACK, gpus
from .site import labelled
from .way import cluster_queue
from .world import note

LEVELS = [{"nodeLabel": BLOCK}, {"nodeLabel": RACK}]
TOPOLOGY = manifests.kueue("Topology", "site", {"levels": LEVELS})


def gpu_queue(count=1000, **spec):
    return cluster_queue("team", {"standard": {"cpu": "1000", GPU: str(count)}}, **spec)


def start(world, nodes, *objects, **berth):
    """Both workers have only the test's own nodes, and east is preferred."""
    hub = world.start(**berth)
    hub.apply(gpu_queue())
    if objects:
        hub.apply(*objects)
    for worker in (world.east, world.west):
        hub.join(worker, "--node-selector", nodes.selector)
    hub.ctl("worker", "set", "east", "--priority", "10")
    return hub


def gang(world, name, pods, each, script="sleep infinity"):
    return gpus(world.manifest(name, script, parallelism=pods, completions=pods), each)


def in_racks(job, way="required"):
    annotations = {f"kueue.x-k8s.io/podset-{way}-topology": RACK}
    job["spec"]["template"]["metadata"] = {"annotations": annotations}
    return job


def scheduling_failures(world):
    path = f"/api/v1/namespaces/{world.ns}/events?fieldSelector=reason=FailedScheduling"
    return [e["message"] for worker in (world.east, world.west) for e in worker.api.items(path)]


def test_two_whole_nodes_are_chosen_over_24_gpus_that_are_free_in_fours(world, nodes):
    nodes.add(world.east, 6, used=4)
    nodes.add(world.west, 2)
    hub = start(world, nodes)
    table = [line.split() for line in hub.ctl("get", "workers").splitlines()]
    shown = [dict(zip(table[0], row)) for row in table[1:]]
    assert [(w["NODES"], w["GPU"], w["CONTACT"]) for w in shown] == [
        ("6", "24/48", "now"),
        ("2", "0/16", "now"),
    ]
    hub.apply(gang(world, "train", 2, 8), gang(world, "second", 2, 8), gang(world, "huge", 1, 9))
    assert world.runs("train", pods=2) is world.west
    assert '"east" has room for 0 of its 2 pods' in note(world.job("second"), "reason")
    assert "no worker could ever hold it" in note(world.job("huge"), "reason")
    assert world.cpu_used() == "2" and world.left_on(world.east) == []
    # West's two other nodes have 8 free GPUs each, and are not Berth's to use.
    assert all(p["spec"]["nodeName"].startswith("team-") for p in world.west.pods(world.ns))


def test_a_gang_that_requires_a_rack_lands_in_the_only_one_that_holds_it(world, nodes):
    for place in ("a/1", "a/2", "b/1"):
        nodes.add(world.east, 2, at=place)
    nodes.add(world.west, 2, at="a/1")
    nodes.add(world.west, 3, at="b/1")
    flavor = manifests.kueue("ResourceFlavor", "standard", {"topologyName": "site"})
    hub = start(world, nodes, TOPOLOGY, flavor)
    hub.apply(in_racks(gang(world, "train", 3, 8)))
    assert world.runs("train", pods=3) is world.west
    assert nodes.places(world.west, world.west.pods(world.ns)) == ["b/1"] * 3
    assert "pinned to b/1" in world.ctl("describe", "job", "train")

    hub.apply(in_racks(gang(world, "wide", 4, 8), "preferred"))
    assert world.runs("wide", pods=4) is world.east
    assert nodes.places(world.east, world.east.pods(world.ns)) == ["a/1", "a/1", "a/2", "a/2"]
    assert scheduling_failures(world) == []


def test_the_example_takes_the_flavor_of_the_worker_that_has_a_rack(world, nodes):
    nodes.add(world.east, at="a/1")
    nodes.add(world.west, 2, at="a/1")
    start(world, nodes)
    world.ctl("apply", "-f", ROOT / "docs/examples/racks.yaml")
    assert note(world.ends("one-rack"), "worker") == "west"
    assert list(world.history("one-rack")["attempts"][0]["usage"]) == ["west-gpus"]


def test_topology_holds_through_every_door_and_is_undone_on_eviction(way, nodes):
    nodes.add(way.cluster, 3, at="a/1")
    nodes.add(way.cluster, 2, at="a/2")
    way.start(TOPOLOGY, gpu_queue())
    flavor = {"topologyName": "site", "nodeLabels": nodes.labels}
    way.hub.apply(manifests.kueue("ResourceFlavor", "standard", flavor))
    for name in ("first", "second", "third"):
        way.create(in_racks(gpus(way.manifest(name, parallelism=2), 8)))
    for name, rack in (("first", "a/2"), ("second", "a/1")):
        way.runs(name, pods=2)
        assert nodes.places(way.cluster, way.pods(name)) == [rack] * 2
    way.waits("third", f"has room for 1 of its 2 pods in one {RACK}")

    way.set_active("first", False)
    way.runs("third", pods=2)
    way.set_active("second", False)
    way.set_active("first", True)
    way.runs("first", pods=2, attempt=2)
    assert nodes.places(way.cluster, way.pods("first")) == ["a/1"] * 2


def test_a_burst_overcommits_no_worker(world, nodes):
    nodes.add(world.east, 3)
    nodes.add(world.west, 2, used=1)
    hub = start(world, nodes)
    sizes = [(1, 1), (2, 3), (1, 8), (3, 2), (1, 5), (2, 4)] * 6
    hub.apply(*(gang(world, f"job-{n}", *size, "sleep 1") for n, size in enumerate(sizes)))
    world.ctl("wait", "jobs", "--all", "--for=condition=Complete", "--timeout=4m")
    assert scheduling_failures(world) == []
    jobs = hub.api.items(f"/v1/jobs?namespace={world.ns}")
    assert {note(job, "worker") for job in jobs} == {"east", "west"}
    assert {note(job, "attempt") for job in jobs} == {"1"}


def test_a_job_overflows_to_the_second_choice_by_the_time_that_it_is_acknowledged(world, nodes):
    nodes.add(world.east, 2)
    nodes.add(world.west, 4)
    hub = start(world, nodes)
    sent_to = {}
    for name in ("a", "b", "c"):
        hub.apply(gang(world, name, 1, 8))
        sent_to[name] = note(world.job(name), "worker")
    assert sent_to == {"a": "east", "b": "east", "c": "west"}
    assert world.runs("c") is world.west
    world.ctl("delete", "job", "a")
    until("room", lambda: hub.api.find("/v1/workers/east")["status"]["used"][GPU] == "8")
    hub.apply(gang(world, "d", 1, 8))
    assert world.runs("d") is world.east


def test_a_preemption_touches_one_worker_only(world, nodes):
    nodes.add(world.east)
    nodes.add(world.west)
    high = {**manifests.kueue("WorkloadPriorityClass", "high", {}), "value": 100}
    del high["spec"]
    queue = gpu_queue(16, preemption={"withinClusterQueue": "LowerPriority"})
    hub = start(world, nodes, high, queue)
    hub.ctl("worker", "set", "east", "--priority", "0")
    lows = [f"low-{n}" for n in range(4)]
    for name in lows:
        hub.apply(gang(world, name, 1, 4))
    was_on = {name: world.runs(name) for name in lows}
    assert was_on["low-2"] is not was_on["low-3"]  # By quota alone, these two would go.

    hub.apply(labelled(gang(world, "urgent", 1, 8), priority_class="high"))
    cleared = world.runs("urgent")
    states = {name: note(world.job(name), "state") for name in lows}
    assert states == {name: "Pending" if was_on[name] is cleared else "Running" for name in lows}
    assert all(len(world.pods_ever_started(name)) == 1 for name in lows)
    assert scheduling_failures(world) == []


def test_a_job_whose_pods_stay_unschedulable_moves_on(world, nodes):
    nodes.add(world.east)
    nodes.add(world.west)
    hub = start(world, nodes, unschedulableTimeout="3s")
    hub.ctl("worker", "set", "east", "--autoscaled")
    hub.apply(gang(world, "first", 1, 8))
    assert world.runs("first") is world.east
    hub.apply(gang(world, "train", 1, 8))
    assert world.runs("train", attempt=2) is world.west
    reasons = {event["reason"]: event["message"] for event in world.history("train")["events"]}
    assert f"Insufficient {GPU}" in reasons["Unschedulable"]
    assert 'unschedulable on worker "east" for 3s' in reasons["Evicted"]


def test_jobs_keep_to_the_workers_that_they_name_or_select(world):
    hub = world.start(world.east, world.west)
    jobs = {"named": {"berth.dev/workers": "west"}, "chosen": {"berth.dev/worker-selector": "a=b"}}
    for name, annotations in jobs.items():
        job = world.manifest(name)
        job["metadata"]["annotations"] = annotations
        hub.apply(job)
    assert world.runs("named") is world.west
    assert "is not among those that the job is limited to" in note(world.job("chosen"), "reason")
    hub.process.kill()
    hub.start()
    assert hub.ctl("worker", "label", "west", "a=b", "c=d") == "worker.berth.dev/west labelled\n"
    assert world.runs("chosen") is world.west
    hub.ctl("worker", "label", "west", "c-")
    assert hub.api.find("/v1/workers/west")["metadata"]["labels"] == {"a": "b"}


@pytest.mark.parametrize(
    "words, error",
    [
        (["cordon", "absent"], 'Worker "absent" is not found'),
        (["label", "east", "bare"], '"bare" must be KEY=VALUE'),
        (["label", "east", "a=not valid"], "metadata.labels"),
        (["set", "east"], "give --priority"),
        (["set", "east", "--ceiling", "cpu=lots"], "spec.ceiling"),
    ],
)
def test_a_wrong_change_of_a_worker_is_refused_by_name(hub, words, error):
    hub.token("east")
    before = hub.api.find("/v1/workers/east")
    done = hub.try_ctl("worker", *words)
    assert done.returncode == 1 and error in done.stderr
    assert hub.api.find("/v1/workers/east") == before
