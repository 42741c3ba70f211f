"""One test's own hub, agents and namespace, on worker clusters that all tests share."""

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.hub import Hub
from ..sandbox.waiting import until


def note(job, key):
    return job["metadata"]["annotations"].get(f"berth.dev/{key}")


class World:
    def __init__(self, workspace, east, west, namespace):
        self.workspace, self.east, self.west, self.ns = workspace, east, west, namespace

    def start(self, *workers, cpu="4", flavor=None, lost_after=None, **berth):
        """Starts the hub, makes the queues, and joins these workers."""
        multikueue = {"workerLostTimeout": lost_after} if lost_after else {}
        self.hub = Hub(self.workspace, {"multiKueue": multikueue, "berth": berth})
        self.hub.apply(*manifests.queues(self.ns, cpu, flavor))
        for worker in workers:
            self.hub.join(worker)
        return self.hub

    def ctl(self, *words):
        return self.hub.ctl("-n", self.ns, *words)

    def try_ctl(self, *words, **options):
        return self.hub.try_ctl("-n", self.ns, *words, **options)

    def manifest(self, name, *args, **options):
        return manifests.job(self.ns, name, *args, **options)

    def submit(self, name, *args, **options):
        self.hub.apply(self.manifest(name, *args, **options))

    def job(self, name):
        return self.hub.api.find(f"/v1/jobs/{name}?namespace={self.ns}")

    def history(self, name):
        return self.hub.api.call("GET", f"/v1/jobs/{name}/history?namespace={self.ns}")

    def await_job(self, name, what, test):
        return until(f"{name} {what}", lambda: (job := self.job(name)) and test(job) and job)

    def runs(self, name, pods=1, attempt=1):
        """Waits until the hub shows that many ready pods of that attempt, and gives the cluster."""
        job = self.await_job(
            name,
            f"to have {pods} ready pods in attempt {attempt}",
            lambda job: job["status"].get("ready") == pods and note(job, "attempt") == str(attempt),
        )
        return {"east": self.east, "west": self.west}[note(job, "worker")]

    def ends(self, name, outcome="Complete"):
        return self.await_job(name, f"to be {outcome}", lambda job: condition(job, outcome))

    def readiness(self, worker):
        return self.hub.api.call("GET", f"/v1/workers/{worker.name}")["status"]["conditions"][0]

    def await_readiness(self, worker, reason):
        until(f"{worker.name} to be {reason}", lambda: self.readiness(worker)["reason"] == reason)

    def cpu_used(self):
        queue = self.hub.api.call("GET", "/v1/clusterqueues/team")
        return queue["status"]["flavorsUsage"][0]["resources"][0]["total"]

    def await_cpu_used(self, amount):
        until(f"{amount} CPU to be charged", lambda: self.cpu_used() == amount)

    def jobs_path(self, name=""):
        return f"/apis/batch/v1/namespaces/{self.ns}/jobs/{name}".rstrip("/")

    def make_namespace(self, worker, labels=None):
        metadata = {"name": self.ns, "labels": labels or {}}
        worker.api.call("POST", "/api/v1/namespaces", {"metadata": metadata})

    def left_on(self, *workers):
        """The names of the namespace's Jobs and pods."""
        objects = [o for w in workers for o in w.jobs(self.ns) + w.pods(self.ns)]
        return [o["metadata"]["name"] for o in objects]

    def pods_ever_started(self, name):
        """As the kubelets saw it, not as Berth says."""
        pods = self.east.kubelet.started(self.ns) + self.west.kubelet.started(self.ns)
        return [pod for pod in pods if pod["metadata"]["labels"]["job-name"] == name]

    def end_pods(self, worker, name, exit_code=0):
        for pod in worker.kubelet.started(self.ns):
            if pod["metadata"]["labels"]["job-name"] == name:
                worker.kubelet.end(pod, exit_code)
