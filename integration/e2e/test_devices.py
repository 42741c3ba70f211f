"""DRA, with the real claim controller and scheduler, and ResourceSlices that the tests write."""

import json

import pytest

from ..sandbox.waiting import until
from .any_job import PREEMPTS, AnyJob
from .nodes import GPU
from .operators import example
from .test_job_sets import job_set, part
from .way import WAYS, cluster_queue

API, DRIVER = "/apis/resource.k8s.io/v1", "gpu.nvidia.com"
SETTINGS = {"resources": {"deviceClassMappings": [{"name": GPU, "deviceClassNames": [DRIVER]}]}}
WHOLE_GPUS = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == 'gpu'"


@pytest.fixture
def publish(site):
    """Gives a cluster's spot node so many GPUs, and one device of another type."""
    made = []

    def add(cluster, count):
        node = f"{cluster.name}-spot"
        types = ["gpu"] * count + ["mig"]
        devices = [
            {"name": f"d{i}", "attributes": {"type": {"string": t}}} for i, t in enumerate(types)
        ]
        pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
        specs = {
            "deviceclasses": {"selectors": [{"cel": {"expression": WHOLE_GPUS}}]},
            "resourceslices": {
                "driver": DRIVER,
                "nodeName": node,
                "pool": pool,
                "devices": devices,
            },
        }
        for kind, spec in specs.items():
            cluster.api.call("POST", f"{API}/{kind}", {"metadata": {"name": DRIVER}, "spec": spec})
            made.append((cluster, f"{API}/{kind}/{DRIVER}"))

    yield add
    for cluster, path in made:
        claims = f"{API}/namespaces/{site.ns}/resourceclaims"
        cluster.api.call("DELETE", path)
        until("the claims to go", lambda: not cluster.api.items(claims))


def started(site, name, gpus):
    way = AnyJob(site, name, site.east)
    queue = cluster_queue("team", {"standard": {"cpu": "8", GPU: gpus}}, **PREEMPTS)
    way.start(queue, settings=SETTINGS)
    return way


def on_devices(way):
    template, job = example("kinds/devices.yaml", way.ns)
    job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "team"
    return template, json.loads(json.dumps(job).replace('"30"', '"infinity"'))


def templates(cluster, ns):
    return cluster.api.items(f"{API}/namespaces/{ns}/resourceclaimtemplates")


@pytest.mark.parametrize("name", WAYS)
def test_devices_count_against_quota_and_their_template_travels(site, publish, name):
    way = started(site, name, "5")
    publish(way.cluster, 8)
    template, job = on_devices(way)
    way.create(job)
    way.waits("on-devices", 'ResourceClaimTemplate "two-gpus" does not exist')
    way.hub.apply(template) if way.direct else site.apply(template)
    way.runs("on-devices", pods=2)
    assert way.used() == {f"standard/{GPU}": "4"} and len(templates(way.cluster, way.ns)) == 1

    urgent = json.loads(json.dumps(job).replace("on-devices", "urgent"))
    urgent["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = "high"
    way.create(urgent)
    way.runs("urgent", pods=2)
    way.waits("on-devices", f"needs 4 {GPU}")
    for one in ("on-devices", "urgent"):
        way.delete(one)
    until("the quota", lambda: way.used() == {})
    assert len(templates(way.cluster, way.ns)) == (1 if way.cluster is site.home else 0)


def test_a_gang_goes_where_each_pod_finds_its_devices_even_one_that_asks_nothing_else(
    site, publish
):
    way = started(site, "direct-dispatched", "100")
    publish(site.east, 3)
    template, job = on_devices(way)
    pod = job["spec"]["template"]["spec"]
    way.hub.apply(template)
    way.send(job_set(way, "gang", part("leader"), part("gpus", pods=2, pod=pod)))
    way.waits("gang", '"east" when empty would hold 1 of its 2 pods')
    assert way.used() == {}

    slices = f"{API}/resourceslices/{DRIVER}"
    devices = site.east.api.call("GET", slices)["spec"]["devices"]
    site.east.api.call(
        "PATCH", slices, {"spec": {"devices": [*devices, {**devices[0], "name": "new"}]}}
    )
    way.has_pods("gang", 3)
    assert way.used() == {"standard/cpu": "1", f"standard/{GPU}": "4"}
    way.create(job)
    way.waits("on-devices", '"east" has room for 0 of its 2 pods')
    way.delete("gang")
    way.runs("on-devices", pods=2)
    way.delete("on-devices")
    until("the quota", lambda: way.used() == {})
