"""Plain pods, pod groups, Deployments and StatefulSets."""

import json

import pytest

from ..sandbox import manifests
from ..sandbox.waiting import until
from .any_job import AnyJob, team
from .operators import EXAMPLES, example
from .site import labelled


@pytest.fixture
def way(site):
    made = AnyJob(site, "kubectl-standalone", None)
    made.start(team("4"), manifests.kueue("LocalQueue", "main", {"clusterQueue": "team"}, site.ns))
    return made


def path(way, name=""):
    return f"/api/v1/namespaces/{way.ns}/pods/{name}".rstrip("/")


def pod(way, name, cpu="1", group=None, **notes):
    """`group` is its name and its size."""
    job = way.manifest(name, cpu=cpu)
    made = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": job["metadata"],
        **job["spec"]["template"],
    }
    if group:
        labelled(made, pod_group_name=group[0])
        notes["pod_group_total_count"] = str(group[1])
    for key, value in notes.items():
        made["metadata"]["annotations"]["kueue.x-k8s.io/" + key.replace("_", "-")] = value
    return made


def create(way, *args, **options):
    return way.site.api.call("POST", path(way), pod(way, *args, **options))


def gated(way):
    pods = way.cluster.pods(way.ns)
    return sorted(one["metadata"]["name"] for one in pods if one["spec"].get("schedulingGates"))


def finalizers(way):
    objects = way.cluster.pods(way.ns) + way.site.api.items(way.site.workloads_path())
    return [name for one in objects for name in one["metadata"].get("finalizers", [])]


def test_a_pod_waits_at_its_gate_gets_its_flavor_and_frees_its_quota(way, site):
    site.apply(manifests.kueue("ResourceFlavor", "standard", {"nodeLabels": {"pool": "spot"}}))
    create(way, "first", "3")
    assert way.has_pods("first", 1)[0]["spec"]["nodeName"] == "home-spot"
    create(way, "second", "2")
    site.await_condition("second", "QuotaReserved", "False", "WaitingForQuota")
    assert gated(way) == ["second"] and way.used()["standard/cpu"] == "3"
    assert "cannot change on a queued pod" in site.refusal(
        "label", "pod/first", "berth.dev/queued-"
    )
    way.end("first", 1)
    site.await_condition("first", "Finished", reason="Failed")
    way.has_pods("second", 1)
    site.kubectl("delete", "pods", "--all")
    way.charged("0")
    until("the Workloads to go", lambda: not site.api.items(site.workloads_path()))


def test_a_group_starts_whole_replaces_a_failure_and_keeps_no_finalizer(way, site):
    trio = ("trio", 3)
    create(way, "trio-lead", "2", trio)
    create(way, "trio-a", "1", trio)
    site.await_events("trio", "ErrWorkloadCompose")
    assert len(gated(way)) == 2 and not site.workload("trio")
    create(way, "trio-b", "1", trio)
    way.has_pods("trio", 3)
    pod_sets = site.await_condition("trio", "PodsReady")["spec"]["podSets"]
    assert sorted(one["count"] for one in pod_sets) == [1, 2]

    create(way, "trio-extra", "1", trio)
    until("the excess to go", lambda: not site.api.find(path(way, "trio-extra")))
    way.end("trio-a", 1)
    site.await_condition("trio", "PodsReady", "False", "WaitForRecovery")
    assert way.used()["standard/cpu"] == "4"
    create(way, "trio-again", "1", trio)
    way.has_pods("trio-again", 1)

    # Its finalizer keeps a success for a hub that was not there to see it.
    way.hub.process.kill()
    way.end("trio-lead")
    way.has_pods("trio-lead", 0)
    site.api.call("DELETE", path(way, "trio-lead"))
    way.hub.start()
    way.charged("2")
    until("the lead to go", lambda: not site.api.find(path(way, "trio-lead")))
    way.end("trio")
    site.await_condition("trio", "Finished", reason="Succeeded")
    way.charged("0")
    until("the finalizers to go", lambda: not finalizers(way))
    site.kubectl("delete", "pods", "--all")
    until("the Workload to go", lambda: not site.workload("trio"))


def test_a_preempted_group_is_deleted_and_holds_its_quota_until_it_is_gone(way, site):
    for name in ("pair-a", "pair-b"):
        create(way, name, "2", ("pair", 2))
    way.has_pods("pair", 2)
    site.home.kubelet.hold_deletions(True)
    way.submit("urgent", high=True)
    site.await_events("pair", "Stopped")
    way.waits("urgent", "once the preempted jobs have stopped")
    site.home.kubelet.hold_deletions(False)
    way.runs("urgent")
    until("the group to go", lambda: not [name for name in way.left() if "pair" in name])
    until("its Workload to go", lambda: not site.workload("pair"))
    assert way.used()["standard/cpu"] == "1"


def test_no_pod_runs_on_without_a_workload_that_holds_its_quota(way, site):
    create(way, "runs", "4", ("solo", 1))
    way.has_pods("runs", 1)
    create(way, "jumps", "4")
    site.await_condition("jumps", "QuotaReserved", "False", "WaitingForQuota")
    site.api.call("PATCH", path(way, "jumps"), {"spec": {"schedulingGates": None}})
    until("it to be deleted", lambda: not site.api.find(path(way, "jumps")))

    site.home.kubelet.hold_deletions(True)
    site.api.call("DELETE", site.workloads_path("solo"))
    site.await_events("runs", "Stopped")
    assert way.used()["standard/cpu"] == "4"
    site.home.kubelet.hold_deletions(False)
    way.charged("0")
    until("it to go", lambda: not way.left())


def test_a_group_that_is_not_to_be_retried_fails_once_its_pods_have_ended(way, site):
    for name in ("once-a", "once-b"):
        create(way, name, "1", ("once", 2), retriable_in_group="false")
    way.has_pods("once", 2)
    way.end("once-a", 1)
    way.end("once-b")
    site.await_condition("once", "Finished", reason="Failed", saying="1 of its 2 pods succeeded")
    way.charged("0")


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_the_pods_of_a_server_are_admitted_one_by_one(way, site, kind):
    (server,) = example("kinds/deployment.yaml", way.ns)
    site.apply({**server, "kind": kind})
    way.has_pods("serve", 3)
    way.submit("urgent", high=True, cpu="2")
    way.runs("urgent")
    until("the evicted pod's successor", lambda: len(gated(way)) == 1)
    assert len(way.pods("serve")) == 2 and way.used()["standard/cpu"] == "4"
    way.end("urgent")
    way.has_pods("serve", 3)
    site.kubectl("delete", kind, "serve")
    way.charged("0")


def test_a_stateful_set_can_be_a_group_and_a_pod_too_many_waits(way, site):
    (server,) = example("kinds/deployment.yaml", way.ns)
    marks = pod(
        way, "", group=("serve", 3), pod_group_serving="true", pod_group_fast_admission="true"
    )
    template = server["spec"]["template"]["metadata"]
    template["annotations"] = marks["metadata"]["annotations"]
    template["labels"] = {**template["labels"], "kueue.x-k8s.io/pod-group-name": "serve"}
    site.apply({**server, "kind": "StatefulSet"})
    way.has_pods("serve", 3)
    site.kubectl("scale", "statefulset", "serve", "--replicas=4")
    site.await_events("serve-3", "ExcessPod")
    assert gated(way) == ["serve-3"] and way.used()["standard/cpu"] == "3"


def test_a_pod_keeps_its_group_or_its_lack_of_one(way, site):
    create(way, "solo")
    way.has_pods("solo", 1)
    for verb in ("label", "annotate"):
        assert "cannot change on a queued pod" in site.refusal(
            verb, "pod", "solo", "kueue.x-k8s.io/pod-group-name=g"
        )


def test_a_pod_that_a_policy_will_not_let_start_gives_its_quota_up(way, site):
    create(way, "first", "4")
    way.has_pods("first", 1)
    create(way, "second", "4")
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["UPDATE"],
        "resources": ["pods"],
    }
    policy = {"matchConstraints": {"resourceRules": [rule]}}
    policy["validations"] = [
        {"expression": "object.metadata.name != 'second'", "message": "not this one"}
    ]
    binding = {"policyName": way.ns, "validationActions": ["Deny"]}
    api = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic"

    def is_denied():
        unchanged = json.dumps(site.api.call("GET", path(way, "second"))).encode()
        probe = path(way, "second") + "?dryRun=All"
        return b"not this one" in site.api.send("PUT", probe, unchanged)[1]

    try:
        for plural, spec in (("ies", policy), ("ybindings", binding)):
            site.api.call("POST", api + plural, {"metadata": {"name": way.ns}, "spec": spec})
        until("the policy", is_denied)
        way.end("first")
        site.await_events("second", "FailedToStart")
        way.charged("0")
    finally:
        for plural in ("ybindings", "ies"):
            site.api.send("DELETE", f"{api}{plural}/{way.ns}")
    until("the policy's end", lambda: not is_denied())
    site.edit_workload("second", active=True)
    way.has_pods("second", 1)


def test_the_example_group_runs_and_a_mistake_in_it_is_named(way, site):
    site.kubectl("apply", "-f", EXAMPLES / "kinds/pod-group.yaml")
    site.await_condition("pair", "Finished", reason="Succeeded")
    sizeless = labelled(pod(way, "lost"), pod_group_name="lost")
    assert "pod-group-total-count]: is required" in site.refusal(
        "create", "-f", "-", stdin=json.dumps(sizeless)
    )


def test_a_queue_that_dispatches_refuses_pods_and_points_to_job_set(site):
    site.start(site.east)
    for file in ("pod-group.yaml", "deployment.yaml"):
        assert "submit a JobSet" in site.refusal("apply", "-f", EXAMPLES / "kinds" / file)
    assert site.left_on(site.home) == []
