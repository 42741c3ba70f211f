"""Who may join, and what an agent may do once it has."""

import base64
import json
import shutil
import time

import pytest
import websocket

from ..sandbox.client import Client
from ..sandbox.waiting import until
from .world import note


def identity_of(world, name):
    return json.loads((world.workspace.folder / f"agent-{name}/identity.json").read_text())


def client_as_agent(world, name):
    pem = world.workspace.folder / f"{name}.pem"
    key = (world.workspace.folder / f"agent-{name}/key.pem").read_text()
    pem.write_text(identity_of(world, name)["certificate"] + key)
    return Client(world.hub.port, world.hub.folder / "ca.crt", certificate=pem)


def link_as_agent(world, name):
    return websocket.create_connection(
        f"wss://127.0.0.1:{world.hub.port}/v1/agent",
        sslopt={"context": client_as_agent(world, name).tls},
        http_no_proxy=["127.0.0.1"],
        timeout=30,
    )


def altered(token, **changes):
    fields = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    return "berth1." + base64.urlsafe_b64encode(json.dumps({**fields, **changes}).encode()).decode()


def test_an_agent_cannot_report_on_another_workers_job(world):
    hub = world.start(world.east, world.west)
    world.submit("train")
    assert world.runs("train") is world.east
    before = world.job("train")
    hub.agents["west"].kill()

    # The test takes the place of west's agent, with east's receipt in hand.
    link = link_as_agent(world, "west")
    about = {"uid": before["metadata"]["uid"], "apiVersion": "batch/v1", "kind": "Job"}
    about |= {"namespace": world.ns, "name": "train", "status": '{"succeeded": 1}'}
    about["receipt"] = world.east.jobs(world.ns)[0]["metadata"]["annotations"]["berth.dev/receipt"]
    claims = [
        {**about, "attempt": attempt, "presence": presence, "outcome": "Failed", "podsEnded": True}
        for attempt in (1, 2)
        for presence in ("Present", "Refused", "Vanished", "Gone")
    ]
    for message in (
        {"type": "hello", "oldestVersion": 2, "newestVersion": 2},
        {"type": "inventory", "sync": 1, "last": True, "reports": claims},
        {"type": "reports", "reports": claims},
        {"type": "renew"},
    ):
        link.send(json.dumps(message))
    # The certificate comes after the claims have been dealt with, and a read after any commit.
    while (message := json.loads(link.recv()))["type"] != "certificate":
        assert message["type"] in ("welcome", "heartbeat")
    assert world.job("train") == before and world.cpu_used() == "1"
    assert 'ignored a report from worker "west"' in hub.process.output()

    link.send("{not json")
    while (message := json.loads(link.recv()))["type"] != "goodbye":
        assert message["type"] == "heartbeat"
    world.end_pods(world.east, "train")
    assert note(world.ends("train"), "worker") == "east"


@pytest.mark.parametrize(
    "spoil, words",
    [
        (lambda token: altered(token, secret="guessed"), "the join token is not valid"),
        (lambda token: altered(token, worker="west"), "the join token is not valid"),
        (lambda token: altered(token, ca="0" * 64), "its certificate is not trusted"),
        (lambda token: token[:-20], "the join token is damaged or cut short"),
    ],
    ids=["forged-secret", "another-worker", "another-hub", "cut-short"],
)
def test_a_bad_token_is_refused_and_spends_nothing(world, spoil, words):
    hub = world.start()
    token, _ = hub.token("east"), hub.token("west")
    kubeconfig = ("--kubeconfig", world.east.agent_kubeconfig)
    refused = hub.start_agent("refused", "--join", spoil(token), *kubeconfig)
    assert refused.wait() == 1 and words in refused.output()
    assert (
        world.readiness(world.east)["reason"]
        == world.readiness(world.west)["reason"]
        == "NotJoined"
    )
    hub.start_agent("east", "--join", token, *kubeconfig)
    hub.await_ready("east")


def test_a_token_works_once_and_is_kept_nowhere(world):
    hub = world.start(world.east)
    command = hub.agents["east"].command
    token = command[command.index("--join") + 1]
    second = hub.start_agent("second", "--join", token, "--kubeconfig", world.west.agent_kubeconfig)
    assert second.wait() == 1 and "has already been used" in second.output()
    assert world.readiness(world.east)["reason"] == "Ready"

    secret = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["secret"]
    for file in filter(lambda path: path.is_file(), world.workspace.folder.rglob("*")):
        for text in (token, secret, world.east.agent_token):
            assert text.encode() not in file.read_bytes(), file
    for file in [*hub.folder.iterdir(), *(world.workspace.folder / "agent-east").iterdir()]:
        assert file.stat().st_mode & 0o077 == 0, file


def test_an_idle_worker_is_clear_by_the_time_that_it_is_removed(world):
    hub = world.start(world.east)
    world.submit("done", "sleep 0")
    world.ends("done")
    hub.ctl("worker", "remove", "east")
    assert world.left_on(world.east) == [] and hub.api.items("/v1/workers") == []
    assert hub.agents["east"].wait() == 1


def test_removing_a_busy_worker_by_force_revokes_its_agent_at_once(world):
    hub = world.start(world.east)
    world.submit("done", "sleep 0")
    world.submit("train")
    world.ends("done")
    world.runs("train")
    refusal = hub.try_ctl("worker", "remove", "east")
    assert refusal.returncode == 1 and "still runs 1 job" in refusal.stderr

    hub.join(world.west)
    assert hub.ctl("worker", "remove", "east", "--force") == 'worker.berth.dev "east" deleted\n'
    assert client_as_agent(world, "east").send("GET", "/v1/agent")[0] == 401
    assert hub.agents["east"].wait() == 1 and "was removed" in hub.agents["east"].output()
    assert world.left_on(world.east) == []
    assert world.runs("train", attempt=2) is world.west
    assert len(world.pods_ever_started("done")) == 1


def test_an_agent_renews_its_certificate_and_dials_with_the_new_one(world):
    hub = world.start(world.east, agentCertificateLifetime="9s")
    folder = world.workspace.folder
    shutil.copytree(folder / "agent-east", folder / "agent-stale")

    def stale_is_refused():
        try:
            return not client_as_agent(world, "stale").send("GET", "/v1/agent")
        except OSError:
            return True

    until("the first certificate to expire", stale_is_refused)
    assert identity_of(world, "east")["certificate"] != identity_of(world, "stale")["certificate"]
    hub.agents["east"].kill()
    world.await_readiness(world.east, "Disconnected")
    hub.agents["east"].start()
    hub.await_ready("east")
    late = hub.start_agent("stale", "--kubeconfig", world.east.agent_kubeconfig)
    assert late.wait() == 1 and "certificate expired at" in late.output()


def test_a_renewal_that_is_overdue_comes_first_on_a_new_link(world):
    hub = world.start(world.east, agentCertificateLifetime="45s")
    hub.agents["east"].kill()
    first, due = identity_of(world, "east")["certificate"], time.time() + 16
    until("a third of the certificate's life to pass", lambda: time.time() > due)
    hub.agents["east"].start()
    world.submit("train")
    world.runs("train")
    assert identity_of(world, "east")["certificate"] != first


def test_an_agent_pointed_at_another_cluster_does_not_take_its_jobs_for_gone(world):
    hub = world.start(world.east)
    world.submit("train")
    world.runs("train")
    hub.agents["east"].kill()
    hub.start_agent("east", "--kubeconfig", world.west.agent_kubeconfig)
    until("it to say so", lambda: "another cluster" in world.readiness(world.east)["message"])
    assert note(world.job("train"), "attempt") == "1" and world.left_on(world.west) == []
