"""Really runs the pods of one namespace, and serves its Services, so that a chart can be tested.

The cluster's own controllers make the pods. This plays the kubelet and kube-proxy for them.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import subprocess
import threading
import time

from .balancer import Address, Balancer, passes_probe
from .client import UNREACHABLE, Json
from .cluster import Cluster
from .container import Container
from .kubelet import path_of
from .processes import Workspace

# No node has this label, so the simulated kubelet leaves these pods alone.
VALUES = {"nodeSelector": {"sandbox": "pod-host"}, "listenHost": "$(POD_IP)"}


class PodHost:
    def __init__(self, workspace: Workspace, cluster: Cluster, namespace: str) -> None:
        self.cluster, self.namespace, self._workspace = cluster, namespace, workspace
        self.containers: dict[str, Container] = {}  # By pod.
        self._ready: set[Container] = set()
        self._balancers: dict[str, Balancer] = {}
        self._addresses = (f"{cluster.network}.{n}" for n in itertools.cycle(range(130, 250)))
        self._closed = False
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def try_helm(self, *words: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [
            "helm",
            f"--kubeconfig={self.cluster.kubeconfig}",
            f"--namespace={self.namespace}",
        ]
        return subprocess.run(
            [*command, *map(str, words)], input=stdin, capture_output=True, text=True, timeout=400
        )

    def helm(self, *words: object, stdin: str = "") -> str:
        """What it printed. It must succeed."""
        done = self.try_helm(*words, stdin=stdin)
        if done.returncode != 0:
            raise RuntimeError(f"helm {' '.join(map(str, words))}: {done.stderr}")
        return done.stdout

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        for balancer in self._balancers.values():
            balancer.close()

    def _follow(self) -> None:
        while not self._closed:
            with contextlib.suppress(*UNREACHABLE):
                self._serve_services()
                self._run_pods()
            time.sleep(0.3)

    def _run_pods(self) -> None:
        pods = self.cluster.pods(self.namespace)
        present = {pod["metadata"]["uid"] for pod in pods}
        for container in list(self.containers.values()):
            if container.pod["metadata"]["uid"] not in present:
                self._ready.discard(container)
                self.containers.pop(container.name).stop()
        for pod in pods:
            if pod["status"]["phase"] in ("Succeeded", "Failed"):
                continue
            name = pod["metadata"]["name"]
            if name not in self.containers:
                address = next(self._addresses)
                self.containers[name] = Container(self._workspace, self.cluster, pod, address)
            self._report(self.containers[name], pod)

    def _report(self, container: Container, pod: Json) -> None:
        phase, ready = "Running", False
        if not container.process.running() and pod["spec"]["restartPolicy"] == "Never":
            phase = "Failed" if container.process.wait() else "Succeeded"
        elif probe := container.spec.get("readinessProbe"):
            address = (container.address, container.port(probe["httpGet"]["port"]))
            ready = passes_probe(address, probe["httpGet"]["path"], 10)
        if (phase, ready) != (pod["status"]["phase"], container in self._ready):
            readiness = {"type": "Ready", "status": str(ready)}
            status = {"phase": phase, "conditions": [readiness]}
            self.cluster.api.call("PATCH", path_of(pod) + "/status", {"status": status})
            (self._ready.add if ready else self._ready.discard)(container)

    def _serve_services(self) -> None:
        for service in self.cluster.api.items(f"/api/v1/namespaces/{self.namespace}/services"):
            spec = service["spec"]
            if "selector" not in spec or spec["clusterIP"] in self._balancers:
                continue
            (port,) = spec["ports"]
            self._list_an_endpoint(service["metadata"]["name"], port)
            backends = functools.partial(self._backends, spec["selector"], port["targetPort"])
            self._balancers[spec["clusterIP"]] = Balancer(
                (spec["clusterIP"], port["port"]), backends
            )

    def _backends(self, selector: dict[str, str], port: str) -> list[Address]:
        chosen = [
            c for c in list(self._ready) if selector.items() <= c.pod["metadata"]["labels"].items()
        ]
        return sorted((container.address, container.port(port)) for container in chosen)

    def _list_an_endpoint(self, service: str, port: Json) -> None:
        """An APIService must have one, which may not be on loopback. Only the Service is called."""
        metadata = {"generateName": service, "labels": {"kubernetes.io/service-name": service}}
        endpoints = [{"addresses": ["192.0.2.1"], "conditions": {"ready": True}}]
        ports = [{"name": port["name"], "port": port["port"]}]
        self.cluster.api.call(
            "POST",
            f"/apis/discovery.k8s.io/v1/namespaces/{self.namespace}/endpointslices",
            {"metadata": metadata, "addressType": "IPv4", "endpoints": endpoints, "ports": ports},
        )
