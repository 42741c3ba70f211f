"""Runs a hub and sandbox clusters, and shows the example jobs go through them."""

from __future__ import annotations

import argparse
import shutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from .sandbox.client import Json
from .sandbox.cluster import ROOT, Cluster, clusters
from .sandbox.definitions import JOB_SET, define
from .sandbox.hub import BIN, Hub
from .sandbox.processes import Workspace
from .sandbox.waiting import until

WORKERS = ["east", "west"]
HOME = "management"

INTRODUCTION = """
Starting Kubernetes on this machine: {names}. Etcd, the API server, the controllers
and the scheduler are real. Pods are SIMULATED: no image is pulled and no container runs."""

NEXT_STEPS = """
Everything is still up. In another terminal, try:

  cd {root}
  export PATH="{bin}:{kubectl_bin}:$PATH" BERTH_CONFIG={admin_conf}
  export KUBECONFIG={kubeconfig}
{commands}

Ctrl-C stops everything, and removes what the demo made."""

DIRECT_COMMANDS = """\
  berthctl apply -f docs/examples/gpu-job.yaml
  berthctl get jobs -o wide -w
  berthctl run hello --image busybox -f -- echo hello
  berthctl top
  berthctl dashboard
  kubectl get jobs,pods    # on the worker east"""

KUBECTL_COMMANDS = """\
  kubectl create -f docs/examples/gpu-job.yaml
  kubectl get workloads -o wide -w
  kubectl describe job train-1
  berthctl logs train-1
  berthctl dashboard"""


def show(run: Callable[..., str], command: str) -> None:
    words = [ROOT / word if word.startswith("docs/") else word for word in command.split()]
    print(f"\n$ {command}\n{run(*words[1:])}", end="")


def notes(job: Json) -> dict[str, str]:
    return dict(job["metadata"]["annotations"])


def follow_jobs(hub: Hub) -> list[Json]:
    """Prints each job's changes of state until all have ended."""
    told: dict[str, str] = {}

    def all_ended() -> list[Json] | None:
        jobs = hub.api.items("/v1/jobs")
        for job in jobs:
            name, state = job["metadata"]["name"], notes(job)["berth.dev/state"]
            if state in ("Running", "Complete", "Failed") and told.get(name) != state:
                print(f"  {name}  {state:8}  on {notes(job).get('berth.dev/worker', 'no worker')}")
                told[name] = state
        ended = [state for state in told.values() if state != "Running"]
        return jobs if len(ended) == len(jobs) else None

    print("\nAs jobs end, their quota goes to those that wait:")
    return until("the jobs to end", all_ended, 180)


def shortfalls(at_first: list[Json], at_last: list[Json], workers: list[Cluster]) -> list[str]:
    """What the demo set out to show, and did not. Where a job ran is checked on the worker."""
    faults = []
    if not any("no room" in notes(job).get("berth.dev/reason", "") for job in at_first):
        faults.append("no job waited for quota")
    ran_on = {
        worker.name.replace(HOME, "management_cluster"): {
            p["metadata"]["labels"]["job-name"] for p in worker.kubelet.started("default")
        }
        for worker in workers
    }
    faults += [f"no job ran on {worker}" for worker, names in ran_on.items() if not names]
    for job in at_last:
        name = job["metadata"]["name"]
        if notes(job)["berth.dev/state"] != "Complete":
            faults.append(f"{name} did not complete")
        elif [w for w in ran_on if name in ran_on[w]] != [notes(job)["berth.dev/worker"]]:
            faults.append(f"{name} did not run just where the hub says")
    return faults


def submit_directly(hub: Hub) -> None:
    show(hub.ctl, "berthctl get workers")
    show(hub.ctl, "berthctl apply -f docs/examples/queue.yaml")
    show(hub.ctl, "berthctl apply -f docs/examples/jobs.yaml")


def submit_with_kubectl(home: Cluster) -> None:
    show(home.kubectl, "kubectl apply -f docs/examples/queue.yaml")
    show(home.kubectl, "kubectl apply -f docs/examples/jobs.yaml")

    def all_judged() -> bool:
        workloads = home.api.items("/apis/kueue.x-k8s.io/v1beta2/workloads")
        return sum("status" in workload for workload in workloads) == len(home.jobs("default"))

    until("each job's Workload", all_judged)


def run_job_set(hub: Hub, workers: list[Cluster], home: Cluster | None) -> list[str]:
    print(
        "\nA JobSet is admitted as one gang. No cluster here has its controller, and none needs it:"
    )
    if home and workers:
        define(home, {"JobSet": JOB_SET})
        show(home.kubectl, "kubectl apply -f docs/examples/jobset.yaml")
        until("the hub to see it", lambda: hub.api.items("/v1/jobsets"))
    else:
        show(hub.ctl, "berthctl apply -f docs/examples/jobset.yaml")
    show(hub.ctl, "berthctl wait jobset/ensemble --for=condition=Completed --timeout=2m")
    show(hub.ctl, "berthctl get jobsets")
    hosts = [
        {pod["spec"].get("hostname") for pod in cluster.kubelet.started("default")} - {None}
        for cluster in workers or ([home] if home else [])
    ]
    whole = [len(names) for names in hosts if names] == [5]
    return [] if whole else ["the JobSet's five pods did not run on one cluster"]


def demonstrate(hub: Hub, workers: list[Cluster], home: Cluster | None) -> list[str]:
    for worker in workers:
        print(f"Joining {worker.name}: berthctl worker add, then berth-agent --join")
        hub.join(worker)
    submit_with_kubectl(home) if home else submit_directly(hub)
    at_first = hub.api.items("/v1/jobs")
    if home:
        show(home.kubectl, "kubectl get workloads -o wide")
    else:
        show(hub.ctl, "berthctl get jobs -o wide")
    at_last = follow_jobs(hub)
    if not home:
        show(hub.ctl, "berthctl get jobs")
        return shortfalls(at_first, at_last, workers)
    show(home.kubectl, "kubectl wait jobs --all --for=condition=Complete")
    show(home.kubectl, "kubectl get jobs")
    return shortfalls(at_first, at_last, workers or [home])


def run(names: list[str], stay: bool) -> int:
    print(INTRODUCTION.format(names=", ".join(names)))
    with clusters(names, aggregates=True) as started, Workspace() as workspace:
        home = started[0] if names[0] == HOME else None
        workers = [cluster for cluster in started if cluster is not home]
        flags = ("--kubeconfig", home.hub_kubeconfig(), "--install") if home else ()
        hub = Hub(workspace, {}, *flags)
        print(f"Started berth-hub at https://127.0.0.1:{hub.port}")
        try:
            faults = demonstrate(hub, workers, home) or run_job_set(hub, workers, home)
        except (RuntimeError, TimeoutError) as error:
            faults = [str(error)]
        if faults:
            print(f"{workspace.logs()}\n\nThe demo failed: {'; '.join(faults)}", file=sys.stderr)
            return 1
        print("\nEvery job was submitted once, ran on one cluster, and completed.")
        if not stay:
            return 0
        steps = NEXT_STEPS.format(
            root=ROOT,
            bin=BIN,
            kubectl_bin=Path(str(shutil.which("kubectl"))).parent,
            admin_conf=hub.admin_conf,
            kubeconfig=started[0].kubeconfig,
            commands=KUBECTL_COMMANDS if home else DIRECT_COMMANDS,
        )
        print(steps)
        try:
            signal.pause()
        except KeyboardInterrupt:
            print("\nStopping.")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("--exit", action="store_true", help="end, with status 0 if all went well")
    door = parser.add_mutually_exclusive_group()
    door.add_argument("--kubectl", action="store_true", help="submit to a management cluster")
    door.add_argument("--standalone", action="store_true", help="the same, with no workers")
    args = parser.parse_args()
    names = [HOME] if args.standalone else [HOME, *WORKERS] if args.kubectl else WORKERS
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[attr-defined]
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        return run(names, stay=not args.exit)
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
