"""Who may do what through the hub's API, and the audit log of it."""

import json

from ..sandbox import manifests
from ..sandbox.waiting import until
from .site import KUEUE


def audited(hub, file="audit.log"):
    lines = map(json.loads, (hub.folder / file).read_text().splitlines())
    return [(e["user"], e["verb"], e["kind"], e["name"], e["result"].split(":")[0]) for e in lines]


def applying(hub, credential, *objects):
    text = "\n".join(map(json.dumps, objects))
    return hub.try_ctl(*credential, "apply", "-f", "-", stdin=text)


def test_tokens_are_limited_by_role_and_namespace_and_can_be_revoked(hub):
    def token(name, role, *flags):
        return (
            "--token",
            hub.ctl("token", "create", name, "--role", role, "-o", "token", *flags).strip(),
        )

    viewer, user = token("viewer", "viewer"), token("ml-user", "user", "--namespaces", "ml,nlp")
    lead = token("ml-lead", "admin", "-n", "ml")
    flavor, queue, local = manifests.queues("ml", "4")
    for credential, objects, allowed in [
        (viewer, [manifests.job("ml", "a")], False),
        (user, [manifests.job("ml", "b"), manifests.job("other", "b")], False),
        (user, [manifests.job("ml", "c")], True),
        (user, [local], False),
        (lead, [local], True),
        (lead, [queue], False),
        (token("root", "admin"), [flavor], True),
    ]:
        done = applying(hub, credential, *objects)
        assert (done.returncode == 0, "may not" in done.stderr) == (allowed, not allowed)
    assert hub.ctl(*viewer, "get", "jobs", "-A", "-o", "name") == "job.batch/c\n"
    hub.ctl(*user, "get", "clusterqueues")
    for words in (
        "get jobs -A",
        "describe job c",
        "worker add east",
        "token list",
        "token revoke root",
    ):
        for credential in (user, lead):
            assert "may not" in hub.try_ctl(*credential, *words.split()).stderr
    hub.ctl(*user, "-n", "ml", "delete", "job", "c")

    hub.ctl("token", "revoke", "ml-user")
    hub.process.kill()
    hub.start()
    assert "has been revoked" in hub.try_ctl(*user, "-n", "ml", "get", "jobs").stderr
    assert [line.split()[:3] for line in hub.ctl("token", "list").splitlines()[1:]] == [
        ["ml-lead", "admin", "ml"],
        ["root", "admin", "<all>"],
        ["viewer", "viewer", "<all>"],
    ]
    for entry in [
        ("ml-user", "apply", "Job", "c", "created"),
        ("ml-user", "delete", "Job", "c", "deleted"),
        ("admin", "delete", "Token", "ml-user", "revoked"),
    ]:
        assert entry in audited(hub)
    assert ("viewer", "apply", "Job", "a", "forbidden") in audited(hub, "refusals.log")
    assert "must not be empty" in hub.try_ctl("--token", "", "get", "jobs").stderr
    kept = (
        b"".join(file.read_bytes() for file in hub.folder.iterdir()) + hub.process.output().encode()
    )
    assert viewer[1].encode() not in kept


def test_a_token_comes_as_a_config_file_and_expires(hub):
    config = hub.workspace.folder / "user.conf"
    config.write_text(hub.ctl("token", "create", "kim", "--role=viewer"))
    hub.ctl("--config", config, "get", "jobs")
    assert "already a token" in hub.try_ctl("token", "create", "kim", "--role=user").stderr
    brief = hub.ctl("token", "create", "brief", "--role=user", "--ttl=1s", "-o=token").strip()
    until(
        "it to expire", lambda: "expired at" in hub.try_ctl("--token", brief, "get", "jobs").stderr
    )
    assert "bearer token" in hub.try_ctl("--config", hub.folder / "user.conf", "get", "jobs").stderr


def test_a_change_that_cannot_be_audited_is_not_made(hub):
    hub.process.kill()
    (hub.folder / "audit.log").unlink()
    (hub.folder / "audit.log").symlink_to("/dev/full")
    hub.start()
    assert applying(hub, [], manifests.job("default", "unseen")).returncode == 1
    assert hub.process.wait() == 1 and "audit.log: No space left" in hub.process.output()
    (hub.folder / "audit.log").unlink()
    hub.start()
    assert not hub.api.items("/v1/jobs")


def test_the_clusters_rbac_governs_berthctl(site):
    hub = site.start()
    kubeconfig = site.home.write_kubeconfig("kim", site.home.service_account(site.ns, "kim"))
    kim = ("--config", hub.folder / "user.conf", "--kubeconfig", kubeconfig, "-n", site.ns)

    def grant(name, group, resource, *verbs):
        rule = {"apiGroups": [group], "resources": [resource], "verbs": verbs}
        metadata = {"name": name, "namespace": site.ns}
        site.apply(
            {
                "apiVersion": "rbac.authorization.k8s.io/v1",
                "kind": "Role",
                "metadata": metadata,
                "rules": [rule],
            }
        )
        site.kubectl(
            "create", "rolebinding", name, f"--role={name}", f"--serviceaccount={site.ns}:kim"
        )

    assert "does not accept this token" in hub.try_ctl("--token", "forged", "get", "jobs").stderr
    assert "may not list jobs.batch" in hub.try_ctl(*kim, "get", "jobs").stderr
    assert "kubectl create token" in hub.try_ctl("token", "list").stderr
    site.submit("queued")
    site.runs("queued")
    grant("jobs", "batch", "jobs", "*")
    until("her grant", lambda: "queued" in hub.try_ctl(*kim, "get", "jobs").stdout)
    assert "in all namespaces" in hub.try_ctl(*kim, "get", "jobs", "-A").stderr
    direct = site.manifest("direct")
    assert "may not create directjobs.berth.dev" in applying(hub, kim, direct).stderr
    grant("direct", "berth.dev", "directjobs", "create")
    until("her grant", lambda: applying(hub, kim, direct).returncode == 0)
    assert "may not delete directjobs" in hub.try_ctl(*kim, "delete", "job", "direct").stderr
    hub.ctl(*kim, "delete", "job", "queued")
    assert not site.job("queued")

    spare = manifests.kueue("LocalQueue", "spare", {"clusterQueue": "team"}, site.ns)
    assert "may not create localqueues" in applying(hub, kim, spare).stderr
    grant("queues", "kueue.x-k8s.io", "localqueues", "create", "patch")
    until("her grant", lambda: applying(hub, kim, spare).returncode == 0)
    name = f"system:serviceaccount:{site.ns}:kim"
    assert (name, "apply", "Job", "direct", "created") in audited(hub)
    assert (name, "delete", "Job", "queued", "deleted") in audited(hub)
    assert (name, "apply", "LocalQueue", "spare", "created") in audited(hub)


def test_berthctl_writes_queues_to_the_cluster_which_is_their_truth(site):
    hub = site.start(cpu=None)
    objects = [*manifests.queues(site.ns, "4"), site.manifest("train")]
    homeless = manifests.kueue("LocalQueue", "main", {"clusterQueue": "team"}, "nowhere")
    assert "nothing was applied" in applying(hub, [], *objects, homeless).stderr
    assert not site.queue() and not hub.api.items("/v1/jobs")
    assert hub.apply(*objects).count("created") == 4
    assert hub.apply(*objects).count("unchanged") == 4
    assert "configured" in hub.apply(manifests.queues(site.ns, "8")[1])
    quota = site.queue()["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]
    assert quota["nominalQuota"] == "8"
    hub.ctl("-n", site.ns, "delete", "job/train", "cq/team", "rf/standard")
    until("them to go", lambda: not site.queue() and not site.api.items(f"{KUEUE}/resourceflavors"))
