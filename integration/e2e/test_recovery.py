"""A hub with a management cluster, when it is killed, loses its ledger, or loses that cluster."""

import shutil
import signal

import pytest

from ..sandbox import manifests
from ..sandbox.waiting import until


@pytest.mark.parametrize("lose", [[], ["ledger.db*"], ["*"]], ids=["nothing", "ledger", "folder"])
def test_a_killed_hub_restarts_no_job_whatever_it_has_lost(site, lose):
    hub = site.start(cpu="5")
    site.submit("in-place")
    site.runs("in-place")
    hub.join(site.east)
    for name in ("remote", "ends-meanwhile", "deleted-meanwhile"):
        site.submit(name)
        site.runs(name)
    hub.apply(site.manifest("direct"))
    until("the direct job's pod", lambda: site.live_pods(site.east, "direct"))
    for name, cpu in (("older", "2"), ("newer", "2")):
        site.submit(name, cpu=cpu)
        site.waits(name)

    hub.process.kill()
    site.end_pods(site.east, "ends-meanwhile")
    site.delete("deleted-meanwhile")
    site.restart(lose)
    site.ends("ends-meanwhile")
    site.runs("older")
    until("the orphan to go", lambda: "deleted-meanwhile" not in site.left_on(site.east))
    site.charged("5")
    site.waits("newer")
    site.end_pods(site.east, "remote")
    site.end_pods(site.home, "in-place")
    site.ends("remote")
    site.runs("newer")
    for name in ("in-place", "remote", "ends-meanwhile", "direct", "older"):
        assert len(site.pods_ever_started(name)) == 1


def test_an_old_ledger_neither_runs_a_job_again_nor_revives_a_worker(site):
    hub = site.start(site.east, site.west, cpu="0")
    for name in ("runs", "finishes"):
        site.submit(name)
        site.waits(name, "ExceedsMaxQuota")
    hub.process.send(signal.SIGTERM)
    hub.process.wait()
    backup = shutil.copytree(hub.folder, site.workspace.folder / "backup")
    hub.start()
    hub.ctl("worker", "remove", "west")
    hub.agents["west"].wait()
    site.set_quota("2")
    site.runs("runs")
    site.end_pods(site.runs("finishes"), "finishes")
    site.ends("finishes")

    hub.process.kill()
    shutil.rmtree(hub.folder)
    backup.rename(hub.folder)
    hub.start()
    hub.agents["west"].start()
    assert hub.agents["west"].wait() == 1
    hub.await_ready("east")
    site.charged("1")
    site.end_pods(site.east, "runs")
    site.ends("runs")
    assert [len(site.pods_ever_started(name)) for name in ("runs", "finishes")] == [1, 1]


def test_a_spent_join_token_stays_spent_when_the_ledger_is_lost(site):
    hub = site.start()
    token = hub.token("east")
    hub.start_agent("east", "--join", token, "--kubeconfig", site.east.agent_kubeconfig)
    hub.await_ready("east")
    site.restart(lose=["*"])
    thief = hub.start_agent("thief", "--join", token, "--kubeconfig", site.west.agent_kubeconfig)
    assert thief.wait() == 1 and "has already been used" in thief.output()
    hub.await_ready("east")


def test_while_the_cluster_is_down_its_jobs_stay_as_they_are_and_direct_jobs_go_on(site):
    hub = site.start(site.east, cpu="2", settings={"berth": {"keepFinishedFor": "0s"}})
    site.submit("ends", cpu="2")
    site.runs("ends")
    site.submit("waits")
    site.waits("waits")
    with site.home.api_server_down():
        until("the hub to notice", lambda: "stay as they are" in hub.process.output())
        site.end_pods(site.east, "ends")
        hub.apply(site.manifest("direct"))
        until("the direct job's pod", lambda: site.live_pods(site.east, "direct"))
        assert "cannot reach its management" in hub.ctl("-n", site.ns, "describe", "job", "waits")
        assert sorted(job["metadata"]["name"] for job in site.east.jobs(site.ns)) == [
            "direct",
            "ends",
        ]
    site.ends("ends")
    site.runs("waits")
    until("the copy to be collected", lambda: "ends" not in site.left_on(site.east))


def test_a_data_folder_is_not_used_with_another_truth_than_its_own(site):
    hub = site.start()
    hub.process.kill()
    with_cluster = hub.process.command
    hub.process.command = with_cluster[: with_cluster.index("--kubeconfig")]
    hub.process.start()
    assert hub.process.wait() == 1 and "give --kubeconfig" in hub.process.output()

    shutil.rmtree(hub.folder)
    hub.start()
    hub.apply(*manifests.queues("default", "1"))
    hub.process.kill()
    hub.process.command = with_cluster
    hub.process.start()
    assert hub.process.wait() == 1 and "is another hub's" in hub.process.output()
    site.kubectl("delete", "secret", "berth-hub-identity", "-n", "kueue-system")
    hub.process.start()
    assert hub.process.wait() == 1 and "queues, workers or jobs of its own" in hub.process.output()


def test_an_old_ledger_starts_nothing_that_has_since_been_stopped_and_ousts_no_namesake(site):
    hub = site.start(cpu="2")
    site.submit("evicted", cpu="2")
    site.runs("evicted")
    hub.apply(site.manifest("namesake", cpu="2"))
    hub.process.send(signal.SIGTERM)
    hub.process.wait()
    backup = shutil.copytree(hub.folder, site.workspace.folder / "backup")
    hub.start()
    hub.ctl("-n", site.ns, "delete", "job", "namesake")
    site.edit_workload("evicted", active=False)
    site.submit("namesake", cpu="2")
    site.runs("namesake")
    site.edit_workload("evicted", active=True)
    site.waits("evicted")

    hub.process.kill()
    shutil.rmtree(hub.folder)
    backup.rename(hub.folder)
    hub.start()
    until("the old attempt to be let go", lambda: site.cpu_used() == "2")
    site.waits("evicted")
    assert [len(site.pods_ever_started(name)) for name in ("evicted", "namesake")] == [1, 1]


def test_with_no_ledger_a_job_on_a_worker_whose_kubeconfig_is_missing_is_waited_for(site):
    folder = site.workspace.folder / "kubeconfigs"
    folder.mkdir()
    for worker in (site.east, site.west):
        shutil.copy(worker.agent_kubeconfig, folder / worker.name)
    hub = site.start(flags=("--kubeconfig-dir", folder))
    site.submit("train")
    worker = site.runs("train")
    hub.process.kill()
    (folder / worker.name).unlink()
    site.restart(lose=["ledger.db*"])
    site.submit("later")
    assert site.runs("later") is not worker and site.cpu_used() == "2"
    assert site.job("train")["status"]["active"] == 1
    shutil.copy(worker.agent_kubeconfig, folder / worker.name)
    site.end_pods(worker, "train")
    site.ends("train")
    assert len(site.pods_ever_started("train")) == 1


def test_with_no_ledger_a_worker_whose_object_is_gone_can_join_again_and_keep_its_jobs(site):
    hub = site.start(site.east)
    site.submit("train")
    site.runs("train")
    hub.process.kill()
    hub.agents["east"].kill()
    site.home.kubectl("delete", "worker", "east")
    site.restart(lose=["ledger.db*"])
    assert site.cpu_used() == "1"
    hub.join(site.east)
    site.end_pods(site.east, "train")
    site.ends("train")
    assert len(site.pods_ever_started("train")) == 1
