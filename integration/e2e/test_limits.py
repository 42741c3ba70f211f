"""Past each limit the hub refuses, within a cap on its memory, and goes on serving others."""

import contextlib
import json
import os
import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from ..sandbox import manifests
from ..sandbox.client import Client
from ..sandbox.hub import Hub, is_sanitized
from ..sandbox.waiting import until

MEMORY_CAP_MIB = 1024


def capped(hub):
    if not is_sanitized():
        resource.prlimit(hub.process.pid, resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    return hub


def user(hub, name):
    token = hub.ctl("token", "create", name, "--role", "user", "-o", "token").strip()
    return Client(hub.port, hub.folder / "ca.crt", token), token


def assert_serves_others(hub):
    """On a new connection."""
    assert "created" in hub.apply(
        manifests.job("other", "")
        | {
            "metadata": {
                "generateName": "fine-",
                "namespace": "other",
                "labels": {"kueue.x-k8s.io/queue-name": "main"},
            }
        }
    )
    assert is_sanitized() or hub.process.peak_memory_mib() < MEMORY_CAP_MIB


@pytest.fixture
def hub(workspace):
    return capped(Hub(workspace, {"berth": {"jobsPerNamespace": 500}}))


@pytest.fixture
def opened():
    """Keeps connections open until the test ends."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with contextlib.ExitStack() as stack:
        yield lambda connection: stack.enter_context(contextlib.closing(connection))


ALIASES = "a0: &a0 [lol]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    "make_body, status, words",
    [
        (lambda: b" " * (9 << 20), 413, "larger than the limit of 8 MiB"),
        (lambda: b'{"a":' * 1_000_000, 422, "nested deeper than 100"),
        (lambda: b"a: " + b"[" * 1_000_000, 422, "nested deeper than 100"),
        (lambda: b"- " * 1_000_000, 422, "nested deeper than 100"),
        (lambda: ALIASES.encode(), 422, "aliases"),
        (lambda: b"{}" * 4_000_000, 413, "at most 10000"),
        (lambda: b"---\na: b\n" * 800_000, 413, "at most 10000"),
        (lambda: b'{"a": [' + b"0," * 4_000_000 + b"0]}", 422, "kind"),
    ],
    ids=[
        "size",
        "json-depth",
        "flow-depth",
        "block-depth",
        "aliases",
        "objects",
        "documents",
        "values",
    ],
)
def test_a_body(hub, make_body, status, words):
    answer = hub.api.send("POST", "/v1/apply", make_body())
    assert answer[0] == status and words in answer[1].decode()
    assert_serves_others(hub)


def test_jobs_in_a_namespace(hub):
    hub.apply(*(manifests.job("ml", f"job-{number}") for number in range(499)))
    two = "\n".join(json.dumps(manifests.job("ml", name)) for name in ("last", "too-many"))
    status, answer = hub.api.send("POST", "/v1/apply", two.encode())
    assert status == 413 and b"too-many" in answer and b"may have 500 jobs" in answer
    hub.apply(manifests.job("ml", "last"), manifests.job("ml", "job-0"))
    flow = {"apiVersion": "flow.volcano.sh/v1alpha1", "metadata": {"name": "f", "namespace": "ml"}}
    task = {"name": "t", "replicas": 1, "template": manifests.job("ml", "")["spec"]["template"]}
    hub.apply(flow | {"kind": "JobTemplate", "spec": {"tasks": [task]}})
    flow |= {"kind": "JobFlow", "spec": {"flows": [{"name": "f"}]}}
    assert hub.api.send("POST", "/v1/apply", json.dumps(flow).encode())[0] == 413
    assert_serves_others(hub)
    hub.process.kill()
    hub.start()
    assert hub.api.send("POST", "/v1/apply", two.encode())[0] == 413
    hub.ctl("-n", "ml", "delete", "job", "job-0")
    assert hub.api.send("POST", "/v1/apply", two.encode())[0] == 200


def test_connections_that_say_nothing_make_room_for_others(hub, opened):
    silent = [opened(socket.create_connection(("127.0.0.1", hub.port), 5)) for _ in range(5000)]
    assert_serves_others(hub)
    assert silent[0].recv(1) == b""


def test_a_client_that_stalls_at_any_stage_is_cut_off(hub, opened):
    silent = opened(socket.create_connection(("127.0.0.1", hub.port), 120))
    halfway, idle = (opened(hub.api.connect(120)) for _ in range(2))
    halfway.send(b"POST /v1/apply HTTP/1.1\r\nContent-Length: 100\r\n\r\n{")
    idle.connect()
    assert_serves_others(hub)
    assert [one.recv(1) for one in (silent, halfway.sock, idle.sock)] == [b""] * 3


def test_a_head_that_is_too_large(hub, opened):
    connection = opened(hub.api.connect())
    connection.request("GET", "/healthz", headers={"Padding": "x" * 70_000})
    assert connection.getresponse().status == 413


def test_large_requests_that_wait_to_be_decoded(hub):
    body = b"- a\n" * 100_000
    with ThreadPoolExecutor(80) as pool:
        answers = list(pool.map(lambda _: hub.api.send("POST", "/v1/apply", body), range(80)))
    assert any(status == 429 and b"too many large requests" in words for status, words in answers)
    assert_serves_others(hub)


def test_writes_and_answers_that_wait_for_a_stalled_disk(hub, opened):
    def apply(*names):
        jobs = (manifests.job("ml", name, pod={"schedulerName": "x" * 900_000}) for name in names)
        return hub.api.send("POST", "/v1/apply", "".join(map(json.dumps, jobs)).encode())

    assert apply(*"abcde")[0] == 200
    hub.process.kill()
    hub.start()
    capped(hub)
    # The first commit opens this file, and so hangs until the pipe has a reader.
    mark = hub.folder / "ledger.db-mark"
    mark.unlink()
    os.mkfifo(mark)
    opened(hub.api.connect()).request("POST", "/v1/tokens/stalled?role=viewer")
    until("a commit to be under way", lambda: "stalled" in (hub.folder / "audit.log").read_text())
    for _ in range(300):
        opened(hub.api.connect()).send(b"GET /v1/jobs HTTP/1.1\r\n\r\n")
    with ThreadPoolExecutor(10) as pool:
        for batch in range(10):
            pool.submit(apply, *(f"{batch}-{number}" for number in range(8)))
        until("it to fall behind", lambda: hub.api.send("GET", "/readyz")[0] != 200)
        status, words = apply("refused")
        os.close(os.open(mark, os.O_RDONLY))
    assert status == 429 and b"disk is not keeping up" in words
    assert_serves_others(hub)


@contextlib.contextmanager
def paused(process):
    process.send(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send(signal.SIGCONT)


def review_of(job):
    request = {"uid": "1", "namespace": job["metadata"]["namespace"], "object": job}
    return json.dumps({"request": request}, separators=(",", ":")).encode()


def test_reviews_that_wait_for_a_silent_management_cluster(site, opened):
    hub = capped(site.start())
    nobody = Client(hub.port, hub.folder / "ca.crt")
    small = review_of(manifests.job("unheard-of", "small"))
    large = review_of(manifests.job("unheard-of", "large", padding=[0] * 1_000_000))

    def answers_to(body, count):
        connections = [opened(nobody.connect()) for _ in range(count)]
        for connection in connections:
            connection.connect()
        with paused(site.home.api_server):
            for connection in connections:
                connection.request("POST", "/webhooks/mutate", body)
            return b"".join(connection.getresponse().read() for connection in connections)

    assert b"too many large objects" in answers_to(large, 20)
    assert b"looking up too many queues" in answers_to(small, 400)
    assert site.submit("train")["spec"]["suspend"]
    assert is_sanitized() or hub.process.peak_memory_mib() < MEMORY_CAP_MIB


def test_bodies_that_never_end_make_room_for_others(site, opened):
    hub = capped(site.start())
    nobody = Client(hub.port, hub.folder / "ca.crt")
    head = f"POST /webhooks/mutate HTTP/1.1\r\nContent-Length: {7 << 20}\r\n\r\n".encode()
    for _ in range(150):
        opened(nobody.connect()).send(head + bytes(6 << 20))
    assert site.submit("train")["spec"]["suspend"]
    assert is_sanitized() or hub.process.peak_memory_mib() < MEMORY_CAP_MIB


def test_bodies_that_have_been_answered_are_not_kept(site, opened):
    hub = capped(site.start())
    nobody = Client(hub.port, hub.folder / "ca.crt")
    for _ in range(180):
        connection = opened(nobody.connect())
        connection.request("POST", "/webhooks/mutate", b"?" * (6 << 20))
        assert connection.getresponse().status == 422
    assert is_sanitized() or hub.process.peak_memory_mib() < MEMORY_CAP_MIB


def test_answers_that_are_never_read_make_room_for_others(hub, opened):
    bulk = {"schedulerName": "x" * 900_000}
    hub.apply(*(manifests.job("ml", f"job-{number}", pod=bulk) for number in range(5)))
    for _ in range(300):
        opened(hub.api.connect()).send(b"GET /v1/jobs HTTP/1.1\r\n\r\n")
    assert len(hub.ctl("-n", "ml", "get", "jobs", "-o", "name").split()) == 5
    assert_serves_others(hub)


def test_watchers(hub, opened):
    def watch(client, token):
        connection = opened(client.connect())
        connection.request(
            "GET", "/v1/jobs?watch=true", headers={"Authorization": f"Bearer {token}"}
        )
        return opened(connection.getresponse())

    greedy = user(hub, "greedy")
    watches = [watch(*greedy) for _ in range(257)]
    assert [one.status for one in watches] == [200] * 256 + [429]
    assert b"you have 256 watches open" in watches[-1].read()
    for name in ("second", "third", "fourth"):
        other = user(hub, name)
        assert [watch(*other).status for _ in range(256)] == [200] * 256
    assert watch(*user(hub, "fifth")).status == 429
    assert_serves_others(hub)
    watches[0].close()
    until("room for another", lambda: watch(*greedy).status == 200)


@pytest.mark.parametrize("has_cluster", [False, True])
def test_wrong_tokens(request, workspace, has_cluster):
    if has_cluster:
        site = request.getfixturevalue("site")
        hub, token = capped(site.start()), site.home.service_account(site.ns, "kim")
    else:
        hub = capped(Hub(workspace))
        token = user(hub, "kim")[1]

    def status(bearer, source="127.0.0.1"):
        with contextlib.closing(Client(hub.port, hub.folder / "ca.crt").connect()) as connection:
            connection.source_address = (source, 0)
            connection.request("GET", "/v1/self", headers={"Authorization": f"Bearer {bearer}"})
            return connection.getresponse().status

    assert status(token) == 200
    assert [status(f"guess-{number}") for number in range(110)] == [401] * 100 + [429] * 10
    assert status(token) == 200 and status("guess", source="127.0.0.2") == 401
