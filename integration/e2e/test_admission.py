"""Sharing, preemption, partial admission and readiness, through each door and in each venue."""

import signal

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.cluster import ROOT
from ..sandbox.waiting import until
from .site import KUEUE, any_condition, labelled, workload, write_status
from .way import Way, cluster_queue, cpus
from .world import note

PREEMPTS = {"withinClusterQueue": "LowerPriority"}


def with_memory(job, amount):
    job["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = amount
    return job


def test_a_job_with_a_decimal_memory_request_is_preempted_and_keeps_its_requests(way):
    quota = {"standard": {"cpu": "1", "memory": "4Gi"}}
    way.start(cluster_queue("team", quota, preemption=PREEMPTS))
    way.create(with_memory(way.manifest("low"), "500M"))
    way.create(with_memory(way.manifest("other"), "1.1Gi"))
    for number, low in enumerate(["low", "other"]):
        before = way.runs(low)["template"]["spec"]["containers"]
        high = f"high-{number}"
        way.create(with_memory(way.manifest(high, high=True), "1Gi"))
        way.runs(high)
        assert way.waits(low, "no room")["spec"]["suspend"]
        assert way.used() == {"standard/cpu": "1", "standard/memory": "1Gi"}
        assert f"Preempted by job {way.ns}/{high} " in way.evictions(low)[0]
        if not way.direct:
            way.site.await_events(low, "EvictedDueToPreempted", "Preempted")
        way.site.end_pods(way.cluster, high)
        assert way.runs(low, attempt=2)["template"]["spec"]["containers"] == before
        way.site.end_pods(way.cluster, low)


def test_lent_quota_is_reclaimed_and_the_room_is_kept_while_the_victim_stops(way):
    way.start(
        cluster_queue(
            "team", cpus("2"), cohortName="all", preemption={"reclaimWithinCohort": "Any"}
        ),
        cluster_queue("guest", cpus("1"), cohortName="all"),
    )
    way.submit("borrower", "guest", cpu="2")
    way.runs("borrower")
    way.cluster.kubelet.hold_deletions(True)
    way.submit("owner", cpu="2")
    way.waits("owner", "once the preempted jobs have stopped")
    way.site.restart()
    way.waits("owner", "once the preempted jobs have stopped")
    assert way.pods("borrower") and way.used("guest") == {"standard/cpu": "2"}

    way.cluster.kubelet.hold_deletions(False)
    way.runs("owner")
    way.waits("borrower", "has 1 of 3 free, counting what the queue may borrow")
    assert len(way.evictions("borrower")) == 1
    if not way.direct:
        way.site.await_condition("borrower", "Preempted", reason="InCohortReclamation")


def test_a_shrunken_job_is_charged_only_for_the_pods_that_it_runs(way):
    way.start(cluster_queue("team", cpus("9")))
    way.submit("wide", cpu="2", parallelism=10, notes={"job-min-parallelism": "2"})
    assert way.runs("wide", pods=4)["parallelism"] == 4
    way.charged("8")
    way.submit("small")
    way.runs("small")
    way.charged("9")


def test_a_job_admitted_at_its_minimum_has_its_full_size_again_after_an_eviction(way):
    way.start(cluster_queue("team", cpus("6")))
    notes = {"job-min-parallelism": "6", "job-completions-equal-parallelism": "true"}
    way.submit("wide", parallelism=10, completions=10, completionMode="Indexed", notes=notes)
    assert way.runs("wide", pods=6)["completions"] == 6
    if way.cluster is way.site.east:
        assert "job-min-parallelism" not in str(way.cluster.jobs(way.ns))
    way.site.restart()
    way.set_active("wide", False)
    way.is_suspended("wide")
    way.charged("0")
    as_written = way.job if way.direct else way.site.job
    until("its full size", lambda: as_written("wide")["spec"]["parallelism"] == 10)

    way.site.apply(cluster_queue("team", cpus("10")))
    until("the quota", lambda: "'10'" in str(way.hub.api.find("/v1/clusterqueues/team")["spec"]))
    way.set_active("wide", True)
    assert way.runs("wide", pods=10, attempt=2)["completions"] == 10


def test_pods_that_are_done_give_their_quota_back_and_stay_done_only_in_place(way):
    way.start(cluster_queue("team", cpus("4")))
    way.submit("wide", parallelism=4, completions=4, notes={"job-min-parallelism": "3"})
    way.runs("wide", pods=4)
    way.submit("next", cpu="2")
    way.site.end_pods(way.cluster, "wide", count=2)
    way.runs("next")
    way.site.restart()
    assert way.used() == {"standard/cpu": "4"}

    way.set_active("wide", False)
    way.is_suspended("wide")
    way.set_active("wide", True)
    if way.direct or way.cluster is way.site.east:
        way.waits("wide", "even with 3 pods")
    else:
        way.runs("wide", pods=2, attempt=2)
        way.charged("4")


def test_a_job_whose_pods_are_not_ready_in_time_backs_off_and_blocks_the_rest_meanwhile(way):
    strategy = {"backoffBaseSeconds": 1, "backoffLimitCount": 1}
    rules = {"timeout": "4s", "blockAdmission": True, "requeuingStrategy": strategy}
    way.start(cluster_queue("team", cpus("4")), settings={"waitForPodsReady": rules})
    way.submit("stuck", pod={"schedulerName": "absent"})
    way.runs("stuck", pods=0)
    way.submit("fine")
    until("a pod of the next job", lambda: way.pods("fine"))
    assert "not all ready within 4s" in way.evictions("stuck")[0]
    way.waits("stuck", "it has been requeued 1 time", "Suspended")
    assert len(way.evictions("stuck")) == 2
    if not way.direct:
        way.site.await_condition(
            "stuck", "Evicted", reason="DeactivatedDueToRequeuingLimitExceeded"
        )
        way.site.await_condition("fine", "PodsReady")


def test_draining_a_queue_evicts_its_jobs_and_starting_it_brings_them_back(way):
    way.start(cluster_queue("team", cpus("1")))
    way.submit("train")
    for attempt, path in enumerate(["clusterqueues", f"namespaces/{way.ns}/localqueues"], 1):
        way.runs("train", attempt=attempt)
        way.site.api.call("PATCH", f"{KUEUE}/{path}/team", {"spec": {"stopPolicy": "HoldAndDrain"}})
        way.waits("train", "is stopped by its stopPolicy")
        assert way.used() == {}
        way.site.api.call("PATCH", f"{KUEUE}/{path}/team", {"spec": {"stopPolicy": "None"}})
    way.runs("train", attempt=3)


def test_fair_sharing_evicts_nobody_for_a_job_that_would_only_be_evicted_back(site):
    way = Way(site, "kubectl-standalone")
    preemption = {"reclaimWithinCohort": "Any", "borrowWithinCohort": {"policy": "LowerPriority"}}
    way.start(
        cluster_queue("a", cpus("3"), cohortName="all", preemption=preemption),
        cluster_queue("b", cpus("3"), cohortName="all"),
        cluster_queue("spare", cpus("0"), cohortName="all"),
        settings={"fairSharing": {}},
    )
    way.submit("large", "a", high=True, cpu="5")
    way.submit("small", "spare")
    way.runs("large"), way.runs("small")
    way.submit("another", "a", high=True)
    site.waits("another")
    assert not way.evictions("large") + way.evictions("small")

    def status():
        return site.api.find(f"{KUEUE}/clusterqueues/a")["status"]

    until("its share", lambda: status().get("fairSharing") == {"weightedShare": 334})
    assert status()["flavorsUsage"][0]["resources"] == [
        {"name": "cpu", "total": "5", "borrowed": "2"}
    ]


def test_recent_usage_orders_local_queues_and_outlives_the_ledger(site):
    way = Way(site, "kubectl-standalone")
    rules = {"usageHalfLifeTime": "1h", "usageSamplingInterval": "5m"}
    scope = {"admissionMode": "UsageBasedAdmissionFairSharing"}
    way.start(
        cluster_queue("team", cpus("1"), admissionScope=scope),
        manifests.kueue("LocalQueue", "idle", {"clusterQueue": "team"}, site.ns),
        settings={"admissionFairSharing": rules},
    )
    way.submit("first")
    way.runs("first")
    way.submit("urgent", high=True)
    way.submit("modest", "idle")
    path = f"{KUEUE}/namespaces/{site.ns}/localqueues/team"
    until("its usage", lambda: "consumedResources" in str(site.api.find(path)["status"]))
    site.restart(lose=["ledger.db*"])
    assert note(way.waits("urgent", "no room"), "position-in-cluster-queue") == "1"
    site.end_pods(site.home, "first")
    way.runs("modest")


def test_a_bare_workload_is_shrunk_and_gives_back_what_its_owner_reclaims(site):
    site.start(cpu="4")
    wide = workload(site, "wide", count=6)
    wide["spec"]["podSets"][0]["minCount"] = 2
    site.apply(wide)
    admission = site.await_condition("wide", "Admitted")["status"]["admission"]
    assert admission["podSetAssignments"][0]["count"] == 4
    write_status(site, "wide", reclaimablePods=[{"name": "pods", "count": 5}])
    site.charged("1")
    assert condition(site.workload("wide"), "Admitted")


def test_a_cycle_of_cohorts_deactivates_its_queues_with_a_reason(site):
    site.start()
    site.apply(
        cluster_queue("team", cpus("4"), cohortName="x"),
        manifests.kueue("Cohort", "x", {"parentName": "y"}),
        manifests.kueue("Cohort", "y", {"parentName": "x"}),
    )
    until(
        "the reason", lambda: any_condition(site.queue(), "Active").get("reason") == "CohortCycle"
    )
    site.submit("train")
    site.waits("train", "Suspended", "form a cycle")
    site.home.kubectl("delete", "cohort", "y")
    site.runs("train")


def test_a_job_shows_its_position_and_sigusr2_dumps_the_queues(world):
    hub = world.start(world.east, cpu="1")
    for name in ("running", "first", "second"):
        world.submit(name)
    assert "1 in its LocalQueue, 1 in its ClusterQueue" in world.ctl("describe", "job", "second")
    for times in (1, 2):
        hub.process.send(signal.SIGUSR2)
        until("the dump", lambda: hub.process.output().count("dump: end") == times)
    for line in ("2 pending, 1 with quota", f"held by {world.ns}/running", "Worker east: Ready"):
        assert line in hub.process.output()


def test_the_example_cohort_lends_and_takes_back(world):
    hub = world.start(world.east)
    world.ctl("apply", "-f", ROOT / "docs/examples/cohort.yaml")
    for name, cpu in (("experiments", "8"), ("production", "3")):
        hub.apply(labelled(world.manifest(name, cpu=cpu), queue_name=name))
        world.runs(name)
    assert "has 7 of 8 free" in note(world.job("experiments"), "reason")
