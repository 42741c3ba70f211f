"""Workers that will not take a job, and objects that are not Berth's."""

import pytest

from ..sandbox.client import condition
from ..sandbox.waiting import until
from .world import note

PRIVILEGED = {"name": "main", "image": "busybox:1.37", "securityContext": {"privileged": True}}
OPEN = {"berth.dev/allow": "true"}


@pytest.mark.parametrize(
    "pod, words",
    [
        ({"dnsPolicy": "Sometimes"}, 'Job.batch "train" is invalid'),
        ({"initContainers": [{**PRIVILEGED, "name": "init"}]}, 'violates PodSecurity "baseline'),
        ({"priorityClassName": "absent"}, "no PriorityClass with name absent"),
        ({"serviceAccountName": "absent"}, 'serviceaccount "absent" not found'),
    ],
    ids=["invalid", "pod-security", "priority-class", "service-account"],
)
def test_a_refused_job_tries_each_worker_once_and_fails_in_their_words(world, pod, words):
    world.start(world.east, world.west)
    world.submit("train", pod=pod)
    message = condition(world.ends("train", "Failed"), "Failed")["message"]
    assert message.count(words) == 2 and '"east"' in message and '"west"' in message
    assert [a["worker"] for a in world.history("train")["attempts"]] == ["east", "west"]
    assert world.cpu_used() == "0" and world.left_on(world.east, world.west) == []


def test_a_job_that_one_worker_refuses_runs_on_another(world):
    priority = {"metadata": {"name": world.ns}, "value": 7}
    world.west.api.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", priority)
    world.start(world.east, world.west)
    world.submit("train", pod={"priorityClassName": world.ns})
    assert world.runs("train", attempt=2) is world.west
    assert world.left_on(world.east) == [] and world.cpu_used() == "1"


def test_a_workers_resource_quota_delays_what_can_fit_and_refuses_what_cannot(world):
    world.make_namespace(world.east, OPEN)
    quota = {"metadata": {"name": "small"}, "spec": {"hard": {"cpu": 1}}}
    world.east.api.call("POST", f"/api/v1/namespaces/{world.ns}/resourcequotas", quota)
    world.start(world.east)
    world.submit("first")
    world.runs("first")
    world.submit("too-large", cpu="2")
    assert "exceeded quota" in condition(world.ends("too-large", "Failed"), "Failed")["message"]

    world.submit("second")
    world.await_job("second", "to say why", lambda job: "exceeded" in (note(job, "reason") or ""))
    world.end_pods(world.east, "first")
    world.runs("second")


def test_a_removal_that_the_worker_blocks_says_why_and_goes_on_trying(world):
    world.start(world.east)
    world.submit("train")
    world.runs("train")
    path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/berth-agent"
    rules = world.east.api.call("GET", path)["rules"]
    without_delete = [
        {**rule, "verbs": [v for v in rule["verbs"] if v != "delete"]} for rule in rules
    ]
    world.east.api.call("PATCH", path, {"rules": without_delete})
    try:
        world.ctl("delete", "job", "train", "--wait=false")
        world.await_job("train", "to say why", lambda job: "cannot delete" in note(job, "reason"))
        assert world.cpu_used() == "1"
    finally:
        world.east.api.call("PATCH", path, {"rules": rules})
    world.ctl("wait", "job/train", "--for=delete", "--timeout=60s")
    assert world.left_on(world.east) == []


def test_an_existing_namespace_is_used_only_once_its_admin_opens_it(world):
    for worker in (world.east, world.west):
        world.make_namespace(worker)
    hub = world.start(world.east)
    world.submit("closed")
    message = condition(world.ends("closed", "Failed"), "Failed")["message"]
    assert f"kubectl label namespace {world.ns} berth.dev/allow=true" in message

    world.east.api.call("PATCH", f"/api/v1/namespaces/{world.ns}", {"metadata": {"labels": OPEN}})
    world.submit("labelled")
    assert world.runs("labelled") is world.east
    hub.join(world.west, "--namespaces", f"other,{world.ns}")
    world.submit("listed")
    assert world.runs("listed") is world.west


def test_a_workers_own_job_of_the_same_name_is_left_alone(world):
    world.make_namespace(world.east, OPEN)
    world.east.api.call("POST", world.jobs_path(), world.manifest("train"))
    own = until(
        "the worker's own Job to run",
        lambda: (job := world.east.jobs(world.ns)[0])["status"].get("ready") and job,
    )
    own_objects = world.left_on(world.east)

    world.start(world.east, world.west)
    world.submit("train", parallelism=2, completions=2)
    assert world.runs("train", pods=2, attempt=2) is world.west
    assert "Berth did not make it" in world.history("train")["attempts"][0]["note"]
    world.ctl("delete", "job", "train")
    assert (
        world.east.jobs(world.ns) == [own] and world.left_on(world.east, world.west) == own_objects
    )


def test_a_users_copy_of_a_dispatched_job_is_left_alone(world):
    world.start(world.east)
    world.submit("train")
    world.runs("train")
    (copy,) = world.east.jobs(world.ns)
    marks = {k: v for k, v in copy["metadata"]["labels"].items() if k.startswith("berth.dev/")}
    copy["metadata"] = {
        "name": "copy",
        "labels": marks,
        "annotations": copy["metadata"]["annotations"],
    }
    copy["spec"]["template"]["metadata"]["labels"] = marks
    del copy["spec"]["selector"]
    world.east.api.call("POST", world.jobs_path(), copy)
    (pod,) = until("the copy to run", lambda: world.pods_ever_started("copy"))

    world.ctl("delete", "job", "train")
    assert world.left_on(world.east) == ["copy", pod["metadata"]["name"]]
    assert "deletionTimestamp" not in world.east.pods(world.ns)[0]["metadata"]
