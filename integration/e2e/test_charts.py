"""Both charts, installed by Helm, with their pods really run."""

import contextlib
import json
import shlex
import subprocess

import pytest
import yaml

from ..sandbox import manifests
from ..sandbox.client import condition
from ..sandbox.cluster import ROOT, clusters
from ..sandbox.pod_host import VALUES, PodHost
from ..sandbox.waiting import until
from .site import HOOKS, KUEUE, Site
from .test_certificates import trusted_by_webhooks

HUB_CHART, AGENT_CHART = ROOT / "charts/berth-hub", ROOT / "charts/berth-agent"
SWEEP = {
    "apiVersion": "example.com/v1",
    "kind": "Sweep",
    "plural": "sweeps",
    "suspend": "spec.paused",
}
SWEEP |= {"podSets": [{"name": "trials", "at": "spec"}], "failed": [{"condition": "Failed"}]}
SANDBOXES_OWN = "clusterrole.rbac.authorization.k8s.io/berth-agent"
WAIT = ("--wait", "--timeout=3m", "--values=-")


def host_for(stack, workspace, cluster, namespace="berth-system"):
    """The namespace takes only pods that meet the strictest Pod Security level."""
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.api.send(
        "POST",
        "/api/v1/namespaces",
        json.dumps({"metadata": {"name": namespace, "labels": labels}}).encode(),
    )
    return stack.enter_context(contextlib.closing(PodHost(workspace, cluster, namespace)))


def install_hub(host, verb="install", **values):
    address = f"{host.cluster.network}.100"
    values |= {"service": {"clusterIP": address}, "advertiseUrl": f"https://{address}:7443"}
    host.helm(
        verb,
        "berth-hub",
        HUB_CHART,
        *WAIT,
        stdin=json.dumps({**VALUES, **values, "agentChart": str(AGENT_CHART)}),
    )
    until("the hub to be ready", lambda: "calls the webhooks" in ctl(host, "doctor", checked=False))


def ctl(host, *words, checked=True):
    command = shlex.join(["berthctl", *words]) + ("" if checked else " || true")
    return host.containers["berth-hub-0"].exec("sh", "-c", command).decode()


def render(chart, **values):
    command = ["helm", "template", "release", chart, "--namespace=berth-system", "--values=-"]
    done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)
    return {
        (o["kind"], o["metadata"]["name"]): o
        for o in yaml.load_all(done.stdout, yaml.CSafeLoader)
        if o
    } or done.stderr


@pytest.fixture
def charted(workspace):
    """A management cluster and a worker, each with a host for its chart's pods."""
    with clusters(["home", "east"], aggregates=True) as (
        home,
        east,
    ), contextlib.ExitStack() as stack:
        site = Site(workspace, home, east, east, "ml")
        yield site, host_for(stack, workspace, home), host_for(stack, workspace, east)


def may(cluster, role, *words):
    cluster.try_kubectl(
        "create", "clusterrolebinding", f"as-{role}", f"--clusterrole={role}", f"--user={role}"
    )
    return cluster.try_kubectl("auth", "can-i", f"--as={role}", *words).returncode == 0


def test_install_join_upgrade_and_uninstall(charted):
    site, hub, agent = charted
    home, east = site.home, site.east
    install_hub(hub, config={"berth": {"jobKinds": [SWEEP], "volcano": True}})
    line = next(
        one for one in ctl(hub, "worker", "add", "east").splitlines() if "helm install" in one
    )
    agent.helm(*shlex.split(line)[1:], *WAIT, stdin=json.dumps(VALUES))
    assert "Ready" in ctl(hub, "get", "workers")

    site.apply(*manifests.queues(site.ns, "2"))
    site.submit("quick", "echo done")
    site.ends("quick")
    assert ctl(hub, "-n", site.ns, "logs", "quick") == "done\n"
    for name in ("train", "waits"):
        site.submit(name, cpu="2")
    site.runs("train")
    site.waits("waits")
    pending = "/apis/visibility.kueue.x-k8s.io/v1beta2/clusterqueues/team/pendingworkloads"
    assert (
        len(
            until(
                "the visibility API",
                lambda: home.api.send("GET", pending)[0] == 200 and home.api.items(pending),
            )
        )
        == 1
    )
    hooks = home.api.call("GET", f"{HOOKS}/mutatingwebhookconfigurations/berth")["webhooks"]
    assert {"sweeps", "jobsets", "rayjobs"} <= {rule["resources"][0] for rule in hooks[0]["rules"]}
    assert "v1beta1" in home.kubectl("get", "clusterqueues.v1beta1.kueue.x-k8s.io", "-o", "yaml")
    assert may(home, "berth-batch-user", "create", "jobs.batch")
    assert not may(home, "berth-batch-user", "patch", "clusterqueues.kueue.x-k8s.io")
    assert may(home, "berth-batch-admin", "patch", "clusterqueues.kueue.x-k8s.io")
    assert not may(
        home, "berth-batch-admin", "patch", "workloads.kueue.x-k8s.io", "--subresource=status"
    )
    account = "--as=system:serviceaccount:berth-system:berth-hub"
    for words in ("get secrets -n ml", "delete validatingwebhookconfigurations", "create pods"):
        assert home.try_kubectl("auth", "can-i", account, *words.split()).stdout == "no\n"

    # An upgrade of both, which replaces their pods and adds a replica.
    authority, pods = trusted_by_webhooks(home), {
        *hub.containers.values(),
        *agent.containers.values(),
    }
    install_hub(
        hub,
        "upgrade",
        replicas=2,
        config={"berth": {"jobKinds": [SWEEP], "volcano": True, "placement": "Pack"}},
    )
    agent.helm(
        "upgrade",
        "berth-agent",
        AGENT_CHART,
        *WAIT,
        stdin=json.dumps({**VALUES, "logFormat": "json"}),
    )
    assert len(hub.containers) == 2 and not pods & {
        *hub.containers.values(),
        *agent.containers.values(),
    }
    assert trusted_by_webhooks(home) == authority
    until("both replicas", lambda: "1 replica standing by" in ctl(hub, "doctor", checked=False))
    for _ in range(4):
        assert len(home.api.items(pending)) == 1
    site.end_pods(east, "train")
    site.ends("train")
    site.runs("waits")
    assert sorted(
        pod["metadata"]["labels"]["job-name"] for pod in east.kubelet.started(site.ns)
    ) == ["quick", "train", "waits"]

    hub.helm("uninstall", "berth-hub", "--wait", "--timeout=3m")
    left = home.kubectl(
        "get",
        "mutatingwebhookconfigurations,validatingwebhookconfigurations,apiservices,clusterroles",
        "-o",
        "name",
    )
    assert [name for name in left.split() if "/berth" in name or "visibility" in name] == [
        SANDBOXES_OWN
    ]
    definitions = home.api.items("/apis/apiextensions.k8s.io/v1/customresourcedefinitions")
    assert {one["spec"]["conversion"]["strategy"] for one in definitions} == {"None"}
    stored = home.kubectl(
        "get", ",".join(one["metadata"]["name"] for one in definitions), "-A", "-o", "json"
    )
    assert "finalizers" not in stored and '"name": "team"' in stored
    assert len(site.live_pods(east, "waits")) == 1

    # All is still there for a hub that is installed again.
    install_hub(hub, config={"berth": {"jobKinds": [SWEEP], "volcano": True}})
    site.end_pods(east, "waits")
    site.ends("waits")
    assert trusted_by_webhooks(home) == authority
    assert condition(home.api.call("GET", f"{KUEUE}/clusterqueues/team"), "Active")


def test_every_setting_of_the_hub_can_be_given_as_a_value():
    settings = yaml.safe_load((ROOT / "docs/hub-config.yaml").read_text())
    settings |= {
        "namespace": "berth-system",
        "fairSharing": {},
        "featureGates": {"VisibilityOnDemand": False},
    }
    del settings["berth"]["replicas"]
    settings["berth"]["agentInstall"] = {
        "chart": "oci://registry.example/berth-agent",
        "set": {"image.tag": "x", "image.repository": "y"},
    }
    rendered = render(HUB_CHART, config=settings)
    settings["berth"]["replicas"] = 1
    assert yaml.safe_load(rendered["ConfigMap", "berth-hub"]["data"]["hub.yaml"]) == settings
    assert "APIService" not in {kind for kind, _ in rendered}


@pytest.mark.parametrize(
    "chart, values, words",
    [
        (HUB_CHART, {"replica": 2}, "replica"),
        (HUB_CHART, {"config": {"berth": {"placment": "Pack"}}}, "placment"),
        (HUB_CHART, {"config": {"namespace": "elsewhere"}}, "config.namespace must be"),
        (HUB_CHART, {"expose": {"type": "LoadBalancer"}}, "needs advertiseUrl"),
        (AGENT_CHART, {}, "set joinToken"),
    ],
)
def test_a_wrong_value_is_named(chart, values, words):
    assert words in render(chart, **values)


@pytest.mark.parametrize("way", ["LoadBalancer", "NodePort", "Ingress"])
def test_an_api_server_takes_each_way_to_expose_the_hub(workers, way):
    rendered = render(HUB_CHART, advertiseUrl="https://berth.example.com", expose={"type": way})
    (exposed,) = [one for (_, name), one in rendered.items() if name == "berth-hub-external"]
    del exposed["metadata"]["namespace"]
    made = workers[0].kubectl(
        "create", "--dry-run=server", "-o", "json", "-f", "-", stdin=json.dumps(exposed)
    )
    spec = json.loads(made)["spec"]
    assert (
        spec["rules"][0]["host"] == "berth.example.com"
        if way == "Ingress"
        else spec["ports"][0]["port"] == 443
    )


def test_cert_manager_is_asked_for_the_certificate_that_the_hub_mounts():
    tls = {"certManager": {"issuerRef": {"name": "corporate", "kind": "ClusterIssuer"}}}
    rendered = render(
        HUB_CHART,
        advertiseUrl="https://berth.example.com:7443",
        tls=tls,
        serviceMonitor={"enabled": True},
    )
    wanted = rendered["Certificate", "berth-hub"]["spec"]
    assert wanted["dnsNames"] == ["berth-hub.berth-system.svc", "berth.example.com"]
    pod = rendered["StatefulSet", "berth-hub"]["spec"]["template"]["spec"]
    assert {"name": "tls", "secret": {"secretName": wanted["secretName"]}} in pod["volumes"]
    assert "--tls-dir=/etc/berth/tls" in pod["containers"][0]["args"]
    scraped = rendered["ServiceMonitor", "berth-hub"]["spec"]["selector"]["matchLabels"]
    assert scraped.items() <= rendered["Service", "berth-hub"]["metadata"]["labels"].items()


def test_the_hubs_chart_installs_where_the_api_server_does_not_aggregate(workspace):
    with clusters(["plain"]) as (home,), contextlib.ExitStack() as stack:
        install_hub(host_for(stack, workspace, home))
        assert "visibility" not in home.kubectl("get", "apiservices", "-o", "name")


def test_a_node_port_and_kueues_names_follow_the_values():
    rendered = render(
        HUB_CHART,
        expose={"type": "NodePort"},
        advertiseUrl="https://node:30443",
        takeOverFromKueue=True,
        kueueName="prod-kueue",
    )
    ports = [one["spec"]["ports"][0] for (kind, _), one in rendered.items() if kind == "Service"]
    assert 30443 in [port.get("nodePort") for port in ports]
    rule = rendered["ClusterRole", "berth-hub-take-over"]["rules"][-1]
    assert "prod-kueue-mutating-webhook-configuration" in rule["resourceNames"]
