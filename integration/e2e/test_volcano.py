"""Volcano's jobs and queues, with no Volcano anywhere."""

import base64
import json
import subprocess

import pytest

from ..sandbox import manifests
from ..sandbox.waiting import until
from .operators import example
from .site import HOOKS
from .volcano import SETTINGS, Volcano, endless, env_of, job, queue, task
from .way import WAYS


@pytest.mark.parametrize("door", ["embedded", *WAYS])
def test_a_parameter_server_job_gets_its_tf_config_and_charges_nothing_once_done(site, door):
    way = Volcano(site, door)
    way.apply(*endless(example("volcano/tensorflow.yaml", way.ns)))
    status = way.shows("classify", "Running", running=3, minAvailable=3)
    assert status["taskStatusCount"]["worker"] == {"phase": {"Running": 2}}
    way.charged("3")
    peers = {
        "ps": ["classify-ps-0.classify:5000"],
        "worker": ["classify-worker-0.classify:5000", "classify-worker-1.classify:5000"],
    }
    (cluster,) = way.clusters
    service = cluster.api.call("GET", f"/api/v1/namespaces/{way.ns}/services/classify")["spec"]
    assert service["clusterIP"] == "None"
    for name, pod in way.has_pods("classify", 3).items():
        _, role, index = name.split("-")
        own = {"type": role, "index": int(index)}
        assert json.loads(env_of(pod)["TF_CONFIG"]) == {"cluster": peers, "task": own}
        assert (
            f"{pod['spec']['hostname']}.{pod['spec']['subdomain']}:5000" == peers[role][int(index)]
        )
        assert service["selector"].items() <= pod["metadata"]["labels"].items()
    assert "worker   2          0         2" in way.ctl("describe", "vcjob", "classify")

    way.end("classify-worker", count=2)
    way.shows("classify", "Completed", succeeded=2, running=None)
    way.charged("0")
    assert not way.pods()
    cluster.kubectl("-n", way.ns, "delete", "pods", "--all")
    site.restart()
    way.ctl("wait", "vcjob/classify", "--for=condition=Completed")
    way.shows("classify", "Completed", succeeded=2)
    way.charged("0")
    way.run("delete", "vcjob", "classify")
    until("the cluster to be clear", lambda: not way.left())
    assert len(way.ever_started()) == 3


@pytest.mark.parametrize("door", ["embedded", "kubectl-dispatched"])
def test_an_mpi_launcher_starts_only_once_its_workers_are_ready(site, door, tmp_path):
    way = Volcano(site, door)
    (reduce,) = endless(example("volcano/mpi.yaml", way.ns))
    gate = [{"name": "example.com/not-yet"}]
    reduce["spec"]["tasks"][1]["template"]["spec"]["schedulingGates"] = gate
    way.apply(reduce)
    way.shows("reduce", "Pending", pending=2)
    until("the workers' pods", lambda: len(site.east.pods(way.ns)) == 2)
    pods = f"/api/v1/namespaces/{way.ns}/pods"
    for ready, pod in enumerate(site.east.pods(way.ns)):
        way.shows("reduce", "Pending", running=ready or None)
        assert len(site.east.jobs(way.ns)) == 2
        patch = {"spec": {"schedulingGates": None}}
        site.east.api.call("PATCH", f"{pods}/{pod['metadata']['name']}", patch)
    way.shows("reduce", "Running", running=3)
    launcher = way.has_pods("reduce", 3)["reduce-launcher-0"]
    assert env_of(launcher)["MPI_HOST"] == "reduce-worker-0.reduce,reduce-worker-1.reduce"

    (secret,) = site.east.api.items(f"/api/v1/namespaces/{way.ns}/secrets")
    mounted = [v["secret"]["secretName"] for v in launcher["spec"]["volumes"] if "secret" in v]
    assert mounted == [secret["metadata"]["name"]]
    key = tmp_path / "id_rsa"
    key.touch(0o600)
    key.write_bytes(base64.b64decode(secret["data"]["id_rsa"]))
    public = subprocess.check_output(["ssh-keygen", "-y", "-f", key])
    assert public.split()[:2] == base64.b64decode(secret["data"]["authorized_keys"]).split()[:2]

    way.end("reduce-launcher")
    way.shows("reduce", "Completed", succeeded=1)
    way.charged("0")


def test_policies_tell_an_exit_code_from_an_eviction(site):
    way = Volcano(site, "embedded")
    policies = [
        {"exitCode": 3, "action": "TerminateJob"},
        {"event": "PodEvicted", "action": "RestartJob"},
        {"event": "PodFailed", "action": "RestartPod"},
    ]
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    way.apply(
        job("j", task(replicas=2), policies=policies, maxRetry=9),
        job("k", volumes=[{"mountPath": "/out", "volumeClaim": claim}]),
    )
    way.end("j-main-0", 1)
    way.shows("j", "Running", retryCount=1, running=2)
    assert way.ever_started() == ["j-main-0", "j-main-0", "j-main-1"]
    victim = way.has_pods("j-", 2)["j-main-1"]["metadata"]["name"]
    site.east.kubectl("-n", way.ns, "delete", "pod", victim)
    way.shows("j", "Running", retryCount=2, running=2)
    assert len(way.ever_started()) == 5
    way.end("j-main-1", 3)
    assert "exit code 3" in way.shows("j", "Terminated")["state"]["message"]

    (made,) = site.east.api.items(f"/api/v1/namespaces/{way.ns}/persistentvolumeclaims")
    assert made["spec"]["resources"] == claim["resources"]
    held = f"/api/v1/namespaces/{way.ns}/persistentvolumeclaims/{made['metadata']['name']}"
    site.east.api.call("PATCH", held, {"metadata": {"finalizers": ["example.com/in-use"]}})
    way.run("delete", "vcjobs", "--all", "--timeout=60s")
    way.charged("0")
    site.east.api.call("PATCH", held, {"metadata": {"finalizers": None}})
    until("the worker to be clear", lambda: not way.left())


@pytest.mark.parametrize("door", ["embedded", "kubectl-dispatched"])
def test_a_gang_starts_at_min_available_and_yields_to_a_higher_priority(site, door):
    way = Volcano(site, door)
    high = {"metadata": {"name": way.ns}, "value": 100}
    if way.by_kubectl:
        for cluster in (site.home, site.east):
            cluster.api.call("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", high)
    else:
        way.apply({"apiVersion": manifests.KUEUE, "kind": "WorkloadPriorityClass", **high})
    way.apply(queue("small", capability={"cpu": "3"}))
    way.apply(job("wide", task(replicas=4), minAvailable=2, queue="small"))
    way.shows("wide", "Running", running=3)
    way.charged("3", "small")
    more = {"queue": "small", "priorityClassName": way.ns, "ttlSecondsAfterFinished": 0}
    way.apply(job("urgent", task(cpu="2"), **more))
    way.shows("urgent", "Running")
    way.shows("wide", "Pending", running=None)
    way.end("urgent")
    until("its TTL", lambda: not way.get("vcjobs", "urgent"))
    way.end("wide", count=3)
    way.shows("wide", "Running", succeeded=3, running=1)
    way.charged("1", "small")
    way.end("wide")
    way.shows("wide", "Completed", succeeded=4)


@pytest.mark.parametrize("door", ["embedded", "kubectl-dispatched", "direct-standalone"])
def test_a_guarantee_holds_under_a_flood_from_another_queue(site, door):
    way = Volcano(site, door)
    way.apply(*manifests.queues(way.ns, "16"), queue("kept", guarantee={"resource": {"cpu": "48"}}))
    way.apply(*(job(f"flood{i}", task(cpu="16")) for i in range(30)))
    way.charged("64")
    way.has_pods("flood", 4)
    site.restart()
    way.waits("flood29", 'no room in Queue "default"')
    way.apply(job("late", task(replicas=3, cpu="16"), queue="kept"))
    way.shows("late", "Running", running=3)
    way.charged("48", "kept")
    assert len(way.ever_started()) == len(way.pods()) == 7
    rows = [row.split()[:6] for row in way.ctl("get", "queues", "--no-headers").splitlines()]
    assert rows == [
        ["default", "root", "Open", "1", "26", "4"],
        ["kept", "root", "Open", "1", "0", "1"],
    ]


@pytest.mark.parametrize("door", ["embedded", "kubectl-dispatched"])
def test_what_is_not_honoured_or_is_taken_or_closed_is_refused_by_name(site, door):
    way = Volcano(site, door)
    way.apply(*manifests.queues(way.ns, "1"), *example("volcano/queues.yaml", way.ns))
    until("the queues", lambda: way.on_hub("queues", "experiments"))
    assert 'ClusterQueue "team" has this name' in way.refusal(queue("team"))
    assert "has this name" in way.refusal(manifests.kueue("Cohort", "vision", {}))
    assert "spec.networkTopology" in way.refusal(job("j", networkTopology={"mode": "hard"}))
    assert "is only for JobFlows" in way.hub.try_ctl("get", "queues", "-o", "graph").stderr
    assert way.hub.try_ctl("describe", "queues", "-o", "json").returncode == 1

    way.apply(job("early", queue="production"))
    way.shows("early", "Running")
    way.apply(queue("vision", state="Closed"))

    def state():
        return way.get("queues", "production").get("status", {}).get("state")

    until("it to be closing", lambda: state() == "Closing")
    assert "is closed to new jobs" in way.refusal(job("late", queue="production"))
    way.end("early")
    until("it to be closed", lambda: state() == "Closed")
    way.run("delete", "q", "production")
    assert not way.get("queues", "production")


def test_a_management_cluster_takes_these_kinds_only_on_request_and_without_volcano(site):
    hub = site.start(site.east, cpu=None)
    assert (
        "berth.volcano: true" in hub.try_ctl("apply", "-f", "-", stdin=json.dumps(job("j"))).stderr
    )
    hub.process.kill()
    hub.configure(SETTINGS)
    site.add_namespace("volcano-system")
    theirs = ("deployment", "volcano-scheduler", "--namespace=volcano-system")
    site.kubectl("create", *theirs, "--image=busybox:1.37")
    hub.process.start()
    assert hub.process.wait() == 1
    assert "Deployment volcano-system/volcano-scheduler" in hub.process.output()

    # Elsewhere, it could be any user's.
    site.kubectl("delete", *theirs)
    site.kubectl("create", "deployment", "volcano-controller", "--image=busybox:1.37")
    hub.start()
    unmanaged = ("create", "--namespace=kube-system", "-f", "-")
    assert "does not manage this namespace" in site.refusal(*unmanaged, stdin=json.dumps(job("j")))
    hooks = f"{HOOKS}/validatingwebhookconfigurations"
    site.api.call("POST", hooks, {"metadata": {"name": "volcano-admission-service-jobs-validate"}})
    until("the hub to see it", lambda: "leaves its kinds alone" in hub.process.output())
    site.kubectl("create", "-f", "-", stdin=json.dumps(job("j")))
    path = f"/v1/vcjobs/j?namespace={site.ns}"
    until("its reason", lambda: "Volcano is live" in json.dumps(hub.api.find(path)))
    site.api.call("DELETE", f"{hooks}/volcano-admission-service-jobs-validate")
    until("it to run", lambda: site.east.pods(site.ns))
