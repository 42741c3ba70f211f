"""A pod's one container, as a process under bubblewrap.

It has the user, the read-only root, the mounts, the variables and the service account that its spec
gives it. This machine's libraries and Berth's programs stand in for its image.
"""

from __future__ import annotations

import base64
import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from .client import Json
from .cluster import Cluster
from .hub import BIN
from .processes import Workspace

# Enough of this machine to run a program, and no checkout or home folder.
SYSTEM = [
    word
    for folder in ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/hosts")
    for word in ("--ro-bind-try", folder, folder)
] + ["--dev", "/dev", "--ro-bind", "/proc", "/proc"]


class Container:
    def __init__(self, workspace: Workspace, cluster: Cluster, pod: Json, address: str) -> None:
        self.pod, self.address, self._cluster = pod, address, cluster
        self.name, self._namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        (self.spec,) = pod["spec"]["containers"]
        self._volumes = workspace.folder / f"{cluster.name}-volumes"
        self._prefix = self._confinement()
        words = [self._expanded(word) for word in self.spec["command"] + self.spec["args"]]
        self.process = workspace.spawn(f"{cluster.name}-{self.name}", *self._prefix, *words)

    def port(self, name: str) -> int:
        return next(int(one["containerPort"]) for one in self.spec["ports"] if one["name"] == name)

    def exec(self, *words: str, stdin: bytes = b"") -> bytes:
        """As `kubectl exec`. It must succeed."""
        done = subprocess.run(
            [*self._prefix, *words], input=stdin, capture_output=True, timeout=120
        )
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(words)}: {done.stdout!r} {done.stderr!r}")
        return done.stdout

    def stop(self) -> None:
        """By SIGTERM, which bubblewrap would not pass on."""
        for status in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                if int(status.read_text().rsplit(")", 1)[1].split()[1]) == self.process.pid:
                    os.kill(int(status.parent.name), signal.SIGTERM)
        self.process.wait()

    def _confinement(self) -> list[str]:
        user = self.pod["spec"]["securityContext"]
        words = ["bwrap", "--unshare-user", "--clearenv", *SYSTEM]
        words += ["--uid", str(user["runAsUser"]), "--gid", str(user["runAsGroup"])]
        words += ["--ro-bind", str(BIN), "/image/bin"]
        words += ["--ro-bind", str(BIN.parent / "lib"), "/image/lib"]
        volumes = {volume["name"]: volume for volume in self.pod["spec"]["volumes"]}
        for mount in self.spec["volumeMounts"]:
            words += ["--ro-bind" if mount.get("readOnly") else "--bind"]
            words += [str(self._folder_of(volumes[mount["name"]])), mount["mountPath"]]
        if self.spec["securityContext"]["readOnlyRootFilesystem"]:
            words += ["--remount-ro", "/"]
        self._env = {"PATH": "/image/bin:/usr/bin:/bin", "KUBERNETES_SERVICE_HOST": "127.0.0.1"}
        self._env["KUBERNETES_SERVICE_PORT"] = str(self._cluster.port)
        self._env |= {one["name"]: self._value_of(one) for one in self.spec.get("env", [])}
        return words + [word for pair in self._env.items() for word in ("--setenv", *pair)]

    def _expanded(self, word: str) -> str:
        return re.sub(r"\$\((\w+)\)", lambda found: self._env[found[1]], word)

    def _data_of(self, plural: str, name: str) -> dict[str, bytes]:
        path = f"/api/v1/namespaces/{self._namespace}/{plural}/{name}"
        data = self._cluster.api.call("GET", path)["data"]
        if plural == "secrets":
            return {key: base64.b64decode(text) for key, text in data.items()}
        return {key: text.encode() for key, text in data.items()}

    def _value_of(self, variable: Json) -> str:
        source = variable.get("valueFrom", {})
        if reference := source.get("secretKeyRef"):
            return self._data_of("secrets", reference["name"])[reference["key"]].decode()
        if source:
            return {"status.podIP": self.address}[source["fieldRef"]["fieldPath"]]
        return str(variable["value"])

    def _folder_of(self, volume: Json) -> Path:
        """Only a claim's outlives the pod."""
        claim = volume.get("persistentVolumeClaim", {}).get("claimName")
        folder = self._volumes / str(claim or f"{self.pod['metadata']['uid']}-{volume['name']}")
        folder.mkdir(parents=True, exist_ok=True)
        files = {}
        if "configMap" in volume:
            files = self._data_of("configmaps", volume["configMap"]["name"])
        if "secret" in volume:
            files = self._data_of("secrets", volume["secret"]["secretName"])
        if "projected" in volume:
            account = self.pod["spec"]["serviceAccountName"]
            files["token"] = self._cluster.service_account(self._namespace, account).encode()
            files["ca.crt"] = self._cluster.certificate.read_bytes()
            files["namespace"] = self._namespace.encode()
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return folder
