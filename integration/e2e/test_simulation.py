"""What the simulation's worth rests on."""

import subprocess

import pytest

from ..mutants import MUTANTS
from ..sandbox.cluster import ROOT
from ..sandbox.hub import BIN


def simulate(*flags):
    command = [BIN.parent / "tests/simulation", *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_seed_replays_exactly():
    traces = [simulate("--seed", seed) for seed in range(1, 9)]
    assert traces == [simulate("--seed", seed) for seed in range(1, 9)]
    assert len(set(traces)) == 8 and all("has finished" in trace for trace in traces)


def test_nothing_follows_the_order_of_addresses():
    """Memory lies differently in each run, and many seeds give that many chances to show."""
    assert simulate("--seeds", 30) == simulate("--seeds", 30, "--processes", 2)


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.fault)
def test_a_mutant_still_applies(mutant):
    assert (ROOT / mutant.file).read_text().count(mutant.right) == 1
