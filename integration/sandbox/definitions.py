"""CRDs that stand in for other projects'. They store any spec and status, and check nothing."""

from __future__ import annotations

from .client import Json, condition
from .cluster import Cluster
from .waiting import until

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
JOB_SET = "jobset.x-k8s.io/v1alpha2"
JOB_KINDS = {
    "JobSet": JOB_SET,
    "RayJob": "ray.io/v1",
    "RayCluster": "ray.io/v1",
    "PyTorchJob": "kubeflow.org/v1",
    "TFJob": "kubeflow.org/v1",
    "XGBoostJob": "kubeflow.org/v1",
    "PaddleJob": "kubeflow.org/v1",
    "JAXJob": "kubeflow.org/v1",
    "MPIJob": "kubeflow.org/v2beta1",
}


def plural(kind: str) -> str:
    return kind.lower() + "s"


def definition(api_version: str, kind: str) -> Json:
    group, version = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema}
    subresources: Json = {"status": {}}
    if kind == "PyTorchJob":
        subresources["scale"] = {
            "specReplicasPath": ".spec.pytorchReplicaSpecs.Worker.replicas",
            "statusReplicasPath": ".status.replicaStatuses.Worker.active",
        }
    return {
        "metadata": {"name": f"{plural(kind)}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural(kind)},
            "versions": [{**served, "subresources": subresources}],
        },
    }


def define(cluster: Cluster, kinds: dict[str, str]) -> None:
    """`kinds` has the apiVersion of each. One that the cluster has already is left as it is."""
    for kind, api_version in kinds.items():
        wanted = definition(api_version, kind)
        path = f"{DEFINITIONS}/{wanted['metadata']['name']}"
        if not cluster.api.find(path):
            cluster.api.call("POST", DEFINITIONS, wanted)
        until(f"{kind} to be served", lambda: condition(cluster.api.find(path), "Established"))
