"""A hub with a management cluster and no workers: Jobs run in place."""

import json

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.waiting import until
from .site import KUEUE, any_condition, labelled

SPOT = {"nodeLabels": {"pool": "spot"}, "tolerations": [{"key": "spot", "operator": "Exists"}]}


def pod_of(job):
    return job["spec"]["template"]["spec"]


def test_a_job_waits_for_quota_then_runs_with_kueues_conditions_and_events(site):
    site.start()
    assert "managedBy" not in site.submit("first", cpu="3")["spec"]
    assert site.runs("first") is site.home
    site.submit("second", cpu="2")
    site.waits("second", saying='needs 2 cpu, and flavor "standard" has 1 of 4 free')
    site.submit("huge", cpu="5")
    site.waits("huge", "ExceedsMaxQuota")
    site.charged("3")
    for path in ("clusterqueues/team", f"namespaces/{site.ns}/localqueues/main"):
        counts = ("pendingWorkloads", "admittedWorkloads", "reservingWorkloads")
        queue = f"{KUEUE}/{path}"
        until(path, lambda: [site.api.find(queue)["status"][c] for c in counts] == [2, 1, 1])

    admission = site.await_condition("first", "Admitted")["status"]["admission"]
    assert admission["clusterQueue"] == "team"
    assert admission["podSetAssignments"] == [
        {"name": "main", "count": 1, "flavors": {"cpu": "standard"}, "resourceUsage": {"cpu": "3"}}
    ]
    site.end_pods(site.home, "first")
    site.await_condition("first", "Finished", reason="Succeeded")
    site.runs("second")
    site.charged("2")
    site.await_events("first", "CreatedWorkload", "QuotaReserved", "Admitted", "Started")
    site.await_events("first", "FinishedWorkload")
    site.await_events("second", "WaitingForQuota")
    assert "RESERVED IN" in site.kubectl("get", "kwl")
    table = site.hub.ctl("-n", site.ns, "get", "jobs")
    assert "Complete" in table and "management_cluster" in table


def test_eviction_suspends_and_restores_and_keeps_the_quota_until_the_pods_are_gone(site):
    site.start(cpu="2", flavor=SPOT)
    own = {"nodeSelector": {"kubernetes.io/os": "linux"}, "tolerations": [{"operator": "Exists"}]}
    for node in ("home-spot", "home-on-demand"):
        site.home.kubectl("label", "node", node, "kubernetes.io/os=linux", "--overwrite")
    before = pod_of(site.submit("pinned", cpu="2", pod=own))
    site.runs("pinned")
    assert site.live_pods(site.home, "pinned")[0]["spec"]["nodeName"] == "home-spot"
    assert pod_of(site.job("pinned"))["tolerations"][1]["key"] == "spot"

    site.submit("next", cpu="2")
    site.home.kubelet.hold_deletions(True)
    site.edit_workload("pinned", active=False)
    evicted = site.await_condition("pinned", "Evicted", reason="Deactivated")
    site.await_job("pinned", "to be stopping", lambda job: job["status"].get("terminating") == 1)
    site.waits("next")
    assert condition(evicted, "QuotaReserved") and site.cpu_used() == "2"

    site.home.kubelet.hold_deletions(False)
    site.runs("next")
    assert "admission" not in site.waits("pinned", "Deactivated")["status"]
    assert pod_of(site.job("pinned")) == before
    site.await_events("pinned", "Stopped", "EvictedDueToDeactivated")

    site.delete("next")
    site.edit_workload("pinned", active=True)
    site.runs("pinned", attempt=2)
    again = site.await_condition("pinned", "Evicted", "False")
    assert any_condition(again, "Requeued")["reason"] == "Reactivated"
    assert pod_of(site.job("pinned"))["nodeSelector"]["pool"] == "spot"


def test_a_job_is_deactivated_at_its_maximum_execution_time_and_can_be_activated_again(site):
    site.start()
    site.create(labelled(site.manifest("slow"), max_exec_time_seconds="3"))
    site.await_condition("slow", "Evicted", reason="DeactivatedDueToMaximumExecutionTimeExceeded")
    until("it to be inactive", lambda: site.workload("slow")["spec"]["active"] is False)
    site.waits("slow", "Deactivated")
    site.charged("0")
    site.edit_workload("slow", active=True, maximumExecutionTimeSeconds=3600)
    site.runs("slow", attempt=2)


def test_editing_a_waiting_job_keeps_its_place_and_retries_it(site):
    site.start(cpu="2", flavor={"nodeTaints": [{"key": "gpu", "effect": "NoSchedule"}]})
    tolerant = {"tolerations": [{"key": "gpu", "operator": "Exists"}]}
    site.submit("picky", cpu="2")
    site.waits("picky", "NoMatchingFlavor", "do not tolerate")
    site.api.call("PATCH", site.job_path("picky"), {"spec": {"template": {"spec": tolerant}}})
    site.runs("picky")

    site.submit("older", pod=tolerant, parallelism=3)
    uid = site.waits("older", "ExceedsMaxQuota")["metadata"]["uid"]
    site.submit("newer", cpu="2", pod=tolerant)
    site.waits("newer")
    site.api.call("PATCH", site.job_path("older"), {"spec": {"parallelism": 2}})
    workload = site.waits("older")
    assert (workload["metadata"]["uid"], workload["spec"]["podSets"][0]["count"]) == (uid, 2)
    site.delete("picky")
    site.runs("older", pods=2)
    assert not site.pods_ever_started("newer")


def test_priority_comes_from_either_class_or_from_an_edit(site):
    site.start(cpu="0")
    high = {**manifests.kueue("WorkloadPriorityClass", "high", {}), "value": 100}
    del high["spec"]
    site.apply(high)
    site.home.kubectl("create", "priorityclass", site.ns, "--value=50")
    site.submit("plain")
    site.submit("by-pod", pod={"priorityClassName": site.ns})
    site.submit("relabelled")
    site.submit("edited")
    site.create(labelled(site.manifest("classless"), priority_class="missing"))
    site.waits("classless", "Misconfigured", 'WorkloadPriorityClass "missing" does not exist')
    site.kubectl("label", "job", "relabelled", "kueue.x-k8s.io/priority-class=high")
    site.edit_workload("edited", priority=200)
    until("the class", lambda: site.workload("relabelled")["spec"]["priority"] == 100)
    assert site.workload("by-pod")["spec"]["priorityClassRef"]["kind"] == "PriorityClass"

    order = ["edited", "relabelled", "by-pod", "plain"]
    for count, name in enumerate(order, 1):
        site.set_quota(str(count))
        site.runs(name)
        assert all(site.job(later)["spec"]["suspend"] for later in order[count:])


def test_limit_ranges_and_runtime_classes_are_charged_as_the_pods_get_them(site):
    site.start(cpu="10")
    rule = {"type": "Container", "defaultRequest": {"cpu": "2"}, "max": {"cpu": "4"}}
    site.apply(
        {
            "apiVersion": "v1",
            "kind": "LimitRange",
            "metadata": {"name": "bounds", "namespace": site.ns},
            "spec": {"limits": [rule]},
        }
    )
    site.submit("greedy", cpu="5")
    site.waits("greedy", "Misconfigured", 'LimitRange "bounds" allows at most 4')
    sandboxed = site.manifest("sandboxed", pod={"runtimeClassName": site.ns})
    del pod_of(sandboxed)["containers"][0]["resources"]
    site.create(sandboxed)
    site.waits("sandboxed", "Misconfigured", "RuntimeClass")
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "runc"}
    site.apply(
        {**runtime, "metadata": {"name": site.ns}, "overhead": {"podFixed": {"cpu": "250m"}}}
    )
    site.runs("sandboxed")
    site.charged("2250m")
    spec = site.live_pods(site.home, "sandboxed")[0]["spec"]
    assert spec["containers"][0]["resources"]["requests"]["cpu"] == "2" and spec["overhead"]


def test_a_namespace_selector_follows_the_namespaces_labels(site):
    site.start()
    selector = {"namespaceSelector": {"matchLabels": {"gpus": "yes"}}}
    site.api.call("PATCH", f"{KUEUE}/clusterqueues/team", {"spec": selector})
    until("the edit", lambda: any_condition(site.queue(), "Active").get("observedGeneration") == 2)
    site.submit("train")
    site.waits("train", "Misconfigured", "namespaceSelector")
    site.home.kubectl("label", "namespace", site.ns, "gpus=yes")
    site.runs("train")


def test_pod_level_resources_are_what_is_charged(site):
    site.start(cpu="10")
    for name in ("first", "second"):
        job = site.manifest(name, cpu="500m", parallelism=2)
        pod = pod_of(job)
        pod["containers"].append({**pod["containers"][0], "name": "other"})
        pod["resources"] = {"requests": {"cpu": "3"}}
        site.create(job)
    site.runs("first", pods=2)
    site.waits("second")
    site.charged("6")


def test_a_job_under_deletion_keeps_its_quota_until_it_is_gone(site):
    site.start(cpu="2")
    held = site.manifest("held", cpu="2")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    site.create(held)
    site.runs("held")
    site.delete("held")
    site.submit("next", cpu="2")
    site.waits("next")
    assert site.cpu_used() == "2"

    site.home.kubelet.hold_deletions(True)
    site.api.call("PATCH", site.job_path("held"), {"metadata": {"finalizers": None}})
    until("it to go", lambda: not site.hub.api.find(f"/v1/jobs/held?namespace={site.ns}"))
    site.restart()
    site.submit("later", cpu="1")
    site.waits("later")
    assert site.live_pods(site.home, "held") and site.cpu_used() == "2"
    site.home.kubelet.hold_deletions(False)
    site.runs("next")


def test_pods_that_are_orphaned_stay_charged_and_the_workload_goes(site):
    site.start()
    site.submit("train", cpu="3")
    site.runs("train")
    site.await_condition("train", "Admitted")
    site.kubectl("delete", "job", "train", "--cascade=orphan")
    until("the Workload to go", lambda: not site.api.items(site.workloads_path()))
    assert site.cpu_used() == "3"
    site.end_pods(site.home, "train")
    site.charged("0")


def test_a_queue_and_its_flavor_are_deleted_only_once_their_last_job_has_ended(site):
    site.start()
    site.submit("finished", "sleep 0")
    for name in ("deactivated", "running"):
        site.submit(name)
        site.runs(name)
    site.edit_workload("deactivated", active=False)
    site.await_condition("finished", "Finished")
    site.charged("1")
    site.home.kubectl("delete", "cq/team", "rf/standard", "--wait=false")
    site.restart(lose=["ledger.db*"])

    def terminating():
        active = any_condition(queue := site.queue(), "Active")
        return (active["status"], active["reason"]) == ("False", "Terminating") and queue

    assert until("the queue to be Terminating", terminating)["status"]["admittedWorkloads"] == 1
    assert site.api.find(f"{KUEUE}/resourceflavors/standard") and site.cpu_used() == "1"
    site.end_pods(site.home, "running")
    until("both to go", lambda: not site.queue() and not site.api.items(f"{KUEUE}/resourceflavors"))
    assert len(site.api.items(site.workloads_path())) == 3


def test_deleting_a_workload_queues_its_job_again_and_suspending_by_hand_does_not(site):
    site.start()
    site.submit("train")
    site.runs("train")
    patch = ("patch", "job", "train", "-p", json.dumps({"spec": {"suspend": True}}))
    assert "spec.active" in site.home.try_kubectl("-n", site.ns, *patch).stderr
    site.await_job("train", "to be resumed", lambda job: not job["spec"]["suspend"])
    site.runs("train", attempt=1)
    old = site.await_condition("train", "Admitted")["metadata"]
    site.kubectl("delete", "workload", old["name"])
    site.runs("train", attempt=2)
    assert site.await_condition("train", "Admitted")["metadata"]["uid"] != old["uid"]


def test_direct_jobs_run_in_the_cluster_on_the_same_quota(site):
    hub = site.start(cpu="3")
    site.apply(manifests.kueue("LocalQueue", "default", {"clusterQueue": "team"}, site.ns))
    hub.apply(site.manifest("direct", cpu="2"))
    until("its pod", lambda: site.live_pods(site.home, "direct"))
    site.submit("queued", cpu="2")
    site.waits("queued")
    assert not site.workload("direct") and site.cpu_used() == "2"
    resize = ("patch", "job", "direct", "-p", '{"spec": {"parallelism": 5}}')
    assert "size and marks cannot change" in site.refusal(*resize)
    clash = hub.try_ctl("apply", "-f", "-", stdin=json.dumps(site.manifest("queued")))
    assert "a Job in the management cluster has that name" in clash.stderr

    site.end_pods(site.home, "direct")
    hub.ctl("-n", site.ns, "wait", "job/direct", "--for=condition=Complete")
    site.runs("queued")
    hub.ctl("-n", site.ns, "delete", "job", "direct", "queued")
    until("both to go", lambda: not site.left_on(site.home))


def test_the_first_worker_and_the_last_change_the_route_of_new_jobs_only(site):
    hub = site.start(cpu="0")
    site.submit("before")
    hub.apply(site.manifest("direct-before"))
    hub.join(site.east)
    site.submit("during")
    site.set_quota("4")
    assert (site.runs("before"), site.runs("during")) == (site.home, site.east)
    until("the direct job's pod", lambda: site.live_pods(site.home, "direct-before"))

    site.home.kubectl("delete", "worker", "east")
    site.waits("during", "WaitingForWorker", "no worker has joined")
    assert not site.left_on(site.east)
    assert hub.agents["east"].wait() == 1
    site.submit("after")
    assert site.runs("after") is site.home
