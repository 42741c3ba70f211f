"""A job's life, from submission until nothing is left of it."""

import json

from ..sandbox.client import condition
from ..sandbox.hub import BIN
from ..sandbox.waiting import until
from .world import note


def test_success_is_mirrored_from_the_one_worker_that_ran_it(world):
    world.start(world.east, world.west)
    world.submit("train", parallelism=2, completions=2)
    worker = world.runs("train", pods=2)
    other = world.west if worker is world.east else world.east
    assert len(worker.pods(world.ns)) == 2 and world.left_on(other) == []
    assert world.cpu_used() == "2"

    world.end_pods(worker, "train")
    waited = world.ctl("wait", "job/train", "--for=condition=complete", "--timeout=60s")
    assert waited == "job.batch/train condition met\n"
    job = json.loads(world.ctl("get", "job", "train", "-o", "json"))
    remote = worker.jobs(world.ns)[0]["status"]
    remote.pop("uncountedTerminatedPods")
    assert job["status"] == remote and remote["succeeded"] == 2
    assert note(job, "worker") == worker.name
    assert world.cpu_used() == "0"


def test_failure_is_mirrored(world):
    world.start(world.east)
    world.submit("broken", "sleep 0; exit 3", backoffLimit=0)
    waited = world.try_ctl("wait", "job/broken", "--for=condition=Complete", "--timeout=60s")
    assert waited.returncode == 1 and "has failed: Job has reached" in waited.stderr
    job = world.job("broken")
    assert condition(job, "Failed")["reason"] == "BackoffLimitExceeded"
    assert job["status"]["failed"] == 1 and "completionTime" not in job["status"]
    world.await_cpu_used("0")
    assert len(world.pods_ever_started("broken")) == 1


def test_a_job_waits_for_quota_says_why_and_is_watched_to_its_end(world):
    hub = world.start(world.east)
    world.submit("first", cpu="3")
    world.submit("second", "sleep 1", cpu="2")
    world.runs("first")
    assert 'needs 2 cpu, and flavor "standard" has 1 of 4 free' in world.ctl(
        "describe", "job/second"
    )

    command = ["--config", hub.admin_conf, "get", "job", "second", "-n", world.ns, "-w"]
    watch = world.workspace.spawn("watch", BIN / "berthctl", *command)
    until("the first row", lambda: "Pending" in watch.output())
    assert world.pods_ever_started("second") == []
    world.end_pods(world.east, "first")
    until("the last row", lambda: "Complete" in watch.output())
    states = [row.split()[2] for row in watch.output().splitlines()]
    assert [s for s in dict.fromkeys(states) if s != "Dispatched"] == [
        "STATUS",
        "Pending",
        "Running",
        "Complete",
    ]


def test_the_template_arrives_whole_and_the_flavor_picks_the_node(world):
    toleration = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}
    world.start(world.east, flavor={"nodeLabels": {"pool": "spot"}, "tolerations": [toleration]})
    extras = {"hostAliases": [{"ip": "192.0.2.1", "hostnames": ["a.test"]}], "notAField": 1}
    world.submit("train", pod=extras, ttlSecondsAfterFinished=60)
    world.runs("train")

    (remote,), (pod,) = world.east.jobs(world.ns), world.east.pods(world.ns)
    assert pod["spec"]["nodeName"] == "east-spot" and toleration in pod["spec"]["tolerations"]
    assert pod["spec"]["hostAliases"] == extras["hostAliases"]
    assert "ttlSecondsAfterFinished" not in remote["spec"]
    for labels in (remote["metadata"]["labels"], pod["metadata"]["labels"]):
        assert labels["berth.dev/job-uid"] == world.job("train")["metadata"]["uid"]
        assert (labels["berth.dev/attempt"], labels["berth.dev/door"]) == ("1", "direct")
        assert "kueue.x-k8s.io/queue-name" not in labels
    assert 'unknown field "spec.template.spec.notAField"' in world.ctl("describe", "job/train")


def test_a_delete_clears_the_worker_and_frees_quota_only_when_the_pods_are_gone(world):
    world.start(world.east, cpu="3")
    world.submit("train", parallelism=3, completions=3)
    world.submit("next")
    world.runs("train", pods=3)

    world.east.kubelet.hold_deletions(True)
    world.ctl("delete", "job", "train", "--wait=false")
    until(
        "the pods to be told",
        lambda: all("deletionTimestamp" in p["metadata"] for p in world.east.pods(world.ns)),
    )
    assert note(world.job("train"), "state") == "Terminating"
    assert note(world.job("next"), "state") == "Pending" and world.cpu_used() == "3"

    world.east.kubelet.hold_deletions(False)
    world.runs("next")
    assert world.ctl("delete", "job", "next") == 'job.batch "next" deleted\n'
    assert world.left_on(world.east) == [] and world.cpu_used() == "0"
    assert world.job("train") is None and world.job("next") is None


def test_a_deleted_jobs_name_can_be_used_again(world):
    world.start(world.east)
    for _ in range(2):
        world.submit("train")
        world.runs("train")
        world.ctl("delete", "job", "train")
    assert len(world.pods_ever_started("train")) == 2


def test_a_ttl_of_zero_loses_no_outcome(world):
    hub = world.start(world.east)
    world.submit("brief", ttlSecondsAfterFinished=0)
    world.runs("brief")
    version = world.job("brief")["metadata"]["resourceVersion"]
    world.end_pods(world.east, "brief")
    until("the job to expire", lambda: world.job("brief") is None)
    assert world.left_on(world.east) == []
    event = json.loads(next(hub.api.lines(f"/v1/jobs?watch=true&resourceVersion={version}", 30)))
    assert event["type"] == "DELETED" and condition(event["object"], "Complete")


def test_a_finished_job_leaves_its_worker_while_the_hub_keeps_its_status(world):
    world.start(world.east, keepFinishedFor="1s")
    world.submit("train", "sleep 0")
    status = world.ends("train")["status"]
    until(
        "the attempt to be gone", lambda: world.history("train")["attempts"][0]["state"] == "Gone"
    )
    assert world.left_on(world.east) == [] and world.job("train")["status"] == status


def test_a_finished_job_without_a_ttl_expires_by_the_retention_setting(world):
    world.start(world.east, retainFinishedFor="1s")
    world.submit("train", "sleep 0")
    world.ctl("wait", "job/train", "--for=delete", "--timeout=60s")
    assert world.left_on(world.east) == [] and len(world.pods_ever_started("train")) == 1


def test_a_job_deleted_on_its_worker_runs_again_once_its_orphaned_pod_is_swept_up(world):
    world.start(world.east)
    world.submit("train")
    world.runs("train")
    world.east.api.call("DELETE", world.jobs_path("train"), {"propagationPolicy": "Orphan"})
    world.runs("train", attempt=2)
    assert [p["metadata"]["labels"]["berth.dev/attempt"] for p in world.east.pods(world.ns)] == [
        "2"
    ]
    assert world.cpu_used() == "1"
