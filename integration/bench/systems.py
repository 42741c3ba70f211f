"""Berth, and Kueue to compare it with, each on a management cluster and its workers."""

from __future__ import annotations

import abc
import base64
import contextlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from ..sandbox import manifests
from ..sandbox.client import UNREACHABLE, Json, condition
from ..sandbox.cluster import Cluster, clusters
from ..sandbox.hub import Hub
from ..sandbox.processes import Process, Workspace, free_port
from ..sandbox.waiting import until
from .traffic import jobs_in

AMPLE_ROOM = {"cpu": "4000", "memory": "16Ti", "pods": "10000"}


def path_for(obj: Json) -> str:
    """Where it is created."""
    root = "/api/v1" if obj["apiVersion"] == "v1" else f"/apis/{obj['apiVersion']}"
    namespace = obj["metadata"].get("namespace")
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{obj['kind'].lower()}s"


def create(cluster: Cluster, *objects: Json) -> None:
    for obj in objects:
        cluster.api.call("POST", path_for(obj), obj)


def await_condition(cluster: Cluster, obj: Json, kind: str) -> None:
    path = f"{path_for(obj)}/{obj['metadata']['name']}"
    until(f"{path} to be {kind}", lambda: condition(cluster.api.find(path), kind))


def namespace_called(name: str) -> Json:
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def add_ample_nodes(cluster: Cluster) -> None:
    for number in range(2):
        cluster.kubelet.add_node(f"ample-{number}", AMPLE_ROOM, {})


def await_webhook(cluster: Cluster, present: bool = True) -> None:
    def is_so() -> bool:
        with contextlib.suppress(*UNREACHABLE):
            path, job = jobs_in("default") + "?dryRun=All", manifests.job("default", "probe")
            return bool(cluster.api.call("POST", path, job)["spec"]["suspend"]) == present
        return False

    until(f"the Job webhook of {cluster.name} to {'come' if present else 'go'}", is_so)


class System(abc.ABC):
    def __init__(self, workspace: Workspace, home: Cluster, workers: list[Cluster]) -> None:
        self.workspace, self.home, self.workers = workspace, home, workers
        self.processes: list[Process] = []  # That of the management cluster first.

    @abc.abstractmethod
    def start(self) -> None:
        ...

    def add_team(self, name: str, cpu: str) -> None:
        """A namespace, with the LocalQueue `main` and a ClusterQueue of its own."""
        create(self.home, *team(name, cpu))

    def cpu_seconds(self) -> float:
        return sum(process.cpu_seconds() for process in self.processes)


def team(name: str, cpu: str) -> list[Json]:
    flavor, cluster_queue, local_queue = manifests.queues(name, cpu)
    quota = cluster_queue["spec"]["resourceGroups"][0]["flavors"][0]
    flavor["metadata"]["name"] = quota["name"] = name
    cluster_queue["metadata"]["name"] = local_queue["spec"]["clusterQueue"] = name
    return [namespace_called(name), flavor, cluster_queue, local_queue]


class Berth(System):
    def start(self) -> None:
        hub = Hub(self.workspace, {}, "--kubeconfig", self.home.hub_kubeconfig(), "--install")
        for worker in self.workers:
            hub.join(worker)
        self.processes = [hub.process, *hub.agents.values()]


class Kueue(System):
    """On every cluster, joined by MultiKueue, with the limit on its rate of calls lifted."""

    METRICS_KEY = Path("/etc/kueue/metrics/certs/tls.key")

    def __init__(
        self,
        binary: Path,
        source: Path,
        workspace: Workspace,
        home: Cluster,
        workers: list[Cluster],
    ) -> None:
        super().__init__(workspace, home, workers)
        self._binary, self._components = binary, source / "config/components"

    def start(self) -> None:
        if not self.METRICS_KEY.exists():
            raise SystemExit(f"Kueue needs any tls.crt and tls.key in {self.METRICS_KEY.parent}")
        self.processes = [self._install(cluster) for cluster in (self.home, *self.workers)]
        if self.workers:
            self._join_workers()

    def add_team(self, name: str, cpu: str) -> None:
        objects = team(name, cpu)
        for worker in self.workers:
            create(worker, *objects)
        if self.workers:
            objects[2]["spec"]["admissionChecksStrategy"] = {"admissionChecks": [{"name": "fleet"}]}
        create(self.home, *objects)
        # Its webhook sets managedBy from a cache, which by then has the queue.
        await_condition(self.home, objects[3], "Active")

    def _install(self, cluster: Cluster) -> Process:
        port = free_port()
        create(cluster, namespace_called("kueue-system"))
        for file in sorted((self._components / "crd/bases").glob("*.yaml")):
            definition = yaml.load(file.read_text(), yaml.CSafeLoader)
            spec = definition["spec"]
            spec["versions"] = [version for version in spec["versions"] if version["storage"]]
            create(cluster, definition)
            await_condition(cluster, definition, "Established")
        self._install_webhooks(cluster, port)
        defaults = self._components / "manager/controller_manager_config.yaml"
        config = yaml.safe_load(defaults.read_text()) | {
            "health": {"healthProbeBindAddress": f"127.0.0.1:{free_port()}"},
            "metrics": {"bindAddress": "0"},
            "webhook": {"host": "127.0.0.1", "port": port, "certDir": str(cluster.key.parent)},
            "internalCertManagement": {"enable": False},
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"qps": 5000, "burst": 5000},
            "integrations": {"frameworks": ["batch/job"]},
            "featureGates": {"VisibilityOnDemand": False},
        }
        file = self.workspace.folder / f"kueue-{cluster.name}.yaml"
        file.write_text(json.dumps(config))
        time.sleep(2)  # Discovery trails the CRDs, and Kueue exits if a kind is missing.
        flags = (f"--config={file}", f"--kubeconfig={cluster.kubeconfig}", "--zap-log-level=error")
        process = self.workspace.spawn(f"kueue-{cluster.name}", self._binary, *flags)
        await_webhook(cluster)
        return process

    def _install_webhooks(self, cluster: Cluster, port: int) -> None:
        authority = base64.b64encode(cluster.certificate.read_bytes()).decode()
        groups = ("batch", "kueue.x-k8s.io")
        for listed in yaml.safe_load_all((self._components / "webhook/manifests.yaml").read_text()):
            hooks = [one for one in listed["webhooks"] if one["rules"][0]["apiGroups"][0] in groups]
            for hook in hooks:
                url = f"https://127.0.0.1:{port}{hook['clientConfig']['service']['path']}"
                hook["clientConfig"] = {"url": url, "caBundle": authority}
            create(cluster, listed | {"webhooks": hooks})

    def _join_workers(self) -> None:
        names = [worker.name for worker in self.workers]
        for worker in self.workers:
            secret = {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": worker.name, "namespace": "kueue-system"},
                "stringData": {"kubeconfig": worker.kubeconfig.read_text()},
            }
            source = {"kubeConfig": {"locationType": "Secret", "location": worker.name}}
            joined = manifests.kueue("MultiKueueCluster", worker.name, {"clusterSource": source})
            create(self.home, secret, joined)
            await_condition(self.home, joined, "Active")
        parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "MultiKueueConfig", "name": "fleet"}
        spec = {"controllerName": "kueue.x-k8s.io/multikueue", "parameters": parameters}
        check = manifests.kueue("AdmissionCheck", "fleet", spec)
        create(self.home, manifests.kueue("MultiKueueConfig", "fleet", {"clusters": names}), check)
        await_condition(self.home, check, "Active")


Maker = Callable[[Workspace, Cluster, list[Cluster]], System]


@contextlib.contextmanager
def running(make: Maker, workers: int, runs_pods: bool = False) -> Iterator[System]:
    """On fresh clusters, whose nodes have room for any number of jobs."""
    names = ["home", "east", "west"][: 1 + workers]
    with clusters(names, runs_pods) as (home, *others), Workspace() as workspace:
        for cluster in others or [home]:
            add_ample_nodes(cluster)
        system = make(workspace, home, others)
        system.start()
        yield system
