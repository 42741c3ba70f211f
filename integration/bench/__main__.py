"""Measures Berth, and asserts nothing. docs/performance.md has the methods."""

from __future__ import annotations

import argparse
import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path

from ..sandbox.cluster import ROOT
from . import backlog, capacity, direct, failover, kubectl, lives
from .chart import chart
from .figures import FULL, KUEUE, TENTH, Figures, Runs, table
from .systems import Berth, Kueue, Maker

COMPARED: list[Callable[[float, Maker], Figures]] = [
    kubectl.dispatch,
    kubectl.lifecycle,
    kubectl.standalone,
    kubectl.waiting,
]
SCALED: list[Callable[[float], Figures]] = [
    direct.direct,
    backlog.backlog,
    backlog.different,
    lives.fleet,
    lives.large,
    lives.preemption,
]
OF_ONE_SIZE: list[Callable[[], Figures]] = [
    direct.idle,
    lives.steady,
    capacity.capacity,
    failover.failover,
]
SIZES = {TENTH: 0.1, FULL: 1.0}
RESULTS = ROOT / "build/bench"

Plan = dict[str, Callable[[], Figures]]  # One part's runs, by column.


def plans(kueue: Maker | None) -> dict[str, Plan]:
    by_part: dict[str, Plan] = {}
    for compared in COMPARED:
        plan: Plan = {name: functools.partial(compared, SIZES[name], Berth) for name in SIZES}
        if kueue:
            plan[KUEUE] = functools.partial(compared, SIZES[FULL], kueue)
        by_part[compared.__name__] = plan
    for scaled in SCALED:
        by_part[scaled.__name__] = {name: functools.partial(scaled, SIZES[name]) for name in SIZES}
    return by_part | {part.__name__: {FULL: part} for part in OF_ONE_SIZE}


def parse_arguments() -> argparse.Namespace:
    parts = {part.__name__: part.__doc__ for part in (*COMPARED, *SCALED, *OF_ONE_SIZE)}
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="parts:\n" + "\n".join(f"  {name:12}{text}" for name, text in parts.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all, for about an hour")
    parser.add_argument("--size", choices=["tenth", "full", "both"], default="both")
    parser.add_argument(
        "--kueue",
        nargs=2,
        type=Path,
        metavar=("BINARY", "SOURCE"),
        help="also run the first four parts under Kueue, with the manifests in SOURCE/config;"
        " for a fair comparison, BINARY must not limit its calls to workers to 5 a second",
    )
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}; there are {', '.join(parts)}")
    args.parts = args.parts or list(parts)
    return args


def main() -> None:
    args = parse_arguments()
    kueue = functools.partial(Kueue, *map(Path.resolve, args.kueue)) if args.kueue else None
    left_out = {"tenth": [FULL, KUEUE], "full": [TENTH]}.get(args.size, [])
    results: dict[str, Runs] = {}
    RESULTS.mkdir(parents=True, exist_ok=True)
    for part in args.parts:
        print(f"running {part}", file=sys.stderr)
        runs = results[part] = {}
        for name, run in plans(kueue)[part].items():
            if name not in left_out:
                runs[name] = run()
                (RESULTS / "figures.json").write_text(json.dumps(results, indent=2))
        print(table(part, runs), end="\n\n", flush=True)
    if drawn := chart(results):
        (RESULTS / "chart.svg").write_text(drawn)


if __name__ == "__main__":
    main()
