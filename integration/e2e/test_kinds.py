"""The kinds that are described by data, from their examples, with stand-ins for their operators."""

import contextlib
import json

import pytest
import yaml

from ..sandbox.client import condition
from ..sandbox.cluster import RBAC, ROOT
from ..sandbox.definitions import JOB_KINDS, define
from ..sandbox.waiting import until
from .any_job import AnyJob, team
from .operators import MULTIKUEUE, collection, example, run_policy, status_of
from .way import WAYS
from .world import note

KINDS = [kind for kind in JOB_KINDS if kind != "JobSet"]


def examples(namespace):
    return [example(f"kinds/{kind.lower()}.yaml", namespace)[0] for kind in KINDS]


def shows_stage(job, stage):
    wanted, status = status_of(job["kind"], stage), job.get("status", {})
    return condition(job, stage) if "conditions" in wanted else wanted.items() <= status.items()


@pytest.mark.parametrize("name", WAYS)
def test_each_kind_is_admitted_evicted_finished_and_collected(site, name):
    way = AnyJob(site, name, site.west)
    way.start(team("24500m"))
    jobs = {job["metadata"]["name"]: job for job in examples(way.ns)}
    for job in jobs.values():
        way.send(job)
    for one in jobs:
        shown = way.shows(one, "to run", lambda job: shows_stage(job, "Running"))
        assert not run_policy(shown)["suspend"]
        assert (run_policy(shown).get("managedBy") == MULTIKUEUE) == (name == "kubectl-dispatched")
    way.has_pods("", 25)
    assert way.used()["standard/cpu"] == "24500m"
    site.restart()

    way.cluster.kubelet.hold_deletions(True)
    way.submit("urgent", high=True, cpu="24500m")
    for one in jobs:
        way.reaches(one, "Stopping")
    way.until(
        "its pods to be deleted",
        lambda: all("deletionTimestamp" in pod["metadata"] for pod in way.pods()),
    )
    # A new hub has only the pods to go by.
    site.restart()
    assert note(way.job("urgent"), "state") == "Pending" and way.used()["standard/cpu"] == "24500m"
    way.cluster.kubelet.hold_deletions(False)
    way.runs("urgent")
    assert len(way.pods()) == 1
    for one in jobs:
        shown = way.shows(one, "to wait", lambda job: not shows_stage(job, "Running"))
        assert run_policy(shown)["suspend"]

    way.delete("urgent")
    for one in jobs:
        way.reaches(one, "Running", attempt="2")
    way.has_pods("", 25)
    outcomes = {one: "Succeeded" for one in jobs if one != "ray-cluster"} | {"jax": "Failed"}
    way.operators.outcomes = outcomes
    for one, outcome in outcomes.items():
        way.shows(one, f"to have {outcome}", lambda job: shows_stage(job, outcome))
        way.reaches(one, outcome.replace("Succeeded", "Complete"))
    way.charged("3")
    for one in jobs:
        way.delete(one)
    way.charged("0")
    way.until("nothing to be left", lambda: not way.left())


def test_a_kind_goes_only_to_a_worker_that_serves_it(site):
    way = AnyJob(site, "direct-dispatched", site.east)
    way.start(team("8"))
    way.send(example("kinds/rayjob.yaml", way.ns)[0])
    way.waits("ray-job", 'no worker could ever hold it: "east" does not serve RayJob.v1.ray.io')
    way.hub.join(site.west)
    assert note(way.reaches("ray-job", "Running"), "worker") == "west"
    assert "RayJob.v1.ray.io" in way.hub.ctl("describe", "worker", "west")


def test_what_could_outgrow_or_outlive_its_quota_is_refused_at_both_doors(site):
    site.start(cpu="8")
    (job,) = example("kinds/rayjob.yaml", site.ns)
    job["spec"]["rayClusterSpec"]["enableInTreeAutoscaling"] = True
    words = "spec.rayClusterSpec.enableInTreeAutoscaling: a job cannot outgrow its quota"
    assert words in site.refusal("create", "-f", "-", stdin=json.dumps(job))
    assert words in site.hub.try_ctl("apply", "-f", "-", stdin=json.dumps(job)).stderr


def test_a_job_that_needs_no_quota_or_names_no_queue_is_let_be_with_a_warning(site):
    site.start(cpu="8")
    (guest,) = example("kinds/rayjob.yaml", site.ns)
    guest["spec"] = {"entrypoint": "true", "clusterSelector": {"ray.io/cluster": "shared"}}
    (mislabelled,) = example("kinds/jaxjob.yaml", site.ns)
    labels = mislabelled["metadata"].pop("labels")
    mislabelled["spec"]["jaxReplicaSpecs"]["Worker"]["template"]["metadata"] = {"labels": labels}
    for job, words in ((guest, "runs on the pods of another"), (mislabelled, "not on its pods")):
        site.kubectl("create", "-f", "-", "--dry-run=server", stdin=json.dumps(job))
        assert words in site.refusal(
            "create", "--warnings-as-errors", "-f", "-", stdin=json.dumps(job)
        )
        made = site.api.call("GET", f"{collection(job['kind'], site.ns)}/{job['metadata']['name']}")
        assert made["spec"] == job["spec"]
    site.submit("queued")
    site.runs("queued")
    assert len(site.api.items(site.workloads_path())) == 1


@pytest.mark.parametrize("name", ["kubectl-standalone", "direct-standalone"])
def test_a_running_job_cannot_be_scaled_or_given_larger_pods(site, name):
    way = AnyJob(site, name, None)
    way.start(team("8"))
    way.send(example("kinds/pytorchjob.yaml", way.ns)[0])
    way.has_pods("", 3)
    assert "cannot change" in site.refusal("scale", "pytorchjob", "pytorch", "--replicas=9")
    cpu = "/spec/pytorchReplicaSpecs/Worker/template/spec/containers/0/resources/requests/cpu"
    change = json.dumps([{"op": "replace", "path": cpu, "value": "2"}])
    assert "cannot change" in site.refusal(
        "patch", "pytorchjob", "pytorch", "--type=json", "-p", change
    )


@contextlib.contextmanager
def without_rights_to(cluster, group):
    path = f"{RBAC}/clusterroles/berth-agent"
    rules = cluster.api.call("GET", path)["rules"]
    fewer = [{**rule, "apiGroups": [g for g in rule["apiGroups"] if g != group]} for rule in rules]
    cluster.api.call("PATCH", path, {"rules": fewer})
    try:
        yield
    finally:
        cluster.api.call("PATCH", path, {"rules": rules})


def test_a_job_that_a_new_agent_may_not_see_is_not_taken_for_gone(site):
    way = AnyJob(site, "direct-dispatched", site.west)
    way.start(team("8"))
    way.send(example("kinds/jaxjob.yaml", way.ns)[0])
    way.has_pods("", 3)
    agent = way.hub.agents["west"]

    def describe():
        return way.hub.ctl("describe", "worker", "west")

    agent.kill()
    with without_rights_to(site.west, "ray.io"):
        agent.start()
        until("it to be Ready without Ray", lambda: "RayJob" not in describe())
        way.hub.await_ready("west")
    agent.kill()
    with without_rights_to(site.west, "kubeflow.org"):
        agent.start()
        until("the reason", lambda: "the agent cannot watch JAXJobs" in describe())
        assert way.used()["standard/cpu"] == "3"
    way.hub.await_ready("west")
    way.operators.outcomes = {"jax": "Succeeded"}
    way.reaches("jax", "Complete", attempt="1")


def grant(cluster, subject):
    rule = {"apiGroups": ["example.com"], "resources": ["*"], "verbs": ["*"]}
    role = {"metadata": {"name": "sweeps"}, "rules": [rule]}
    cluster.api.call("POST", f"{RBAC}/clusterroles", role)
    cluster.kubectl("create", "clusterrolebinding", "sweeps", "--clusterrole=sweeps", subject)


def test_a_kind_from_the_config_is_picked_up_once_its_crd_is_installed(site):
    manual = (ROOT / "docs/kinds.md").read_text()
    (settings,) = [
        yaml.safe_load(t.split("```")[0])
        for t in manual.split("```yaml")[1:]
        if "jobKinds" in t.split("```")[0]
    ]
    grant(site.home, "--serviceaccount=kueue-system:berth-hub")
    grant(site.west, "--user=berth-agent")
    hub = site.start(settings=settings)
    hub.join(site.west, "--kinds", hub.config)
    metadata = {"name": "lr", "namespace": site.ns, "labels": {"kueue.x-k8s.io/queue-name": "main"}}
    spec = {"trials": 3, "template": site.manifest("")["spec"]["template"]}
    sweep = {"apiVersion": "example.com/v1", "kind": "Sweep", "metadata": metadata, "spec": spec}
    path = f"/apis/example.com/v1/namespaces/{site.ns}/sweeps"

    define(site.home, {"Sweep": "example.com/v1"})
    assert site.api.call("POST", path, sweep)["spec"]["paused"]
    site.await_condition(
        "lr", "QuotaReserved", "False", saying="does not serve Sweep.v1.example.com"
    )
    define(site.west, {"Sweep": "example.com/v1"})
    until("the copy", lambda: site.west.api.find(f"{path}/lr"))
    site.charged("3")
    site.west.api.call("PATCH", f"{path}/lr/status", {"status": {"phase": "Done"}})
    until(
        "its status", lambda: site.api.call("GET", f"{path}/lr").get("status") == {"phase": "Done"}
    )
    site.charged("0")
    assert hub.ctl("-n", site.ns, "get", "sweeps", "--no-headers").split()[:3] == [
        "lr",
        "main",
        "Complete",
    ]
    site.api.call("DELETE", f"{path}/lr")

    hub.process.kill()
    hub.configure({})
    hub.process.start()
    assert hub.process.wait() == 1 and 'unknown kind "Sweep"' in hub.process.output()
