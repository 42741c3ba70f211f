"""ProvisioningRequest checks. The tests play the autoscaler."""

import pytest

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.definitions import DEFINITIONS, definition
from ..sandbox.waiting import until
from .nodes import GPU, gpus
from .way import cluster_queue
from .world import note

GROUP = "autoscaling.x-k8s.io"
DEFINITION = definition(f"{GROUP}/v1", "ProvisioningRequest")
CONFIG = {
    "provisioningClassName": "queued.example.com",
    "parameters": {"tier": "gold"},
    "managedResources": [GPU],
    "retryStrategy": {"backoffLimitCount": 1, "backoffBaseSeconds": 1},
    "podSetUpdates": {"nodeSelector": [{"key": "set", "valueFromProvisioningClassDetail": "Set"}]},
}
PARAMETERS = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": "gpus"}
CHECK = {"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": PARAMETERS}
OBJECTS = [
    manifests.kueue("ProvisioningRequestConfig", "gpus", CONFIG),
    manifests.kueue("AdmissionCheck", "nodes", CHECK),
    cluster_queue(
        "team",
        {"standard": {"cpu": "100", GPU: "100"}},
        admissionChecksStrategy={"admissionChecks": [{"name": "nodes"}]},
    ),
]


class Autoscaler:
    def __init__(self, cluster, ns):
        self._api, self._ns = cluster.api, ns
        self._path = f"/apis/{GROUP}/v1/namespaces/{ns}/provisioningrequests"

    def install(self):
        self._api.call("POST", DEFINITIONS, DEFINITION)
        until("the CRD to be served", lambda: self._api.find(self._path))

    def uninstall(self):
        path = f"{DEFINITIONS}/{DEFINITION['metadata']['name']}"
        self._api.send("DELETE", path)
        until("the CRD to go", lambda: not self._api.find(path))

    def objects(self):
        return self._api.items(self._path) + self.templates()

    def templates(self):
        return self._api.items(f"/api/v1/namespaces/{self._ns}/podtemplates")

    def request(self, number):
        def found():
            ending = f"-{number}"
            return [
                r for r in self._api.items(self._path) if r["metadata"]["name"].endswith(ending)
            ]

        return until(f"request {number}", found)[0]

    def set_finalizers(self, request, finalizers):
        path = f"{self._path}/{request['metadata']['name']}"
        self._api.call("PATCH", path, {"metadata": {"finalizers": finalizers}})

    def say(self, request, kind, message, **details):
        conditions = [{"type": kind, "status": "True", "message": message}]
        status = {"conditions": conditions, "provisioningClassDetails": details}
        path = f"{self._path}/{request['metadata']['name']}/status"
        self._api.call("PATCH", path, {"status": status})


@pytest.fixture
def autoscaler(way):
    made = Autoscaler(way.cluster, way.ns)
    yield made
    made.uninstall()


def test_a_job_starts_on_the_nodes_that_were_provisioned_for_it(way, nodes, autoscaler):
    way.start(*OBJECTS)
    autoscaler.install()
    way.submit("small")
    way.runs("small")
    job = gpus(way.manifest("train", parallelism=3), 8)
    job["metadata"]["annotations"]["provreq.kueue.x-k8s.io/hours"] = "2"
    way.create(job)
    first = autoscaler.request(1)
    assert first["spec"]["parameters"] == {"tier": "gold", "hours": "2"}
    [template] = autoscaler.templates()
    assert first["spec"]["podSets"] == [
        {"count": 3, "podTemplateRef": {"name": template["metadata"]["name"]}}
    ]
    assert template["template"]["spec"]["containers"][0]["resources"]["requests"][GPU] == "8"
    way.waits("train", "is created", "Checking")
    if not way.direct:
        way.site.await_events("train", "ProvisioningRequestCreated")

    autoscaler.say(first, "Failed", "out of stock")
    second = autoscaler.request(2)
    assert "out of stock" in way.evictions("train")[0]
    way.site.restart()
    nodes.add(way.cluster, 3)
    autoscaler.say(second, "Provisioned", "here they are", Set=nodes.labels["set"])
    pod = way.runs("train", pods=3)["template"]
    assert pod["spec"]["nodeSelector"] == nodes.labels
    consumed = pod["metadata"]["annotations"][f"{GROUP}/consume-provisioning-request"]
    assert consumed == second["metadata"]["name"]
    if not way.direct:
        [check] = way.site.await_condition("train", "Admitted")["status"]["admissionChecks"]
        assert (check["state"], check["retryCount"]) == ("Ready", 1)
        way.site.await_events("train", "AdmissionCheckUpdated")

    way.site.restart()
    way.submit("later")
    way.runs("later")
    assert autoscaler.request(2)["metadata"]["uid"] == second["metadata"]["uid"]
    autoscaler.set_finalizers(second, ["example.com/slow"])
    way.site.end_pods(way.cluster, "train")
    way.await_job("train", "to complete", lambda job: condition(job, "Complete"))
    until("its deletion", lambda: "deletionTimestamp" in autoscaler.request(2)["metadata"])
    assert not autoscaler.templates(), "nothing would lead to them once the request has gone"
    autoscaler.set_finalizers(second, [])
    until("the requests to go", lambda: not autoscaler.objects())


def test_a_cluster_without_the_kind_is_named_and_nothing_is_left(world):
    hub = world.start(world.east)
    hub.apply(*OBJECTS)
    hub.apply(gpus(world.manifest("train"), 8))
    job = world.await_job("train", "to give up", lambda j: "Rejected" in (note(j, "reason") or ""))
    assert "does not serve ProvisioningRequests" in note(job, "reason")
    until("its templates to go", lambda: not Autoscaler(world.east, world.ns).templates())
