"""A cluster: real etcd, kube-apiserver, kube-controller-manager and kube-scheduler."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import secrets
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .client import UNREACHABLE, ApiError, Client, Json
from .kubelet import Kubelet
from .processes import Workspace, free_port
from .waiting import until

ROOT = Path(__file__).resolve().parents[2]
RBAC = "/apis/rbac.authorization.k8s.io/v1"
CONTROLLERS = [
    *("job", "cronjob", "ttl-after-finished", "garbagecollector", "namespace", "resourcequota"),
    *("serviceaccount", "serviceaccount-token", "deployment", "replicaset", "statefulset"),
    *("resourceclaim-controller", "pvc-protection"),
]
NODE_ROOM = {"cpu": "64", "memory": "512Gi", "nvidia.com/gpu": "8", "pods": "250"}


def self_sign(name: str, certificate: Path, key: Path) -> None:
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        + ["-nodes", "-days", "30", "-subj", f"/CN={name}"]
        + ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
        + ["-keyout", str(key), "-out", str(certificate)],
        check=True,
        capture_output=True,
    )


class Cluster:
    """Without `runs_pods` it is only an API server: Jobs are stored, and nothing acts on them.

    `kubeconfig` is the admin's. `agent_kubeconfig` has just the rights of the agent's chart.
    With `aggregates` it can pass requests on to the server that an APIService names.
    """

    def __init__(
        self, workspace: Workspace, name: str, runs_pods: bool = True, aggregates: bool = False
    ) -> None:
        self.name, self.port = name, free_port()
        # Its Services, and the pods of pod_host.py, have addresses on loopback.
        self.network = f"127.{self.port >> 8}.{self.port & 255}"
        self._workspace = workspace
        self._folder = workspace.folder / name
        self._folder.mkdir()
        self.certificate, self.key = self._folder / "tls.crt", self._folder / "tls.key"
        admin_token, self.agent_token = secrets.token_hex(16), secrets.token_hex(16)
        self._hub_token = ""
        self._write_credentials(admin_token)
        self.kubeconfig = self.write_kubeconfig("admin", admin_token)
        self.agent_kubeconfig = self.write_kubeconfig("agent", self.agent_token)
        self.api = Client(self.port, self.certificate, admin_token)

        self._start_api_server(self._front_proxy_flags() if aggregates else [])
        self._grant_agent()
        self.kubelet = Kubelet(self.api, self.certificate, self.key)
        if runs_pods:
            self._start_controllers()
        else:
            self.kubelet.close()

    def try_kubectl(self, *words: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [
            "kubectl",
            "--kubeconfig",
            self.kubeconfig,
            "--cache-dir",
            self._folder / "cache",
        ]
        return subprocess.run(
            [str(word) for word in (*command, *words)],
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def kubectl(self, *words: object, stdin: str = "") -> str:
        """What it printed. It must succeed."""
        done = self.try_kubectl(*words, stdin=stdin)
        if done.returncode != 0:
            raise RuntimeError(f"kubectl {' '.join(map(str, words))}: {done.stderr}")
        return done.stdout

    def service_account(self, namespace: str, name: str) -> str:
        """Makes one if need be, and gives a token of it."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        if not self.api.find(f"{path}/{name}"):
            self.api.call("POST", path, {"metadata": {"name": name}})
        request = {"spec": {"expirationSeconds": 30 * 24 * 3600}}
        return str(self.api.call("POST", f"{path}/{name}/token", request)["status"]["token"])

    def hub_kubeconfig(self, port: int | None = None) -> Path:
        """With just the rights of charts/berth-hub/rbac.yaml, in the hub's default namespace."""
        if not self._hub_token:
            account = "--serviceaccount=kueue-system:berth-hub"
            self.kubectl("create", "namespace", "kueue-system")
            self.kubectl("apply", "-f", ROOT / "charts/berth-hub/rbac.yaml")
            for part in ("", "-install", "-take-over", "-uninstall", "-volcano"):
                role = f"berth-hub{part}"
                self.kubectl("create", "clusterrolebinding", role, f"--clusterrole={role}", account)
            own_role = ("berth-hub", "--clusterrole=berth-hub-namespace", account)
            self.kubectl("create", "rolebinding", "-n", "kueue-system", *own_role)
            self._hub_token = self.service_account("kueue-system", "berth-hub")
        return self.write_kubeconfig("hub", self._hub_token, port)

    def writes(self, besides: tuple[str, ...] = ()) -> int:
        """The write requests that its API server has served, by its own count."""
        pattern = r'^apiserver_request_total\{.*,resource="(\w*)".*'
        pattern += r'verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)'
        counts = re.findall(pattern, self.api.send("GET", "/metrics")[1].decode(), re.M)
        return sum(int(float(count)) for resource, count in counts if resource not in besides)

    def jobs(self, namespace: str) -> list[Json]:
        return self.api.items(f"/apis/batch/v1/namespaces/{namespace}/jobs")

    def vacate(self, namespace: str) -> None:
        """Ends a deleted namespace's pods now. Its controller would leave them for seconds."""

        def is_vacant() -> bool:
            self.api.send("DELETE", f"/api/v1/namespaces/{namespace}/pods")
            return all(
                p["status"]["phase"] in ("Succeeded", "Failed") or not p["spec"].get("nodeName")
                for p in self.pods(namespace)
            )

        until(f"the pods of {namespace} to end", is_vacant)

    def pods(self, namespace: str) -> list[Json]:
        return self.api.items(f"/api/v1/namespaces/{namespace}/pods")

    @contextlib.contextmanager
    def api_server_down(self) -> Iterator[None]:
        """Its pods live on meanwhile."""
        self.api_server.kill()
        try:
            yield
        finally:
            self.api_server.start()
            self._await_api_server()

    def _front_proxy_flags(self) -> list[str]:
        certificate, key = self._folder / "front-proxy.crt", self._folder / "front-proxy.key"
        self_sign("front-proxy", certificate, key)
        return [
            f"--requestheader-client-ca-file={certificate}",
            f"--proxy-client-cert-file={certificate}",
            f"--proxy-client-key-file={key}",
            "--requestheader-allowed-names=front-proxy",
            "--requestheader-username-headers=X-Remote-User",
            "--requestheader-group-headers=X-Remote-Group",
            "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        ]

    def _write_credentials(self, admin_token: str) -> None:
        self_sign("localhost", self.certificate, self.key)
        (self._folder / "tokens.csv").write_text(
            f"{admin_token},admin,1,system:masters\n{self.agent_token},berth-agent,2\n"
        )

    def write_kubeconfig(self, user: str, token: str, port: int | None = None) -> Path:
        """With `port`, it leads there instead: to a proxy, say."""
        cluster = {
            "server": f"https://127.0.0.1:{port or self.port}",
            "certificate-authority-data": base64.b64encode(self.certificate.read_bytes()).decode(),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.name,
            "clusters": [{"name": self.name, "cluster": cluster}],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": self.name, "context": {"cluster": self.name, "user": user}}],
        }
        file = self._folder / f"{user}.kubeconfig"
        file.write_text(json.dumps(config, indent=2))
        return file

    def _start_api_server(self, flags: list[str]) -> None:
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._etcd = self._workspace.spawn(
            f"{self.name}-etcd",
            "etcd",
            f"--data-dir={self._folder}/etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        self.api_server = self._workspace.spawn(
            f"{self.name}-apiserver",
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--cert-dir={self._folder}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            f"--token-auth-file={self._folder}/tokens.csv",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--service-account-issuer=https://localhost",
            f"--service-account-key-file={self.certificate}",
            f"--service-account-signing-key-file={self.key}",
            f"--service-cluster-ip-range={self.network}.0/25",
            # No node controller runs to take the not-ready taint off again.
            "--disable-admission-plugins=TaintNodesByCondition",
            # With etcd before 3.4.31, a watch that names no resourceVersion would fail.
            "--feature-gates=WatchList=false",
            *flags,
        )
        self._await_api_server()

    def _await_api_server(self) -> None:
        def ready() -> bool:
            self._etcd.check_running()
            self.api_server.check_running()
            with contextlib.suppress(*UNREACHABLE):
                serving = self.api.send("GET", "/readyz")[0] == 200
                return serving and bool(self.api.find("/api/v1/namespaces/default"))
            return False

        until(f"the API server of {self.name}", ready, 180)

    def _grant_agent(self) -> None:
        role = (ROOT / "charts/berth-agent/rbac.yaml").read_bytes()
        status, reply = self.api.send("POST", f"{RBAC}/clusterroles", role, "application/yaml")
        if status >= 400:
            raise ApiError(status, reply)
        binding = {
            "metadata": {"name": "berth-agent"},
            "roleRef": {"kind": "ClusterRole", "name": "berth-agent"},
            "subjects": [{"kind": "User", "name": "berth-agent"}],
        }
        self.api.call("POST", f"{RBAC}/clusterrolebindings", binding)

    def _start_controllers(self) -> None:
        common = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        common += ["--kube-api-qps=1000", "--kube-api-burst=1000"]
        controllers = self._workspace.spawn(
            f"{self.name}-controllers",
            "kube-controller-manager",
            f"--controllers={','.join(CONTROLLERS)}",
            f"--service-account-private-key-file={self.key}",
            f"--root-ca-file={self.certificate}",
            *common,
        )
        scheduler = self._workspace.spawn(f"{self.name}-scheduler", "kube-scheduler", *common)
        for pool in ("on-demand", "spot"):
            self.kubelet.add_node(f"{self.name}-{pool}", NODE_ROOM, {"pool": pool})

        def working() -> Json | None:
            controllers.check_running()
            scheduler.check_running()
            return self.api.find("/api/v1/namespaces/default/serviceaccounts/default")

        until(f"the controllers of {self.name}", working, 120)


@contextlib.contextmanager
def clusters(
    names: list[str], runs_pods: bool = True, aggregates: bool = False
) -> Iterator[list[Cluster]]:
    """Clusters that start side by side, and that are gone without trace afterwards."""
    with Workspace() as workspace:
        with ThreadPoolExecutor() as pool:
            started = list(
                pool.map(lambda name: Cluster(workspace, name, runs_pods, aggregates), names)
            )
        try:
            yield started
        finally:
            for cluster in started:
                cluster.kubelet.close()
