"""Stand-ins for the controllers of JobSet, KubeRay and Kubeflow. They make real Jobs and pods, and
write the statuses that those controllers would. They know nothing of schema/job-kinds.yaml."""

import copy
import json

import yaml

from ..sandbox.client import condition
from ..sandbox.cluster import ROOT
from ..sandbox.definitions import JOB_KINDS, plural

MULTIKUEUE = "kueue.x-k8s.io/multikueue"
EXAMPLES = ROOT / "docs/examples"


def example(file, namespace):
    """Its objects, in that namespace, with no part shared between two places."""
    objects = json.loads(json.dumps(list(yaml.safe_load_all((EXAMPLES / file).read_text()))))
    objects = [item for one in objects for item in one.get("items", [one])]
    for one in objects:
        one["metadata"]["namespace"] = namespace
    return objects


def collection(kind, namespace):
    return f"/apis/{JOB_KINDS[kind]}/namespaces/{namespace}/{plural(kind)}"


def holds(kind):
    stamp = {"lastTransitionTime": "2026-01-01T00:00:00Z", "reason": kind, "message": ""}
    return {"conditions": [{"type": kind, "status": "True", **stamp}]}


def run_policy(job):
    """Where it keeps suspend and managedBy."""
    return job["spec"].get("runPolicy", job["spec"])


def owned_by(job, name):
    owner = {key: job[key] for key in ("apiVersion", "kind")}
    owner |= {key: job["metadata"][key] for key in ("name", "uid")}
    references = [{**owner, "controller": True, "blockOwnerDeletion": True}]
    return {"name": name, "ownerReferences": references}


def pod_templates(job):
    spec = job["spec"]
    if job["kind"].startswith("Ray"):
        cluster = spec.get("rayClusterSpec", spec)
        groups = [{**cluster["headGroupSpec"], "replicas": 1}, *cluster["workerGroupSpecs"]]
        if job["kind"] == "RayJob":
            groups.append({"template": spec["submitterPodTemplate"], "replicas": 1})
    else:
        (groups,) = [v.values() for key, v in spec.items() if key.endswith("ReplicaSpecs")]
    return [group["template"] for group in groups for _ in range(group["replicas"])]


def respelt(job):
    """As KubeRay's types write it back, which it does before it starts anything."""
    job = copy.deepcopy(job)
    if not job["spec"].get("suspend"):
        for template in pod_templates(job):
            for amounts in template["spec"]["containers"][0]["resources"].values():
                amounts.update({resource: str(amount) for resource, amount in amounts.items()})
    return job


def status_of(kind, stage):
    if kind == "RayCluster":
        return {"state": {"Running": "ready", "Suspended": "suspended"}[stage]}
    if kind == "RayJob":
        return {
            "jobDeploymentStatus": stage.replace("Succeeded", "Complete"),
            "jobStatus": "" if stage == "Suspended" else stage.upper(),
            "rayClusterStatus": {"state": "ready" if stage == "Running" else ""},
        }
    return holds(stage)


class Operators:
    """Of one namespace. They act only when `sync` is called."""

    def __init__(self, cluster, namespace):
        self.api, self.cluster, self.ns = cluster.api, cluster, namespace
        self.outcomes = {}  # By name: Succeeded or Failed.

    def sync(self):
        for kind in JOB_KINDS:
            path = collection(kind, self.ns)
            for job in self.api.items(path):
                metadata = job["metadata"]
                if (
                    run_policy(job).get("managedBy") == MULTIKUEUE
                    or "deletionTimestamp" in metadata
                ):
                    continue
                if kind.startswith("Ray") and (written := respelt(job)) != job:
                    body = json.dumps(written).encode()
                    code, reply = self.api.send("PUT", f"{path}/{metadata['name']}", body)
                    assert code in (200, 404, 409), reply
                    continue
                status = self._run_jobs(job) if kind == "JobSet" else self._run_pods(job)
                if status != job.get("status"):
                    body = json.dumps({**job, "status": status}).encode()
                    self.api.send("PUT", f"{path}/{metadata['name']}/status", body)
        return True

    def _run_pods(self, job):
        name, pods = job["metadata"]["name"], f"/api/v1/namespaces/{self.ns}/pods"
        suspended = run_policy(job).get("suspend")
        stage = self.outcomes.get(name, "Suspended" if suspended else "Running")
        for index, template in enumerate(pod_templates(job)):
            pod = copy.deepcopy(template)
            pod.setdefault("metadata", {}).update(owned_by(job, f"{name}-{index}"))
            pod["spec"]["containers"][0]["command"] = ["sleep", "infinity"]
            if stage == "Running":
                assert self.api.send("POST", pods, json.dumps(pod).encode())[0] in (201, 403, 409)
            else:
                self.api.send("DELETE", f"{pods}/{name}-{index}")
        return status_of(job["kind"], stage)

    def _run_jobs(self, job_set):
        suspended = job_set["spec"].get("suspend", False)
        counts = []
        for part in job_set["spec"]["replicatedJobs"]:
            replicas = range(part.get("replicas", 1))
            jobs = [self._child(job_set, part, index, suspended) for index in replicas]
            statuses = [job.get("status", {}) for job in jobs]
            counts.append(
                {
                    "name": part["name"],
                    "active": sum(status.get("active", 0) > 0 for status in statuses),
                    "ready": sum(status.get("ready", 0) > 0 for status in statuses),
                    "succeeded": sum(bool(condition(job, "Complete")) for job in jobs),
                    "failed": 0,
                    "suspended": len(jobs) if suspended else 0,
                }
            )
        parts = job_set["spec"]["replicatedJobs"]
        done = [count["succeeded"] for count in counts] == [p.get("replicas", 1) for p in parts]
        verdict = {"terminalState": "Completed", **holds("Completed")} if done else {}
        return {"restarts": 0, "replicatedJobsStatus": counts, **verdict}

    def _child(self, job_set, part, index, suspended):
        set_name = job_set["metadata"]["name"]
        name, jobs = (
            f"{set_name}-{part['name']}-{index}",
            f"/apis/batch/v1/namespaces/{self.ns}/jobs",
        )
        identity = {"jobset-name": set_name, "replicatedjob-name": part["name"], "job-index": index}
        wanted = copy.deepcopy(part["template"])
        for holder in (wanted, wanted["spec"]["template"]):
            labels = holder.setdefault("metadata", {}).setdefault("labels", {})
            labels |= {f"jobset.sigs.k8s.io/{key}": str(value) for key, value in identity.items()}
        wanted["metadata"] |= owned_by(job_set, name)
        wanted["spec"]["suspend"] = suspended
        job = self.api.find(f"{jobs}/{name}")
        if not job:
            return json.loads(self.api.send("POST", jobs, json.dumps(wanted).encode())[1])
        if job["spec"]["suspend"] == suspended:
            return job
        change = {"suspend": suspended}
        if not suspended:
            self.api.call("PATCH", f"{jobs}/{name}/status", {"status": {"startTime": None}})
            pod = wanted["spec"]["template"]
            selector = {"nodeSelector": pod["spec"].get("nodeSelector")}
            change["template"] = {"metadata": pod["metadata"], "spec": selector}
        return self.api.call("PATCH", f"{jobs}/{name}", {"spec": change})
