"""AdmissionChecks that outside controllers answer, and flavors that are pursued side by side."""

import json

from ..sandbox.client import Client
from ..sandbox.waiting import until
from .site import labelled, workload
from .way import BUDGET, Way, checked, cpus


def test_a_job_starts_only_once_its_check_is_ready_and_stops_when_it_no_longer_is(way):
    way.start(BUDGET, checked(cpus("1")))
    way.submit("train")
    way.waits("train", 'AdmissionCheck "budget"', "Checking")
    way.site.restart()
    assert way.used() == {"standard/cpu": "1"} and not way.site.pods_ever_started("train")

    update = {"name": "main", "nodeSelector": {"pool": "spot"}, "labels": {"paid": "yes"}}
    way.answer("train", "budget", "Ready", podSetUpdates=[update])
    way.runs("train")
    (pod,) = way.pods("train")
    assert pod["spec"]["nodeName"].endswith("-spot") and pod["metadata"]["labels"]["paid"] == "yes"

    way.answer("train", "budget", "Retry", requeueAfterSeconds=1)
    way.waits("train", 'AdmissionCheck "budget"', "Checking")
    way.answer("train", "budget", "Ready")
    template = way.runs("train", attempt=2)["template"]
    assert "nodeSelector" not in template["spec"] and "paid" not in template["metadata"]["labels"]

    way.answer("train", "budget", "Rejected")
    way.waits("train", "says Rejected: Rejected by the test", "Suspended")
    way.charged("0")
    if not way.direct:
        way.site.await_condition("train", "Evicted", reason="DeactivatedDueToAdmissionCheck")


def test_a_job_runs_on_a_worse_flavor_until_the_better_one_has_passed_its_check(way):
    quotas = {"reserved": {"cpu": "1"}, "standard": {"cpu": "1"}}
    policy = {"migration": {"mode": "TryPreferredFlavors"}}
    way.start(BUDGET, checked(quotas, ["reserved"], concurrentAdmissionPolicy=policy))
    way.submit("train")
    way.runs("train")
    way.site.restart()
    assert way.used() == {"reserved/cpu": "1", "standard/cpu": "1"}

    if not way.direct:
        ours = ("-l", "app.kubernetes.io/part-of=berth", "-o", "name")
        variant = until(
            "its variant",
            lambda: [n for n in way.site.kubectl("get", "kwl", *ours).split() if "variant" in n],
        )
        way.site.kubectl("delete", *variant, "--wait=false")
    way.answer("train", "budget", "Ready", flavor="reserved")
    way.runs("train", attempt=2)
    assert way.used() == {"reserved/cpu": "1"}
    assert way.evictions("train") == ['it moves to flavor "reserved", which its queue prefers']
    way.site.end_pods(way.cluster, "train")
    until("no quota in use", lambda: way.used() == {})
    workloads = way.site.workloads_path()
    until("no variant", lambda: len(way.site.api.items(workloads)) == (0 if way.direct else 1))


def test_a_job_takes_the_size_and_updates_that_its_prebuilt_workload_was_admitted_with(site):
    way = Way(site, "kubectl-standalone")
    way.start(BUDGET, checked(cpus("2")))
    wide = workload(site, "early", count=4, queueName="team")
    wide["spec"]["podSets"][0]["minCount"] = 2
    site.apply(wide)
    update = {"name": "pods", "nodeSelector": {"pool": "spot"}}
    way.answer("early", "budget", "Ready", podSetUpdates=[update])
    site.await_condition("early", "Admitted")
    site.restart(lose=["ledger.db*"])
    job = way.manifest("train", parallelism=4, notes={"job-min-parallelism": "2"})
    way.create(labelled(job, prebuilt_workload_name="early"))
    spec = site.await_job("train", "to start", lambda job: not job["spec"]["suspend"])["spec"]
    assert (spec["parallelism"], spec["template"]["spec"]["nodeSelector"]) == (2, {"pool": "spot"})
    way.charged("2")


def test_a_reservation_stays_answerable_when_its_queue_takes_up_concurrent_admission(site):
    way = Way(site, "kubectl-standalone")
    way.start(BUDGET, checked(cpus("1")))
    way.submit("train")
    site.await_condition("train", "QuotaReserved")
    policy = {"migration": {"mode": "RetainFirstAdmission"}}
    site.apply(checked(cpus("1"), concurrentAdmissionPolicy=policy))
    site.restart()
    way.answer("train", "budget", "Ready")
    way.runs("train")


def test_a_reservation_is_checked_afresh_after_the_ledger_is_lost(site):
    way = Way(site, "kubectl-standalone")
    way.start(BUDGET, checked(cpus("1")))
    way.submit("train")
    site.await_condition("train", "Admitted", "False", "UnsatisfiedAdmissionChecks")
    site.restart(lose=["ledger.db*"])
    until("the eviction to show", lambda: "schedulingStats" in site.workload("train")["status"])
    way.answer("train", "budget", "Ready")
    way.runs("train")
    way.charged("1")


def test_only_a_checker_answers_and_only_for_the_present_reservation(world):
    hub = world.start(world.east)
    hub.apply(BUDGET, checked(cpus("1")))
    world.submit("train")
    (item,) = world.job("train")["status"]["admissionChecks"]

    def answer(role, **changes):
        name = f"{role}-{len(hub.ctl('token', 'list').splitlines())}"
        token = hub.ctl("token", "create", name, "--role", role, "-n", world.ns, "-o", "token")
        client = Client(hub.port, hub.folder / "ca.crt", token.strip())
        body = json.dumps({**item, "state": "Ready", **changes}).encode()
        status, reply = client.send("POST", f"/v1/jobs/train/checks?namespace={world.ns}", body)
        return status, json.loads(reply).get("message", "")

    assert [answer(role)[0] for role in ("user", "admin")] == [403, 403]
    own_label = [{"name": "main", "labels": {"berth.dev/attempt": "9"}}]
    for changes, cause in [
        ({"state": "Yes"}, "must be one of Pending, Ready, Retry, Rejected"),
        ({"name": "other"}, 'has no check "other"'),
        ({"podSetUpdates": [{"name": "other"}]}, 'has no pod set "other"'),
        ({"podSetUpdates": own_label}, "is not for a check to set"),
    ]:
        status, message = answer("checker", **changes)
        assert status == 422 and cause in message
    rewritten = json.dumps(world.manifest("train", "echo something else"))
    assert "has been given quota" in world.try_ctl("apply", "-f", "-", stdin=rewritten).stderr
    assert answer("checker", state="Retry")[0] == 200
    assert answer("checker")[0] == 409
    (item,) = world.job("train")["status"]["admissionChecks"]
    assert item["retryCount"] == 1 and not world.pods_ever_started("train")
    assert answer("checker")[0] == 200
    world.runs("train")
