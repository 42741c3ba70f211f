"""Breaks a copy of Berth on purpose, in one way at a time, to show that the simulation notices."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from .sandbox.cluster import ROOT

SEEDS = 2000


class Mutant(NamedTuple):
    fault: str
    file: str
    right: str
    wrong: str


MUTANTS = [
    Mutant(
        "a dispatch goes before its commit",
        "hub/engine/engine.cpp",
        "  committing_ = std::exchange(next_, {});\n",
        """  committing_ = std::exchange(next_, {});
  if (!committing_->batch.manifests_wanted.empty()) {
    std::erase_if(committing_->batch.writes, [this](const Write& write) {
      return std::holds_alternative<Record>(write) && (next_.batch.writes.push_back(write), true);
    });
  }
""",
    ),
    Mutant(
        "a job is acknowledged before its commit",
        "hub/engine/engine.cpp",
        "  if (!next_.empty()) return next_.callbacks",
        "  if (!has_cluster_) return done();\n  if (!next_.empty()) return next_.callbacks",
    ),
    Mutant(
        "a stale attempt's report is accepted",
        "hub/core/workers.cpp",
        "  if (!IsWanted(attempt.state)) {\n",
        "  if (!IsWanted(attempt.state)) {\n    Mirror(job, attempt, report);\n",
    ),
    Mutant(
        "a hub with an empty ledger wipes what runs",
        "hub/core/strays.cpp",
        "if (orphan && cluster_in_reach_) OrderRemoval",
        "OrderRemoval",
    ),
    Mutant(
        "quota is given back as a job is told to stop",
        "hub/core/lifecycle.cpp",
        "HoldsQuota(attempt.state) ? State::kStopping",
        "attempt.in_place() ? State::kStopping",
    ),
    Mutant(
        "a second attempt is not charged",
        "hub/core/lifecycle.cpp",
        "  if (held < 0) queues_",
        "  if (attempt.hold != 0 && (held < 0 || attempt.number > 1)) queues_",
    ),
    Mutant(
        "a job that must wait for its worker is queued again",
        "hub/core/losses.cpp",
        "*attempt.admission) == LossPolicy::kRequeue)",
        "*attempt.admission) != LossPolicy::kFence)",
    ),
    Mutant(
        "a restored hub does not wait for its workers",
        "hub/engine/restore.cpp",
        "  if (snapshot.outdated) last.emplace_back(LedgerOutdated());\n",
        "",
    ),
    Mutant(
        "a remote delete is skipped",
        "worker-agent/removing.cpp",
        "    if (is_this_attempt) {\n",
        "    if (is_this_attempt) {\n      return errand->DoneIf(true);\n",
    ),
    Mutant(
        "the agent takes any object of the name for its own",
        "worker-agent/operator.cpp",
        "job && job->id == errand->order().id",
        "!job || job->id == errand->order().id",
    ),
    Mutant(
        "the agent never fences",
        "worker-agent/reconciler.cpp",
        "if (fences_.empty()) return std::nullopt;",
        "return std::nullopt;",
    ),
]


def run(*command: object, folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(word) for word in command], cwd=folder, capture_output=True, text=True
    )


def first_failure(folder: Path, first: int = 1, seeds: int = SEEDS) -> str:
    """Empty if all seeds pass."""
    built = run("cmake", "--build", "build", "--target", "simulation", folder=folder)
    if built.returncode != 0:
        raise RuntimeError(built.stdout[-3000:])
    flags = ("--stop", "--from", first, "--seeds", seeds, "--processes", os.cpu_count())
    said = run("build/tests/simulation", *flags, folder=folder).stdout.splitlines()
    return next((line for line in said if line.startswith("FAILED: ")), "")


def main() -> int:
    missed, telling = 0, set()
    with tempfile.TemporaryDirectory(prefix="berth-mutants-") as scratch:
        copy = Path(scratch) / "berth"
        shutil.copytree(
            ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns("build", "build-*", ".git")
        )
        run("cmake", "--preset", "default", folder=copy).check_returncode()
        for mutant in MUTANTS:
            file = copy / mutant.file
            text = file.read_text()
            file.write_text(text.replace(mutant.right, mutant.wrong))
            failure = first_failure(copy)
            file.write_text(text)
            # A crash is a catch by the product's own checks, and proves nothing of the observer.
            missed += not failure or "it crashed" in failure
            print(f"{mutant.fault}\n    {failure or f'NOT CAUGHT in {SEEDS} seeds'}", flush=True)
            telling |= {int(failure.split()[-1])} if failure else set()
        for seed in sorted(telling):
            if failure := first_failure(copy, seed, 1):
                raise RuntimeError(f"seed {seed} fails without any mutant: {failure}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
