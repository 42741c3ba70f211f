"""A job's logs, pods and warnings, read from the hub."""

import re
import subprocess
import time

import pytest

from ..sandbox.hub import BIN, is_sanitized
from ..sandbox.waiting import until
from . import volcano
from .operators import example
from .terminal import OnTerminal, await_output, environment, in_background
from .way import cluster_queue, cpus


def pods_of(world, name):
    return sorted(world.pods_ever_started(name), key=lambda pod: pod["metadata"]["name"])


def test_logs_come_through_either_door_from_wherever_the_job_runs(way):
    way.start(cluster_queue("team", cpus("1")))
    way.submit("train", script="echo first; seq 3; sleep infinity")
    way.runs("train")
    hub = way.site.hub
    assert hub.ctl("-n", way.ns, "logs", "train") == "first\n1\n2\n3\n"
    (pod,) = way.pods("train")
    assert pod["metadata"]["name"] in hub.ctl("-n", way.ns, "describe", "job", "train")


def test_a_part_of_the_logs_can_be_chosen(world):
    world.start(world.east)
    job = world.manifest("train", "seq 5; sleep infinity", parallelism=2)
    job["spec"]["template"]["spec"]["containers"].append({"name": "helper", "image": "busybox"})
    world.hub.apply(job)
    world.runs("train", pods=2)
    first, second = (pod["metadata"]["name"] for pod in pods_of(world, "train"))
    world.east.kubelet.write(pods_of(world, "train")[1], "only here")

    def logs(*flags):
        return world.ctl("logs", "train", *flags).splitlines()

    assert logs("--pod", first, "--tail", 2) == ["4", "5"]
    assert logs("--pod", second, "--tail", 1) == ["only here"]
    assert logs("--pod", first, "--since", "1h") == list("12345")
    assert logs("--since", "2100-01-01T00:00:00Z") == []
    assert sorted(logs("--all-pods", "-c", "helper", "--tail", 1)) == [
        f"[{first}/helper] 5",
        f"[{second}/helper] only here",
    ]
    assert logs("--pod", first, "--timestamps")[0].endswith("Z 1")
    assert "one of 2 pods" in world.try_ctl("logs", "train").stderr
    assert 'did you mean "helper"' in world.try_ctl("logs", "train", "-c", "hlper").stderr
    assert 'did you mean "train"' in world.try_ctl("logs", "trian").stderr


def test_the_pods_of_a_group_have_logs_too(world):
    world.start(world.east, cpu="16")
    talker = volcano.task(replicas=2)
    talker["template"]["spec"]["containers"][0]["command"] = ["echo hello; sleep infinity"]
    job = {**volcano.job("gang", talker), "metadata": {"name": "gang", "namespace": world.ns}}
    world.hub.apply(job)
    both = re.compile(r"\[gang-main-0-\w+/main] hello\n\[gang-main-1-\w+/main] hello\n")
    until("both", lambda: both.fullmatch(world.try_ctl("logs", "gang", "--all-pods").stdout))

    queue = cluster_queue("team", {"standard": {"cpu": "16", "memory": "16Gi"}})
    world.hub.apply(queue, *example("jobset.yaml", world.ns))
    path = f"/v1/jobsets/ensemble/pods?namespace={world.ns}"
    until("its pods", lambda: len(world.hub.api.items(path)) == 5)


def test_following_waits_for_the_start_and_outlasts_restarts_with_each_line_once(world):
    hub = world.start()
    world.submit("train", "echo 0; sleep infinity")
    assert "has not started" in world.try_ctl("logs", "train").stderr
    follower = in_background(hub, "follower", "-n", world.ns, "logs", "-f", "--prefix", "train")
    await_output(follower, "waiting: ")
    hub.join(world.east)
    await_output(follower, "] 0\n")
    (pod,) = pods_of(world, "train")
    for number, process in enumerate([hub.agents["east"], hub.process], start=1):
        process.kill()
        world.east.kubelet.write(pod, str(number))
        process.start()
        await_output(follower, f"] {number}\n")
    world.east.kubelet.write(pod, "3")
    world.end_pods(world.east, "train")
    assert follower.wait() == 0
    lines = follower.output().splitlines()
    assert [line.split()[1] for line in lines if line.startswith("[")] == list("0123")


def test_following_goes_on_after_a_stream_that_ends_early_and_with_the_next_pod(world):
    hub = world.start(world.east)
    world.submit("train", "echo hello; sleep infinity")
    world.runs("train")
    follower = in_background(hub, "follower", "-n", world.ns, "logs", "-f", "train")
    await_output(follower, "hello\n")
    (first,) = pods_of(world, "train")
    world.east.kubelet.run_of(world.ns, first["metadata"]["name"]).hang_ups += 1
    world.east.kubelet.write(first, "still here")
    await_output(follower, "still here\n")
    world.east.kubelet.end(first, 1)
    until("the next pod's log", lambda: follower.output().count("hello") == 2)
    world.end_pods(world.east, "train")
    assert follower.wait() == 0
    assert [line[:10] for line in follower.output().splitlines()] == [
        "hello",
        "still here",
        "going on w",
        "hello",
    ]


def test_following_a_job_that_has_ended_gives_up_on_a_log_that_cannot_be_had(world):
    world.start(world.east)
    world.submit("train", "sleep 0")
    world.ends("train")
    world.hub.agents["east"].kill()
    done = world.try_ctl("logs", "-f", "train")
    assert done.returncode == 1 and 'worker "east"' in done.stderr


def test_a_reader_that_stops_holds_back_the_log_and_nothing_else(world):
    hub = world.start(world.east)
    world.submit("flood", "yes")
    world.runs("flood")
    run = world.east.kubelet.run_of(world.ns, pods_of(world, "flood")[0]["metadata"]["name"])
    command = [BIN / "berthctl", "-n", world.ns, "logs", "-f", "flood"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(hub)) as reader:
        try:
            assert len(reader.stdout.read(1 << 20)) == 1 << 20

            def has_stalled():
                before = run.bytes_read
                time.sleep(0.5)  # Between the two readings that are compared.
                return run.bytes_read == before and before

            stalled_at = until("the kubelet to be held back", has_stalled)
            world.submit("other", "echo unhindered")
            world.ends("other")
            assert world.ctl("logs", "other") == "unhindered\n"
            assert stalled_at < 128 << 20  # The sockets on the way hold most of this.
            reader.stdout.read(2 * stalled_at)
            assert run.bytes_read > stalled_at
        finally:
            reader.kill()
    if not is_sanitized():
        assert hub.process.peak_memory_mib() < 100 and hub.agents["east"].peak_memory_mib() < 50


def test_jobs_are_dispatched_while_logs_flood(world):
    hub = world.start(world.east)
    world.submit("flood", "yes")
    world.runs("flood")
    run = world.east.kubelet.run_of(world.ns, pods_of(world, "flood")[0]["metadata"]["name"])
    script = f"exec {BIN}/berthctl -n {world.ns} logs -f flood >/dev/null"
    readers = [
        hub.workspace.spawn(f"reader-{i}", "sh", "-c", script, env=environment(hub))
        for i in range(3)
    ]
    until("the flood", lambda: run.bytes_read > 20 << 20)
    world.submit("other", "sleep 0")
    world.ends("other")
    assert all(reader.running() for reader in readers)
    assert hub.agents["east"].output().count("event=Connected") == 1


def test_a_job_reads_only_its_own_pods_and_a_user_only_their_own_jobs(world):
    hub = world.start(world.east)
    for name in ("mine", "other"):
        world.submit(name, f"echo {name}; sleep infinity")
        world.runs(name)
    others = pods_of(world, "other")[0]["metadata"]["name"]
    status, said = hub.api.send("GET", f"/v1/jobs/mine/log?namespace={world.ns}&pod={others}")
    assert status == 404 and b"other\n" not in said

    def viewer(name, namespace):
        words = ("token", "create", name, "--role=viewer", "-n", namespace, "-o=token")
        return "--token", hub.ctl(*words).strip()

    assert world.ctl(*viewer("inside", world.ns), "logs", "mine") == "mine\n"
    outside = viewer("outside", "elsewhere")
    for words in (["logs", "job/mine"], ["describe", "job/mine"], ["explain", "job/mine"]):
        refused = world.try_ctl(*outside, *words)
        assert refused.returncode == 1 and "may not" in refused.stderr and not refused.stdout


def test_with_a_management_cluster_logs_need_the_right_to_read_logs(site):
    hub = site.start(site.east)
    site.submit("train", "echo secret; sleep infinity")
    site.runs("train")
    token = site.home.service_account(site.ns, "kim")
    kim = ("--config", hub.folder / "user.conf", "--token", token, "-n", site.ns)

    def grant(name, resources):
        site.kubectl("create", "role", name, "--verb=get,list", f"--resource={resources}")
        account = f"--serviceaccount={site.ns}:kim"
        site.kubectl("create", "rolebinding", name, f"--role={name}", account)

    grant("look", "jobs.batch,pods")
    until(
        "the pods",
        lambda: "Pods on worker east" in hub.try_ctl(*kim, "describe", "job/train").stdout,
    )
    assert "may not get pods/log" in hub.try_ctl(*kim, "logs", "train").stderr
    grant("read", "pods/log")
    until("the log", lambda: hub.try_ctl(*kim, "logs", "train").stdout == "secret\n")


@pytest.mark.parametrize("reason", ["ImagePullBackOff", "OOMKilled", "FailedScheduling"])
def test_describe_shows_the_workers_warnings(world, reason):
    world.start(world.east)
    job = world.manifest("train", "exit 137", backoffLimit=0)
    pod = job["spec"]["template"]["spec"]
    if reason == "ImagePullBackOff":
        pod["containers"][0]["image"] = "missing"
    if reason == "FailedScheduling":
        beside = {"labelSelector": {"matchLabels": {"app": "absent"}}, "topologyKey": "pool"}
        pod["affinity"] = {
            "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [beside]}
        }
    world.hub.apply(job)
    until(reason, lambda: reason in world.ctl("describe", "job/train").partition("Warnings:")[2])
    if reason == "OOMKilled":
        world.ends("train", "Failed")
        world.hub.agents["east"].kill()
        world.await_readiness(world.east, "Disconnected")
        described = world.ctl("describe", "job/train")
        assert "Pods cannot be shown" in described and "ran out of memory" in described


def test_a_log_cannot_steer_a_terminal_and_is_unchanged_in_a_pipe(world):
    hub = world.start(world.east)
    world.submit("train")
    world.runs("train")
    line = "before\x1b]0;title\x07\x1b[2Jafter é"
    world.east.kubelet.write(pods_of(world, "train")[0], line)
    assert world.ctl("logs", "train") == line + "\n"
    shown = OnTerminal(hub, "-n", world.ns, "logs", "train").finish()
    assert "after é" in shown and "\x1b]" not in shown and "\x1b[2J" not in shown
