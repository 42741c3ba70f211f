"""What a stopped Kueue 0.19 leaves in a cluster, made by hand in the shapes that it gives them."""

import copy
import hashlib
import json

import yaml

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.cluster import ROOT
from ..sandbox.definitions import DEFINITIONS
from ..sandbox.processes import free_port
from ..sandbox.waiting import until
from .site import HOOKS, KUEUE

LABELS = {"app.kubernetes.io/name": "kueue", "control-plane": "controller-manager"}
IN_USE = "kueue.x-k8s.io/resource-in-use"
ORIGIN = {"kueue.x-k8s.io/multikueue-origin": "multikueue"}
FLAVOR = {"nodeLabels": {"pool": "spot"}, "tolerations": [{"key": "spot", "operator": "Exists"}]}
NOW = "2026-01-01T00:00:00Z"


def define_kueue(cluster):
    """With a field that Berth lacks, and ClusterQueues stored as an older Kueue stored them."""
    for crd in json.loads(json.dumps(yaml.safe_load((ROOT / "schema/crds.yaml").read_text())))[
        "items"
    ]:
        spec, kind = crd["spec"], crd["spec"]["names"]["kind"]
        if kind == "Worker":
            continue
        crd["metadata"] |= {"labels": LABELS, "annotations": {"meta.helm.sh/release-name": "kueue"}}
        spec.pop("conversion", None)
        for version in spec["versions"]:
            if kind == "ClusterQueue":
                version["storage"] = version["name"] == "v1beta1"
            if kind == "Workload":
                status = version["schema"]["openAPIV3Schema"]["properties"]["status"]
                status["properties"]["laterField"] = {"type": "string"}
        cluster.api.call("POST", DEFINITIONS, crd)
        path = f"{DEFINITIONS}/{crd['metadata']['name']}"
        until(f"{kind} to be served", lambda: condition(cluster.api.find(path), "Established"))


def leave_machinery(cluster, config="kind: Configuration"):
    """Last of all, as nothing that its webhooks cover can be made after this."""
    nowhere = {"url": f"https://127.0.0.1:{free_port()}"}
    conversion = {
        "strategy": "Webhook",
        "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": nowhere},
    }
    for plural in ("clusterqueues", "workloads"):
        cluster.api.call(
            "PATCH", f"{DEFINITIONS}/{plural}.kueue.x-k8s.io", {"spec": {"conversion": conversion}}
        )
    system = ("-n", "kueue-system")
    cluster.try_kubectl("create", "namespace", "kueue-system")
    cluster.kubectl(
        "create",
        "configmap",
        *system,
        "kueue-manager-config",
        f"--from-literal=controller_manager_config.yaml={config}",
    )
    pod = {"nodeSelector": {"no": "node"}, "containers": [{"name": "manager", "image": "kueue"}]}
    spec = {
        "selector": {"matchLabels": LABELS},
        "template": {"metadata": {"labels": LABELS}, "spec": pod},
    }
    deployment = {"metadata": {"name": "kueue-controller-manager", "labels": LABELS}, "spec": spec}
    cluster.api.call("POST", "/apis/apps/v1/namespaces/kueue-system/deployments", deployment)
    service = {
        "group": "visibility.kueue.x-k8s.io",
        "version": "v1beta2",
        "insecureSkipTLSVerify": True,
    }
    service |= {"groupPriorityMinimum": 100, "versionPriority": 100}
    service["service"] = {"name": "kueue-visibility-server", "namespace": "kueue-system"}
    metadata = {"name": "v1beta2.visibility.kueue.x-k8s.io", "labels": LABELS}
    cluster.api.call(
        "POST",
        "/apis/apiregistration.k8s.io/v1/apiservices",
        {"metadata": metadata, "spec": service},
    )
    for sort in ("mutating", "validating"):
        hooks = [
            {
                "name": f"{sort[0]}{kind}.kb.io",
                "clientConfig": nowhere,
                "rules": [
                    {
                        "operations": ["CREATE", "UPDATE"],
                        "apiGroups": ["batch", "kueue.x-k8s.io"],
                        "apiVersions": ["*"],
                        "resources": [f"{kind}s"],
                    }
                ],
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
            }
            for kind in ("job", "workload", "resourceflavor")
        ]
        metadata = {"name": f"kueue-{sort}-webhook-configuration", "labels": LABELS}
        cluster.api.call(
            "POST",
            f"{HOOKS}/{sort}webhookconfigurations",
            {"metadata": metadata, "webhooks": hooks},
        )


def stop_kueue(cluster):
    path = "/apis/apps/v1/namespaces/kueue-system/deployments/kueue-controller-manager"
    cluster.api.call("PATCH", path, {"spec": {"replicas": 0}})
    until("Kueue to stop", lambda: not cluster.api.call("GET", path)["status"].get("replicas"))


def add_queue(site, name, local, cpu, **spec):
    _, queue, entry = manifests.queues(site.ns, cpu)
    queue |= {
        "apiVersion": "kueue.x-k8s.io/v1beta1",
        "metadata": {"name": name, "finalizers": [IN_USE]},
    }
    queue["spec"] |= spec
    site.api.call("POST", "/apis/kueue.x-k8s.io/v1beta1/clusterqueues", queue)
    entry["metadata"]["name"], entry["spec"]["clusterQueue"] = local, name
    site.api.call("POST", f"{KUEUE}/namespaces/{site.ns}/localqueues", entry)


def workload_name(owner):
    kind, group = owner["kind"], owner["apiVersion"].rpartition("/")[0]
    name, uid = owner["metadata"]["name"], owner["metadata"]["uid"]
    digest = hashlib.sha1("\n".join([kind, group, name, uid]).encode()).hexdigest()
    return f"{kind.lower()}-{name}-{digest[:5]}"


def true(*kinds):
    return [
        {"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": NOW}
        for kind in kinds
    ]


def add_workload(site, owners, pod_set, granted=0, name=None, queue=("team", "main"), **status):
    """`granted` pods of one CPU have quota. With a `name` it is a group's."""
    references = [
        {key: one[key] for key in ("apiVersion", "kind")}
        | {key: one["metadata"][key] for key in ("name", "uid")}
        for one in owners
    ]
    spec = {"queueName": queue[1], "priority": 7, "podSets": [pod_set]}
    pod_set["topologyRequest"] = {"podIndexLabel": "batch.kubernetes.io/job-completion-index"}
    workload = manifests.kueue("Workload", name or workload_name(owners[0]), spec, site.ns)
    workload["metadata"] |= {"ownerReferences": references, "finalizers": [IN_USE]}
    if name:
        workload["metadata"]["annotations"] = {"kueue.x-k8s.io/is-group-workload": "true"}
    else:
        references[0]["controller"] = True
        workload["metadata"]["labels"] = {"kueue.x-k8s.io/job-uid": references[0]["uid"]}
    site.api.call("POST", site.workloads_path(), workload)
    if granted:
        pods = {"name": pod_set["name"], "count": granted, "flavors": {"cpu": "standard"}}
        pods["resourceUsage"] = {"cpu": str(granted)}
        status["admission"] = {"clusterQueue": queue[0], "podSetAssignments": [pods]}
        status.setdefault("conditions", true("QuotaReserved", "Admitted"))
    path = site.workloads_path(workload["metadata"]["name"]) + "/status"
    return site.api.call("PATCH", path, {"status": {"laterField": "kept", **status}})


def with_flavor(pod_spec):
    return {**pod_spec, "nodeSelector": FLAVOR["nodeLabels"], "tolerations": FLAVOR["tolerations"]}


def add_job(site, manifest, granted=0, started=None, **workload):
    """Gives its Workload. Unless told otherwise, it is started if it has quota."""
    manifest["spec"]["suspend"] = True
    job = site.create(manifest)
    pod_set = {
        "name": "main",
        "count": job["spec"]["parallelism"],
        "template": copy.deepcopy(job["spec"]["template"]),
    }
    del pod_set["template"]["metadata"]
    if least := job["metadata"].get("annotations", {}).get("kueue.x-k8s.io/job-min-parallelism"):
        pod_set["minCount"] = int(least)
    made = add_workload(site, [job], pod_set, granted, **workload)
    if granted if started is None else started:
        marks = {
            "labels": {"kueue.x-k8s.io/podset": "main"},
            "annotations": {"kueue.x-k8s.io/workload": made["metadata"]["name"]},
        }
        spec = {
            "suspend": False,
            "parallelism": granted,
            "template": {"metadata": marks, "spec": with_flavor({})},
        }
        site.api.call("PATCH", site.job_path(job["metadata"]["name"]), {"spec": spec})
    return made


def plain_pod(site, name, group=None):
    job = site.manifest(name)
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": job["metadata"],
        **job["spec"]["template"],
    }
    pod["metadata"]["labels"]["job-name"] = name
    if group:
        pod["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = group
        pod["metadata"]["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": "2"}
    return pod


def add_pods(site, names, group=None, started=True):
    path, made = f"/api/v1/namespaces/{site.ns}/pods", []
    for name in names:
        pod = plain_pod(site, name, group)
        pod["metadata"]["labels"]["kueue.x-k8s.io/managed"] = "true"
        pod["metadata"].setdefault("annotations", {})["kueue.x-k8s.io/role-hash"] = "4b0469f7"
        pod["metadata"]["finalizers"] = ["kueue.x-k8s.io/managed"]
        pod["spec"]["schedulingGates"] = [
            {"name": f"kueue.x-k8s.io/{gate}"} for gate in ("admission", "topology")
        ]
        made.append(site.api.call("POST", path, pod))
    pod_set = {
        "name": "4b0469f7" if group else "main",
        "count": len(names),
        "template": {"spec": made[0]["spec"]},
    }
    add_workload(site, made, pod_set, len(names) if started else 0, group)
    for name in names if started else []:
        site.api.call(
            "PATCH",
            f"{path}/{name}",
            {"spec": {"nodeSelector": FLAVOR["nodeLabels"], "schedulingGates": None}},
        )


def add_remote_job(site, worker, name, is_there=True, is_known=True):
    """MultiKueue has reserved quota for it. It may have made it on `worker`, and said so."""
    manifest = site.manifest(name, managedBy="kueue.x-k8s.io/multikueue")
    manifest["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "far"
    check = {
        "name": "fleet",
        "state": "Ready" if is_known else "Pending",
        "message": "",
        "lastTransitionTime": NOW,
    }
    status = (
        {"clusterName": worker.name}
        if is_known
        else {"conditions": true("QuotaReserved"), "nominatedClusterNames": [worker.name]}
    )
    workload = add_job(
        site, manifest, 1, is_known, queue=("far", "far"), admissionChecks=[check], **status
    )
    if is_there:
        remote = site.manifest(name)
        remote["metadata"]["labels"] |= ORIGIN
        remote["metadata"]["annotations"] = {
            "kueue.x-k8s.io/prebuilt-workload-name": workload["metadata"]["name"]
        }
        worker.api.call("POST", f"/apis/batch/v1/namespaces/{site.ns}/jobs", remote)
