"""The same steps through either door, with the jobs running in place or on a worker."""

import json

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.waiting import until
from .site import KUEUE, labelled
from .world import note

WAYS = ["kubectl-standalone", "kubectl-dispatched", "direct-standalone", "direct-dispatched"]
BUDGET = manifests.kueue("AdmissionCheck", "budget", {"controllerName": "example.com/budget"})


def cluster_queue(name, quotas, **spec):
    """`quotas` has each flavor's nominal amounts, as in {"standard": {"cpu": "2"}}."""
    flavors = [
        {"name": flavor, "resources": [{"name": r, "nominalQuota": n} for r, n in amounts.items()]}
        for flavor, amounts in quotas.items()
    ]
    groups = [{"coveredResources": list(next(iter(quotas.values()))), "flavors": flavors}]
    spec = {"namespaceSelector": {}, "resourceGroups": groups, **spec}
    return manifests.kueue("ClusterQueue", name, spec)


def cpus(amount):
    return {"standard": {"cpu": amount}}


def checked(quotas, on=None, **spec):
    rule = {"name": "budget", **({"onFlavors": on} if on else {})}
    return cluster_queue(
        "team", quotas, admissionChecksStrategy={"admissionChecks": [rule]}, **spec
    )


class Way:
    def __init__(self, site, name):
        self.site, self.ns = site, site.ns
        self.direct = name.startswith("direct")
        self.cluster = site.east if name.endswith("dispatched") else site.home
        self._submitted = {}

    def start(self, *objects, settings=None):
        """With the priority class `high`, and for each ClusterQueue its flavors and LocalQueue."""
        workers = [] if self.cluster is self.site.home else [self.cluster]
        self.hub = self.site.start(*workers, cpu=None, settings=settings)
        high = {**manifests.kueue("WorkloadPriorityClass", "high", {}), "value": 100}
        del high["spec"]
        queues = [o for o in objects if o["kind"] == "ClusterQueue"]
        names = [queue["metadata"]["name"] for queue in queues]
        flavors = {f["name"] for q in queues for f in q["spec"]["resourceGroups"][0]["flavors"]}
        self.site.apply(
            high,
            *(manifests.kueue("ResourceFlavor", flavor, {}) for flavor in flavors),
            *objects,
            *(manifests.kueue("LocalQueue", n, {"clusterQueue": n}, self.ns) for n in names),
        )
        checks = [o for o in objects if o["kind"] == "AdmissionCheck"]
        for check in (o["metadata"]["name"] for o in checks if "parameters" not in o["spec"]):
            active = {"type": "Active", "status": "True", "reason": "Active", "message": ""}
            status = {"conditions": [{**active, "lastTransitionTime": "2026-01-01T00:00:00Z"}]}
            path = f"{KUEUE}/admissionchecks/{check}/status"
            self.site.api.call("PATCH", path, {"status": status})
        for name in names:
            path = f"/v1/localqueues/{name}?namespace={self.ns}"
            until(f"{name} to be Active", lambda: condition(self.hub.api.find(path), "Active"))

    def manifest(self, name, queue="team", high=False, notes=None, **options):
        job = labelled(self.site.manifest(name, **options), queue_name=queue)
        job["metadata"]["annotations"] = {
            f"kueue.x-k8s.io/{k}": v for k, v in (notes or {}).items()
        }
        return labelled(job, priority_class="high") if high else job

    def create(self, job):
        self._submitted[job["metadata"]["name"]] = job
        self.hub.apply(job) if self.direct else self.site.create(job)

    def submit(self, name, *args, **options):
        self.create(self.manifest(name, *args, **options))

    def job(self, name):
        """As the hub shows it."""
        return self.hub.api.find(f"/v1/jobs/{name}?namespace={self.ns}")

    def await_job(self, name, what, test):
        return until(f"{name} {what}", lambda: (job := self.job(name)) and test(job) and job)

    def runs(self, name, pods=1, attempt=1):
        """Gives the spec of the Job that has the pods."""
        now = ("Running", str(attempt))
        self.await_job(
            name, f"to be {now}", lambda j: (note(j, "state"), note(j, "attempt")) == now
        )
        until(f"{pods} pods of {name}", lambda: len(self.pods(name)) == pods)
        return self.cluster.api.find(self.site.job_path(name))["spec"]

    def pods(self, name):
        return self.site.live_pods(self.cluster, name)

    def waits(self, name, saying, state="Pending"):
        def shown(job):
            return note(job, "state") == state and saying in (note(job, "reason") or "")

        job = self.await_job(name, f"to be {state}, saying {saying}", shown)
        assert not self.pods(name)
        return job

    def is_suspended(self, name):
        self.waits(name, "is suspended" if self.direct else "is deactivated", "Suspended")

    def evictions(self, name):
        events = self.hub.api.call("GET", f"/v1/jobs/{name}/history?namespace={self.ns}")["events"]
        return [event["message"] for event in events if event["reason"] == "Evicted"]

    def used(self, queue="team"):
        """The amounts that are not zero, by flavor/resource. Reservations count."""
        status = self.hub.api.call("GET", f"/v1/clusterqueues/{queue}")["status"]
        return {
            f"{flavor['name']}/{resource['name']}": resource["total"]
            for flavor in status["flavorsReservation"]
            for resource in flavor["resources"]
            if resource["total"] != "0"
        }

    def charged(self, cpu, queue="team"):
        until(f"{cpu} CPU in {queue}", lambda: self.used(queue).get("standard/cpu", "0") == cpu)

    def set_active(self, name, active):
        if not self.direct:
            return self.site.edit_workload(name, active=active)
        self._submitted[name]["metadata"]["annotations"]["berth.dev/active"] = str(active).lower()
        self.hub.apply(self._submitted[name])

    def answer(self, name, check, state, flavor=None, **more):
        """As an outside controller does, once the job has quota; of `flavor`, if that is given."""
        answer = {"name": check, "state": state, "message": f"{state} by the test", **more}

        def suits(admission):
            return flavor in (None, admission["podSetAssignments"][0]["flavors"]["cpu"])

        def by_api():
            for item in self.job(name)["status"].get("admissionChecks", []):
                if item["name"] == check and suits(item["admission"]):
                    body = {**answer, "reservation": item["reservation"]}
                    self.hub.api.call("POST", f"/v1/jobs/{name}/checks?namespace={self.ns}", body)
                    return True

        def on_workload():
            for workload in self.site.api.items(self.site.workloads_path()):
                status, metadata = workload.get("status", {}), workload["metadata"]
                items = [i for i in status.get("admissionChecks", []) if i["name"] == check]
                ours = name in metadata["name"].split("-") and "admission" in status
                if ours and items and suits(status["admission"]):
                    items[0].update(answer)
                    path = self.site.workloads_path(metadata["name"]) + "/status"
                    return self.site.api.send("PUT", path, json.dumps(workload).encode())[0] == 200

        until(f"{check} of {name} to be answered", by_api if self.direct else on_workload)
