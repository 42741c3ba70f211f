"""The steps of way.py, for jobs of any kind."""

import json

from ..sandbox.definitions import plural
from ..sandbox.waiting import until
from .operators import Operators, collection
from .site import BACKGROUND
from .way import Way, cluster_queue
from .world import note

PREEMPTS = {"preemption": {"withinClusterQueue": "LowerPriority"}}


def team(cpu):
    return cluster_queue("team", {"standard": {"cpu": cpu, "memory": "1Ti"}}, **PREEMPTS)


class AnyJob(Way):
    """`worker` is where a dispatched job goes. West has every kind's CRD, and east has none."""

    def __init__(self, site, name, worker):
        super().__init__(site, name)
        if self.cluster is not site.home:
            self.cluster = worker
        self.operators = None if self.cluster is site.east else Operators(self.cluster, site.ns)
        self._kinds = {}

    def send(self, job):
        job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] = "team"
        self._kinds[job["metadata"]["name"]] = job["kind"]
        self.hub.apply(job) if self.direct else self.site.kubectl(
            "create", "-f", "-", stdin=json.dumps(job)
        )

    def path(self, name):
        return f"{collection(self._kinds[name], self.ns)}/{name}"

    def job(self, name):
        resource = plural(self._kinds.get(name, "Job"))
        return self.hub.api.find(f"/v1/{resource}/{name}?namespace={self.ns}")

    def shown(self, name):
        """As its owner sees it, through the door that it came by."""
        return self.job(name) if self.direct else self.site.api.find(self.path(name))

    def until(self, what, probe):
        return until(what, lambda: (not self.operators or self.operators.sync()) and probe())

    def shows(self, name, what, test):
        return self.until(f"{name} {what}", lambda: (job := self.shown(name)) and test(job) and job)

    def await_job(self, name, what, test):
        return self.until(f"{name} {what}", lambda: (job := self.job(name)) and test(job) and job)

    def reaches(self, name, state, attempt=None):
        def has(job):
            return note(job, "state") == state and attempt in (None, note(job, "attempt"))

        return self.await_job(name, f"to be {state}", has)

    def pods(self, name=""):
        pods = [pod for pod in self.cluster.pods(self.ns) if pod["status"]["phase"] == "Running"]
        return [pod for pod in pods if pod["metadata"]["name"].startswith(name)]

    def has_pods(self, name, count):
        self.until(f"{count} pods of {name}", lambda: len(self.pods(name)) == count)
        return self.pods(name)

    def end(self, name, exit_code=0):
        for pod in self.pods(name):
            self.cluster.kubelet.end(pod, exit_code)

    def charged(self, cpu, queue="team"):
        self.until(f"{cpu} CPU", lambda: self.used(queue).get("standard/cpu", "0") == cpu)

    def delete(self, name):
        if self.direct:
            self.hub.ctl(
                "-n", self.ns, "delete", self._kinds.get(name, "Job"), name, "--wait=false"
            )
        else:
            path = self.path(name) if name in self._kinds else self.site.job_path(name)
            self.site.api.call("DELETE", path, BACKGROUND)

    def left(self):
        """The names of all that a job of any kind could have left where it ran."""
        paths = [
            f"/api/v1/namespaces/{self.ns}/{kind}" for kind in ("pods", "services", "configmaps")
        ]
        paths.append(f"/apis/batch/v1/namespaces/{self.ns}/jobs")
        if self.operators:
            paths += [collection(kind, self.ns) for kind in set(self._kinds.values())]
        return sorted(o["metadata"]["name"] for path in paths for o in self.cluster.api.items(path))
