"""A manifest, kubeconfig or config file, as editors, shells and web pages leave it."""

import json

import pytest
import yaml

from ..sandbox.cluster import ROOT
from ..sandbox.hub import Hub


def lines(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines()).encode()


# Each must give what the clean file does.
HARMLESS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "trailing blanks": lines(lambda line: line + "  \t"),
    "all indented": lambda text: lines(lambda line: line if line == "---" else "    " + line)(text),
    "comments": lambda text: ("# für Zoë\n" + text + "\n# end").encode(),
    "empty documents": lambda text: (
        "---\n# Source: chart\n---\n" + text + "\n---\n...\n"
    ).encode(),
    "json": lambda text: "\n".join(
        json.dumps(one, indent="\t") for one in yaml.safe_load_all(text)
    ).encode(),
}
# Each must do so too, or be refused in these words.
HARMFUL = {
    "latin-1": (lambda text: ("# für\n" + text).encode("latin-1"), "line 1: this is not UTF-8"),
    "tabs": (lines(lambda line: line.replace("  ", "\t")), "tab"),
    "no-break spaces": (lambda text: text.replace("\n  ", "\n\xa0\xa0").encode(), "no-break space"),
    "curly quotes": (lambda text: text.replace("kind: ", "kind: “", 1).encode(), "“"),
    "a merge conflict": (
        lambda text: f"<<<<<<< HEAD\n{text}=======\n>>>>>>> main\n".encode(),
        "merge conflict",
    ),
    "a code fence": (lambda text: f"```yaml\n{text}```\n".encode(), "Markdown"),
    "a web page": (
        lambda text: b"<!DOCTYPE html>\n<html><body>Sign in</body></html>\n",
        "web page",
    ),
}


def each_form(path, text, read):
    """`read` gives whether it succeeded, and what it says."""
    path.write_text(text)
    clean, wrong = read(), []
    assert clean[0], clean
    for name, save in HARMLESS.items():
        path.write_bytes(save(text))
        if (got := read()) != clean:
            wrong.append((name, got[1][-300:]))
    for name, (save, words) in HARMFUL.items():
        path.write_bytes(save(text))
        succeeded, said = got = read()
        if got != clean and (succeeded or words not in said or path.name not in said):
            wrong.append((name, said[-300:]))
    assert wrong == []


@pytest.mark.parametrize("example", ["queue.yaml", "jobset.yaml"])
def test_a_manifest(hub, tmp_path, example):
    path = tmp_path / example
    hub.ctl("apply", "-f", ROOT / "docs/examples" / example)

    def read():
        done = hub.try_ctl("apply", "-f", path)
        return done.returncode == 0 and "configured" not in done.stdout, done.stdout + done.stderr

    each_form(path, (ROOT / "docs/examples" / example).read_text(), read)


def test_a_kubeconfig(hub, tmp_path):
    path = tmp_path / "admin.conf"

    def read():
        done = hub.try_ctl("--config", path, "get", "jobs")
        return done.returncode == 0, done.stdout + done.stderr

    each_form(path, yaml.safe_dump(yaml.safe_load(hub.admin_conf.read_text())), read)


def test_the_hubs_config(workspace):
    hub = Hub(workspace)

    def read():
        hub.process.kill()
        try:
            hub.start()
        except RuntimeError:
            return False, hub.process.output().splitlines()[-1]
        jobs = (ROOT / "docs/examples/jobs.yaml").read_text()
        return True, hub.try_ctl("apply", "-f", "-", stdin=jobs).stderr

    each_form(hub.config, "kind: Configuration\nberth:\n  jobsPerNamespace: 3\n", read)
    hub.configure({"berth": {"jobsPerNamespace": 3}})
    assert "may have 3 jobs" in read()[1]
