"""Keeping certificates good: renewal, rotating the CA, and an operator's own."""

import base64
import hashlib
import json
import shutil
import socket
import ssl
import subprocess

import pytest

from ..sandbox.client import Client
from ..sandbox.cluster import self_sign
from ..sandbox.hub import Hub
from ..sandbox.waiting import until
from .site import HOOKS
from .test_trust import identity_of, link_as_agent


def served_by(hub, name="localhost"):
    """The certificate that a client which is not Berth's is shown."""
    tls = ssl.create_default_context(cafile=hub.folder / "ca.crt")
    with socket.create_connection(("127.0.0.1", hub.port)) as link:
        with tls.wrap_socket(link, server_hostname=name) as secured:
            return ssl.DER_cert_to_PEM_cert(secured.getpeercert(binary_form=True))


def trusted_by_webhooks(cluster):
    hook = cluster.api.call("GET", f"{HOOKS}/mutatingwebhookconfigurations/berth")["webhooks"][0]
    return base64.b64decode(hook["clientConfig"]["caBundle"]).decode()


def rotation(hub):
    return json.loads(hub.ctl("ca", "status", "-o", "json"))


def finish_rotation(hub):
    until("everyone to move", lambda: not rotation(hub)["waitingFor"])
    hub.ctl("ca", "finish")


def test_a_restart_keeps_certificates_that_are_good_and_they_renew_with_none(workspace):
    hub = Hub(workspace)
    before = served_by(hub), hub.admin_conf.read_text()
    hub.process.kill()
    hub.start()
    assert (served_by(hub), hub.admin_conf.read_text()) == before

    brief = Hub(workspace, {"berth": {"certificateLifetime": "6s"}}, name="brief")
    seen = set()
    until("two renewals", lambda: seen.add(served_by(brief)) or len(seen) > 2)
    assert brief.try_ctl("get", "workers").returncode == 0


def test_the_ca_is_rotated_with_agents_connected_and_jobs_running(site):
    hub = site.start(site.east, site.west)
    site.submit("train")
    worker = site.runs("train")
    old = (hub.folder / "ca.crt").read_text()
    old_conf = shutil.copy(hub.admin_conf, site.workspace.folder / "old.conf")
    hub.agents["west"].kill()

    hub.ctl("ca", "rotate")
    assert "under way" in hub.try_ctl("ca", "rotate").stderr
    away = ["worker west: its agent is not connected"]
    until("all but west to move", lambda: rotation(hub)["waitingFor"] == away)
    assert away[0] in hub.try_ctl("ca", "finish").stderr
    hub.agents["west"].start()
    until("west to move", lambda: not rotation(hub)["waitingFor"])
    assert "fetch the new admin.conf" in hub.try_ctl("--config", old_conf, "ca", "finish").stderr
    hub.ctl("ca", "finish")

    new = (hub.folder / "ca.crt").read_text()
    until("the cluster to drop the old one", lambda: trusted_by_webhooks(site.home) == new)
    until("the agent to drop it", lambda: identity_of(site, "east")["authority"] == new)
    assert old not in new and hub.try_ctl("--config", old_conf, "get", "workers").returncode == 1
    # Its connection was made with the old admin's certificate.
    with pytest.raises(OSError):
        hub.api.send("GET", "/v1/workers")
    assert hub.agents["east"].output().count("connected to the hub") == 1

    site.restart(lose=["*.json", "ledger.db*", "*.pem"])
    assert (hub.folder / "ca.crt").read_text() == new
    site.submit("later")
    site.runs("later")
    site.end_pods(worker, "train")
    site.ends("train")
    assert len(site.pods_ever_started("train")) == 1


def test_a_ca_that_nears_its_end_is_rotated_by_the_hub_itself(world):
    hub = world.start(world.east, caLifetime="20s")
    first = (hub.folder / "ca.crt").read_text()
    until("the agent to be rid of it", lambda: first not in identity_of(world, "east")["authority"])
    assert hub.agents["east"].output().count("connected to the hub") == 1
    hub.agents["east"].kill()
    hub.agents["east"].start()
    until(
        "it to dial again", lambda: hub.agents["east"].output().count("connected to the hub") == 2
    )


def test_the_operators_own_ca_can_be_the_hubs(world):
    hub = world.start(world.east)
    folder = world.workspace.folder
    for name in ("ours", "other"):
        self_sign(name, folder / f"{name}.crt", folder / f"{name}.key")
    rotate = ("ca", "rotate", "--cert")
    wrong = hub.try_ctl(*rotate, folder / "ours.crt", "--key", folder / "other.key")
    assert "do not belong together" in wrong.stderr
    admin = hub.folder / "admin.pem"
    assert "is not a CA's" in hub.try_ctl(*rotate, admin, "--key", admin).stderr
    token = hub.ctl("token", "create", "boss", "--role", "admin", "-o", "token").strip()
    assert "only the holder of admin.conf" in hub.try_ctl("--token", token, "ca", "rotate").stderr
    assert "next" not in rotation(hub)

    hub.ctl(*rotate, folder / "ours.crt", "--key", folder / "ours.key")
    finish_rotation(hub)
    assert Client(hub.port, folder / "ours.crt", token).call("GET", "/v1/self")["user"] == "boss"
    hub.api = Client(hub.port, folder / "ours.crt", token)
    hub.join(world.west)


def test_the_operators_certificate_is_shown_to_others_and_followed_as_it_changes(site):
    own = site.workspace.folder / "tls"
    own.mkdir()
    self_sign("first", own / "tls.crt", own / "tls.key")
    hub = site.start(site.east, flags=("--tls-dir", own))
    assert served_by(hub) == (own / "tls.crt").read_text()
    assert served_by(hub, "berth-visibility.kueue-system.svc") != served_by(hub)

    first = served_by(hub)
    (own / "tls.crt").write_text("half written")
    until("its complaint", lambda: "keeps the certificates that it has" in hub.process.output())
    assert served_by(hub) == first
    self_sign("second", own / "tls.crt", own / "tls.key")
    second = (own / "tls.crt").read_text()
    until("the new one", lambda: second in (hub.folder / "ca.crt").read_text())
    assert served_by(hub) == second

    # After a restart the API server must shake hands again, and so must the agent.
    site.restart()
    site.submit("train")
    assert site.runs("train") is site.east


def test_a_scripted_agent_runs_a_job_and_blocks_a_rotation_until_it_stores_the_ca(world):
    """The script sends only the messages that docs/protocol.md specifies."""
    hub = world.start(world.east)
    hub.agents["east"].kill()
    link = link_as_agent(world, "east")

    def exchange(message, answer):
        link.send(json.dumps(message))
        while (reply := json.loads(link.recv()))["type"] != answer:
            assert reply["type"] == "heartbeat"
            link.send('{"type": "heartbeat"}')
        return reply

    hello = {"type": "hello", "oldestVersion": 2, "newestVersion": 2, "agentVersion": "script"}
    assert exchange(hello, "welcome")["version"] == 2
    link.send(json.dumps({"type": "capacity", "afresh": True, "blind": "it is a script"}))
    world.submit("train")
    (order,) = exchange({"type": "inventory", "sync": 1, "last": True, "reports": []}, "orders")[
        "orders"
    ]
    assert order["action"] == "Run" and json.loads(order["manifest"])["kind"] == "Job"
    report = {
        key: order[key] for key in ("uid", "attempt", "apiVersion", "kind", "namespace", "name")
    }
    report |= {"presence": "Present", "outcome": "Succeeded", "podsEnded": True, "succeeded": 1}
    report["status"] = json.dumps({"conditions": [{"type": "Complete", "status": "True"}]})
    link.send(json.dumps({"type": "reports", "reports": [report]}))
    world.ends("train")
    world.await_cpu_used("0")

    hub.ctl("ca", "rotate")
    assert "worker east: its agent has yet to store it" in hub.try_ctl("ca", "finish").stderr
    renewed = exchange({"type": "renew"}, "certificate")
    verify = ["openssl", "verify", "-CAfile", hub.folder / "ca.crt"]
    assert subprocess.run(verify, input=renewed["pem"], text=True).returncode == 0
    digest = hashlib.sha256(renewed["authorities"].encode()).hexdigest()
    link.send(json.dumps({"type": "trusting", "digest": digest}))
    until("the rotation to finish", lambda: hub.try_ctl("ca", "finish").returncode == 0)


def test_an_unused_join_token_holds_up_a_rotation(hub):
    hub.token("east")
    hub.ctl("ca", "rotate")
    assert "worker east: its join token is unused" in hub.try_ctl("ca", "finish").stderr


def test_an_agent_that_is_given_an_earlier_token_again_keeps_its_identity(world):
    hub = world.start()
    first = hub.token("east")
    for starts, token in enumerate((first, None, first)):
        token = token or hub.token("east", "--rejoin")
        agent = hub.start_agent(
            "east", "--join", token, "--kubeconfig", world.east.agent_kubeconfig
        )
        until(
            "it to connect",
            lambda: agent.check_running() or agent.output().count("connected to") > starts,
        )
        agent.kill()
