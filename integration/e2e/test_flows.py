"""JobFlows, and jobs of any kind that come after others."""

import json

import pytest

from ..sandbox.client import condition
from ..sandbox.waiting import until
from .any_job import AnyJob, team
from .operators import example
from .test_job_sets import job_set, part
from .volcano import Volcano, endless, flow, task, template
from .way import WAYS

DOORS = ["embedded", "kubectl-dispatched"]


@pytest.mark.parametrize("door", [*DOORS, "direct-dispatched"])
def test_a_diamond_crosses_two_workers_and_outlives_the_hub(site, door):
    way = Volcano(site, door, site.east, site.west)
    items = endless(example("volcano/flow.yaml", way.ns))
    for step, worker in zip(items, ["east", "east", "west", "west"]):
        step["metadata"]["annotations"] = {"berth.dev/workers": worker}
    way.apply(*items)
    way.end("nightly-fetch")
    way.shows("nightly", "Running", "jobflows", runningJobs=["nightly-train", "nightly-probe"])
    graph = [
        "jobflow.flow.volcano.sh/nightly: Running",
        "●    fetch    Completed    east",
        "├─╮",
        "● │  train    Running      east",
        "│ ●  probe    Running      west",
        "├─╯",
        "●    report   Waiting",
    ]
    until("the graph", lambda: way.ctl("get", "jf", "nightly", "-o", "graph").splitlines() == graph)
    assert graph[4] in way.ctl("describe", "jobflow", "nightly")

    way.hub.process.kill()
    way.end("nightly-train", count=2)
    way.end("nightly-probe")
    way.has_pods("nightly", 0)
    way.hub.start()
    way.end("nightly-report")
    done = way.shows("nightly", "Succeed", "jobflows")
    assert [step["worker"] for step in done["jobStatusList"]] == ["east", "east", "west", "west"]
    steps = ["fetch-main-0", "probe-main-0", "report-main-0", "train-main-0", "train-main-1"]
    assert way.ever_started() == [f"nightly-{step}" for step in steps]
    way.charged("0")
    way.run("delete", "jobflow", "nightly")
    until("its jobs to go", lambda: not way.left() and not way.ctl("get", "vcjobs", "-o", "name"))


@pytest.mark.parametrize("door", DOORS)
def test_a_flow_fails_with_a_step_that_fails_or_never_runs(site, door):
    way = Volcano(site, door)
    way.apply(template("a"), template("b"), flow("f", a=[], b=["a"]))
    way.end("f-a", 1)
    way.shows("f", "Failed", "jobflows", failedJobs=["f-a"])
    assert way.hub.try_ctl("-n", way.ns, "wait", "jf/f", "--for=condition=Complete").returncode == 1

    way.run("delete", "jobflow", "f")
    until("its job to go", lambda: not way.on_hub("vcjobs", "f-a"))
    way.apply(template("a", task(cpu="1000")), flow("f", a=[], b=["a"]))
    way.shows("f", "Pending", "jobflows", pendingJobs=["f-a"])
    way.run("delete", "vcjob", "f-a")
    way.shows("f", "Failed", "jobflows", terminatedJobs=["f-a"])
    assert way.ever_started() == ["f-a-main-0"]
    assert not way.get("vcjobs", "f-a") and not way.get("vcjobs", "f-b")


@pytest.mark.parametrize("door", DOORS)
def test_flows_that_share_templates_keep_their_jobs_apart(site, door):
    way = Volcano(site, door)
    x, y = flow("x", a=[], b=["a"]), flow("y", a=[], b=["a"])
    x["spec"]["jobRetainPolicy"] = "delete"
    way.apply(template("a", ttlSecondsAfterFinished=0), template("b"), x, y)
    way.end("x-a")
    way.end("x-b")
    way.shows("x", "Succeed", "jobflows", completedJobs=["x-a", "x-b"])
    way.shows("y", "Running", "jobflows", runningJobs=["y-a"], completedJobs=None)
    only = ["job.batch.volcano.sh/y-a"]
    until("x's jobs to go", lambda: way.run("get", "vcjobs", "-o", "name").split() == only)
    assert way.ever_started() == ["x-a-main-0", "x-b-main-0", "y-a-main-0"]


@pytest.mark.parametrize("door", DOORS)
def test_a_cycle_or_a_missing_template_is_refused_by_name(site, door):
    way = Volcano(site, door)
    way.apply(template("a"), template("b"), template("c"))
    assert "cycle: a -> b -> a" in way.refusal(flow("f", a=["b"], b=["a"], c=["b"]))
    assert 'JobTemplate "d" does not exist' in way.refusal(flow("f", a=[], d=["a"]))
    assert way.run("get", "vcjobs,jobflows", "-o", "name") == ""


def after(job, others):
    job["metadata"].setdefault("annotations", {})["berth.dev/after"] = others
    return job


@pytest.mark.parametrize("door", WAYS)
def test_a_job_waits_without_quota_for_others_and_fails_with_them(site, door):
    way = AnyJob(site, door, site.east)
    way.start(team("4"))
    way.send(after(job_set(way, "last", part("main")), "a, job/b"))
    way.create(after(way.manifest("doomed"), "middle"))
    way.create(after(way.manifest("middle", backoffLimit=0), "jobset/last"))
    way.submit("a")
    way.submit("b")
    way.runs("a")
    way.runs("b")
    way.end("a")
    way.waits("last", 'it waits for "Job/b" to succeed')
    way.charged("1")
    way.delete("a")
    if not way.direct:
        until(
            "a to be on record", lambda: "berth.dev/followed" in json.dumps(site.workload("last"))
        )
    site.restart(lose=[] if way.direct else ["ledger.db*"])
    way.end("b")
    way.has_pods("last", 1)
    way.end("last")
    way.runs("middle")
    way.end("middle", 1)
    shown = way.job if way.direct else site.job
    failed = way.until("doomed to fail", lambda: condition(shown("doomed"), "Failed"))
    assert failed["reason"] == "DependencyFailed" and 'Job "middle"' in failed["message"]
    way.charged("0")
    assert not site.pods_ever_started("doomed")


def test_a_plain_pod_comes_after_a_job_too(site):
    site.start()
    for name, other in [("next", "good"), ("doomed", "bad")]:
        job = site.submit(other, backoffLimit=0)
        metadata = {"name": name, "labels": {"kueue.x-k8s.io/queue-name": "main"}}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}
        pod["spec"] = job["spec"]["template"]["spec"]
        site.kubectl("create", "-f", "-", stdin=json.dumps(after(pod, other)))
        site.await_condition(name, "QuotaReserved", "False", saying=f'waits for "{other}"')
    site.charged("2")
    pods = f"/api/v1/namespaces/{site.ns}/pods"
    for name, exit_code in [("good", 0), ("bad", 1)]:
        until(f"{name}'s pod", lambda: site.home.kubelet.started(site.ns)[1:])
        (pod,) = [p for p in site.home.pods(site.ns) if p["metadata"]["name"].startswith(name)]
        site.home.kubelet.end(pod, exit_code)
    until("next to run", lambda: site.api.find(f"{pods}/next")["status"]["phase"] == "Running")
    until("doomed to go", lambda: not site.api.find(f"{pods}/doomed"))
    site.await_events("doomed", "DependencyFailed")
