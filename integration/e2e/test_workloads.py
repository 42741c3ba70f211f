"""Workloads that others make: bare ones, and prebuilt ones."""

import json

from ..sandbox.client import condition
from ..sandbox.waiting import until
from .site import any_condition, labelled, workload, write_status


def test_a_bare_workload_is_admitted_never_dispatched_and_freed_only_by_its_owner(site):
    site.start(site.east, cpu="2")
    guarded = workload(site, "next", cpu="2")
    guarded["metadata"]["finalizers"] = ["kueue.x-k8s.io/resource-in-use"]
    site.apply(workload(site, "bare", count=2), guarded)
    site.await_condition("bare", "Admitted")
    site.waits("next")
    write_status(site, "bare", ("Theirs", "True", "Mine"))

    site.edit_workload("bare", active=False)
    evicted = site.await_condition("bare", "Evicted", reason="Deactivated")
    assert evicted["status"]["admission"] and condition(evicted, "Theirs")
    site.restart(lose=["ledger.db*"])
    assert site.cpu_used() == "2" and not condition(site.workload("next"), "Admitted")

    write_status(site, "bare", ("QuotaReserved", "False", "Pending"), admission=None)
    site.await_condition("next", "Admitted")
    assert condition(site.waits("bare", "Deactivated"), "Theirs")
    write_status(site, "next", ("Finished", "True", "Succeeded"))
    site.charged("0")
    until("the finalizer to go", lambda: not site.workload("next")["metadata"].get("finalizers"))
    site.edit_workload("bare", active=True)
    assert any_condition(site.await_condition("bare", "Admitted"), "Evicted")["status"] == "False"
    site.kubectl("delete", "workload", "bare")
    site.charged("0")
    assert not site.left_on(site.east, site.home)


def test_an_owner_gives_quota_back_by_server_side_apply_as_kueues_library_does(site):
    site.start(cpu="2")
    site.apply(workload(site, "victim", cpu="2"))
    site.await_condition("victim", "Admitted")
    site.apply(workload(site, "next", cpu="2"))
    site.waits("next")
    site.edit_workload("victim", active=False)
    evicted = site.await_condition("victim", "Evicted")

    for one in evicted["status"]["conditions"]:
        if one["type"] in ("QuotaReserved", "Admitted"):
            one |= {"status": "False", "reason": "Pending"}
    applied = {key: evicted[key] for key in ("apiVersion", "kind")}
    applied["metadata"] = {"name": "victim", "namespace": site.ns}
    applied["status"] = {"conditions": evicted["status"]["conditions"]}
    flags = ("--server-side", "--force-conflicts", "--field-manager=kueue-admission")
    site.kubectl("apply", *flags, "--subresource=status", "-f", "-", stdin=json.dumps(applied))
    site.await_condition("next", "Admitted")
    assert "admission" not in site.waits("victim", "Deactivated")["status"]
    site.charged("2")


def test_a_workload_on_hold_is_passed_over_until_its_owner_ends_the_hold(site):
    site.start(cpu="2")
    site.apply(workload(site, "held", cpu="2"))
    site.await_condition("held", "Admitted")
    write_status(site, "held", ("QuotaReserved", "False", "OnHold"), ("Admitted", "False", "Held"))
    site.charged("0")
    site.apply(workload(site, "later", cpu="1"))
    site.await_condition("later", "Admitted")
    site.charged("1")
    assert any_condition(site.workload("held"), "QuotaReserved")["reason"] == "OnHold"

    write_status(site, "later", ("Finished", "True", "Succeeded"))
    write_status(site, "held", ("QuotaReserved", "False", "Pending"))
    site.await_condition("held", "Admitted")
    site.charged("2")


def test_a_negative_request_gives_no_credit(site):
    site.start(cpu="2")
    negative = workload(site, "negative", cpu="-4")
    assert "must not be negative" in site.refusal("create", "-f", "-", stdin=json.dumps(negative))
    # With this label and an owner it gets past the webhook.
    negative["metadata"]["labels"] = {"kueue.x-k8s.io/job-uid": "1"}
    namespace = site.api.find(f"/api/v1/namespaces/{site.ns}")["metadata"]
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": site.ns, "uid": namespace["uid"]}
    negative["metadata"]["ownerReferences"] = [owner]
    site.apply(negative)
    site.waits("negative", "Misconfigured", "must not be negative")
    site.submit("big", cpu="5")
    site.waits("big", "ExceedsMaxQuota")
    site.charged("0")


def test_a_job_takes_over_its_prebuilt_workload_and_the_quota_that_it_holds(site):
    site.start(cpu="2", flavor={"nodeLabels": {"pool": "spot"}})
    site.apply(workload(site, "reserved", cpu="2"))
    site.await_condition("reserved", "Admitted")
    site.submit("rival", cpu="2")
    site.waits("rival")

    site.create(labelled(site.manifest("train", cpu="2"), prebuilt_workload_name="reserved"))
    site.runs("train")
    assert site.live_pods(site.home, "train")[0]["spec"]["nodeName"] == "home-spot"
    assert until("an owner", lambda: site.workload("train"))["metadata"]["name"] == "reserved"
    assert site.cpu_used() == "2" and not site.pods_ever_started("rival")
    site.end_pods(site.home, "train")
    site.await_condition("reserved", "Finished", reason="Succeeded")
    site.runs("rival")


def test_a_job_waits_for_its_prebuilt_workload_and_does_not_run_on_one_that_is_too_small(site):
    hub = site.start(site.east)
    for name, cpu in (("fits", "1"), ("cheat", "3")):
        site.create(labelled(site.manifest(name, cpu=cpu), prebuilt_workload_name=f"for-{name}"))
    until("a reason", lambda: "does not exist" in hub.ctl("-n", site.ns, "get", "jobs", "-o=wide"))
    site.apply(workload(site, "for-fits"), workload(site, "for-cheat"))
    assert site.runs("fits") is site.east
    site.await_condition("for-cheat", "Finished", reason="OutOfSync", saying="other resources")
    site.charged("1")
    assert site.job("cheat")["spec"]["suspend"] and len(site.api.items(site.workloads_path())) == 2


def test_no_workload_is_bad_enough_to_stall_the_hub_or_its_restart(site):
    site.start()
    namespace = site.api.find(f"/api/v1/namespaces/{site.ns}")["metadata"]
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": site.ns, "uid": namespace["uid"]}
    term = {"matchExpressions": [{"key": "a", "operator": "In"}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    faults = {
        "senseless": {"affinity": {"nodeAffinity": required}},
        "deep": {"junk": json.loads("[" * 300 + "]" * 300)},
    }
    for name, fault in faults.items():
        bad = workload(site, name)
        bad["metadata"].update(labels={"kueue.x-k8s.io/job-uid": "1"}, ownerReferences=[owner])
        bad["spec"]["podSets"][0]["template"]["spec"].update(fault)
        site.api.call("POST", site.workloads_path(), bad)
    site.waits("senseless", "Misconfigured", "values: is required")
    site.await_condition("deep", "Admitted")
    site.restart()
    site.submit("train")
    site.runs("train")
