"""Workers that have no agent of their own: --kubeconfig-dir, and MultiKueueClusters."""

import json
import os
import re
import shutil
import socket
import subprocess
import time

import pytest

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.cluster import ROOT
from ..sandbox.hub import Hub
from ..sandbox.waiting import until
from .interceptor import Interceptor
from .site import KUEUE, any_condition


@pytest.fixture
def folder(workspace):
    made = workspace.folder / "kubeconfigs"
    made.mkdir()
    return made


def put_secret(site, name, text):
    metadata = {"name": name, "namespace": "kueue-system"}
    site.apply(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": metadata,
            "stringData": {"kubeconfig": text},
        }
    )


def add_cluster(site, name, location=None, kind="Secret"):
    source = {"kubeConfig": {"locationType": kind, "location": location or name}}
    site.apply(manifests.kueue("MultiKueueCluster", name, {"clusterSource": source}))


def use_multikueue(site, *names):
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "fleet"}
    check = {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters}
    site.apply(
        manifests.kueue("MultiKueueConfig", "fleet", {"clusters": list(names)}),
        manifests.kueue("AdmissionCheck", "fleet", check),
    )
    strategy = {"admissionChecksStrategy": {"admissionChecks": [{"name": "fleet"}]}}
    site.api.call("PATCH", f"{KUEUE}/clusterqueues/team", {"spec": strategy})
    until("the check", lambda: any_condition(site.queue(), "Active").get("observedGeneration") == 2)


def active(site, name, kind="multikueueclusters"):
    return any_condition(site.api.find(f"{KUEUE}/{kind}/{name}"), "Active")


def await_reason(site, name, reason, saying=""):
    def shown():
        found = active(site, name)
        return found.get("reason") == reason and saying in found["message"] and found

    return until(f"{name} to be {reason}: {saying}", shown)


def test_a_minted_kubeconfig_has_just_the_rights_that_a_worker_needs(world, folder):
    mint = [ROOT / "kubeconfigs/mint.sh", "east", "--kubeconfig", world.east.kubeconfig]
    for _ in range(2):
        subprocess.run(mint, env={**os.environ, "BERTH_KUBECONFIG_DIR": str(folder)}, check=True)
    (minted,) = folder.iterdir()
    assert minted.stat().st_mode & 0o077 == 0
    for question in ("get secrets", "create pods", "delete namespaces", "create rolebindings"):
        can = ["kubectl", "--kubeconfig", minted, "--cache-dir", folder / ".cache", "auth", "can-i"]
        assert subprocess.run([*can, *question.split()], capture_output=True).stdout == b"no\n"
    ignored = ["git", "check-ignore", "kubeconfigs/east.kubeconfig", "kubeconfigs/mint.sh"]
    assert subprocess.check_output(ignored, cwd=ROOT) == b"kubeconfigs/east.kubeconfig\n"

    world.hub = Hub(world.workspace, {}, "--kubeconfig-dir", folder)
    world.hub.apply(*manifests.queues(world.ns, "4"))
    world.submit("train")
    assert world.runs("train") is world.east
    world.hub.process.kill()
    world.hub.start()
    world.ctl("delete", "job", "train")
    assert not world.left_on(world.east) and len(world.pods_ever_started("train")) == 1


def test_the_folder_is_followed_and_a_withdrawn_workers_jobs_are_let_finish(world, folder):
    (folder / "README.md").write_text("not a worker")
    hub = world.hub = Hub(world.workspace, {}, "--kubeconfig-dir", folder)
    hub.apply(*manifests.queues(world.ns, "4"))
    world.submit("train")
    shutil.copy(world.east.agent_kubeconfig, folder / "east.yaml")
    world.runs("train")
    assert "needs no agent" in hub.try_ctl("worker", "add", "east").stderr
    assert "first delete its file" in hub.try_ctl("worker", "remove", "east", "--force").stderr

    shutil.copy(world.west.agent_kubeconfig, folder / "east.yaml")
    until("a refusal", lambda: "another cluster" in world.readiness(world.east)["message"])
    shutil.copy(world.east.agent_kubeconfig, folder / "east.yaml")
    world.await_readiness(world.east, "Ready")

    (folder / "east.yaml").unlink()
    until("it to be leaving", lambda: "Ready,Removing" in hub.ctl("get", "workers"))
    world.submit("later")
    assert "is being removed" in world.ctl("describe", "job", "later")
    world.end_pods(world.east, "train")
    world.ends("train")
    until("it to go", lambda: not hub.api.items("/v1/workers") and not world.left_on(world.east))
    assert len(world.pods_ever_started("train")) == 1


def test_a_multikueue_setup_keeps_its_meaning_with_multikueues_own_rights(site):
    site.start()
    site.east.kubectl("create", "namespace", site.ns)
    account = f"--serviceaccount={site.ns}:multikueue"
    rights = ("--verb=get,list,watch,create,delete", "--resource=jobs,pods")
    site.east.kubectl("create", "clusterrole", site.ns, *rights)
    site.east.kubectl("create", "clusterrolebinding", site.ns, f"--clusterrole={site.ns}", account)
    token = site.east.service_account(site.ns, "multikueue")
    put_secret(site, "east", site.east.write_kubeconfig("multikueue", token).read_text())
    add_cluster(site, "east")
    await_reason(site, "east", "Active")
    site.submit("unchecked")
    assert site.runs("unchecked") is site.home

    site.hub.join(site.west)
    use_multikueue(site, "east")
    for name in ("first", "second"):
        site.submit(name)
        assert site.runs(name) is site.east
    (check,) = site.await_condition("first", "Admitted")["status"]["admissionChecks"]
    assert (check["name"], check["state"]) == ("fleet", "Ready")
    assert active(site, "fleet", "admissionchecks")["status"] == "True"
    site.west.kubectl("create", "namespace", site.ns)
    site.west.kubectl("create", "clusterrole", site.ns, *rights)
    site.west.kubectl("create", "clusterrolebinding", site.ns, f"--clusterrole={site.ns}", account)
    other = site.west.write_kubeconfig("other", site.west.service_account(site.ns, "multikueue"))
    put_secret(site, "east", other.read_text())
    await_reason(site, "east", "ClientConnectionFailed", "leads to another cluster")
    put_secret(site, "east", site.east.write_kubeconfig("multikueue", token).read_text())
    site.restart(lose=["ledger.db*"])
    site.end_pods(site.east, "first")
    site.ends("first")
    assert len(site.pods_ever_started("second")) == 1
    site.home.kubectl("delete", "admissioncheck", "fleet")
    until(
        "a reason",
        lambda: active(site, "team", "clusterqueues")["reason"] == "AdmissionCheckNotFound",
    )


def test_a_kubeconfig_that_goes_bad_is_not_used_until_it_is_mended(site):
    site.start()
    good = site.east.agent_kubeconfig.read_text()
    put_secret(site, "east", good)
    add_cluster(site, "east")
    use_multikueue(site, "east")
    await_reason(site, "east", "Active")
    put_secret(site, "east", "clusters: [")
    assert await_reason(site, "east", "BadKubeConfig", "broken YAML")["status"] == "False"
    site.submit("train")
    site.waits("train", "WaitingForWorker")
    assert not site.left_on(site.east)
    put_secret(site, "east", good)
    assert site.runs("train") is site.east and len(site.pods_ever_started("train")) == 1


def test_a_worker_whose_kubeconfig_leads_nowhere_is_lost_and_cleared_on_its_return(site, folder):
    settings = {
        "multiKueue": {"workerLostTimeout": "8s"},
        "berth": {"kubeconfigs": {"folders": [str(folder)]}},
    }
    site.start(cpu="2", settings=settings)
    file = shutil.copy(site.east.agent_kubeconfig, folder / "east")
    add_cluster(site, "east", str(file), "Path")
    use_multikueue(site, "east", "west")
    site.submit("train", cpu="2")
    site.runs("train")
    site.hub.join(site.west)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        cut_at = time.monotonic()
        shutil.copy(site.east.write_kubeconfig("nowhere", "x", reserved.getsockname()[1]), file)
        await_reason(site, "east", "ClientConnectionFailed", "refused")
        until("a copy on west", lambda: site.cpu_used() == "2" and site.west.jobs(site.ns))
        assert time.monotonic() - cut_at >= 8
    shutil.copy(site.east.agent_kubeconfig, file)
    until("the old copy to go", lambda: not site.left_on(site.east))
    assert site.runs("train", attempt=2) is site.west and site.cpu_used() == "2"


def test_one_hung_watch_holds_up_no_other_worker(site):
    hung = []

    def meddle(request):
        if "watch=true" not in request.path:
            return request.forward()
        hung.append(request)
        request.server.closing.wait()

    with Interceptor(site.east, meddle) as proxy:
        site.start(cpu="5")
        slow = site.east.write_kubeconfig("slow", site.east.agent_token, proxy.port)
        for name, kubeconfig in (("east", slow), ("west", site.west.agent_kubeconfig)):
            put_secret(site, name, kubeconfig.read_text())
            add_cluster(site, name)
        use_multikueue(site, "east", "west")
        site.hub.process.kill()
        hung.clear()
        site.hub.start()
        until("east's watch to hang", lambda: hung)
        for number in range(5):
            site.submit(f"job-{number}")
        assert {site.runs(f"job-{number}") for number in range(5)} == {site.west}
        watched = [re.sub(r"(resourceVersion|timeoutSeconds)=\d+", "", one.path) for one in hung]
        assert len(set(watched)) == len(watched), "a watch timed out and was tried again"
        await_reason(site, "west", "Active")
        assert active(site, "east")["status"] == "False"
        assert "worker east is ready" not in site.hub.process.output()


def test_a_kubeconfig_from_the_api_runs_and_reads_nothing_unless_the_config_allows_it(site, folder):
    hub = site.start()
    ran, token_file, plugin = folder / "ran", folder / "token", folder / "plugin"
    token_file.write_text(site.east.agent_token)
    version = "client.authentication.k8s.io/v1"
    answer = {
        "apiVersion": version,
        "kind": "ExecCredential",
        "status": {"token": site.east.agent_token},
    }
    plugin.write_text(f"#!/bin/sh\ntouch {ran}\necho '{json.dumps(answer)}'\n")
    plugin.chmod(0o755)
    users = {
        "runs": {"exec": {"apiVersion": version, "command": str(plugin)}},
        "reads": {"tokenFile": str(token_file)},
    }
    for name, user in users.items():
        config = json.loads(site.east.agent_kubeconfig.read_text())
        config["users"][0]["user"] = user
        put_secret(site, name, json.dumps(config))
        add_cluster(site, name)
    add_cluster(site, "path", str(site.east.agent_kubeconfig), "Path")
    await_reason(site, "runs", "BadKubeConfig", "exec would run a program on the hub")
    await_reason(site, "reads", "BadKubeConfig", "tokenFile would read a file on the hub")
    await_reason(site, "path", "BadKubeConfig", "berth.kubeconfigs.folders")
    assert not ran.exists()

    hub.configure({"berth": {"kubeconfigs": {"allowExec": True, "allowFiles": True}}})
    site.restart()
    for name in users:
        until(
            name, lambda: condition(site.api.find(f"{KUEUE}/multikueueclusters/{name}"), "Active")
        )
    assert site.east.agent_token not in hub.process.output()
