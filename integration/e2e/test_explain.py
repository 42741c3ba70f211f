"""Why a job waits, and what would become of one that is not yet submitted."""

import json
import re
import shlex

from ..sandbox import manifests
from ..sandbox.waiting import until
from . import volcano
from .nodes import GPU, gpus
from .site import labelled
from .way import cluster_queue, cpus

HIGH = {
    "apiVersion": manifests.KUEUE,
    "kind": "WorkloadPriorityClass",
    "metadata": {"name": "high"},
    "value": 100,
}
PREEMPTING = cluster_queue("team", cpus("4"), preemption={"withinClusterQueue": "LowerPriority"})


def explained(world, name, *flags):
    return json.loads(world.ctl(*flags, "explain", name, "-o", "json"))


def dry_run(world, *objects):
    done = world.try_ctl("apply", "--dry-run", "-f", "-", stdin="\n".join(map(json.dumps, objects)))
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_explain_names_the_place_the_shortfall_the_holders_and_a_remedy_that_works(world):
    world.start(world.east).apply(HIGH, PREEMPTING)
    world.submit("holder", cpu="3")
    world.runs("holder")
    world.submit("first", cpu="4")
    world.submit("second", cpu="3")

    why = explained(world, "second")
    assert (why["position"]["inClusterQueue"], why["pending"]) == (1, 2)
    assert [one["job"]["name"] for one in why["ahead"]] == ["first"]
    assert [(q["needed"], q["free"], q["short"]) for q in why["quota"]] == [("3", "1", "2")]
    assert [(h["job"]["name"], h["usage"]) for h in why["heldByJobs"]] == [("holder", cpus("3"))]
    text = " ".join(world.ctl("explain", "second").split())
    for words in ("2 of 2 waiting", f"{world.ns}/holder", "give back 2 cpu", "by preempting 1 job"):
        assert words in text

    (command,) = [one["command"] for one in why["remedies"] if "command" in one]
    world.hub.ctl(*shlex.split(command)[1:])
    world.runs("second")
    assert "is Running" in world.ctl("explain", "second")


def test_explain_says_why_each_worker_was_passed_over(world):
    hub = world.start(world.east, world.west)
    hub.apply(cluster_queue("team", {"standard": {"cpu": "64", GPU: "64"}}))
    hub.ctl("worker", "cordon", "west")
    hub.apply(gpus(world.manifest("holder", parallelism=2), 7))
    world.runs("holder", pods=2)
    hub.apply(gpus(world.manifest("train"), 2))
    why = explained(world, "train")
    assert {one["name"]: one["message"] for one in why["workers"]} == {
        "east": f"has room for 0 of its 1 pod (short of {GPU})",
        "west": "is cordoned",
    }
    (command,) = [one["command"] for one in why["remedies"] if "command" in one]
    hub.ctl(*shlex.split(command)[1:])
    assert world.runs("train") is world.west


def test_explain_points_at_a_mistyped_queue_and_at_a_job_too_large(world):
    world.start()
    world.hub.apply(labelled(world.manifest("typo"), queue_name="mian"))
    world.submit("huge", cpu="9")
    assert 'did you mean "main"' in world.ctl("explain", "typo")
    assert 'ClusterQueue "team" another 5 cpu' in world.ctl("explain", "huge")


def test_others_jobs_are_counted_and_not_named(world):
    hub = world.start(world.east)
    hub.apply(manifests.kueue("LocalQueue", "main", {"clusterQueue": "team"}, "mine"))
    hub.apply(cluster_queue("team", cpus("4"), queueingStrategy="StrictFIFO"))
    world.submit("secret-holder", cpu="3")
    world.submit("secret-blocker", cpu="9")
    hub.apply(manifests.job("mine", "large", cpu="2"))
    hub.apply(manifests.job("mine", "train"))
    token = hub.ctl("token", "create", "kim", "--role=user", "-n", "mine", "-o=token").strip()
    for words in ("get jobs -o wide", "explain train", "explain large", "explain large -o json"):
        shown = hub.ctl("--token", token, "-n", "mine", *words.split())
        assert "secret" not in shown and world.ns not in shown
    why = json.loads(shown)
    assert (len(why["ahead"]), len(why["heldByJobs"])) == (1, 1)
    assert "The first in line can never start" in hub.ctl("-n", "mine", "explain", "train")


def test_a_closed_parent_is_what_must_be_resumed(world):
    hub = world.start(world.east)
    hub.apply(volcano.queue("lab"), volcano.queue("vision", parent="lab"))
    job = volcano.job("train", volcano.task(cpu="200"), queue="vision")
    hub.apply({**job, "metadata": {"name": "train", "namespace": world.ns}})
    hub.ctl("hold", "lab")
    assert "berthctl resume queue/lab" in world.ctl("explain", "train")
    assert re.findall(r"resume (\S+)`", hub.try_ctl("doctor").stdout) == ["queue/lab"]
    assert re.search(r"lab +Stopped", hub.ctl("top", "queues"))


def test_a_dry_run_foretells_what_then_happens_and_changes_nothing(world):
    hub = world.start(world.east, world.west)
    hub.apply(HIGH, PREEMPTING)
    hub.ctl("worker", "cordon", "east")
    low, late = world.manifest("low", cpu="3"), world.manifest("late", cpu="2")
    said = dry_run(world, low, late)
    assert "would run on worker west, with 1 pod" in said and "would wait: no room" in said
    assert world.cpu_used() == "0" and not world.job("low")

    hub.apply(low)
    assert world.runs("low") is world.west
    urgent = labelled(late, priority_class="high")
    assert f"would preempt {world.ns}/low, of priority 0, on worker west" in dry_run(world, urgent)
    assert [event["reason"] for event in world.history("low")["events"]] == ["Admitted", "Created"]
    hub.apply(urgent)
    assert world.runs("late") is world.west
    until("low to wait", lambda: explained(world, "low")["state"] == "Pending")

    world.end_pods(world.west, "late")
    world.ends("late")
    for after, words in [("late", "would run"), ("low", "once low has succeeded")]:
        follower = world.manifest("follower")
        follower["metadata"]["annotations"] = {"berth.dev/after": after}
        assert words in dry_run(world, follower)

    bigger = cluster_queue("team", cpus("9"))
    assert "also changes ClusterQueue" in dry_run(world, bigger, world.manifest("new"))
