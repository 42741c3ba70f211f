"""Ordinary manifests, for the tests and the benchmark."""

from __future__ import annotations

from .client import Json

KUEUE = "kueue.x-k8s.io/v1beta2"


def kueue(kind: str, name: str, spec: Json, namespace: str | None = None) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": KUEUE, "kind": kind, "metadata": metadata, "spec": spec}


def queues(namespace: str, cpu: str, flavor: Json | None = None) -> list[Json]:
    """The flavor `standard`, the ClusterQueue `team`, and the namespace's LocalQueue `main`."""
    quota = {"name": "standard", "resources": [{"name": "cpu", "nominalQuota": cpu}]}
    groups = [{"coveredResources": ["cpu"], "flavors": [quota]}]
    return [
        kueue("ResourceFlavor", "standard", flavor or {}),
        kueue("ClusterQueue", "team", {"namespaceSelector": {}, "resourceGroups": groups}),
        kueue("LocalQueue", "main", {"clusterQueue": "team"}, namespace),
    ]


def job(
    namespace: str,
    name: str,
    script: str = "sleep infinity",
    cpu: str = "1",
    pod: Json | None = None,
    **spec: object,
) -> Json:
    """A Job for the LocalQueue `main`. `pod` is laid over its PodSpec."""
    container = {
        "name": "main",
        "image": "busybox:1.37",
        "command": ["sh", "-c", script],
        "resources": {"requests": {"cpu": cpu}},
    }
    pod_spec = {"restartPolicy": "Never", "containers": [container], **(pod or {})}
    labels = {"kueue.x-k8s.io/queue-name": "main"}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": {"template": {"spec": pod_spec}, **spec},
    }
