"""The hub's own API, checked against its OpenAPI document, and the hub as a process."""

import json
import signal
import socket
import sqlite3

import jsonschema
import pytest

from ..sandbox import manifests
from ..sandbox.definitions import JOB_KINDS
from ..sandbox.hub import BIN
from ..sandbox.waiting import until
from . import volcano
from .operators import example
from .test_explain import HIGH, PREEMPTING
from .test_kinds import examples
from .way import BUDGET, checked, cpus

ONLY_IN_A_CLUSTER = ["multikueueclusters", "workloads"]


class Described:
    """Calls the API, and checks each answer against what the document says of its operation."""

    def __init__(self, hub):
        self.api, self.document = hub.api, hub.api.call("GET", "/openapi.json")
        self.operations = {
            operation["operationId"]: (method.upper(), path, operation)
            for path, item in self.document["paths"].items()
            for method, operation in item.items()
            if method != "parameters"
        }

    def check(self, value, schema):
        jsonschema.Draft4Validator({**schema, "components": self.document["components"]}).validate(
            value
        )
        return value

    def __call__(self, operation_id, query="", body=None, expect=200, **path_parts):
        method, path, operation = self.operations[operation_id]
        status, reply = self.api.send(method, path.format(**path_parts) + query, body)
        assert status == expect, reply
        if status >= 400:
            return self.check(json.loads(reply), {"$ref": "#/components/schemas/Status"})
        return self.check(
            json.loads(reply),
            operation["responses"]["200"]["content"]["application/json"]["schema"],
        )

    def watch(self, query):
        lines = self.api.lines(f"/v1/jobs?watch=true&{query}", timeout=30)
        return (
            self.check(json.loads(line), {"$ref": "#/components/schemas/WatchEvent"})
            for line in lines
        )


def labelled(name, namespace="default", **labels):
    job = manifests.job(namespace, name)
    job["metadata"]["labels"].update(labels)
    return job


def body(*objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).encode()


def brief(event):
    return event["type"], event["object"]["metadata"].get("name")


def list_get_and_delete(call, resource, scope):
    listed = call("list", scope, resource=resource)["items"][-1]
    name = listed["metadata"]["name"]
    assert (
        call("get", scope, resource=resource, name=name)["metadata"]["uid"]
        == listed["metadata"]["uid"]
    )
    assert call("delete", scope, resource=resource, name=name)["uid"] == listed["metadata"]["uid"]
    assert call("get", scope, resource=resource, name="absent", expect=404)["reason"] == "NotFound"


def test_every_answer_is_as_the_document_says(world):
    call = Described(world.start(world.east))
    a_flow = [volcano.template("z"), volcano.flow("z", z=[])]
    extras = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": world.ns}},
        {
            "apiVersion": manifests.KUEUE,
            "kind": "WorkloadPriorityClass",
            "metadata": {"name": "p"},
            "value": 1,
        },
        manifests.kueue("Cohort", "all", {}),
        manifests.kueue("AdmissionCheck", "c", {"controllerName": "kueue.x-k8s.io/multikueue"}),
        manifests.kueue("MultiKueueConfig", "fleet", {"clusters": ["far"]}),
        manifests.kueue("Topology", "site", {"levels": [{"nodeLabel": "rack"}]}),
        manifests.kueue("ProvisioningRequestConfig", "gpus", {"provisioningClassName": "queued"}),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "namespace": world.ns}},
        example("kinds/devices.yaml", world.ns)[0],
        *example("jobset.yaml", world.ns),
        *examples(world.ns),
        *example("volcano/queues.yaml", world.ns),
        *example("volcano/mpi.yaml", world.ns),
        *({**one, "metadata": {"name": "z", "namespace": world.ns}} for one in a_flow),
    ]
    call("apply", body=body(world.manifest("train", "sleep 0"), *extras))
    kinds = [kind["kind"] for kind in call("listKinds")["items"]]
    assert kinds == ["Job", "JobSet", "Job", *list(JOB_KINDS)[1:]]
    world.ends("train")
    scope = f"?namespace={world.ns}"
    assert call("history", scope, jobs="jobs", name="train")["attempts"][0]["usage"] == {
        "standard": {"cpu": "1"}
    }
    assert call("issueToken", "?ttl=5m", name="north")["token"]
    for resource in call.document["components"]["parameters"]["resource"]["schema"]["enum"]:
        if resource not in ONLY_IN_A_CLUSTER:
            list_get_and_delete(call, resource, scope)


def test_so_is_every_answer_that_shows_or_edits_jobs_and_queues(world):
    call = Described(world.start(world.east))
    scope = f"?namespace={world.ns}"
    held = world.manifest("held", "echo hello; sleep infinity", cpu="3")
    call("apply", body=body(HIGH, PREEMPTING, held, world.manifest("first", cpu="2")))
    world.runs("held")
    urgent = world.manifest("urgent", cpu="2")
    urgent["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = "high"
    waits, preempts = call(
        "apply", "?dryRun=true", body(world.manifest("second", cpu="3"), urgent)
    )["results"]
    assert waits["forecast"]["position"] and preempts["forecast"]["preempts"]

    call("apply", body=body(world.manifest("second", cpu="2")))
    explanation = call("explain", scope, jobs="jobs", name="second")
    assert all(explanation[part] for part in ("ahead", "quota", "heldByJobs", "remedies"))
    until("its pod", lambda: call("listPods", scope, jobs="jobs", name="held")["items"])
    assert call("listPods", scope, jobs="jobs", name="first")["message"]
    assert len(call("listRoster", "?limit=2")["items"]) == 2
    assert all(call("overview")[part] for part in ("queues", "workers"))
    until("a point", lambda: call("trends", "?kind=ClusterQueue&name=team")["points"])
    assert call("usage")["items"] and call("checkup")["checks"] and call("self")["user"]
    assert call("claimSession", body=json.dumps(call("openSession", "?code=true")).encode())
    for version in ("v1beta1", "v1beta2"):
        assert call("listPendingInClusterQueue", version=version, name="team")["items"]
        assert call("listPendingInLocalQueue", version=version, namespace=world.ns, name="main")

    assert call("setStopPolicy", "?policy=Hold", resource="clusterqueues", name="team")["changed"]
    for edit, query in [("setPriority", "&class=high"), ("suspend", ""), ("resume", "")]:
        assert call(edit, scope + query, jobs="jobs", name="first")["changed"]


def test_so_is_a_job_that_is_being_checked_and_the_answer_to_its_check(world):
    call = Described(world.start(world.east))
    call("apply", body=body(BUDGET, checked(cpus("1")), world.manifest("train")))
    scope = f"?namespace={world.ns}"
    (item,) = call("get", scope, resource="jobs", name="train")["status"]["admissionChecks"]
    call(
        "answerCheck",
        scope,
        json.dumps({**item, "state": "Ready"}).encode(),
        jobs="jobs",
        name="train",
    )
    world.runs("train")


def test_so_is_every_answer_about_the_kinds_that_need_a_management_cluster(site):
    call = Described(site.start())
    source = {"clusterSource": {"kubeConfig": {"location": "missing"}}}
    pods = {"queueName": "main", "podSets": [{"template": site.manifest("")["spec"]["template"]}]}
    site.apply(
        manifests.kueue("MultiKueueCluster", "far", source),
        manifests.kueue("Workload", "bare", pods, site.ns),
    )
    site.await_condition("bare", "Admitted")
    assert "Running" in site.hub.ctl("get", "mkc,workloads", "-n", site.ns)
    for resource in ONLY_IN_A_CLUSTER:
        list_get_and_delete(call, resource, f"?namespace={site.ns}")


def test_apply_is_idempotent_and_has_a_dry_run_and_generated_names(hub):
    call = Described(hub)

    def results(query, *objects):
        return [result["result"] for result in call("apply", query, body(*objects))["results"]]

    assert results("?dryRun=true", labelled("a")) == ["created"]
    assert results("", labelled("a")) == ["created"]
    assert results("?dryRun=true", labelled("a", tier="1")) == ["configured"]
    assert results("", call("get", resource="jobs", name="a"), labelled("b")) == [
        "unchanged",
        "created",
    ]
    assert "unknown parameter" in call("apply", "?dryrun=true", body(labelled("c")), 422)["message"]

    nameless = {**labelled(""), "metadata": {"generateName": "run-"}}
    made = [r["name"] for r in call("apply", "?namespace=ml", body(nameless, nameless))["results"]]
    assert len(set(made)) == 2 and all(name.startswith("run-") for name in made)
    assert [job["metadata"]["name"] for job in hub.api.items("/v1/jobs")] == [
        "a",
        "b",
        *sorted(made),
    ]


def test_lists_come_in_pages_with_selectors(hub):
    call = Described(hub)
    hub.apply(
        *(labelled(f"job-{n:02}", ns, odd=str(n % 2)) for ns in ("a", "b") for n in range(25))
    )
    names, token, pages = [], "", 0
    while token is not None:
        page = call(
            "list",
            f"?namespace=b&labelSelector=odd+in+(1)&limit=5&continue={token}",
            resource="jobs",
        )
        names += [job["metadata"]["name"] for job in page["items"]]
        token, pages = page["metadata"].get("continue"), pages + 1
    assert names == [f"job-{n:02}" for n in range(1, 25, 2)] and pages == 3
    assert len(call("list", "?fieldSelector=metadata.name=job-07", resource="jobs")["items"]) == 2
    for query in ("labelSelector=a+in", "fieldSelector=status.active=1", "limit=0", "continue=x"):
        call("list", f"?{query}", resource="jobs", expect=422)


def test_a_watch_resumes_across_a_crash_and_misses_nothing(hub):
    hub.apply(labelled("stays", on="1"), labelled("leaves", on="1"), labelled("goes", on="1"))
    events = Described(hub).watch("labelSelector=on")
    first = [next(events) for _ in range(3)]
    assert [brief(event) for event in first] == [
        ("ADDED", name) for name in ("stays", "leaves", "goes")
    ]
    hub.apply(labelled("stays", on="2"))
    latest = next(events)
    assert brief(latest) == ("MODIFIED", "stays")

    hub.apply(labelled("leaves"), labelled("unseen"), labelled("new", on="1"))
    hub.ctl("delete", "job", "goes")
    hub.process.kill()
    hub.start()
    call, version = Described(hub), latest["object"]["metadata"]["resourceVersion"]
    resumed = call.watch(
        f"labelSelector=on&resourceVersion={version}&timeoutSeconds=1&allowWatchBookmarks=true"
    )
    assert [brief(event) for event in resumed] == [
        ("DELETED", "leaves"),
        ("ADDED", "new"),
        ("DELETED", "goes"),
        ("BOOKMARK", None),
    ]
    assert [event["object"]["code"] for event in call.watch("resourceVersion=999999")] == [410]


def test_clients_that_stall_delay_no_other(hub):
    stalled = [socket.create_connection(("127.0.0.1", hub.port))]
    for request in (
        b"POST /v1/apply HTTP/1.1\r\nContent-Length: 99\r\n\r\n{",
        b"GET /v1/jobs?watch=true HTTP/1.1\r\n\r\n",
    ):
        stalled.append(hub.api.connect())
        stalled[-1].send(request)
    bulk = {
        "schedulerName": "x" * 200_000
    }  # So that the unread watch fills every buffer on its way.
    for batch in range(4):
        hub.apply(*(manifests.job("default", f"job-{batch}-{n}", pod=bulk) for n in range(30)))
    events = Described(hub).watch("")
    assert len({brief(next(events)) for _ in range(120)}) == 120
    hub.process.send(signal.SIGTERM)
    assert hub.process.wait() == 0


@pytest.mark.parametrize(
    "payload, status, words",
    [
        (b"kind: Job\n  name: [", 422, "line 2: broken YAML"),
        (b"", 422, "no objects"),
        (b"[" * 100_000, 422, "nested deeper than 100"),
        (
            body(labelled("fine"), manifests.job("a", "b", cpu="2 cores")),
            422,
            '"2 cores" is not a quantity',
        ),
        (body(labelled("fine"), *[{}] * 10_000), 413, "at most 10000"),
        (body(labelled("fine")) + b" " * (8 << 20), 413, "larger than the limit of 8 MiB"),
    ],
    ids=["yaml", "empty", "deep", "quantity", "many", "large"],
)
def test_a_bad_request_stores_nothing_and_the_hub_carries_on(hub, payload, status, words):
    call = Described(hub)
    assert words in call("apply", body=payload, expect=status)["message"]
    assert call("list", resource="jobs")["items"] == []


def test_a_data_folder_has_one_hub_and_keeps_its_authority_and_its_objects(hub, workspace):
    kept = json.dumps(labelled("kept")).replace('"Never"', '"Never", "nodeSelector": {"a": "\\_"}')
    assert hub.api.send("POST", "/v1/apply", kept.encode())[0] == 200
    old_conf = workspace.folder / "old.conf"
    old_conf.write_bytes(hub.admin_conf.read_bytes())
    second = workspace.spawn(
        "second", BIN / "berth-hub", "--data-dir", hub.folder, "--listen", "127.0.0.1:0"
    )
    assert second.wait() == 1 and "another berth-hub is using" in second.output()

    hub.process.send(signal.SIGTERM)
    assert hub.process.wait() == 0 and not (hub.folder / "ledger.db-wal").exists()
    hub.start()
    assert hub.ctl("--config", old_conf, "get", "jobs", "-o", "name") == "job.batch/kept\n"


def test_a_ledger_of_a_newer_format_is_refused(hub):
    hub.process.kill()
    ledger = sqlite3.connect(hub.folder / "ledger.db")
    ledger.execute("PRAGMA user_version = 99")
    ledger.close()
    hub.process.start()
    assert hub.process.wait() == 1 and "it has format 99" in hub.process.output()


def test_the_routes_for_tokens_answer_as_described(hub):
    api = Described(hub)
    made = api("createToken", "?role=user&namespaces=a,b&ttl=1h", name="kim")
    assert made.pop("token").startswith("berth-")
    assert api("listTokens")["items"] == [made]
    assert "role: must be" in api("createToken", "?role=root", expect=422, name="lee")["message"]
    api("revokeToken", name="kim")
    api("revokeToken", expect=404, name="kim")
