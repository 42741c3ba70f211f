"""Jobs that are made with kubectl, and run on a worker."""

import threading
import time

from ..sandbox.client import condition
from ..sandbox.processes import free_port
from ..sandbox.waiting import until
from .interceptor import Interceptor
from ..sandbox.relay import Relay
from .site import HOOKS, any_condition

LOST_AFTER = 8
IMPATIENT = {"multiKueue": {"workerLostTimeout": f"{LOST_AFTER}s"}}


def true_conditions(job):
    return {c["type"] for c in job["status"]["conditions"] if c["status"] == "True"}


def worker_reason(site, name):
    return any_condition(site.api.find(f"/apis/berth.dev/v1/workers/{name}"), "Ready").get("reason")


def test_a_job_runs_on_one_worker_and_its_status_is_mirrored(site):
    hub = site.start(site.east, site.west, flavor={"nodeLabels": {"pool": "spot"}})
    made = site.submit("train", parallelism=2, completions=2, completionMode="Indexed")
    assert made["spec"]["managedBy"] == "kueue.x-k8s.io/multikueue" and made["spec"]["suspend"]
    worker = site.runs("train", pods=2)
    assert site.left_on(site.home) == ["train"] and len(site.pods_ever_started("train")) == 2
    (copy,) = worker.jobs(site.ns)
    assert copy["spec"]["template"]["spec"]["nodeSelector"] == {"pool": "spot"}
    assert copy["metadata"]["labels"]["berth.dev/door"] == "cluster"
    assert site.await_condition("train", "Admitted")["status"]["clusterName"] == worker.name
    assert f" {worker.name} " in hub.ctl("-n", site.ns, "get", "job", "train")
    until("the Worker's status", lambda: worker_reason(site, worker.name) == "Ready")

    site.end_pods(worker, "train")
    site.kubectl("wait", "job/train", "--for=condition=Complete", "--timeout=60s")
    status = site.job("train")["status"]
    assert (status["succeeded"], status["completedIndexes"]) == (2, "0,1")
    assert "active" not in status
    site.await_condition("train", "Finished", reason="Succeeded")
    site.charged("0")


def test_each_outcome_comes_with_the_conditions_that_the_api_server_demands(site):
    site.start(site.east)
    site.submit("fails", "sleep 0; exit 3", backoffLimit=0)
    site.submit("succeeds", "sleep 0", backoffLimit=0)
    site.submit("refused", pod={"hostNetwork": True})
    failed, complete = site.ends("fails", "Failed"), site.ends("succeeds")
    assert true_conditions(failed) == {"FailureTarget", "Failed"}
    assert condition(failed, "Failed")["reason"] == "BackoffLimitExceeded"
    assert failed["status"]["failed"] == 1 and "completionTime" not in failed["status"]
    assert true_conditions(complete) == {"SuccessCriteriaMet", "Complete"}
    assert complete["status"]["succeeded"] == 1 and complete["status"]["completionTime"]
    assert "PodSecurity" in condition(site.ends("refused", "Failed"), "Failed")["message"]
    site.charged("0")


def test_cronjobs_and_the_ttl_work_as_for_a_local_job(site):
    site.start(site.east)
    job = site.manifest("", "sleep 0", ttlSecondsAfterFinished=3)
    template = {"metadata": {"labels": job["metadata"]["labels"]}, "spec": job["spec"]}
    cron = {"apiVersion": "batch/v1", "kind": "CronJob"}
    cron["metadata"] = {"name": "nightly", "namespace": site.ns}
    cron["spec"] = {"schedule": "0 0 1 1 *", "jobTemplate": template, "suspend": True}
    site.apply(cron)
    # As if it had missed its last run, so that it starts one at once.
    path = f"/apis/batch/v1/namespaces/{site.ns}/cronjobs/nightly"
    site.api.call(
        "PATCH", f"{path}/status", {"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}
    )
    site.api.call("PATCH", path, {"spec": {"suspend": False}})
    until("a success", lambda: site.api.find(path)["status"].get("lastSuccessfulTime"))
    assert len(site.east.kubelet.started(site.ns)) == 1
    until("the TTL", lambda: not site.left_on(site.home, site.east))
    until("the Workload to go", lambda: not site.api.items(site.workloads_path()))


def test_deleting_the_job_clears_the_worker_and_frees_its_name(site):
    site.start(site.east, cpu="3")
    site.submit("train", parallelism=3, completions=3)
    site.runs("train", pods=3)
    site.east.kubelet.hold_deletions(True)
    site.delete("train")
    uid = site.submit("train")["metadata"]["uid"]
    until(
        "its Workload",
        lambda: any(
            w["metadata"]["ownerReferences"][0]["uid"] == uid and w.get("status")
            for w in site.api.items(site.workloads_path())
        ),
    )
    assert site.job("train")["spec"]["suspend"] and site.cpu_used() == "3"
    site.east.kubelet.hold_deletions(False)
    site.runs("train")
    site.kubectl("delete", "job", "train")
    until("the worker to be clear", lambda: not site.left_on(site.east))
    site.charged("0")


def test_an_evicted_job_shows_as_suspended_and_its_counters_never_fall(site):
    site.start(site.east)
    site.submit("train", parallelism=2, completions=3)
    site.end_pods(site.runs("train", pods=2), "train", count=1)
    site.await_job("train", "to have one done", lambda job: job["status"].get("succeeded") == 1)
    site.edit_workload("train", active=False)
    site.waits("train", "Deactivated")
    stopped = site.await_job("train", "to be Suspended", lambda job: condition(job, "Suspended"))
    assert (stopped["status"].get("active"), stopped["status"]["succeeded"]) == (None, 1)
    assert (
        not site.left_on(site.east) and "berth.dev/worker" not in stopped["metadata"]["annotations"]
    )

    site.edit_workload("train", active=True)
    site.runs("train", pods=2, attempt=2)
    assert site.job("train")["status"]["succeeded"] == 1
    until(
        "it to complete",
        lambda: site.end_pods(site.east, "train") or condition(site.job("train"), "Complete"),
    )
    assert site.job("train")["status"]["succeeded"] == 3


def test_a_short_blip_evicts_nothing_however_long_the_job_has_run(site):
    hub = site.start(site.east, settings=IMPATIENT)
    site.submit("train")
    site.runs("train")
    started = time.monotonic()
    hub.join(site.west)
    (before,) = site.east.jobs(site.ns)
    until("it to outlast the timeout", lambda: time.monotonic() - started > LOST_AFTER)
    hub.agents["east"].kill()
    until("the blip", lambda: worker_reason(site, "east") == "Disconnected")
    hub.agents["east"].start()
    hub.await_ready("east")
    site.end_pods(site.east, "train")
    site.ends("train")
    assert site.east.jobs(site.ns)[0]["metadata"]["uid"] == before["metadata"]["uid"]
    assert "schedulingStats" not in site.await_condition("train", "Finished")["status"]
    assert len(site.pods_ever_started("train")) == 1


def test_a_lost_workers_job_moves_and_the_old_copy_counts_for_nothing(site):
    hub = site.start(cpu="2", settings=IMPATIENT)
    with Relay(hub.port) as relay:
        hub.join(site.east, "--hub-url", f"https://127.0.0.1:{relay.port}")
        site.submit("train", cpu="2", backoffLimit=1)
        site.end_pods(site.runs("train"), "train", exit_code=1)
        first = site.await_job(
            "train", "to count a failure", lambda job: job["status"].get("failed")
        )
        hub.join(site.west)
        relay.swallowing, cut_at = True, time.monotonic()
        until("a copy on west", lambda: site.cpu_used() == "2" and site.west.jobs(site.ns))
        assert time.monotonic() - cut_at >= LOST_AFTER
        assert site.runs("train", attempt=2) is site.west
        until(
            "the old copy to fail",
            lambda: site.end_pods(site.east, "train", 1)
            or condition(site.east.jobs(site.ns)[0], "Failed"),
        )
        relay.swallowing = False
        until("the old copy to go", lambda: not site.left_on(site.east))
    status = site.job("train")["status"]
    assert (status["failed"], status["active"]) == (1, 1) and site.cpu_used() == "2"
    assert status["startTime"] == first["status"]["startTime"]
    until("the move to show", lambda: site.workload("train")["status"]["clusterName"] == "west")
    site.await_events("train", "EvictedDueToAdmissionCheckDueToWorkerLost")
    site.end_pods(site.west, "train")
    site.ends("train")


def test_nothing_is_dispatched_before_the_job_is_unsuspended_and_no_update_is_lost(site):
    arrived, release = threading.Event(), threading.Event()

    def meddle(request):
        if request.unsuspends():
            arrived.set()
            release.wait()
            with request.send_on():  # It lands, and the hub is not told.
                return request.hang_up()
        request.forward()

    with Interceptor(site.home, meddle) as proxy:
        hub = site.start(site.east, port=proxy.port)
        site.submit("train", parallelism=2)
        assert arrived.wait(60)
        hub.apply(site.manifest("overtaker"))
        until("the later job's pod", lambda: site.live_pods(site.east, "overtaker"))
        assert [job["metadata"]["name"] for job in site.east.jobs(site.ns)] == ["overtaker"]
        release.set()
        site.runs("train", pods=2)
        assert site.job("train")["status"]["active"] == 2


def test_a_job_that_grows_as_it_is_admitted_is_judged_again(site):
    grown = threading.Event()

    def meddle(request):
        if request.unsuspends() and not grown.is_set():
            grown.set()
            site.api.call("PATCH", site.job_path("train"), {"spec": {"parallelism": 5}})
        request.forward()

    with Interceptor(site.home, meddle) as proxy:
        site.start(site.east, port=proxy.port)
        site.submit("train", parallelism=1)
        site.waits("train", "ExceedsMaxQuota")
        site.charged("0")
        assert not site.left_on(site.east)


def test_a_job_that_the_cluster_will_not_unsuspend_gives_its_quota_back(site):
    def meddle(request):
        if request.unsuspends() and "/jobs/vetoed" in request.path:
            request.body = request.body.replace(b'"suspend":false', b'"suspend":"no"')
            request.headers.replace_header("Content-Length", str(len(request.body)))
        request.forward()

    with Interceptor(site.home, meddle) as proxy:
        site.start(cpu="1", port=proxy.port)
        site.submit("vetoed")
        site.waits("vetoed", "Misconfigured", "would not let it start")
        site.submit("next")
        site.runs("next")


def test_a_job_under_deletion_runs_on_and_is_charged_until_it_is_gone(site):
    site.start(site.east, cpu="2")
    held = site.manifest("held", cpu="2")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    site.create(held)
    site.runs("held")
    site.delete("held")
    site.submit("next", cpu="2")
    site.waits("next")
    assert site.live_pods(site.east, "held") and site.cpu_used() == "2"
    site.api.call("PATCH", site.job_path("held"), {"metadata": {"finalizers": None}})
    site.runs("next")
    assert "held" not in site.left_on(site.east)


def test_a_job_keeps_its_turn_while_the_hubs_own_webhook_fails(site):
    site.start(site.east, cpu="0")
    for name in ("first", "second"):
        site.submit(name)
    hooks = f"{HOOKS}/validatingwebhookconfigurations/berth"
    working = site.api.find(hooks)["webhooks"]
    jobs, *others = working
    astray = {**jobs["clientConfig"], "url": f"https://127.0.0.1:{free_port()}/"}
    site.api.call("PATCH", hooks, {"webhooks": [{**jobs, "clientConfig": astray}, *others]})
    touch = ("annotate", "job", "second", "a=b", "--dry-run=server", "-n", site.ns)
    until("it to fail", lambda: site.home.try_kubectl(*touch).returncode)
    site.set_quota("1")
    until("the hub's patch to fail", lambda: "failed calling webhook" in site.hub.process.output())
    site.api.call("PATCH", hooks, {"webhooks": working})
    site.runs("first", attempt=1)
    site.waits("second")
