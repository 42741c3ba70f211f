"""Moving from Kueue and MultiKueue, with their jobs still running."""

import contextlib
import json
import subprocess

import pytest

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.cluster import clusters
from ..sandbox.definitions import DEFINITIONS
from ..sandbox.hub import BIN
from ..sandbox.processes import free_port
from ..sandbox.waiting import until
from . import kueue_leftovers as kueue
from .conftest import namespaces
from .site import HOOKS, KUEUE, Site
from .test_charts import ctl, host_for, install_hub
from .test_kubeconfig_workers import add_cluster, put_secret


@pytest.fixture
def site(workspace, workers):
    """On a management cluster of its own, which has Kueue's CRDs."""
    with clusters(["was-kueue"], aggregates=True) as (home,):
        kueue.define_kueue(home)
        made = Site(workspace, home, *workers, next(namespaces))
        made.apply(manifests.kueue("ResourceFlavor", "standard", kueue.FLAVOR))
        yield made
    workers[0].api.send("DELETE", f"/api/v1/namespaces/{made.ns}")
    workers[0].vacate(made.ns)


def hub_says(site, *flags):
    command = [BIN / "berth-hub", "--data-dir", site.workspace.folder / "refused", *flags]
    command += ["--listen", f"127.0.0.1:{free_port()}", "--kubeconfig", site.home.kubeconfig]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout + done.stderr


def started(site):
    pods = site.home.kubelet.started(site.ns) + site.east.kubelet.started(site.ns)
    return sorted(pod["metadata"]["labels"]["job-name"] for pod in pods)


def usage(site, queue):
    shown = site.api.call("GET", f"{KUEUE}/clusterqueues/{queue}").get("status", {})
    return shown.get("flavorsUsage") and shown["flavorsUsage"][0]["resources"][0]["total"]


def test_the_chart_takes_over_and_no_pod_is_restarted(site):
    home = site.home
    kueue.add_queue(site, "team", "main", "7", cohort="research")
    kueue.add_job(site, site.manifest("plain"), 1)
    partial = site.manifest("partial", parallelism=5, completions=5)
    partial["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": "2"}
    kueue.add_job(site, partial, 3)
    kueue.add_pods(site, ["solo"])
    kueue.add_pods(site, ["first", "second"], group="pair")
    kueue.add_job(site, site.manifest("waits"))
    kueue.add_pods(site, ["late"], started=False)
    running = ["first", "partial", "partial", "partial", "plain", "second", "solo"]
    until("Kueue's pods", lambda: started(site) == running)
    before = {one["metadata"]["name"]: one for one in site.api.items(site.workloads_path())}
    kueue.leave_machinery(home)

    code, words = hub_says(site, "--install")
    assert (
        code == 1 and "kubectl scale -n kueue-system deployment/kueue-controller-manager" in words
    )
    code, words = hub_says(site, "--preflight")
    assert code == 0 and "6 unfinished Workloads, of which 4 hold quota" in words
    assert "does not act on them: status.laterField" in words
    kueue.stop_kueue(home)

    with contextlib.ExitStack() as stack:
        hub = host_for(stack, site.workspace, home, "kueue-system")
        install_hub(hub, takeOverFromKueue=True)
        until("Kueue's quota to be charged", lambda: usage(site, "team") == "7")
        site.waits("waits")
        assert site.queue()["spec"]["cohortName"] == "research"
        left = home.kubectl(
            "get",
            "crds,apiservices,mutatingwebhookconfigurations,validatingwebhookconfigurations",
            "-o",
            "name",
            "-l",
            "app.kubernetes.io/name=kueue",
        )
        assert left == "" and not site.api.find(
            f"{HOOKS}/mutatingwebhookconfigurations/kueue-mutating-webhook-configuration"
        )
        pending = "/apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/team/pendingworkloads"
        until("the visibility API", lambda: home.api.send("GET", pending)[0] == 200)
        stored = f"{DEFINITIONS}/clusterqueues.kueue.x-k8s.io"
        until(
            "the queues to be rewritten",
            lambda: site.api.call("GET", stored)["status"]["storedVersions"] == ["v1beta2"],
        )

        until(
            "all to be marked",
            lambda: all(
                "app.kubernetes.io/part-of" in one["metadata"].get("labels", {})
                for one in site.api.items(site.workloads_path())
            ),
        )
        for now in site.api.items(site.workloads_path()):
            was = before.pop(now["metadata"]["name"])
            assert (now["metadata"]["uid"], now["spec"]) == (was["metadata"]["uid"], was["spec"])
            assert now["status"].get("admission") == was["status"].get("admission")
            assert now["status"]["laterField"] == "kept"
        assert not before and started(site) == running
        assert all(len(site.live_pods(home, name)) == running.count(name) for name in running)

        # From here on they are like the hub's own.
        for name in ("plain", "solo"):
            site.end_pods(home, name)
        site.runs("waits")
        until("the pod that Kueue had gated", lambda: site.live_pods(home, "late"))
        site.end_pods(home, "first", exit_code=1)
        site.apply(kueue.plain_pod(site, "third", "pair"))
        until("its replacement", lambda: site.live_pods(home, "third"))
        for name in ("second", "third"):
            site.end_pods(home, name)
        site.await_condition("pair", "Finished", reason="Succeeded")
        ctl(hub, "-n", site.ns, "suspend", "partial")
        spec = site.await_job(
            "partial", "to be as it was written", lambda job: job["spec"]["parallelism"] == 5
        )["spec"]
        assert not spec["template"]["spec"].keys() & {"nodeSelector", "tolerations"}
        until("its quota to be free", lambda: usage(site, "team") == "2")
        assert started(site) == sorted([*running, "late", "third", "waits"])


def test_what_multikueue_sent_out_is_followed_and_never_sent_twice(site):
    east = site.east
    site.home.hub_kubeconfig()
    east.kubectl("create", "namespace", site.ns)
    rights = ("--verb=get,list,watch,create,delete", "--resource=jobs,pods")
    east.kubectl("create", "clusterrole", site.ns, *rights)
    east.kubectl(
        "create",
        "clusterrolebinding",
        site.ns,
        f"--clusterrole={site.ns}",
        f"--serviceaccount={site.ns}:multikueue",
    )
    token = east.service_account(site.ns, "multikueue")
    put_secret(site, "east", east.write_kubeconfig("unreached", token, free_port()).read_text())
    add_cluster(site, "east")
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "fleet"}
    site.apply(
        manifests.kueue("MultiKueueConfig", "fleet", {"clusters": ["east"]}),
        manifests.kueue(
            "AdmissionCheck",
            "fleet",
            {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters},
        ),
    )
    kueue.add_queue(site, "far", "far", "6", admissionChecks=["fleet"])
    for name in ("ends", "ends-unseen", "deleted", "evicted"):
        kueue.add_remote_job(site, east, name)
    kueue.add_remote_job(site, east, "unannounced", is_known=False)
    kueue.add_remote_job(site, east, "only-nominated", is_there=False, is_known=False)
    running = ["deleted", "ends", "ends-unseen", "evicted", "unannounced"]
    until("MultiKueue's pods", lambda: started(site) == running)
    kueue.leave_machinery(site.home)
    kueue.stop_kueue(site.home)

    hub = site.start(cpu=None, settings={"multiKueue": {"workerLostTimeout": "2s"}})
    until("the worker to be lost", lambda: "is now lost" in hub.process.output())
    until("all to hold their quota", lambda: usage(site, "far") == "6")
    site.end_pods(east, "ends-unseen")
    site.restart(lose=["ledger.db*"])
    put_secret(site, "east", east.write_kubeconfig("multikueue", token).read_text())
    site.ends("ends-unseen")
    site.runs("only-nominated", attempt=2)
    for name in ("ends", "unannounced"):
        site.await_job(name, "to be mirrored", lambda job: job["status"].get("ready") == 1)
    assert "by_multikueue" in hub.ctl("-n", site.ns, "get", "job", "ends")

    east.kubelet.hold_deletions(True)
    site.delete("deleted")
    site.edit_workload("evicted", active=False)
    until(
        "both to be told to go",
        lambda: sum(
            "deletionTimestamp" in pod["metadata"]
            for pod in east.pods(site.ns)
            if pod["status"]["phase"] == "Running"
        )
        == 2,
    )
    site.edit_workload("evicted", active=True)
    until("their quota to be held", lambda: usage(site, "far") == "5")
    assert started(site).count("evicted") == 1
    east.kubelet.hold_deletions(False)
    site.runs("evicted", attempt=2)
    for name in ("ends", "unannounced"):
        site.end_pods(east, name)
        assert condition(site.ends(name), "Complete")
    until(
        "the rest to be cleared",
        lambda: sorted(job["metadata"]["name"] for job in east.jobs(site.ns))
        == ["evicted", "only-nominated"],
    )
    until("their quota to be free", lambda: usage(site, "far") == "2")
    assert started(site) == sorted([*running, "evicted", "only-nominated"])


def test_what_berth_would_not_honour_is_listed_and_stops_the_take_over(site):
    kueue.add_queue(site, "team", "main", "7")
    elastic = site.manifest("elastic")
    elastic["metadata"]["annotations"] = {"kueue.x-k8s.io/elastic-job": "true"}
    kueue.add_job(site, elastic)
    pods = {"name": "main", "count": 1, "template": site.manifest("")["spec"]["template"]}
    owner = {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "TrainJob",
        "metadata": {"name": "tune", "uid": "1"},
    }
    kueue.add_workload(site, [owner], pods, 1)
    site.apply(
        manifests.kueue(
            "MultiKueueConfig", "fleet", {"clusters": ["east"], "quotaManagement": "Automated"}
        )
    )
    add_cluster(site, "east")
    site.create(site.manifest("outside"))
    kueue.add_job(site, site.manifest("grown", completions=9), 1)
    site.home.kubectl("-n", site.ns, "patch", "job", "grown", "-p", '{"spec": {"parallelism": 2}}')
    lone = kueue.plain_pod(site, "lone")
    lone["metadata"]["labels"]["kueue.x-k8s.io/managed"] = "true"
    site.apply(lone)
    external = owner | {"kind": "Sweep", "metadata": {"name": "sweep", "uid": "2"}}
    kueue.add_workload(site, [external], pods, 1)
    integrations = {
        "frameworks": ["batch/job", "statefulset"],
        "externalFrameworks": ["Sweep.v1.example.com"],
    }
    config = {
        "integrations": integrations,
        "fairSharing": {"preemptionStrategies": ["LessThanInitialShare"]},
    }
    kueue.leave_machinery(site.home, json.dumps(config))
    kueue.stop_kueue(site.home)

    code, words = hub_says(site, "--preflight")
    failed = [line for line in words.splitlines() if line.startswith("FAILED")]
    causes = [
        "quotaManagement",
        "Secret kueue-system/east does not exist",
        "elastic-job",
        'TrainJob "tune"',
        "it runs with no quota from Kueue",
        "more pods than Kueue admitted it with",
        "its Workload is missing",
    ]
    assert (
        code == 1
        and len(failed) == len(causes)
        and all(any(cause in line for line in failed) for cause in causes)
    )
    assert "does not queue these as Kueue does: statefulset\n" in words

    assert "start the hub with --install" in hub_says(site)[1]
    code, words = hub_says(site, "--install")
    assert code == 1 and "Nothing was changed" in words and 'TrainJob "tune"' in words
    assert "it sets fairSharing, and the hub's config does not" in words
    made = site.home.kubectl(
        "get",
        "crds,secrets,leases,validatingwebhookconfigurations",
        "-A",
        "-o",
        "name",
        "-l",
        "app.kubernetes.io/part-of=berth",
    )
    assert made == ""
