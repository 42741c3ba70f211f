"""Runs clang-tidy on the given C++ files, skipping those that have passed before as they are.

usage: tidy.py CACHE_FOLDER FILE...

A pass is remembered under a digest of the tool, its settings, the compile command, and the text of
the file and of every project header that it includes. Paths are relative, so checkouts share it.

Most of a run goes on the libraries' headers, so files are joined end to end and checked in batches.
A file that a batch finds fault with is checked again alone, and only that can fail it.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOOL = "clang-tidy-22"
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
ARGUMENTS = ["-p", "build/lint", "--quiet"]
BATCH_FILES_MAX = 12
# Roughly, what a file declares outside any class or function.
DECLARED = re.compile(
    r"^(?!namespace|TEST|BENCH)\w[^=({\n]*?[ *&](\w+) ?(?:[=({;\[]|: )", re.MULTILINE
)


@functools.cache
def with_headers(file: str) -> frozenset[str]:
    return frozenset([file]).union(*map(with_headers, INCLUDE.findall(Path(file).read_text())))


def digest(file: str, context: str) -> str:
    parts = [context, *(name + Path(name).read_text() for name in sorted(with_headers(file)))]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def flags_of(command: str) -> list[str]:
    words = shlex.split(command)
    return words[1 : words.index("-o")]


def in_batches(files: list[str], commands: dict[str, str]) -> list[list[str]]:
    """Neighbours that are compiled alike, and whose own names do not clash."""
    batches: list[tuple[object, set[str], list[str]]] = []
    for file in sorted(files):
        kind = (Path(file).parts[0], flags_of(commands[file]))
        names = set(DECLARED.findall(Path(file).read_text()))
        for its_kind, its_names, members in batches:
            if its_kind == kind and len(members) < BATCH_FILES_MAX and not its_names & names:
                its_names |= names
                members.append(file)
                break
        else:
            batches.append((kind, names, [file]))
    return sorted((members for _, _, members in batches), key=len, reverse=True)


def suspects_among(files: list[str], flags: list[str]) -> list[str]:
    """Empty if they pass together."""
    texts = [Path(file).read_text() for file in files]
    file_at_line = [file for file, text in zip(files, texts) for _ in range(text.count("\n"))]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write("".join(texts))
        joined.flush()
        command = [TOOL, *ARGUMENTS, "--config-file=.clang-tidy", joined.name, "--", *flags]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode == 0:
        return []
    lines = re.findall(rf"^{re.escape(joined.name)}:(\d+):\d+: error", done.stdout, re.MULTILINE)
    return sorted({file_at_line[int(line) - 1] for line in lines}) or files[: len(files) // 2]


def check(files: list[str], flags: list[str], marks: dict[str, Path]) -> bool:
    if len(files) == 1:
        done = subprocess.run([TOOL, *ARGUMENTS, files[0]], capture_output=True, text=True)
        if done.returncode != 0:
            print(f"{files[0]} fails:\n{done.stdout or done.stderr}", flush=True)
            return False
    elif suspects := suspects_among(files, flags):
        rest = [file for file in files if file not in suspects]
        parts = [[file] for file in suspects] + ([rest] if rest else [])
        return all([check(part, flags, marks) for part in parts])
    for file in files:
        marks[file].touch()
    return True


def main(cache: Path, files: list[str]) -> int:
    root = Path.cwd()
    commands = {
        os.path.relpath(entry["file"]): entry["command"].replace(str(root), ".")
        for entry in json.loads(Path("build/lint/compile_commands.json").read_text())
    }
    sources = [file for file in files if file.endswith(".cpp")]
    reached = frozenset[str]().union(*(with_headers(file) for file in sources if file in commands))
    if unreached := sorted(set(files) - reached):
        print("not part of any target, and so never checked:", *unreached)
        return 1

    version = subprocess.run([TOOL, "--version"], capture_output=True, text=True, check=True).stdout
    settings = version + Path(".clang-tidy").read_text() + " ".join(ARGUMENTS)
    cache.mkdir(parents=True, exist_ok=True)
    marks = {file: cache / digest(file, settings + commands[file]) for file in sources}
    due = [file for file in sources if not marks[file].exists()]
    print(f"checking {len(due)} of {len(sources)} files; the rest passed before", flush=True)
    batches = in_batches(due, commands)
    flags = [flags_of(commands[batch[0]].replace("-I.", f"-I{root}")) for batch in batches]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(functools.partial(check, marks=marks), batches, flags))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
