"""What a job needs travels with it."""

import base64
import json

from ..sandbox.cluster import ROOT
from ..sandbox.waiting import until
from .world import note

PROPAGATE = {"berth.dev/propagate": "true"}


def config_map(ns, name, labels=PROPAGATE, **data):
    metadata = {"name": name, "namespace": ns, "labels": labels}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def mounting(**volumes):
    return {"volumes": [{"name": name, **source} for name, source in volumes.items()]}


def data_on(cluster, ns, path):
    return (cluster.api.find(f"/api/v1/namespaces/{ns}/{path}") or {}).get("data")


def test_a_config_map_is_copied_first_shared_and_collected_with_the_last_job(world):
    hub = world.start(world.east)
    pod = mounting(a={"configMap": {"name": "params"}})
    jobs = [world.manifest(name, pod=pod) for name in ("one", "two")]
    hub.apply(*jobs, config_map(world.ns, "params", rate="1"))
    for name in ("one", "two"):
        world.runs(name)
    assert data_on(world.east, world.ns, "configmaps/params") == {"rate": "1"}
    hub.apply(config_map(world.ns, "params", rate="2"), world.manifest("three", pod=pod))
    world.runs("three")
    assert data_on(world.east, world.ns, "configmaps/params") == {"rate": "2"}

    hub.agents["east"].kill()
    hub.agents["east"].start()
    world.ctl("delete", "job", "one", "three")
    assert data_on(world.east, world.ns, "configmaps/params") == {"rate": "2"}
    world.ctl("delete", "job", "two")
    assert data_on(world.east, world.ns, "configmaps/params") is None


def test_copies_past_the_limits_are_named(world):
    hub = world.start(world.east)
    names = [f"part-{number}" for number in range(5)]
    for name in names:
        hub.apply(config_map(world.ns, name, text="x" * 1_000_000))
    world.submit("heavy", pod=mounting(**{name: {"configMap": {"name": name}} for name in names}))
    words = """lacks ConfigMap "part-4" (with it, the job's copies would pass 4 MiB)"""
    world.await_job("heavy", "to say so", lambda job: words in (note(job, "reason") or ""))

    many = mounting(
        **{f"v{number}": {"configMap": {"name": f"c{number}"}} for number in range(257)}
    )
    refused = hub.try_ctl("apply", "-f", "-", stdin=json.dumps(world.manifest("many", pod=many)))
    assert refused.returncode == 1 and "the most is 256" in refused.stderr


def test_what_is_missing_is_named_and_a_worker_that_has_it_is_preferred(world):
    hub = world.start(world.east, world.west)
    world.make_namespace(world.west, {"berth.dev/allow": "true"})
    own = config_map(world.ns, "local", {}, of="west")
    world.west.api.call("POST", f"/api/v1/namespaces/{world.ns}/configmaps", own)
    hub.apply(config_map(world.ns, "local", {}, of="the hub"))
    world.submit("picky", pod=mounting(a={"configMap": {"name": "local"}}))
    assert world.runs("picky", attempt=2) is world.west
    assert 'worker "east" lacks ConfigMap "local"' in world.ctl("describe", "job", "picky")
    world.ctl("delete", "job", "picky")
    assert data_on(world.west, world.ns, "configmaps/local") == {"of": "west"}

    volumes = mounting(
        a={"persistentVolumeClaim": {"claimName": "corpus"}},
        b={"configMap": {"name": "extra", "optional": True}},
    )
    world.submit("stuck", pod=volumes)
    named = [f'"{worker}" lacks PersistentVolumeClaim "corpus"' for worker in ("east", "west")]
    world.await_job("stuck", "to say so", lambda j: ", ".join(named) in (note(j, "reason") or ""))
    assert not world.pods_ever_started("stuck")

    world.submit("early", pod=mounting(a={"configMap": {"name": "late"}}))
    world.await_job("early", "to wait", lambda job: "lacks" in (note(job, "reason") or ""))
    hub.apply(config_map(world.ns, "late", at="last"))
    world.await_job("early", "to run", lambda job: job["status"].get("ready"))


def test_a_workers_own_object_is_never_overwritten(world):
    hub = world.start(world.east)
    world.make_namespace(world.east, {"berth.dev/allow": "true"})
    own = config_map(world.ns, "params", {}, of="east")
    world.east.api.call("POST", f"/api/v1/namespaces/{world.ns}/configmaps", own)
    hub.apply(config_map(world.ns, "params", of="the hub"))
    world.submit("train", pod=mounting(a={"configMap": {"name": "params"}}))
    assert "Berth did not make it" in note(world.ends("train", "Failed"), "reason")
    assert data_on(world.east, world.ns, "configmaps/params") == {"of": "east"}


def test_secrets_travel_only_once_the_operator_allows_it_and_never_reach_the_ledger(site):
    hub = site.start(site.east)
    east, ns = site.east, site.ns
    metadata = {"name": ns, "labels": {"berth.dev/allow": "true"}}
    east.api.call("POST", "/api/v1/namespaces", {"metadata": metadata})
    east.kubectl("apply", "-f", ROOT / "charts/berth-agent/rbac-secrets.yaml")
    role = ("--clusterrole=berth-agent-secrets", "--user=berth-agent")
    east.kubectl("create", "rolebinding", "berth-agent", "-n", ns, *role)
    data = {"key": base64.b64encode(b"very private words").decode()}
    site.apply({**config_map(ns, "key", **data), "kind": "Secret"}, config_map(ns, "params", a="b"))
    pod = mounting(a={"secret": {"secretName": "key"}}, b={"configMap": {"name": "params"}})
    site.submit("train", pod=pod)
    site.await_condition("train", "QuotaReserved", "False", saying='"east" lacks Secret "key"')

    role = ("--clusterrole=berth-hub-propagate", "--serviceaccount=kueue-system:berth-hub")
    site.kubectl("create", "clusterrolebinding", ns, *role)
    hub.configure({"berth": {"propagateSecrets": True}})
    site.restart()
    until("its pod", lambda: site.live_pods(east, "train"))
    assert data_on(east, ns, "secrets/key") == data
    assert data_on(east, ns, "configmaps/params") == {"a": "b"}
    written = b"".join(file.read_bytes() for file in hub.folder.iterdir() if file.is_file())
    assert data["key"].encode() not in written + site.workspace.logs(10000).encode()
    site.delete("train")
    for path in ("secrets/key", "configmaps/params"):
        until(f"{path} to be collected", lambda: data_on(east, ns, path) is None)
    site.kubectl("delete", "clusterrolebinding", ns)
