"""What a benchmark gives, and how that is shown."""

from __future__ import annotations

Figures = dict[str, float]  # By a name that includes the unit.
Runs = dict[str, Figures]  # One part's, by column.

TENTH, FULL, KUEUE = "a tenth", "Berth", "Kueue"


def rounded(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(title: str, runs: Runs) -> str:
    names = list(dict.fromkeys(name for figures in runs.values() for name in figures))
    rows = [[title, *runs]]
    rows += [[name, *(rounded(figures.get(name)) for figures in runs.values())] for name in names]
    return "\n".join(f"{row[0]:58}" + "".join(f"{cell:>11}" for cell in row[1:]) for row in rows)
