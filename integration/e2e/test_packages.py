"""What is installed runs the main job, where the checkout cannot be seen."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from ..sandbox.cluster import ROOT
from ..sandbox.container import SYSTEM
from ..sandbox.hub import Hub
from .world import note

PROGRAMS = ("berth-hub", "berth-agent", "berthctl")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", folder)
    return folder


def confine(world, prefix, system_mounts):
    """Scripts that run the programs with only `system_mounts`, `prefix` and the test's files."""
    scripts = world.workspace.folder / "bin"
    scripts.mkdir()
    words = ["bwrap", "--unshare-user", "--die-with-parent", *system_mounts, "--chdir", "/"]
    for folder in (world.workspace.folder, world.east.agent_kubeconfig.parent):
        words += ["--bind", str(folder), str(folder)]
    for name in PROGRAMS:
        (scripts / name).write_text(
            f'#!/bin/sh\nexec {shlex.join(words)} {prefix}/bin/{name} "$@"\n'
        )
        (scripts / name).chmod(0o755)
    return scripts


def list_system_libraries(prefix):
    """The names of the libraries that berth-hub loads from outside `prefix`."""
    found = re.findall(r"lib(\S+)\.so\S* => (\S+)", run("ldd", prefix / "bin/berth-hub"))
    return {name for name, path in found if not path.startswith(str(prefix))}


def extract_tarball(world, packages):
    (tarball,) = packages.glob("*.tar.gz")
    prefix = world.workspace.folder / "opt"
    prefix.mkdir()
    run("tar", "--extract", "--strip-components=1", "--file", tarball, "--directory", prefix)
    return prefix


def install_from_clone(world):
    """Builds the last commit. ccache makes that quick, if it has just been built."""
    clone, prefix = world.workspace.folder / "clone", world.workspace.folder / "prefix"
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    run("./dev", "build", cwd=clone)
    run("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
    shutil.rmtree(clone)
    return prefix


def bootstrap_debian(world, package):
    """Creates a minimal Debian 12 root in which apt has installed `package`, a name or a .deb.

    Returns the root, and the bubblewrap arguments that make it a program's whole system.
    """
    root, archive = world.workspace.folder / "debian", world.workspace.folder / "debian.tar"
    hook = "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount"
    run("mmdebstrap", "--variant=apt", hook, f"--include={package}", "bookworm", archive)
    root.mkdir()
    run("tar", "--extract", "--exclude=./dev", "--file", archive, "--directory", root)
    mounts = ["--dev", "/dev", "--ro-bind", "/proc", "/proc"]
    for name in ("usr", "bin", "lib", "lib64", "etc"):
        mounts += ["--ro-bind-try", str(root / name), f"/{name}"]
    return root, mounts


def run_the_main_job(world, prefix, system_mounts=SYSTEM):
    assert not {"stdc++", "gcc_s"} & list_system_libraries(prefix)
    hub = world.hub = Hub(world.workspace, programs=confine(world, prefix, system_mounts))
    hub.join(world.east)
    example = (prefix / "share/doc/berth/examples/queue.yaml").read_text()
    hub.apply(*yaml.safe_load_all(example.replace("namespace: default", f"namespace: {world.ns}")))
    said = world.ctl("run", "hello", "--image", "busybox", "-f", "--", "sh", "-c", "echo hello")
    assert "hello" in said.splitlines() and note(world.ends("hello"), "worker") == "east"
    assert b"<html" in hub.api.send("GET", "/")[1]
    chart = shlex.split(hub.ctl("worker", "add", "west", "-o", "helm"))[3]
    assert chart == str(prefix / "share/berth/charts/berth-agent")
    run("helm", "template", prefix / "share/berth/charts/berth-hub")


def test_the_deb_runs_the_main_job(world, packages):
    (deb,) = packages.glob("*.deb")
    run("apt-get", "install", "--simulate", deb)
    run("dpkg-deb", "--extract", deb, world.workspace.folder / "root")
    prefix = world.workspace.folder / "root/usr"
    run_the_main_job(world, prefix)

    version = run("dpkg-deb", "--field", deb, "Version")
    assert {run(prefix / "bin" / name, "--version") for name in (*PROGRAMS, "kubectl-berth")} == {
        version
    }
    for chart in (prefix / "share/berth/charts").iterdir():
        assert f"appVersion: {version}" in (chart / "Chart.yaml").read_text()
    for unit in ("berth-hub.service", "berth-agent@.service"):
        text = (prefix / "lib/systemd/system" / unit).read_text()
        program, *words = re.search("^ExecStart=(.*)", text, re.M)[1].split()
        flags = run(prefix / "bin" / program, "--help").split()
        assert {word for word in words if word.startswith("--")} <= set(flags)

    sbom = json.loads((prefix / "share/berth/sbom.cdx.json").read_text())
    listed = {component["name"] for component in sbom["components"] if "purl" in component}
    needed = {entry.split()[0] for entry in run("dpkg-deb", "--field", deb, "Depends").split(",")}
    assert {"libssl3", "libsqlite3-0"} <= needed and "rapidjson-dev" in listed
    assert "gcc-runtime" in {component["name"] for component in sbom["components"]}
    # gcc-runtime includes libgcc_s. dpkg-shlibdeps lists Debian's package for it all the same.
    listed.add("libgcc-s1")
    # A dependency may be on a longer name that the package provides.
    assert [name for name in needed if not name.startswith(tuple(listed))] == []


def test_the_tarball_brings_its_own_libraries(world, packages):
    prefix = extract_tarball(world, packages)
    run_the_main_job(world, prefix)
    # libdl is a part of libc, which some builds of libstdc++ link.
    assert list_system_libraries(prefix) - {"dl"} == {"c", "m", "ssl", "crypto"}
    dynamic_sections = run(
        "readelf", "--dynamic", *prefix.glob("bin/*"), *prefix.glob("lib/berth/*")
    )
    search_paths = re.findall(r"Library r(?:un)?path: \[(.*)\]", dynamic_sections)
    assert set(search_paths) == {"$ORIGIN/../lib/berth"}


def test_a_build_from_a_clone_runs_the_main_job(world):
    run_the_main_job(world, install_from_clone(world))


@pytest.mark.long
def test_the_deb_runs_the_main_job_in_a_bare_debian_12(world, packages):
    (deb,) = packages.glob("*.deb")
    root, mounts = bootstrap_debian(world, deb)
    run_the_main_job(world, root / "usr", mounts)


@pytest.mark.long
def test_the_tarball_runs_the_main_job_in_a_bare_debian_12(world, packages):
    _, mounts = bootstrap_debian(world, "libssl3")
    run_the_main_job(world, extract_tarball(world, packages), mounts)


@pytest.mark.long
def test_a_build_from_a_clone_runs_the_main_job_in_a_bare_debian_12(world, packages):
    (deb,) = packages.glob("*.deb")
    dependencies = run("dpkg-deb", "--field", deb, "Depends").split(",")
    _, mounts = bootstrap_debian(world, ",".join(entry.split()[0] for entry in dependencies))
    run_the_main_job(world, install_from_clone(world), mounts)
