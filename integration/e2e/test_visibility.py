"""Kueue's visibility API, through a management cluster's API server and from the hub itself."""

import json

from ..sandbox import manifests
from ..sandbox.client import Client, condition
from ..sandbox.cluster import clusters, self_sign
from ..sandbox.hub import Hub
from ..sandbox.waiting import until
from .site import labelled
from .test_explain import HIGH

GROUP = "visibility.kueue.x-k8s.io"
OF_TEAM = f"/apis/{GROUP}/v1beta2/clusterqueues/team/pendingworkloads"


def of_local_queue(namespace, version="v1beta2"):
    return f"/apis/{GROUP}/{version}/namespaces/{namespace}/localqueues/main/pendingworkloads"


def places(summary):
    return [
        (
            i["metadata"]["ownerReferences"][0]["name"],
            i["positionInClusterQueue"],
            i["positionInLocalQueue"],
        )
        for i in summary["items"]
    ]


def test_the_hub_lists_what_waits_in_order(hub):
    hub.apply(HIGH, *manifests.queues("a", "0"), manifests.queues("b", "0")[2])
    for namespace, name in [("a", "a1"), ("b", "b1"), ("a", "a2")]:
        hub.apply(manifests.job(namespace, name))
    hub.apply(labelled(manifests.job("b", "urgent"), priority_class="high"))

    whole = hub.api.call("GET", OF_TEAM)
    assert places(whole) == [("urgent", 0, 0), ("a1", 1, 0), ("b1", 2, 1), ("a2", 3, 1)]
    assert [item["priority"] for item in whole["items"]] == [100, 0, 0, 0]
    assert places(hub.api.call("GET", OF_TEAM + "?limit=2&offset=1")) == places(whole)[1:3]
    assert places(hub.api.call("GET", OF_TEAM + "?offset=9")) == []
    assert places(hub.api.call("GET", of_local_queue("a", "v1beta1") + "?offset=1")) == [
        ("a2", 3, 1)
    ]
    assert hub.api.find(of_local_queue("absent")) is None

    token = hub.ctl("token", "create", "kim", "--role=viewer", "-n", "a", "-o=token").strip()
    kim = Client(hub.port, hub.folder / "ca.crt", token)
    statuses = [kim.send("GET", p)[0] for p in (of_local_queue("a"), of_local_queue("b"), OF_TEAM)]
    assert statuses == [200, 403, 403]


def test_kubectl_reads_it_as_an_aggregated_api_under_the_clusters_rbac(workspace):
    with clusters(["front"], runs_pods=False, aggregates=True) as (home,):
        hub = Hub(workspace, {}, "--kubeconfig", home.hub_kubeconfig(), "--install")
        objects = [*manifests.queues("default", "0"), *(manifests.job("default", n) for n in "xy")]
        home.kubectl("apply", "-f", "-", stdin="\n".join(map(json.dumps, objects)))
        for version in ("v1beta1", "v1beta2"):
            service = f"/apis/apiregistration.k8s.io/v1/apiservices/{version}.{GROUP}"
            until(version, lambda: condition(home.api.find(service), "Available"))

        def read(path, *flags):
            done = home.try_kubectl("get", "--raw", path, *flags)
            return (
                json.loads(done.stdout)
                if done.returncode == 0
                else {"items": [], "error": done.stderr}
            )

        until("both", lambda: places(read(OF_TEAM)) == [("x", 0, 0), ("y", 1, 1)])
        (second,) = read(of_local_queue("default", "v1beta1") + "?limit=1&offset=1")["items"]
        until(
            "its Workload",
            lambda: home.try_kubectl("get", "workload", second["metadata"]["name"]).stdout,
        )
        assert "team" in home.kubectl("get", "clusterqueues")
        assert "serves the visibility API" in hub.try_ctl("doctor").stdout
        assert GROUP in home.kubectl("api-versions")

        assert "Forbidden" in read(OF_TEAM, "--as=kim")["error"]
        resource = f"--resource=clusterqueues.{GROUP}/pendingworkloads"
        home.kubectl("create", "clusterrole", "peek", "--verb=get", resource)
        home.kubectl("create", "clusterrolebinding", "peek", "--clusterrole=peek", "--group=ml")
        until("the right", lambda: read(OF_TEAM, "--as=kim", "--as-group=ml")["items"])

        # The headers that name a user count only from the API server, and only for this API.
        def status_with(certificate, key, path):
            client = Client(hub.port, hub.folder / "ca.crt")
            if certificate:
                client.tls.load_cert_chain(certificate, key)
            connection = client.connect()
            try:
                connection.request(
                    "GET",
                    path,
                    headers={"X-Remote-User": "kim", "X-Remote-Group": "system:masters"},
                )
                return connection.getresponse().status
            except OSError:
                return 401

        real = [home.certificate.with_name(f"front-proxy.{end}") for end in ("crt", "key")]
        forged = [workspace.folder / f"forged.{end}" for end in ("crt", "key")]
        self_sign("front-proxy", *forged)
        assert status_with(*real, OF_TEAM) == 200
        assert status_with(*real, "/v1/jobs") == 404
        assert status_with(*forged, OF_TEAM) == status_with(None, None, OF_TEAM) == 401

        hub.process.kill()
        hub.configure({"featureGates": {"VisibilityOnDemand": False}})
        hub.start()
        assert GROUP not in home.kubectl("get", "apiservices")
