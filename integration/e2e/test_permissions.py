"""Every route, against every kind of caller."""

import json

import pytest

from ..sandbox import manifests
from ..sandbox.client import Client
from .test_trust import client_as_agent

VISIBILITY = "/apis/visibility.kueue.x-k8s.io/{version}"
ANYONE, USERS, OWNER, ADMIN, AGENTS = "anyone", "any user", "the job's owner", "the admin", "agents"
READERS = "whoever may read the cluster's objects"
# Who may use each, on a job or queue of the namespace.
ROUTES = {
    "GET /healthz": ANYONE,
    "GET /readyz": ANYONE,
    "POST /v1/join": ANYONE,
    "GET /openapi.json": USERS,
    "GET /v1/kinds": USERS,
    "GET /v1/self": USERS,
    "POST /v1/sessions": USERS,
    "GET /v1/overview": USERS,
    "GET /v1/checkup": USERS,
    "GET /v1/trends": READERS,
    "GET /v1/ca": READERS,
    "GET /v1/roster": OWNER,
    "GET /v1/usage": OWNER,
    "POST /v1/apply": OWNER,
    "GET /v1/{resource}": OWNER,
    "GET /v1/{resource}/{name}": OWNER,
    "GET /v1/{jobs}/{name}/history": OWNER,
    "GET /v1/{jobs}/{name}/explanation": OWNER,
    "GET /v1/{jobs}/{name}/pods": OWNER,
    "GET /v1/{jobs}/{name}/log": OWNER,
    "POST /v1/{jobs}/{name}/suspend": OWNER,
    "POST /v1/{jobs}/{name}/resume": OWNER,
    "POST /v1/{jobs}/{name}/priority": OWNER,
    f"GET {VISIBILITY}/namespaces/{{namespace}}/localqueues/{{name}}/pendingworkloads": OWNER,
    "DELETE /v1/{resource}/{name}": OWNER,
    f"GET {VISIBILITY}/clusterqueues/{{name}}/pendingworkloads": ADMIN,
    "POST /v1/{jobs}/{name}/checks": ADMIN,
    "POST /v1/{jobs}/{name}/release": ADMIN,
    "POST /v1/{resource}/{name}/stop": ADMIN,
    "GET /metrics": ADMIN,
    "PATCH /v1/workers/{name}": ADMIN,
    "POST /v1/workers/{name}/token": ADMIN,
    "GET /v1/tokens": ADMIN,
    "POST /v1/tokens/{name}": ADMIN,
    "DELETE /v1/tokens/{name}": ADMIN,
    "POST /v1/backup": ADMIN,
    "POST /v1/ca/rotate": ADMIN,
    "POST /v1/ca/finish": ADMIN,
    "GET /v1/agent": AGENTS,
    "POST /v1/sessions/claim": None,  # Its code is the only credential.
}
# What the OpenAPI document leaves out, and its routes on objects that are not jobs.
OTHERS = {
    "GET /": ANYONE,
    "GET /v1/clusterqueues/team": READERS,
    "GET /v1/workers": READERS,
    "DELETE /v1/clusterqueues/team": ADMIN,
    "DELETE /v1/resourceflavors/standard": ADMIN,
    "DELETE /v1/workers/east": ADMIN,
}
WEBHOOKS = {f"POST /webhooks/{name}": ANYONE for name in ("mutate", "validate", "convert")}


def request_for(route, ns):
    """One that would do something, if it were allowed."""
    method, path = route.split()
    if route in OTHERS | WEBHOOKS:
        return method, path, b"{}" if method == "POST" else None
    resource, name, query, body = "jobs", "train", f"namespace={ns}", {}
    if "/workers/" in path:
        name, query, body = "east", "", {"spec": {"unschedulable": True}}
        query = "rejoin=true" if path.endswith("/token") else ""
    elif "/tokens/" in path:
        name, query = "owner", "role=admin" if method == "POST" else ""
    elif path.endswith("/stop"):
        resource, name, query = "localqueues", "main", query + "&policy=Hold"
    elif path.endswith("pendingworkloads"):
        name, query = "main" if "localqueues" in path else "team", ""
    elif path.endswith("/priority"):
        query += "&class=high"
    elif path.endswith("/log"):
        query += "&pod=any"
    elif path.endswith("/checks"):
        body = {"name": "budget", "state": "Ready", "reservation": "1"}
    elif path.endswith("/claim"):
        query, body = "", {"code": "guessed"}
    elif path == "/v1/apply":
        body = manifests.job(ns, "another")
    elif path == "/v1/trends":
        query = "kind=ClusterQueue&name=team"
    elif "{" not in path and path not in ("/v1/roster", "/v1/usage", "/v1/overview", "/v1/checkup"):
        query, body = "", None
    path = path.format(resource=resource, jobs="jobs", name=name, version="v1beta2", namespace=ns)
    has_body = method == "PATCH" or path.endswith(("/checks", "/apply", "/claim"))
    return method, f"{path}?{query}".rstrip("?"), json.dumps(body).encode() if has_body else None


def own_tokens(world):
    def token(name, ns):
        flags = ("--role", "user", "--namespaces", ns, "-o", "token")
        return world.hub.ctl("token", "create", name, *flags).strip()

    tokens = token("owner", world.ns), token("outsider", "other"), token("revoked", world.ns)
    world.hub.ctl("token", "revoke", "revoked")
    return tokens


def clusters_tokens(site):
    site.home.kubectl("create", "namespace", f"{site.ns}-other")
    tokens = []
    for name, ns in (("owner", site.ns), ("outsider", f"{site.ns}-other"), ("revoked", site.ns)):
        tokens.append(site.home.service_account(ns, name))
        resources = [
            "jobs",
            "directjobs",
            "pods",
            "pods/log",
            "workloads",
            "localqueues/pendingworkloads",
        ]
        rule = {"apiGroups": ["*"], "resources": resources, "verbs": ["*"]}
        role = {"metadata": {"name": name}, "rules": [rule]}
        site.api.call("POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{ns}/roles", role)
        site.home.kubectl(
            "-n",
            ns,
            "create",
            "rolebinding",
            name,
            f"--role={name}",
            f"--serviceaccount={ns}:{name}",
        )
    site.home.kubectl("-n", site.ns, "delete", "serviceaccount", "revoked")
    return tokens


@pytest.mark.parametrize("truth, make_tokens", [("world", own_tokens), ("site", clusters_tokens)])
def test_each_route_is_open_only_to_those_it_is_for(request, truth, make_tokens):
    world = request.getfixturevalue(truth)
    hub = world.start(world.east, world.west)
    high = {"apiVersion": manifests.KUEUE, "kind": "WorkloadPriorityClass", "value": 1}
    hub.apply(high | {"metadata": {"name": "high"}})
    hub.apply(world.manifest("train", cpu="100"))
    documented = hub.api.call("GET", "/openapi.json")["paths"]
    assert ROUTES.keys() == {
        f"{method.upper()} {path}"
        for path in documented
        for method in documented[path].keys() - {"parameters"}
    }
    owner, outsider, revoked = (
        Client(hub.port, hub.folder / "ca.crt", one) for one in make_tokens(world)
    )
    removed = client_as_agent(world, "west")
    hub.ctl("worker", "remove", "west")
    readers = {READERS} if truth == "world" else set()
    # Each with what it may use, and what it is told of the rest.
    callers = {
        "nobody": (Client(hub.port, hub.folder / "ca.crt"), {ANYONE}, 401),
        "a revoked token": (revoked, {ANYONE}, 401),
        "a removed agent": (removed, {ANYONE}, 403),
        "an agent": (client_as_agent(world, "east"), {ANYONE, AGENTS}, 403),
        "a user of another namespace": (outsider, {ANYONE, USERS, *readers}, 403),
        "the job's owner": (owner, {ANYONE, USERS, OWNER, *readers}, 403),
    }
    wrong = []
    for who, (client, audiences, refusal) in callers.items():
        changes = (hub.folder / "audit.log").read_text()
        for route, audience in (OTHERS | (WEBHOOKS if truth == "site" else {}) | ROUTES).items():
            status, answer = client.send(*request_for(route, world.ns))
            is_no_credential = audience is None or (who == "a removed agent" and audience == AGENTS)
            if truth == "site" and "/v1/tokens" in route and client in (owner, outsider):
                assert status >= 400  # Such a hub issues none.
            elif (
                status in (401, 403)
                if audience in audiences
                else status != (401 if is_no_credential else refusal)
            ):
                wrong.append(f"{who}: {route}: {status} {answer[:200]}")
            if status == 500:
                wrong.append(f"{who}: {route}: {answer[:200]}")
            if client is not owner and b'"train"' in answer and status < 400:
                wrong.append(f"{who}: {route} names the job")
        assert client is owner or (hub.folder / "audit.log").read_text() == changes, who
    assert wrong == []
