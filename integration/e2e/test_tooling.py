"""What ./dev does on a machine that lacks things, and the sandbox's own promise."""

import hashlib
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from ..sandbox.cluster import ROOT
from ..sandbox.kubelet import is_half_deleted
from ..sandbox.waiting import until

SERVERS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"]
SOURCE_SCRIPTS = ". scripts/packages.sh; . scripts/toolchain.sh; . scripts/kubernetes.sh"
TOOLS = "bash env grep curl tar gzip sha256sum uname rm mkdir chmod touch sort cat".split()


def run_bare(folder, script, **env):
    """Runs ./dev's functions with only basic tools on PATH."""
    (folder / "bin").mkdir(exist_ok=True)
    for tool in TOOLS:
        (folder / "bin" / tool).symlink_to(shutil.which(tool))
    return subprocess.run(
        ["bash", "-euc", f"{SOURCE_SCRIPTS}; {script}"],
        env={"PATH": str(folder / "bin"), "HOME": str(folder), **env},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )


def publish_releases(folder):
    """Lays files out as the two projects' download sites do."""
    script = '. scripts/kubernetes.sh; echo "$KUBERNETES_VERSION $ETCD_VERSION"'
    kubernetes, etcd = subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).split()
    arch = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    servers = folder / f"v{kubernetes}/bin/linux/{arch}"
    servers.mkdir(parents=True)
    for name in [*SERVERS, "etcd"]:
        (servers / name).write_text(f"#!/bin/sh\necho {name}\n")
        (servers / name).chmod(0o755)
        digest = hashlib.sha256((servers / name).read_bytes()).hexdigest()
        (servers / f"{name}.sha256").write_text(digest)
    archive = folder / f"v{etcd}/etcd-v{etcd}-linux-{arch}.tar.gz"
    archive.parent.mkdir()
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(servers / "etcd", f"etcd-v{etcd}-linux-{arch}/etcd")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    (archive.parent / "SHA256SUMS").write_text(f"{'0' * 64}  other.zip\n{digest}  {archive.name}\n")
    return servers


@pytest.mark.parametrize("tampered", [False, True], ids=["sound", "tampered"])
def test_without_conda_the_servers_are_downloaded_and_checked(tmp_path, tampered):
    servers = publish_releases(tmp_path / "site")
    if tampered:
        (servers / "kube-scheduler").write_text("#!/bin/sh\necho something else\n")
    site = (tmp_path / "site").as_uri()
    done = run_bare(
        tmp_path,
        "need_kubernetes; etcd; kube-scheduler",
        BERTH_KUBERNETES_RELEASES=site,
        BERTH_ETCD_RELEASES=site,
    )
    if tampered:
        assert (done.returncode, done.stdout) == (1, "")
        assert "kube-scheduler does not match its published checksum" in done.stderr
    else:
        assert done.stdout == "etcd\nkube-scheduler\n", done.stderr


def test_on_another_system_the_missing_packages_are_named(tmp_path):
    (tmp_path / "os-release").write_text("ID=fedora\n")
    done = run_bare(tmp_path, "need_packages build", BERTH_OS_RELEASE=str(tmp_path / "os-release"))
    assert done.returncode == 1 and "packages: binutils ninja-build\n" in done.stderr


@pytest.mark.parametrize(
    "gcc, cmake, node, expected_errors",
    [
        ("16.1.0", "4.4.0", "26.0.0", []),
        ("17.1.0", "4.10.2", "100.1.0", []),
        ("15.3.0", "4.4.0", "26.0.0", ["GCC 16 or newer, but BIN/g++ is version 15.3.0"]),
        ("16.1.0", "4.3.9", "26.0.0", ["CMake 4.4 or newer, but BIN/cmake is version 4.3.9"]),
        ("16.1.0", "4.4.0", "8.17.0", ["Node.js 26 or newer, but BIN/node is version 8.17.0"]),
        (
            "",
            None,
            "26.0.0",
            [
                "GCC 16 or newer, but `BIN/g++ -dumpfullversion` prints no version",
                "CMake 4.4 or newer, but cmake is not on PATH",
            ],
        ),
    ],
    ids=["minimum", "newer", "old-gcc", "old-cmake", "old-node", "missing"],
)
def test_the_version_check_names_each_outdated_tool(tmp_path, gcc, cmake, node, expected_errors):
    bin_directory = tmp_path / "bin"
    bin_directory.mkdir()
    outputs = {"g++": gcc, "cmake": cmake and f"cmake version {cmake}", "node": f"v{node}"}
    for program, output in outputs.items():
        if output is not None:
            (bin_directory / program).write_text(f"#!/bin/sh\necho {output}\n")
            (bin_directory / program).chmod(0o755)
    result = run_bare(tmp_path, "require_build_tools; require_node")
    errors = re.findall(
        "error: Berth requires (.*)", result.stderr.replace(str(bin_directory), "BIN")
    )
    assert errors == expected_errors
    assert result.returncode == (1 if expected_errors else 0)
    assert ("./dev toolchain" in result.stderr) == bool(expected_errors)


def test_installing_the_toolchain_without_conda_names_the_missing_programs(tmp_path):
    result = run_bare(tmp_path, "install_toolchain", BERTH_OS_RELEASE="/dev/null")
    assert result.returncode == 1 and "micromamba, mamba or conda on PATH" in result.stderr


def test_the_sandbox_leaves_no_process_behind_even_when_it_is_killed(workspace):
    script = (
        "import time; from integration.sandbox.processes import Workspace\n"
        "inner = Workspace(); print(inner.spawn('child', 'sleep', 600).pid, flush=True)\n"
        "time.sleep(600)"
    )
    owner = workspace.spawn(
        "owner", sys.executable, "-c", script, env={"TMPDIR": str(workspace.folder)}
    )
    status = Path(f"/proc/{int(until('its child to start', owner.output))}/status")

    def ended():
        try:
            return "zombie" in status.read_text()
        except OSError:
            return True

    assert not ended()
    owner.kill()
    until("the child to end", ended)


def test_the_sandbox_s_kubelet_ends_a_deletion_that_was_cut_short():
    marked = {"deletionTimestamp": "2026-01-01T00:00:00Z", "deletionGracePeriodSeconds": 0}
    assert is_half_deleted({"metadata": marked})
    assert not is_half_deleted({"metadata": marked | {"finalizers": ["example.com/hold"]}})
    assert not is_half_deleted({"metadata": {}})
