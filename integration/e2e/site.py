"""One test's own hub, queues and namespace, on a management cluster that all tests share."""

import json

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.definitions import JOB_KINDS, plural
from ..sandbox.hub import Hub
from ..sandbox.replicas import LEASE
from ..sandbox.waiting import until

KUEUE = f"/apis/{manifests.KUEUE}"
HOOKS = "/apis/admissionregistration.k8s.io/v1"
BACKGROUND = {"propagationPolicy": "Background"}
CLUSTER_WIDE = [
    *(f"{KUEUE}/{kind}" for kind in ("clusterqueues", "resourceflavors", "admissionchecks")),
    *(f"{KUEUE}/{kind}" for kind in ("multikueueconfigs", "multikueueclusters", "cohorts")),
    *(f"{KUEUE}/{kind}" for kind in ("topologies", "provisioningrequestconfigs")),
    f"{KUEUE}/workloadpriorityclasses",
    "/apis/berth.dev/v1/workers",
]
VOLCANO = {
    "jobflows": "flow.volcano.sh/v1alpha1",
    "jobtemplates": "flow.volcano.sh/v1alpha1",
    "jobs": "batch.volcano.sh/v1alpha1",
    "queues": "scheduling.volcano.sh/v1beta1",
}


def any_condition(obj, kind):
    """Whether it is True or not; empty if there is none."""
    conditions = (obj or {}).get("status", {}).get("conditions", [])
    return next((c for c in conditions if c["type"] == kind), {})


def labelled(manifest, **labels):
    """With Kueue's labels, as in priority_class="high"."""
    for key, value in labels.items():
        manifest["metadata"]["labels"]["kueue.x-k8s.io/" + key.replace("_", "-")] = value
    return manifest


def workload(site, name, cpu="1", count=1, **spec):
    pods = {
        "name": "pods",
        "count": count,
        "template": site.manifest("", cpu=cpu)["spec"]["template"],
    }
    spec = {"queueName": "main", "podSets": [pods], **spec}
    return manifests.kueue("Workload", name, spec, site.ns)


def write_status(site, name, *conditions, **fields):
    """As a Workload's owner does: each condition is a type, a status and a reason."""
    current = site.workload(name)["status"]["conditions"]
    by_type = {c["type"]: c for c in current}
    for kind, status, reason in conditions:
        by_type[kind] = {**current[0], "type": kind, "status": status, "reason": reason}
    patch = {"status": {"conditions": list(by_type.values()), **fields}}
    site.api.call("PATCH", site.workloads_path(name) + "/status", patch)


class Site:
    def __init__(self, workspace, home, east, west, namespace):
        self.workspace, self.home, self.east, self.west = workspace, home, east, west
        self.ns, self.api, self.hub = namespace, home.api, None
        self.namespaces = []
        self.add_namespace(namespace)

    def add_namespace(self, name, **labels):
        self.namespaces.append(name)
        self.api.call("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})

    def start(self, *workers, cpu="4", flavor=None, settings=None, flags=(), port=None):
        """Starts the hub with just its documented rights, makes the queues, and joins workers."""
        kubeconfig = self.home.hub_kubeconfig(port)
        self.hub = Hub(self.workspace, settings, "--kubeconfig", kubeconfig, "--install", *flags)
        if cpu:
            self.apply(*manifests.queues(self.ns, cpu, flavor))
        for worker in workers:
            self.hub.join(worker)
        return self.hub

    def close(self):
        for cluster in (self.home, self.east, self.west):
            cluster.kubelet.hold_deletions(False)
        for kind in ("mutating", "validating"):
            self.api.send("DELETE", f"{HOOKS}/{kind}webhookconfigurations/berth")
        for ns in self.namespaces:
            for kind, api in JOB_KINDS.items():
                self.api.send("DELETE", f"/apis/{api}/namespaces/{ns}/{plural(kind)}")
            for cluster in (self.home, self.east, self.west):
                cluster.api.call("DELETE", f"/apis/batch/v1/namespaces/{ns}/jobs", BACKGROUND)
                cluster.api.send("DELETE", f"/api/v1/namespaces/{ns}")
            for kind in ("workloads", "localqueues"):
                self.api.send("DELETE", f"{KUEUE}/namespaces/{ns}/{kind}")
        for path in CLUSTER_WIDE:
            until(f"{path} to be cleared", lambda: self._clear(path))
        if self.hub:
            self.hub.process.kill()
        # Only now, as the hub would make the default Queue again.
        for kind, api in VOLCANO.items():
            scope = "" if kind == "queues" else f"/namespaces/{self.ns}"
            until(f"{kind} to be cleared", lambda: self._clear(f"/apis/{api}{scope}/{kind}"))
        secrets = "/api/v1/namespaces/kueue-system/secrets"
        self.api.send("DELETE", secrets)
        self.api.send("DELETE", LEASE)
        for ns in self.namespaces:
            for cluster in (self.home, self.east, self.west):
                cluster.vacate(ns)

    def _clear(self, path):
        self.api.send("DELETE", path)
        left = (self.api.find(path) or {}).get("items", [])
        for item in left:
            patch = b'{"metadata": {"finalizers": null}}'
            media = "application/merge-patch+json"
            self.api.send("PATCH", f"{path}/{item['metadata']['name']}", patch, media)
        return not left

    def kubectl(self, *words, **options):
        return self.home.kubectl("-n", self.ns, *words, **options)

    def refusal(self, *words, stdin=""):
        """What kubectl said. It must fail."""
        done = self.home.try_kubectl("-n", self.ns, *words, stdin=stdin)
        assert done.returncode != 0, done.stdout
        return done.stderr

    def apply(self, *objects):
        return self.home.kubectl("apply", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    def manifest(self, name, *args, **options):
        return manifests.job(self.ns, name, *args, **options)

    def create(self, job):
        path = f"/apis/batch/v1/namespaces/{job['metadata']['namespace']}/jobs"
        return self.api.call("POST", path, job)

    def submit(self, name, *args, **options):
        return self.create(self.manifest(name, *args, **options))

    def job_path(self, name):
        return f"/apis/batch/v1/namespaces/{self.ns}/jobs/{name}"

    def job(self, name):
        return self.api.find(self.job_path(name))

    def delete(self, name):
        self.api.call("DELETE", self.job_path(name), BACKGROUND)

    def await_job(self, name, what, test):
        return until(f"{name} {what}", lambda: (job := self.job(name)) and test(job) and job)

    def runs(self, name, pods=1, attempt=1):
        """Waits until the Job shows that many ready pods of that attempt, and gives the cluster."""

        def running(job):
            latest = job["metadata"].get("annotations", {}).get("berth.dev/attempt")
            return job["status"].get("ready") == pods and latest == str(attempt)

        notes = self.await_job(name, f"to run as attempt {attempt}", running)["metadata"]
        worker = notes["annotations"].get("berth.dev/worker")
        cluster = {None: self.home, "west": self.west}.get(worker, self.east)
        until(f"{name}'s pods", lambda: len(self.live_pods(cluster, name)) == pods)
        return cluster

    def ends(self, name, outcome="Complete"):
        return self.await_job(name, f"to be {outcome}", lambda job: condition(job, outcome))

    def workloads_path(self, name=""):
        return f"{KUEUE}/namespaces/{self.ns}/workloads/{name}".rstrip("/")

    def workload(self, name):
        """The Job's, or else the one of that name."""
        for workload in self.api.items(self.workloads_path()):
            owners = workload["metadata"].get("ownerReferences", [])
            if name in [workload["metadata"]["name"], *(owner["name"] for owner in owners)]:
                return workload
        return None

    def await_condition(self, name, kind, status="True", reason=None, saying=""):
        """Of the Workload, which it gives."""

        def shown():
            found = any_condition(workload := self.workload(name), kind)
            right = found.get("status") == status and reason in (None, found["reason"])
            return right and saying in found["message"] and workload

        return until(f"{name} to have {kind}={status} {reason or ''} {saying}", shown)

    def waits(self, name, reason="WaitingForQuota", saying=""):
        """The hub has judged the Job, and left it suspended."""
        workload = self.await_condition(name, "QuotaReserved", "False", reason, saying)
        assert (self.job(name) or {"spec": {"suspend": True}})["spec"]["suspend"]
        return workload

    def edit_workload(self, name, **spec):
        workload = until(f"{name}'s Workload", lambda: self.workload(name))
        self.api.call("PATCH", self.workloads_path(workload["metadata"]["name"]), {"spec": spec})

    def queue(self):
        return self.api.find(f"{KUEUE}/clusterqueues/team")

    def set_quota(self, cpu):
        spec = manifests.queues(self.ns, cpu)[1]["spec"]
        self.api.call("PATCH", f"{KUEUE}/clusterqueues/team", {"spec": spec})

    def cpu_used(self):
        """As the hub has it this moment. The ClusterQueue's status trails it."""
        queue = self.hub.api.call("GET", "/v1/clusterqueues/team")
        return queue["status"]["flavorsUsage"][0]["resources"][0]["total"]

    def charged(self, cpu):
        def shown():
            usage = self.queue().get("status", {}).get("flavorsReservation")
            return usage and usage[0]["resources"][0]["total"] == cpu == self.cpu_used()

        until(f"{cpu} CPU to be charged", shown)

    def live_pods(self, cluster, name):
        pods = [p for p in cluster.pods(self.ns) if p["metadata"]["labels"]["job-name"] == name]
        return [pod for pod in pods if pod["status"]["phase"] == "Running"]

    def pods_ever_started(self, name):
        """As the kubelets saw it, not as Berth says."""
        pods = [p for c in (self.home, self.east, self.west) for p in c.kubelet.started(self.ns)]
        return [pod for pod in pods if pod["metadata"]["labels"]["job-name"] == name]

    def end_pods(self, cluster, name, exit_code=0, count=None):
        for pod in self.live_pods(cluster, name)[:count]:
            cluster.kubelet.end(pod, exit_code)

    def left_on(self, *clusters):
        objects = [o for c in clusters for o in c.jobs(self.ns) + c.pods(self.ns)]
        return [o["metadata"]["name"] for o in objects]

    def await_events(self, name, *reasons):
        """Of the Job and its Workload."""

        def seen():
            events = self.api.items(f"/api/v1/namespaces/{self.ns}/events")
            ours = [e for e in events if e["source"].get("component") == "berth-hub"]
            about = [e["reason"] for e in ours if name in e["involvedObject"]["name"]]
            return set(reasons) <= set(about)

        until(f"the Events {reasons} of {name}", seen)

    def restart(self, lose=()):
        """After kill -9, and without the files that these patterns match."""
        self.hub.process.kill()
        for file in [f for pattern in lose for f in self.hub.folder.glob(pattern)]:
            file.unlink()
        self.hub.start()
