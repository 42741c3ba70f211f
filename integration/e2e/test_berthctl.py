"""berthctl's habits, exit codes and errors."""

import json
import subprocess

import pytest

from ..sandbox import manifests
from ..sandbox.cluster import ROOT
from ..sandbox.hub import BIN

EXAMPLES = ROOT / "docs/examples"


@pytest.fixture
def filled(hub):
    hub.ctl("apply", "-f", EXAMPLES / "queue.yaml", "-f", EXAMPLES / "jobs.yaml")
    hub.apply(manifests.job("other", "train-1"))
    return hub


def rows(text):
    return [line.split() for line in text.splitlines()]


def test_get_takes_kubectls_spellings(filled):
    for words in (["job", "train-2"], ["Jobs/train-2"], ["job.batch/train-2", "-n", "default"]):
        assert filled.ctl("get", *words, "-o=name") == "job.batch/train-2\n"
    assert rows(filled.ctl("get", "jobs", "-n", "other"))[1][:3] == ["train-1", "main", "Pending"]
    everywhere = rows(filled.ctl("get", "jobs", "-A", "--no-headers"))
    assert [row[0] for row in everywhere] == ["default"] * 5 + ["other"]
    assert len(filled.ctl("get", "cq,lq,rf", "-oname").split()) == 3
    assert rows(filled.ctl("get", "cq"))[1][:5] == [
        "research",
        "BestEffortFIFO",
        "Active",
        "5",
        "0",
    ]
    assert "no worker has joined" in filled.ctl("get", "job", "train-1", "-o", "wide")
    assert ["standard", "memory", "0", "32Gi"] in rows(filled.ctl("describe", "cq", "research"))

    none = filled.try_ctl("get", "jobs", "-l", "absent")
    assert (none.returncode, none.stdout) == (0, "")
    assert none.stderr == "No resources found in default namespace.\n"
    assert json.loads(filled.ctl("get", "workers", "-o", "json"))["items"] == []


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_what_get_prints_applies_unchanged(filled, form):
    printed = filled.ctl("get", "jobs,cq,lq,rf", "-A", "-o", form)
    assert [row[1] for row in rows(filled.ctl("apply", "-f", "-", stdin=printed))] == [
        "unchanged"
    ] * 9


@pytest.mark.parametrize(
    "command, words",
    [
        ("get job train-1 absent", 'Job "absent" in namespace "default" is not found'),
        ("get pods", 'there is no kind "pods"'),
        ("get", "say which kind"),
        ("get jobs -o table", "table not in"),
        ("get jobs -l a=b=c", 'selector "a=b=c"'),
        ("get jobs -w -l a=b=c", 'selector "a=b=c"'),
        ("get job train-1 -A", "cannot be given together with -A"),
        ("describe cq absent", 'ClusterQueue "absent" is not found'),
        ("delete jobs", "say which jobs"),
        ("delete job absent", "is not found"),
        ("wait job/absent --for=condition=Complete", "is not found"),
        (
            "wait job/train-1 --for=condition=Complete --timeout=0",
            "it is Pending: no worker has joined",
        ),
        ("wait job/train-1 --for=complete", "--for must be"),
        ("wait job/train-1 --for=delete --timeout=5", '"5" is not a duration'),
        ("worker add East", "is not a valid name"),
        ("worker remove absent", 'Worker "absent" is not found'),
        ("apply -f absent.yaml", "cannot read absent.yaml"),
        ("submit", "give one of these commands: run, logs, explain"),
        ("--config absent.conf get jobs", "absent.conf does not exist"),
    ],
)
def test_a_mistake_exits_with_1_and_names_its_cause(filled, command, words):
    done = filled.try_ctl(*command.split())
    assert done.returncode == 1 and done.stderr.startswith("error: ") and words in done.stderr


@pytest.mark.parametrize(
    "right, wrong, message",
    [
        (
            "32Gi",
            "32GB",
            'line 21: ClusterQueue "research": spec.resourceGroups[0].flavors[0].resources[1]'
            '.nominalQuota: "32GB" is not a quantity',
        ),
        (
            "namespaceSelector",
            "namespaceSelecter",
            'line 12: ClusterQueue "research": spec.namespaceSelecter: unknown field',
        ),
        ("LocalQueue", "Lane", 'line 26: Lane "main": kind: Berth does not know the kind'),
        ("LocalQueue", "Queue", 'line 25: Queue "main": apiVersion: must be scheduling.volcano.sh'),
        ("  name: research", "  name: research\n   bad: indent", "line 11: broken YAML"),
    ],
    ids=["quantity", "field", "kind", "group", "yaml"],
)
def test_a_bad_file_in_a_folder_is_named_with_its_line_and_nothing_is_stored(
    hub, tmp_path, right, wrong, message
):
    (tmp_path / "a-fine.yaml").write_bytes((EXAMPLES / "jobs.yaml").read_bytes())
    (tmp_path / "b-bad.yml").write_text((EXAMPLES / "queue.yaml").read_text().replace(right, wrong))
    (tmp_path / "README.md").write_text("not a manifest: [")
    done = hub.try_ctl("apply", "-f", tmp_path)
    assert done.returncode == 1 and f"{tmp_path}/b-bad.yml: {message}" in done.stderr
    assert hub.ctl("get", "jobs,rf,cq", "-o", "name") == ""


def test_a_file_saved_on_windows_reads_the_same(filled, tmp_path):
    for encoding in ("utf-8-sig", "utf-16"):
        file = tmp_path / f"{encoding}.yaml"
        file.write_text((EXAMPLES / "jobs.yaml").read_text(), encoding=encoding, newline="\r\n")
        assert [row[1] for row in rows(filled.ctl("apply", "-f", file))] == ["unchanged"] * 5


def test_a_dry_run_stores_nothing_and_n_must_agree_with_the_file(hub):
    assert "created (server dry run)" in hub.ctl("apply", "-f", EXAMPLES, "--dry-run")
    clash = hub.try_ctl("apply", "-n", "ml", "-f", EXAMPLES / "queue.yaml")
    assert clash.returncode == 1 and 'is "default", but -n says "ml"' in clash.stderr
    assert hub.ctl("get", "jobs,cq", "-A", "-o", "name") == ""


def test_delete_takes_files_selectors_and_all(filled):
    assert len(filled.ctl("delete", "-f", EXAMPLES / "queue.yaml").splitlines()) == 3
    filled.ctl("delete", "job", "train-1", "absent", "--ignore-not-found")
    filled.ctl("delete", "jobs", "-l", "kueue.x-k8s.io/queue-name=main")
    assert filled.ctl("get", "jobs,cq,lq,rf", "-A", "-o", "name") == "job.batch/train-1\n"
    filled.ctl("delete", "jobs", "--all", "-n", "other")
    assert filled.ctl("get", "jobs", "-A", "-o", "name") == ""


@pytest.mark.parametrize(
    "version, message",
    [
        ("batch.example.com/v1", 'there is no kind "Job.batch.example.com"'),
        ("batch.volcano.sh/v1alpha1", 'VolcanoJob "train-1" in namespace "default" is not found'),
    ],
    ids=["unknown", "volcano"],
)
def test_delete_does_not_take_another_projects_job_for_ours(filled, version, message):
    other = f"{{apiVersion: {version}, kind: Job, metadata: {{name: train-1}}}}"
    done = filled.try_ctl("delete", "-f", "-", stdin=other)
    assert done.returncode == 1 and message in done.stderr
    assert "train-1" in filled.ctl("get", "jobs", "-o", "name")


def test_output_that_cannot_be_written_is_an_error(filled):
    command = [BIN / "berthctl", "--config", filled.admin_conf, "get", "jobs", "-o", "json"]
    with open("/dev/full", "w") as full:
        assert subprocess.run(command, stdout=full, stderr=subprocess.DEVNULL).returncode == 1


def test_a_flavor_in_use_stays_and_delete_says_why(filled):
    done = filled.try_ctl("delete", "rf", "standard", "--timeout=200ms")
    assert done.returncode == 1 and "stays while a ClusterQueue names it" in done.stderr


def test_a_hub_that_is_down_is_the_headline(hub):
    hub.process.kill()
    for command in (["get", "jobs"], ["wait", "job/a", "--for=delete"]):
        done = hub.try_ctl(*command)
        assert done.returncode == 1
        assert done.stderr.startswith(
            f"error: no answer from the hub at https://127.0.0.1:{hub.port}\n"
        )
