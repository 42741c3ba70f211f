"""What the management cluster's API takes and refuses, and how the hub installs it."""

import json
import subprocess

import pytest

from ..sandbox import manifests
from ..sandbox.client import ApiError
from ..sandbox.cluster import clusters
from ..sandbox.hub import BIN
from ..sandbox.processes import free_port
from ..sandbox.waiting import until
from .site import HOOKS, KUEUE, any_condition

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
V1BETA1 = "kueue.x-k8s.io/v1beta1"


def unlabelled(namespace, name):
    job = manifests.job(namespace, name)
    del job["metadata"]["labels"]
    return job


def test_nothing_that_would_dodge_quota_is_let_through(site):
    site.start(cpu="1")
    site.submit("running")
    site.runs("running")
    site.submit("waiting", suspend=False)
    site.waits("waiting")
    site.create(unlabelled(site.ns, "outsider"))
    notes = site.job("running")["metadata"]["annotations"]
    queue = "kueue.x-k8s.io/queue-name"
    for name, patch, cause in [
        ("waiting", {"spec": {"suspend": False}}, "unsuspended by the hub"),
        ("waiting", {"metadata": {"annotations": notes}}, "is set only by the hub"),
        ("running", {"spec": {"parallelism": 2}}, "spec.parallelism: cannot change"),
        ("running", {"metadata": {"labels": {queue: "other"}}}, "cannot change while the job runs"),
        ("running", {"metadata": {"labels": {queue: None}}}, "cannot change while the job runs"),
        ("running", {"metadata": {"annotations": None}}, "is set only by the hub"),
        ("outsider", {"metadata": {"labels": {queue: "main"}}}, "cannot change while the job runs"),
    ]:
        assert cause in site.refusal("patch", "job", name, "--type=merge", "-p", json.dumps(patch))
    with pytest.raises(ApiError, match="follow its job"):
        site.edit_workload("waiting", queueName="other")

    site.kubectl("annotate", "job", "running", "note=fine")
    site.kubectl("label", "job", "waiting", f"{queue}=other", "--overwrite")
    site.waits("waiting", "Misconfigured", 'LocalQueue "other" does not exist')
    copy = site.manifest("copy")
    copy["metadata"]["annotations"] = notes
    assert not site.create(copy)["metadata"].get("annotations")
    site.waits("copy")


def test_a_job_that_gets_past_the_webhooks_is_stopped(site):
    site.start(cpu="1")
    site.submit("grown", parallelism=1)
    site.runs("grown")
    for kind in ("validating", "mutating"):
        site.api.call("DELETE", f"{HOOKS}/{kind}webhookconfigurations/berth")
    dry_run = site.job_path("")[:-1] + "?dryRun=All"
    until(
        "no webhook",
        lambda: not site.api.call("POST", dry_run, site.manifest("x"))["spec"]["suspend"],
    )
    site.submit("sneak", cpu="2")
    site.waits("sneak", "ExceedsMaxQuota")
    site.api.call("PATCH", site.job_path("grown"), {"spec": {"parallelism": 3}})
    site.waits("grown", "ExceedsMaxQuota")
    site.charged("0")

    nonsense = {"preemption": {"borrowWithinCohort": {"policy": "LowerPriority"}}}
    site.api.call("PATCH", f"{KUEUE}/clusterqueues/team", {"spec": nonsense})
    until("a reason", lambda: "must be Never" in any_condition(site.queue(), "Active")["message"])


def test_a_job_with_no_queue_goes_to_the_default_one_or_is_left_alone(site):
    site.start(cpu="0")
    assert not site.create(unlabelled(site.ns, "plain"))["spec"]["suspend"]
    default = manifests.kueue("LocalQueue", "default", {"clusterQueue": "team"}, site.ns)
    site.api.call("POST", f"{KUEUE}/namespaces/{site.ns}/localqueues", default)
    made = site.create(unlabelled(site.ns, "defaulted"))
    assert made["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "default"
    site.waits("defaulted", "ExceedsMaxQuota")
    assert "named default" in site.refusal(
        "label", "job", "defaulted", "kueue.x-k8s.io/queue-name-"
    )
    until("the plain job's pod", lambda: site.live_pods(site.home, "plain"))
    assert not site.workload("plain")


def test_managing_jobs_without_a_queue_keeps_to_the_selected_namespaces(site):
    other = f"{site.ns}-other"
    site.add_namespace(other)
    site.home.kubectl("label", "namespace", site.ns, f"batch={site.ns}")
    selector = {"matchLabels": {"batch": site.ns}}
    site.start(
        settings={"manageJobsWithoutQueueName": True, "managedJobsNamespaceSelector": selector}
    )
    site.create(unlabelled(site.ns, "plain"))
    site.waits("plain", "Misconfigured", "names no LocalQueue")
    for job in (unlabelled(other, "plain"), manifests.job(other, "labelled")):
        assert not site.create(job)["spec"]["suspend"]
    site.kubectl("label", "job", "plain", "kueue.x-k8s.io/queue-name=main")
    site.runs("plain")
    assert not site.api.items(f"{KUEUE}/namespaces/{other}/workloads")

    hub = site.hub
    hub.process.command.remove("--install")
    site.restart()
    hub.process.kill()
    hub.configure({})
    hub.process.start()
    assert hub.process.wait() == 1 and "for other namespaces" in hub.process.output()


def test_queues_are_defaulted_and_refused_by_field(site):
    site.start()
    spec = site.queue()["spec"]
    assert (spec["queueingStrategy"], spec["stopPolicy"]) == ("BestEffortFIFO", "None")
    assert spec["preemption"]["borrowWithinCohort"] == {"policy": "Never"}
    spec["resourceGroups"][0]["flavors"][0]["resources"][0]["borrowingLimit"] = "1"
    for kind, wrong, cause in [
        ("ClusterQueue", spec, "borrowingLimit: must not be set without spec.cohortName"),
        ("ClusterQueue", {"queueingStrategy": "FIFO"}, 'Unsupported value: "FIFO"'),
        ("ClusterQueue", {"queueStrategy": "StrictFIFO"}, 'unknown field "spec.queueStrategy"'),
        ("ResourceFlavor", {"tolerations": [{"operator": "Equal"}]}, "key: is required"),
        (
            "AdmissionCheck",
            {"controllerName": "kueue.x-k8s.io/provisioning-request"},
            "is required",
        ),
    ]:
        manifest = json.dumps(manifests.kueue(kind, "wrong", wrong))
        assert cause in site.refusal("create", "-f", "-", stdin=manifest)
    repoint = ("patch", "lq", "main", "--type=merge", "-p", '{"spec": {"clusterQueue": "x"}}')
    assert "cannot be changed" in site.refusal(*repoint)
    assert "PENDING WORKLOADS" in site.kubectl("get", "cq,lq")


def test_v1beta1_is_served_by_conversion(site):
    site.start(cpu=None)
    flavor, queue, local = ({**o, "apiVersion": V1BETA1} for o in manifests.queues(site.ns, "2"))
    queue["spec"]["flavorFungibility"] = {"whenCanBorrow": "Borrow"}
    site.apply(flavor, queue, local)
    assert site.queue()["spec"]["flavorFungibility"]["whenCanBorrow"] == "MayStopSearch"
    site.home.kubectl("create", "priorityclass", site.ns, "--value=7")
    site.submit("train", pod={"priorityClassName": site.ns})
    site.await_condition("train", "Admitted")
    older = f"/apis/{V1BETA1}/namespaces/{site.ns}"
    until(
        "usage", lambda: site.api.find(f"{older}/localqueues/main")["status"]["admittedWorkloads"]
    )
    status = site.api.find(f"{older}/localqueues/main")["status"]
    assert status["flavorUsage"][0]["resources"] == [{"name": "cpu", "total": "1"}]
    (workload,) = until("the Workload", lambda: site.api.items(f"{older}/workloads"))
    assert workload["spec"]["priorityClassName"] == site.ns

    name = workload["metadata"]["name"]
    site.api.call("PATCH", f"{older}/workloads/{name}", {"spec": {"active": False}})
    assert site.waits("train", "Deactivated")["spec"]["priorityClassRef"]["name"] == site.ns

    queue["spec"]["admissionChecks"] = ["fleet"]
    for _ in range(2):
        site.apply(queue)
    assert site.queue()["spec"]["admissionChecksStrategy"] == {
        "admissionChecks": [{"name": "fleet"}]
    }


def test_a_hub_that_is_down_strands_nothing_and_installs_again_without_a_change(site):
    def installed():
        hooks = [f"{HOOKS}/{kind}webhookconfigurations" for kind in ("mutating", "validating")]
        objects = [o["metadata"] for path in (CRDS, *hooks) for o in site.api.items(path)]
        return [(o["name"], o["resourceVersion"]) for o in objects]

    site.start()
    site.submit("train")
    site.await_condition("train", "Admitted")
    before = installed()
    site.hub.process.kill()
    with pytest.raises(ApiError, match="failed calling webhook"):
        site.submit("refused")
    for spared in ("kube-system", "kueue-system"):
        site.api.call(
            "POST",
            f"/apis/batch/v1/namespaces/{spared}/jobs?dryRun=All",
            manifests.job(spared, "x"),
        )
    site.kubectl("delete", "job", "train", "--cascade=foreground")
    site.home.kubectl("delete", "namespace", site.ns, "--timeout=90s")
    site.hub.start()
    site.charged("0")
    assert installed() == before
    assert len([name for name, _ in before if "kueue" in name or "berth" in name]) == 14


def test_the_hub_is_not_ready_while_the_cluster_cannot_call_it(site):
    port = free_port()
    flags = ("--listen", f"127.0.0.1:{port}", "--advertise-url", f"https://127.0.0.1:{free_port()}")
    folder = site.workspace.folder / "hub"
    kubeconfig = site.home.hub_kubeconfig()
    hub = site.workspace.spawn(
        "hub",
        BIN / "berth-hub",
        "--data-dir",
        folder,
        "--kubeconfig",
        kubeconfig,
        "--install",
        *flags,
    )
    until("its complaint", lambda: hub.check_running() or "--advertise-url" in hub.output())
    status, words = type(site.api)(port, folder / "ca.crt").send("GET", "/readyz")
    assert status == 503 and b"cannot call the hub's webhooks" in words


def test_the_hub_refuses_a_cluster_that_lacks_its_crds(workspace):
    with clusters(["bare"], runs_pods=False) as (cluster,):
        command = [BIN / "berth-hub", "--data-dir", workspace.folder / "hub"]
        command += ["--listen", f"127.0.0.1:{free_port()}", "--kubeconfig", cluster.kubeconfig]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 1 and "start the hub with --install" in done.stderr
        assert not cluster.api.find("/api/v1/namespaces/kueue-system")
