"""JobSets: as plain Jobs on east, which has no CRD, and elsewhere by a stand-in controller."""

import json

import pytest

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.definitions import JOB_SET
from ..sandbox.waiting import until
from .any_job import AnyJob, team
from .operators import MULTIKUEUE, example
from .site import BACKGROUND, labelled, workload
from .world import note

KEY = "jobset.sigs.k8s.io/"


def part(name, replicas=1, pods=1, cpu="1", pod=None, **more):
    spec = manifests.job("", "", cpu=cpu, pod=pod, parallelism=pods, completions=pods)["spec"]
    template = {"spec": {**spec, "backoffLimit": 0}}
    return {"name": name, "replicas": replicas, "template": template, **more}


def job_set(way, name, *parts, **spec):
    metadata = {"name": name, "namespace": way.ns, "labels": {}}
    spec = {"replicatedJobs": list(parts), **spec}
    return {"apiVersion": JOB_SET, "kind": "JobSet", "metadata": metadata, "spec": spec}


def counts(job, key):
    return [one[key] for one in job.get("status", {}).get("replicatedJobsStatus", [])]


def started(site, cpu, way="kubectl-dispatched", worker=None):
    made = AnyJob(site, way, worker or site.east)
    made.start(team(cpu))
    return made


@pytest.mark.parametrize("door", ["kubectl", "direct"])
def test_a_leader_and_its_workers_run_restart_yield_and_go_on_a_plain_worker(site, door):
    way = started(site, "5", f"{door}-dispatched")
    (ensemble,) = example("jobset.yaml", way.ns)
    way.send(json.loads(json.dumps(ensemble).replace("sleep 4", "sleep infinity")))
    shown = way.shows("ensemble", "to be ready", lambda job: counts(job, "ready") == [1, 2])
    assert counts(shown, "active") == [1, 2] and note(shown, "worker") == "east"
    assert not shown["spec"]["suspend"] and not site.home.jobs(way.ns)
    if door == "kubectl":
        assert shown["spec"]["managedBy"] == MULTIKUEUE
        pod_sets = site.await_condition("ensemble", "Admitted")["spec"]["podSets"]
        assert [(one["name"], one["count"]) for one in pod_sets] == [("leader", 1), ("workers", 4)]
    way.charged("5")
    row = way.hub.ctl("-n", way.ns, "get", "jobsets", "--no-headers").split()
    assert row[:8] == ["ensemble", "team", "Running", "east", "5", "3/3", "0/3", "0"]

    pods = {pod["spec"]["hostname"]: pod for pod in way.has_pods("ensemble", 5)}
    hosts = ["leader-0-0", "workers-0-0", "workers-0-1", "workers-1-0", "workers-1-1"]
    assert sorted(pods) == [f"ensemble-{host}" for host in hosts]
    last = pods["ensemble-workers-1-1"]
    assert last["spec"]["subdomain"] == "ensemble"
    for marks in (last["metadata"]["labels"], last["metadata"]["annotations"]):
        assert marks[KEY + "coordinator"] == "ensemble-leader-0-0.ensemble"
        assert (marks[KEY + "job-index"], marks[KEY + "job-global-index"]) == ("1", "2")
    service = site.east.api.call("GET", f"/api/v1/namespaces/{way.ns}/services/ensemble")["spec"]
    assert (service["clusterIP"], service["selector"]) == (
        "None",
        {KEY + "jobset-name": "ensemble"},
    )

    # A new agent has only the cluster to go by.
    way.hub.agents["east"].kill()
    site.east.kubelet.end(last, 1)
    way.hub.agents["east"].start()
    shown = way.shows(
        "ensemble",
        "to have restarted",
        lambda job: job["status"]["restarts"] == 1 and counts(job, "ready") == [1, 2],
    )
    assert {pod["metadata"]["labels"][KEY + "restart-attempt"] for pod in way.pods()} == {"1"}
    assert note(shown, "attempt") == "1" and len(site.east.kubelet.started(way.ns)) == 10

    site.east.kubelet.hold_deletions(True)
    way.submit("urgent", high=True, cpu="2")
    way.reaches("ensemble", "Stopping")
    way.waits("urgent", "once the preempted jobs have stopped")
    assert way.used()["standard/cpu"] == "5"
    site.east.kubelet.hold_deletions(False)
    way.runs("urgent")
    assert [name for name in way.left() if not name.startswith("urgent")] == []

    way.end("urgent")
    way.reaches("ensemble", "Running", attempt="2")
    way.has_pods("ensemble", 5)
    way.end("ensemble")
    done = way.shows("ensemble", "to complete", lambda job: condition(job, "Completed"))
    assert done["status"]["terminalState"] == "Completed" and counts(done, "succeeded") == [1, 2]
    way.hub.ctl("-n", way.ns, "wait", "jobset/ensemble", "--for=condition=Complete")
    way.charged("0")
    way.delete("ensemble")
    way.delete("urgent")
    until("the worker to be clear", lambda: not way.left())


def test_a_suspended_job_set_shows_no_running_children(site):
    way = started(site, "2")
    way.send(job_set(way, "low", part("main", cpu="2")))
    way.shows("low", "to run", lambda job: counts(job, "active") == counts(job, "ready") == [1])
    way.submit("urgent", high=True, cpu="2")
    way.runs("urgent")
    shown = way.shows("low", "to be suspended", lambda job: condition(job, "Suspended"))
    assert shown["spec"]["suspend"] and counts(shown, "active") == counts(shown, "ready") == [0]
    assert way.used()["standard/cpu"] == "2"


def test_no_quota_is_given_back_while_a_restart_could_need_it(site):
    way = started(site, "6")
    way.send(job_set(way, "trio", part("main", 3, cpu="2"), failurePolicy={"maxRestarts": 1}))
    way.has_pods("trio", 3)
    way.end("trio-main-0")
    way.end("trio-main-1")
    way.shows("trio", "to have two done", lambda job: counts(job, "succeeded") == [2])
    assert way.used()["standard/cpu"] == "6"
    way.end("trio-main-2", 1)
    way.shows("trio", "to run again", lambda job: counts(job, "ready") == [3])
    way.submit("b", cpu="4")
    way.waits("b", "no room")
    assert way.used()["standard/cpu"] == "6"

    # That was its last restart, so what succeeds now is done for good.
    way.end("trio-main-0")
    way.end("trio-main-1")
    way.runs("b")
    assert way.used()["standard/cpu"] == "6"
    way.until("its Workload", lambda: site.workload("trio")["status"].get("reclaimablePods"))
    way.end("trio-main-2", 1)
    failed = way.shows("trio", "to fail", lambda job: condition(job, "Failed"))
    assert condition(failed, "Failed")["reason"] == "ReachedMaxRestarts"
    way.charged("4")


def test_a_namespace_goes_even_if_a_child_outlives_its_job_set(site):
    way = started(site, "4", "kubectl-standalone")
    other = f"{way.ns}-other"
    site.add_namespace(other)
    site.apply(
        manifests.kueue("LocalQueue", "default", {"clusterQueue": "team"}, way.ns),
        manifests.kueue("LocalQueue", "main", {"clusterQueue": "team"}, other),
    )
    way.send(job_set(way, "pair", part("main", 2, cpu="2")))
    way.has_pods("pair", 2)
    assert len(site.api.items(site.workloads_path())) == 1
    site.create(manifests.job(other, "next", cpu="4"))
    site.api.call("DELETE", site.job_path("pair-main-0"), {"propagationPolicy": "Foreground"})
    site.api.call("DELETE", way.path("pair"), BACKGROUND)
    site.api.call("DELETE", f"/api/v1/namespaces/{way.ns}")
    until("the namespace to go", lambda: not site.api.find(f"/api/v1/namespaces/{way.ns}"), 120)
    until("the next to start", lambda: site.home.kubelet.started(other))
    site.charged("4")
    until("one to be admitted", lambda: site.queue()["status"]["admittedWorkloads"] == 1)


def test_steps_follow_each_other_and_the_leaders_success_ends_the_rest(site):
    way = started(site, "4")
    after_setup = [{"name": "setup", "status": "Complete"}]
    parts = [part("setup"), part("leader", dependsOn=after_setup)]
    parts.append(part("helpers", 2, dependsOn=[{"name": "leader", "status": "Ready"}]))
    success = {"operator": "All", "targetReplicatedJobs": ["leader"]}
    way.send(job_set(way, "steps", *parts, successPolicy=success, ttlSecondsAfterFinished=2))
    site.await_condition("steps", "PodsReady")
    assert [job["metadata"]["name"] for job in site.east.jobs(way.ns)] == ["steps-setup-0"]
    way.end("steps-setup")
    way.has_pods("steps-helpers", 2)
    way.charged("3")
    site.east.kubelet.hold_deletions(True)
    way.end("steps-leader")
    way.shows("steps", "to complete", lambda job: condition(job, "Completed"))
    assert way.used()["standard/cpu"] == "2"
    site.east.kubelet.hold_deletions(False)
    way.charged("0")
    until("its TTL", lambda: not way.shown("steps") and not way.left())


def test_in_place_it_gets_its_flavor_loses_it_when_preempted_and_finishes(site):
    way = started(site, "3", "kubectl-standalone")
    site.apply(manifests.kueue("ResourceFlavor", "standard", {"nodeLabels": {"pool": "spot"}}))
    submitted = job_set(way, "local", part("leader"), part("workers", pods=2))
    way.send(submitted)
    assert {pod["spec"]["nodeName"] for pod in way.has_pods("local", 3)} == {"home-spot"}
    site.restart(lose=["ledger*"])
    way.charged("3")
    assert "cannot change while the job holds quota" in site.refusal(
        *("patch", "jobset", "local", "--type=json", "-p"),
        '[{"op": "replace", "path": "/spec/replicatedJobs/1/replicas", "value": 9}]',
    )
    way.submit("urgent", high=True)
    way.runs("urgent")
    assert not way.pods("local")
    parts = submitted["spec"]["replicatedJobs"]

    def is_as_submitted(job):
        now = [one["template"]["spec"]["template"] for one in job["spec"]["replicatedJobs"]]
        was = [one["template"]["spec"]["template"]["spec"] for one in parts]
        return [pod["spec"] for pod in now] == was and not any(pod.get("metadata") for pod in now)

    way.shows("local", "to be as it was", is_as_submitted)
    way.end("urgent")
    way.has_pods("local", 3)
    way.end("local")
    way.reaches("local", "Complete")
    way.charged("0")
    site.await_condition("local", "Finished", reason="Succeeded")


def test_it_takes_over_a_prebuilt_workload_with_a_pod_set_for_each_part(site):
    way = started(site, "3")
    ready_made = workload(site, "ready-made", queueName="team")
    (pods,) = ready_made["spec"]["podSets"]
    ready_made["spec"]["podSets"] = [{**pods, "name": "a"}, {**pods, "name": "b", "count": 2}]
    site.apply(ready_made)
    way.charged("3")
    submitted = job_set(way, "built", part("a"), part("b", 2))
    way.send(labelled(submitted, prebuilt_workload_name="ready-made"))
    way.has_pods("built", 3)
    assert way.used()["standard/cpu"] == "3" and len(site.api.items(site.workloads_path())) == 1


def test_a_field_that_plain_jobs_cannot_honour_takes_it_to_the_real_controller(site):
    way = started(site, "4")
    picky = job_set(way, "picky", part("main", 2))
    picky["metadata"]["annotations"] = {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}
    way.send(picky)
    way.waits(
        "picky", '"east" does not serve JobSet.v1alpha2.jobset.x-k8s.io (needed for the annot'
    )
    assert way.used() == {}

    way.hub.join(site.west)
    west = AnyJob(site, "kubectl-dispatched", site.west)
    west.has_pods("picky", 2)
    west.until("its status", lambda: counts(way.shown("picky"), "ready") == [2])
    copy = site.west.api.call("GET", way.path("picky"))
    assert "managedBy" not in copy["spec"] and not any("berth-" in name for name in west.left())
    way.delete("picky")
    way.charged("0")
    assert west.left() == [] and not site.west.api.find(way.path("picky"))


def test_a_worker_that_refuses_one_part_is_left_clean_and_its_own_job_alone(site):
    way = started(site, "8")
    metadata = {"name": way.ns, "labels": {"berth.dev/allow": "true"}}
    metadata["labels"]["pod-security.kubernetes.io/enforce"] = "baseline"
    site.east.api.call("POST", "/api/v1/namespaces", {"metadata": metadata})
    own = manifests.job(way.ns, "clash-b-0", suspend=True)
    site.east.api.call("POST", f"/apis/batch/v1/namespaces/{way.ns}/jobs", own)
    way.send(job_set(way, "clash", part("a"), part("b")))
    way.send(job_set(way, "risky", part("a"), part("b", pod={"hostPID": True})))
    for name, words in (("clash", 'a Job named "clash-b-0" already exists'), ("risky", "hostPID")):
        failed = way.shows(name, "to fail", lambda job: condition(job, "Failed"))
        assert words in condition(failed, "Failed")["message"]
    assert way.left() == ["clash-b-0"] and way.used() == {}


def test_what_is_orphaned_on_the_worker_is_swept_up_before_it_runs_again(site):
    way = started(site, "2", "direct-dispatched")
    way.send(job_set(way, "pair", part("main", 2)))
    first = {pod["metadata"]["uid"] for pod in way.has_pods("pair", 2)}
    record = f"/api/v1/namespaces/{way.ns}/configmaps/berth-jobset-pair"
    site.east.api.call("DELETE", record, {"propagationPolicy": "Orphan"})
    way.reaches("pair", "Running", attempt="2")
    assert first.isdisjoint(pod["metadata"]["uid"] for pod in way.has_pods("pair", 2))
    (service,) = site.east.api.items(f"/api/v1/namespaces/{way.ns}/services")
    assert service["metadata"]["labels"]["berth.dev/attempt"] == "2"


def test_no_job_is_made_from_a_record_that_someone_has_altered(site):
    way = started(site, "2", "direct-dispatched")
    way.send(job_set(way, "pair", part("main"), failurePolicy={"maxRestarts": 1}))
    way.has_pods("pair", 1)
    path = f"/api/v1/namespaces/{way.ns}/configmaps/berth-jobset-pair"
    altered = site.east.api.call("GET", path)["data"]["manifest"].replace(
        '"replicas":1', '"replicas":9'
    )
    site.east.api.call("PATCH", path, {"data": {"manifest": altered}})
    failed = way.shows("pair", "to fail", lambda job: condition(job, "Failed"))
    assert "its record there has been altered" in condition(failed, "Failed")["message"]
    assert len(site.east.kubelet.started(way.ns)) == 1


def test_one_that_is_handed_over_yields_runs_again_and_finishes(site):
    way = started(site, "2", worker=site.west)
    way.send(job_set(way, "pair", part("main", 2)))
    way.has_pods("pair", 2)
    way.submit("urgent", high=True)
    way.runs("urgent")
    assert not site.west.api.find(way.path("pair"))
    way.end("urgent")
    way.has_pods("pair", 2)
    way.end("pair-main-0")
    way.charged("1")
    way.end("pair-main-1")
    way.shows("pair", "to complete", lambda job: condition(job, "Completed"))
    way.charged("0")
