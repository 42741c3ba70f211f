"""The same steps for Volcano's kinds, with or without a management cluster."""

import json

from ..sandbox import manifests
from ..sandbox.hub import Hub
from ..sandbox.waiting import until
from .site import VOLCANO

JOB, QUEUE, FLOW = (VOLCANO[plural] for plural in ("jobs", "queues", "jobflows"))
SETTINGS = {"berth": {"volcano": True}}


def made_of(api_version, kind, name, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def task(name="main", replicas=1, cpu="1", pod=None, **more):
    template = manifests.job("", "", cpu=cpu, pod=pod)["spec"]["template"]
    return {"name": name, "replicas": replicas, "template": template, **more}


def job(name, *tasks, **spec):
    return made_of(JOB, "Job", name, tasks=list(tasks) or [task()], **spec)


def queue(name, **spec):
    return made_of(QUEUE, "Queue", name, **spec)


def template(name, *tasks, **spec):
    return made_of(FLOW, "JobTemplate", name, **job(name, *tasks, **spec)["spec"])


def flow(name, **needs):
    steps = [{"name": step, "dependsOn": {"targets": targets}} for step, targets in needs.items()]
    return made_of(FLOW, "JobFlow", name, flows=steps)


def endless(objects):
    """Their pods run until the test ends them."""
    return json.loads(json.dumps(objects).replace("sleep 4", "sleep infinity"))


def env_of(pod):
    return {one["name"]: one.get("value") for one in pod["spec"]["containers"][0]["env"]}


class Volcano:
    """`way` is one of way.py's, or `embedded`. Each cluster has 128 CPUs."""

    def __init__(self, site, way, *workers):
        self.site, self.ns, self.by_kubectl = site, site.ns, way.startswith("kubectl")
        workers = [] if way.endswith("standalone") else workers or [site.east]
        self.clusters = workers or [site.home]
        if way == "embedded":
            site.hub = Hub(site.workspace)
        else:
            site.start(cpu=None, settings=SETTINGS)
        self.hub = site.hub
        for worker in workers:
            self.hub.join(worker)

    def try_run(self, *words, stdin=""):
        run = self.site.home.try_kubectl if self.by_kubectl else self.hub.try_ctl
        return run("-n", self.ns, *words, stdin=stdin)

    def run(self, *words, stdin=""):
        done = self.try_run(*words, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def ctl(self, *words):
        return self.hub.ctl("-n", self.ns, *words)

    def apply(self, *objects):
        self.run("apply", "-f", "-", stdin="\n".join(map(json.dumps, objects)))

    def refusal(self, one):
        done = self.try_run("apply", "-f", "-", stdin=json.dumps(one))
        assert done.returncode != 0, done.stdout
        return done.stderr

    def get(self, plural, name):
        """As its owner sees it, through the door that it came by."""
        if not self.by_kubectl:
            return self.on_hub(plural, name)
        scope = "" if plural == "queues" else f"/namespaces/{self.ns}"
        plural = plural.removeprefix("vc")
        return self.site.api.find(f"/apis/{VOLCANO[plural]}{scope}/{plural}/{name}")

    def on_hub(self, plural, name):
        scope = "" if plural == "queues" else f"?namespace={self.ns}"
        return self.hub.api.find(f"/v1/{plural}/{name}{scope}")

    def shows(self, name, phase, plural="vcjobs", **fields):
        """Gives its status."""

        def shown():
            status = (self.get(plural, name) or {}).get("status", {})
            right = all(status.get(key) == value for key, value in fields.items())
            return right and status.get("state", {}).get("phase") == phase and status

        return until(f"{name} to be {phase} with {fields}", shown)

    def waits(self, name, saying, plural="vcjobs"):
        def shown():
            notes = (self.on_hub(plural, name) or {}).get("metadata", {}).get("annotations", {})
            return saying in notes.get("berth.dev/reason", "")

        until(f"{name} to say {saying}", shown)

    def charged(self, cpu, queue="default"):
        def shown():
            status = (self.get("queues", queue) or {}).get("status")
            return status and status["allocated"].get("cpu", "0") == cpu

        until(f"{cpu} CPU in {queue}", shown)

    def pods(self, prefix=""):
        """Those that run, by their Job's name, each with its cluster."""
        pods = [(pod, cluster) for cluster in self.clusters for pod in cluster.pods(self.ns)]
        return {
            name: (pod, cluster)
            for pod, cluster in pods
            if (name := pod["metadata"]["labels"]["job-name"]).startswith(prefix)
            and pod["status"]["phase"] == "Running"
        }

    def has_pods(self, prefix, count):
        until(f"{count} pods of {prefix}", lambda: len(self.pods(prefix)) == count)
        return {name: pod for name, (pod, _) in self.pods(prefix).items()}

    def end(self, prefix, exit_code=0, count=1):
        self.has_pods(prefix, count)
        for pod, cluster in self.pods(prefix).values():
            cluster.kubelet.end(pod, exit_code)

    def ever_started(self):
        """As the kubelets saw it, not as Berth says."""
        pods = [pod for cluster in self.clusters for pod in cluster.kubelet.started(self.ns)]
        return sorted(pod["metadata"]["labels"]["job-name"] for pod in pods)

    def left(self):
        kinds = ("pods", "services", "configmaps", "secrets", "persistentvolumeclaims")
        paths = [f"/api/v1/namespaces/{self.ns}/{kind}" for kind in kinds]
        paths.append(f"/apis/batch/v1/namespaces/{self.ns}/jobs")
        paths.append(f"/apis/networking.k8s.io/v1/namespaces/{self.ns}/networkpolicies")
        found = [o for c in self.clusters for path in paths for o in c.api.items(path)]
        return sorted(one["metadata"]["name"] for one in found)
