"""Several replicas of a hub: who leads, what the others do, and what a change of leader costs."""

import base64
import contextlib
import json
import shutil
import signal

import pytest

from ..sandbox import manifests
from ..sandbox.client import UNREACHABLE, Client, condition
from ..sandbox.hub import Hub
from ..sandbox.hub import is_sanitized
from ..sandbox.load import Load
from ..sandbox.replicas import LEASE, Replicas
from ..sandbox.waiting import until
from ..sandbox.relay import Relay

# Within a test, no one takes over unless the Lease is given up.
PATIENT = {"leaderElection": {"leaseDuration": "1h", "renewDeadline": "50m"}}
HASTY = {"leaderElection": {"leaseDuration": "6s", "renewDeadline": "5s", "retryPeriod": "1s"}}


@pytest.fixture
def start(site):
    """Two replicas, of which the first leads."""
    with contextlib.ExitStack() as stack:

        def started(*workers, cpu="4", settings=None):
            replicas = Replicas(site.workspace, site.home, settings or {})
            stack.callback(replicas.close)
            site.hub, _ = replicas.add(), replicas.add()
            site.apply(*manifests.queues(site.ns, cpu))
            for worker in workers:
                site.hub.join(worker)
            return replicas

        yield started


def term(site):
    return int(site.api.call("GET", LEASE)["metadata"]["annotations"]["berth.dev/term"])


def submit_once_let_in(site, name):
    """The balancer takes a moment to stop choosing a replica that has gone."""

    def created():
        with contextlib.suppress(*UNREACHABLE):
            return site.submit(name)

    return until("a Job to be let in", created)


def await_leader(replicas, hub):
    def leads():
        with contextlib.suppress(*UNREACHABLE):
            return (
                replicas.leader() is hub and b"berth_leader 1" in hub.api.send("GET", "/metrics")[1]
            )

    until("the other replica to lead", leads)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "paused"])
def test_admissions_go_on_within_20_s_and_no_job_is_lost_or_run_twice(site, start, fault):
    replicas = start(site.east, site.west, settings={"berth": {"replicas": 2}})
    first, second = replicas.hubs
    for name in ("long", "waits"):
        site.submit(name, cpu="2100m")
    worker = site.runs("long")
    load = Load(site.home, [site.east, site.west], site.ns)
    until("some load", lambda: len(load.started()) > 8)

    first.process.send(fault)
    assert load.seconds_to_next_start() < 20 or is_sanitized()
    assert replicas.leader() is second

    if fault == signal.SIGSTOP:
        first.process.send(signal.SIGCONT)
        until("the old leader to stand by", lambda: "standing by" in first.process.output())
        assert "leads no more" in first.process.output()
    else:
        first.process.wait()
        first.start()
    load.seconds_to_next_start()
    assert replicas.leader() is second

    # Back to the first, whose ledger has missed a term.
    second.process.send(signal.SIGTERM)
    assert second.process.wait() == 0
    await_leader(replicas, first)
    load.seconds_to_next_start()
    load.stop()
    assert "waits" not in load.started()
    site.end_pods(worker, "long")
    site.end_pods(site.runs("waits"), "waits")
    until(
        "all to complete",
        lambda: all(condition(job, "Complete") for job in site.home.jobs(site.ns)),
    )
    assert load.started() == sorted(job["metadata"]["name"] for job in site.home.jobs(site.ns))
    site.charged("0")


def test_a_new_leader_waits_for_a_worker_that_it_has_not_heard_from(site, start):
    replicas = start(site.east, settings=PATIENT)
    first, second = replicas.hubs
    site.submit("train")
    site.runs("train")
    first.join(site.west)
    first.agents["east"].kill()
    first.process.send(signal.SIGTERM)
    await_leader(replicas, second)
    site.hub = second
    submit_once_let_in(site, "later")
    assert site.runs("later") is site.west and site.cpu_used() == "2"

    site.end_pods(site.east, "train")
    first.agents["east"].start()
    site.ends("train")
    assert len(site.pods_ever_started("train")) == 1


def test_a_standby_passes_callers_on_as_who_they_are(site, start):
    replicas = start(settings=PATIENT)
    leader, standby = replicas.hubs
    token = leader.token("east")
    through = ("--hub-url", f"https://127.0.0.1:{standby.port}")
    leader.start_agent(
        "east", "--join", token, *through, "--kubeconfig", site.east.agent_kubeconfig
    )
    leader.await_ready("east")
    site.submit("train", "seq 50000")
    site.ends("train")
    local = ("--config", standby.folder / "local.conf", "-n", site.ns)
    assert standby.ctl(*local, "logs", "train").split() == [str(n) for n in range(1, 50001)]

    authority = standby.folder / "ca.crt"
    user = Client(standby.port, authority, site.home.service_account(site.ns, "kim"))
    assert user.call("GET", "/v1/self")["user"] == f"system:serviceaccount:{site.ns}:kim"
    assert [user.send("GET", path)[0] for path in ("/v1/workers", "/metrics")] == [403, 403]
    assert b"berth_leader 0" in standby.api.send("GET", "/metrics")[1]
    assert b"kueue_" not in standby.api.send("GET", "/metrics")[1]

    # A caller cannot name another, on the first request of a connection or on a later one.
    claim = {"Berth-Caller": base64.b64encode((leader.folder / "admin.pem").read_bytes()).decode()}
    for hub in replicas.hubs:
        link = Client(hub.port, authority).connect()
        for path, status in (("/ui/icon.svg", 200), ("/v1/self", 401)):
            link.request("GET", path, headers=claim)
            assert (reply := link.getresponse()).status == status and reply.read()


def test_a_standby_answers_the_webhooks_while_no_one_leads(site, start):
    replicas = start(site.east, settings=PATIENT)
    replicas.hubs[0].process.kill()
    spec = submit_once_let_in(site, "train")["spec"]
    assert spec["suspend"] and spec["managedBy"] == "kueue.x-k8s.io/multikueue"
    assert replicas.leader() is replicas.hubs[0]

    # Its own Lease has an hour to run.
    before = term(site)
    replicas.hubs[0].start()
    site.runs("train")
    assert replicas.leader() is replicas.hubs[0] and term(site) > before


def test_with_several_replicas_direct_jobs_are_refused_and_told_why(site, start):
    hub = start(settings=PATIENT).hubs[0]
    until(
        "the leader to know of the other",
        lambda: "1 replica standing by" in hub.try_ctl("doctor").stdout,
    )
    refusal = hub.try_ctl("apply", "-f", "-", stdin=json.dumps(site.manifest("direct")))
    assert refusal.returncode == 1 and "several replicas" in refusal.stderr
    assert "kubectl" in refusal.stderr and hub.api.items("/v1/jobs") == []
    assert "configured" in hub.apply(manifests.queues(site.ns, "8")[1])


def test_of_two_copies_of_one_data_folder_only_the_later_leads(site):
    hub = site.start(settings=PATIENT)
    shutil.copytree(
        hub.folder, site.workspace.folder / "copy", ignore=shutil.ignore_patterns("ledger.db*")
    )
    copy = Hub(site.workspace, PATIENT, "--kubeconfig", site.home.hub_kubeconfig(), name="copy")
    taken = term(site)
    until("the first to stand by", lambda: "standing by" in hub.process.output())
    site.submit("train")
    site.runs("train")
    assert term(site) == taken and "leads no more" not in copy.process.output()
    copy.process.kill()


def test_a_leader_whose_lease_is_deleted_makes_it_again(site, start):
    replicas = start()
    before = term(site)
    site.api.call("DELETE", LEASE)
    until("the Lease", lambda: site.api.find(LEASE))
    assert term(site) == before and replicas.leader() is replicas.hubs[0]


def test_every_replica_follows_a_rotation_of_the_ca(site, start):
    replicas = start(site.east, settings=PATIENT)
    leader, standby = replicas.hubs
    old = (standby.folder / "ca.crt").read_text()
    leader.ctl("ca", "rotate")
    until("all to move", lambda: not leader.api.call("GET", "/v1/ca")["waitingFor"])
    until("it to finish", lambda: leader.try_ctl("ca", "finish").returncode == 0)
    until("the standby to follow", lambda: old not in (standby.folder / "ca.crt").read_text())
    leader.process.send(signal.SIGTERM)
    leader.process.wait()
    submit_once_let_in(site, "train")
    assert site.runs("train") is site.east and replicas.leader() is standby


def test_a_finished_jobs_logs_outlive_a_failover(site, start):
    replicas = start(site.east, settings=PATIENT)
    first, second = replicas.hubs
    site.submit("train", "echo hello")
    site.ends("train")
    first.process.send(signal.SIGTERM)
    await_leader(replicas, second)
    site.hub = second
    submit_once_let_in(site, "later")
    site.runs("later")
    assert second.ctl("-n", site.ns, "logs", "train") == "hello\n"


def test_a_leader_that_is_cut_off_leaves_its_successors_jobs_alone(site):
    """It has not heard of another replica, so it goes on, and so does the agent inside it."""
    folder = site.workspace.folder / "kubeconfigs"
    folder.mkdir()
    shutil.copy(site.east.agent_kubeconfig, folder / "east.kubeconfig")
    flags = ("--kubeconfig-dir", folder)
    with Relay(site.home.port) as relay:
        first = site.start(settings=HASTY, flags=flags, port=relay.port, cpu="1")
        for name in ("runs", "waits"):
            site.submit(name, cpu="1")
        site.runs("runs")
        site.waits("waits")
        relay.swallowing = True
        flags += ("--kubeconfig", site.home.hub_kubeconfig(), "--install")
        site.hub = Hub(site.workspace, HASTY, *flags, name="second")
        until("the second to lead", lambda: "leads in term" in site.hub.process.output())
        until("its webhooks", lambda: site.hub.api.send("GET", "/readyz")[0] == 200)
        site.set_quota("4")
        site.runs("waits")
        until(
            "the first to see it",
            lambda: b'unknown_jobs{worker="east"} 1' in first.api.send("GET", "/metrics")[1],
        )
        site.end_pods(site.east, "waits")
        assert (
            condition(site.ends("waits"), "Complete") and len(site.pods_ever_started("waits")) == 1
        )
        first.process.kill()


def test_a_leader_that_is_deposed_and_told_to_stop_at_once_stops(start):
    replicas = start(settings=HASTY | {"berth": {"replicas": 2}})
    first, second = replicas.hubs
    first.process.send(signal.SIGSTOP)
    await_leader(replicas, second)
    first.process.send(signal.SIGTERM)
    first.process.send(signal.SIGCONT)
    assert first.process.wait() == 0


def test_what_only_one_ledger_would_have_is_refused_or_named(site):
    folder = site.workspace.folder / "kubeconfigs"
    folder.mkdir()
    shutil.copy(site.east.agent_kubeconfig, folder / "east.kubeconfig")
    hub = site.start(flags=("--kubeconfig-dir", folder))
    hub.apply(site.manifest("direct"))
    Hub(site.workspace, {}, "--kubeconfig", site.home.hub_kubeconfig(), name="second")
    until("a warning", lambda: "would leave 1 direct job behind" in hub.try_ctl("doctor").stdout)
    assert "make it a MultiKueueCluster" in hub.try_ctl("worker", "cordon", "east").stderr
