"""Upgrading from the released commit, whose programs `./dev long upgrade` builds."""

import os
import signal
from pathlib import Path

import pytest

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.hub import BIN, Hub
from ..sandbox.waiting import until
from .test_backup import restore
from .test_job_sets import job_set, part
from .world import note

pytestmark = pytest.mark.long


@pytest.fixture
def bin_directory(workspace):
    """Symbolic links to the released programs, which `upgrade_program` replaces one by one."""
    directory = workspace.folder / "bin"
    directory.mkdir()
    for name in ("berth-hub", "berth-agent", "berthctl"):
        (directory / name).symlink_to(Path(os.environ["BERTH_RELEASED_BIN"], name))
    return directory


def upgrade_program(process):
    """Stops `process` as systemd would, and starts the current build with the same arguments."""
    link = Path(process.command[0])
    assert Path(f"/proc/{process.pid}/exe").resolve() != BIN / link.name
    process.send(signal.SIGTERM)
    assert process.wait() == 0
    link.unlink()
    link.symlink_to(BIN / link.name)
    process.start()


class UpgradeScenario:
    """A finished Job, a running Job, a running JobSet and a pending Job, on a quota of 4 CPUs.

    `environment` is a World or a Site whose hub runs, and `apply` submits manifests to it.
    """

    def __init__(self, environment, apply):
        self.environment = environment
        self.hub, self.worker = environment.hub, environment.east
        apply(*manifests.queues(environment.ns, "4"))
        self.hub.join(self.worker)
        self.run_to_completion("finished")
        # A real number, to check that the manifest's stored digest does not change.
        self.running_manifest = environment.manifest("running", cpu="2", activeDeadlineSeconds=1e5)
        self.running_manifest["metadata"]["annotations"] = {"berth.dev/on-worker-lost": "Fence"}
        group = job_set(environment, "group", part("main"))
        group["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "main"
        apply(self.running_manifest, group)
        environment.runs("running")
        until("two running pods", lambda: len(self.get_running_pod_uids()) == 2)
        environment.submit("pending", cpu="2")
        until("the hub to queue the pending Job", lambda: self.get_job("jobs", "pending"))
        self.expected_jobs = self.summarize_jobs()
        self.expected_pod_uids = self.get_running_pod_uids()
        assert [state for state, *_ in self.expected_jobs] == [
            "Complete",
            "Running",
            "Running",
            "Pending",
        ]

    def run_to_completion(self, name):
        self.environment.submit(name, "sleep 0")
        self.environment.ends(name)
        until(f"{name} to release its quota", lambda: self.environment.cpu_used() in ("0", "3"))

    def get_job(self, resource, name):
        return self.hub.api.find(f"/v1/{resource}/{name}?namespace={self.environment.ns}")

    def get_running_pod_uids(self):
        pods = self.worker.pods(self.environment.ns)
        return {pod["metadata"]["uid"] for pod in pods if pod["status"]["phase"] == "Running"}

    def summarize_jobs(self):
        keys = [
            ("jobs", "finished"),
            ("jobs", "running"),
            ("jobsets", "group"),
            ("jobs", "pending"),
        ]
        jobs = [self.get_job(*key) for key in keys]
        return [(note(job, "state"), note(job, "attempt"), job["metadata"]["uid"]) for job in jobs]

    def assert_jobs_unchanged(self, probe_name):
        """Runs a Job first, which proves that the hub and the agent have reconciled."""
        self.run_to_completion(probe_name)
        assert self.summarize_jobs() == self.expected_jobs
        assert self.get_running_pod_uids() == self.expected_pod_uids
        assert self.environment.cpu_used() == "3"

    def upgrade_hub(self):
        upgrade_program(self.hub.process)
        self.hub.wait_until_serving()
        self.assert_jobs_unchanged("after-hub-upgrade")

    def upgrade_agent(self):
        upgrade_program(self.hub.agents["east"])
        self.assert_jobs_unchanged("after-agent-upgrade")

    def assert_each_job_completes_once(self):
        environment = self.environment
        for name in ("running", "group-main-0"):
            environment.end_pods(self.worker, name)
        environment.ends("running")
        until("the JobSet", lambda: condition(self.get_job("jobsets", "group"), "Completed"))
        environment.runs("pending")
        environment.end_pods(self.worker, "pending")
        environment.ends("pending")
        for name in ("finished", "running", "group-main-0", "pending"):
            assert len(environment.pods_ever_started(name)) == 1, name
        until("all quota to be released", lambda: environment.cpu_used() == "0")


def test_an_upgrade_keeps_direct_jobs_and_user_tokens(world, bin_directory):
    hub = world.hub = Hub(world.workspace, programs=bin_directory)
    scenario = UpgradeScenario(world, hub.apply)
    token = hub.ctl("token", "create", "ci", "--role=user", "-n", world.ns, "-o=token").strip()

    scenario.upgrade_hub()
    scenario.upgrade_agent()

    assert "job.batch/running" in world.ctl("--token", token, "get", "jobs", "-o=name")
    assert hub.try_ctl("--token", token, "-n", "other", "get", "jobs").returncode == 1
    assert hub.apply(scenario.running_manifest) == "job.batch/running unchanged\n"
    scenario.assert_each_job_completes_once()


def test_an_upgrade_keeps_the_jobs_of_a_management_cluster(site, bin_directory):
    flags = ("--kubeconfig", site.home.hub_kubeconfig(), "--install")
    site.hub = Hub(site.workspace, None, *flags, programs=bin_directory)
    scenario = UpgradeScenario(site, site.apply)

    scenario.upgrade_hub()
    scenario.upgrade_agent()

    scenario.assert_each_job_completes_once()


def test_a_backup_of_the_released_hub_is_restored(world, bin_directory):
    hub = world.hub = Hub(world.workspace, programs=bin_directory)
    scenario = UpgradeScenario(world, hub.apply)
    backup = world.workspace.folder / "hub.backup"
    hub.ctl("backup", backup)
    assert restore(backup, hub.folder).returncode == 0

    scenario.upgrade_hub()

    assert (hub.folder / "replaced.db").exists()
    scenario.assert_each_job_completes_once()
