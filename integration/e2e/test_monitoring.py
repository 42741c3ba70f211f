"""A real Prometheus scrapes the hub, and runs the queries and rules of monitoring/."""

import contextlib
import json
import re
import subprocess
import urllib.parse
import urllib.request

import yaml

from ..sandbox import manifests
from ..sandbox.client import Client
from ..sandbox.cluster import ROOT
from ..sandbox.hub import Hub
from ..sandbox.processes import free_port
from ..sandbox.waiting import until
from .site import labelled
from .test_explain import HIGH, PREEMPTING

ALERTS = ROOT / "monitoring/alerts.yaml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
GRAFANA = json.loads((ROOT / "monitoring/grafana.json").read_text())
QUERIES = [target["expr"] for panel in GRAFANA["panels"] for target in panel["targets"]]
METRIC = r"\b(?:berth|kueue|multikueue)_\w+"


class Prometheus:
    def __init__(self, hub, token):
        folder, self.port = hub.workspace.folder, free_port()
        scrape = {
            "job_name": "berth-hub",
            "scheme": "https",
            "authorization": {"credentials": token},
            "tls_config": {"ca_file": str(hub.folder / "ca.crt")},
            "static_configs": [{"targets": [f"127.0.0.1:{hub.port}"]}],
        }
        times = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config = {"global": times, "rule_files": [str(ALERTS)], "scrape_configs": [scrape]}
        (folder / "prometheus.yaml").write_text(json.dumps(config))
        self.process = hub.workspace.spawn(
            "prometheus",
            "prometheus",
            f"--config.file={folder}/prometheus.yaml",
            f"--storage.tsdb.path={folder}/prometheus",
            f"--web.listen-address=127.0.0.1:{self.port}",
        )

        def scrapes():
            self.process.check_running()
            with contextlib.suppress(OSError):
                return self.values("up") == [1]

        until("a scrape", scrapes)

    def query(self, expression):
        query = urllib.parse.urlencode({"query": expression})
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}/api/v1/query?{query}") as reply:
            return json.load(reply)["data"]["result"]

    def values(self, expression):
        return [float(series["value"][1]) for series in self.query(expression)]

    def awaits(self, expression, *values):
        until(f"{expression} to be {values}", lambda: tuple(self.values(expression)) == values)

    def alerts(self):
        return {series["metric"]["alertname"] for series in self.query("ALERTS")}


def for_queue(expression, queue):
    return re.sub(r"\$__(rate_interval|range)", "1m", expression).replace("$queue", queue)


def test_prometheus_scrapes_the_hub_and_every_shipped_query_finds_its_data(site):
    hub = site.start(site.east, settings={"multiKueue": {"workerLostTimeout": "5s"}})
    site.apply(HIGH, PREEMPTING)
    site.kubectl("create", "clusterrole", site.ns, "--verb=get", "--non-resource-url=/metrics")
    account = f"--serviceaccount={site.ns}:prometheus"
    site.kubectl("create", "clusterrolebinding", site.ns, f"--clusterrole={site.ns}", account)
    prometheus = Prometheus(hub, site.home.service_account(site.ns, "prometheus"))
    for token, status in [("", 401), (site.home.service_account(site.ns, "kim"), 403)]:
        assert Client(hub.port, hub.folder / "ca.crt", token).send("GET", "/metrics")[0] == status

    site.submit("short", "sleep 0")
    site.ends("short")
    site.submit("low", cpu="3")
    site.runs("low")
    site.create(labelled(site.manifest("urgent", cpu="2"), priority_class="high"))
    site.runs("urgent")
    for expression, value in {
        'sum(kueue_pending_workloads{cluster_queue="team"})': 1,
        'kueue_admitted_active_workloads{cluster_queue="team"}': 1,
        'kueue_admitted_workloads_total{priority_class=""}': 2,
        'kueue_admission_wait_time_seconds_count{priority_class="high"}': 1,
        'kueue_evicted_workloads_total{reason="Preempted"}': 1,
        'kueue_preempted_workloads_total{preempting_cluster_queue="team"}': 1,
        'kueue_preempted_workloads_total{reason="InClusterQueue"}': 1,
        'kueue_cluster_queue_resource_usage{flavor="standard",resource="cpu"}': 2,
        'kueue_cluster_queue_nominal_quota{flavor="standard",resource="cpu"}': 4,
        f'sum(kueue_local_queue_pending_workloads{{namespace="{site.ns}",name="main"}})': 1,
        "sum(kueue_finished_workloads_total)": 1,
        'berth_worker_dispatch_duration_seconds_count{worker="east"}': 3,
        'berth_worker_capacity{resource="nvidia.com/gpu"}': 16,
        "berth_management_cluster_up": 1,
    }.items():
        prometheus.awaits(expression, value)
    subprocess.run(
        ["promtool", "check", "metrics"], input=hub.api.send("GET", "/metrics")[1], check=True
    )

    for expression in QUERIES:
        until(expression, lambda: prometheus.query(for_queue(expression, "team")))
        assert prometheus.query(for_queue(expression, "another")) == [], expression
    named = re.findall(METRIC, json.dumps([GRAFANA, [rule["expr"] for rule in RULES]]))
    assert [name for name in named if not prometheus.query(name)] == []
    documented = re.findall(METRIC, (ROOT / "docs/monitoring.md").read_text())
    served = re.findall(r"^# TYPE (\w+)", hub.api.send("GET", "/metrics")[1].decode(), re.M)
    assert {name for name in served if name.startswith("berth_")} == {
        name for name in documented if name.startswith("berth_")
    }

    assert prometheus.alerts() <= {"BerthQueueStalled", "BerthLedgerSlow", "BerthRemovalStuck"}
    hub.agents["east"].kill()
    until("an alert", lambda: "BerthWorkerLost" in prometheus.alerts())
    hub.process.kill()
    until("an alert", lambda: "BerthHubDown" in prometheus.alerts())


def test_each_alert_fires_on_its_trouble(tmp_path):
    def slow(metric):
        return {
            f'{metric}_bucket{{le="{le}"}}': rise
            for le, rise in [(20, "0+0"), (40, "0+9"), ("+Inf", "0+9")]
        }

    def queue(status):
        return {
            'kueue_pending_workloads{cluster_queue="q"}': "3+0",
            'kueue_reserving_active_workloads{cluster_queue="q"}': "0+0",
            f'kueue_cluster_queue_status{{cluster_queue="q",status="{status}"}}': "1+0",
        }

    troubles = {
        "BerthHubDown": {'up{job="berth-hub"}': "0+0"},
        "BerthNoLeader": {"berth_leader": "0+0"},
        "BerthCertificateExpiring": {"berth_certificate_expiry_timestamp_seconds": "86400+0"},
        "BerthManagementClusterUnreachable": {"berth_management_cluster_up": "0+0"},
        "BerthWorkerAway": {'berth_worker_status{status="Disconnected"}': "1+0"},
        "BerthWorkerLost": {'berth_worker_status{status="Lost"}': "1+0"},
        "BerthUnknownJobs": {"berth_worker_unknown_jobs": "2+0"},
        "BerthQueueInactive": queue("pending"),
        "BerthQueueStalled": queue("active"),
        "BerthDispatchSlow": slow("berth_worker_dispatch_duration_seconds"),
        "BerthRemovalStuck": {
            'berth_gc_objects{worker="w",state="Removing"}': "1+0",
            'berth_gc_removal_duration_seconds_count{worker="w"}': "5+0",
        },
        "BerthLedgerSlow": slow("berth_ledger_commit_duration_seconds"),
        "BerthLedgerDiskLow": {
            "berth_ledger_disk_free_bytes": "9+0",
            "berth_ledger_size_bytes": "1+0",
        },
    }
    assert list(troubles) == [rule["alert"] for rule in RULES]
    tests = [
        {
            "interval": "1m",
            "input_series": [
                {"series": series, "values": f"{values}x70"}
                for series, values in {'up{job="berth-hub"}': "1+0", **trouble}.items()
            ],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "65m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}],
                }
            ],
        }
        for alert, trouble in troubles.items()
    ]
    (tmp_path / "tests.yaml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "tests.yaml"], check=True)


def test_the_hub_and_the_agent_can_log_json(workspace, workers):
    hub = Hub(workspace, {}, "--log-format", "json")
    hub.apply(*manifests.queues("default", "1"))
    hub.join(workers[0], "--log-format", "json")
    for process in (hub.process, hub.agents["east"]):
        lines = [json.loads(line) for line in process.output().splitlines()]
        assert lines and all({"time", "level", "message", "event"} <= set(line) for line in lines)
    assert any(
        json.loads(line).get("worker") == "east" for line in hub.process.output().splitlines()
    )
