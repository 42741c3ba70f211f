"""A chart of Berth's figures beside Kueue's, as SVG."""

from __future__ import annotations

from xml.sax.saxutils import escape

from .figures import FULL, KUEUE, Runs, rounded

# A part, one of its figures, and a caption.
PANELS = [
    ("dispatch", "jobs a second", "To two workers: jobs a second"),
    ("lifecycle", "jobs a second", "To completion: jobs a second"),
    ("standalone", "jobs a second", "Standalone: jobs a second"),
    ("dispatch", "one job on an idle system, ms", "One job to a worker: ms"),
    ("dispatch", "API writes a job", "API writes a job"),
    ("dispatch", "CPU a job, ms", "CPU a job: ms"),
    ("waiting", "peak memory, MiB", "5,000 Jobs waiting: MiB"),
    ("waiting", "from a restart to an admission, s", "A restart beside them: seconds"),
]
COLOURS = {FULL: "#1f6feb", KUEUE: "#8c959f"}
COLUMNS, WIDTH, HEIGHT, BAR_START, BAR_MOST = 2, 400, 84, 66, 260


def panel(caption: str, values: dict[str, float]) -> str:
    parts = [f'<text x="16" y="26" font-weight="bold">{escape(caption)}</text>']
    for row, (system, value) in enumerate(values.items()):
        y, length = 36 + 22 * row, BAR_MOST * value / max(values.values())
        parts += [
            f'<text x="16" y="{y + 13}">{system}</text>',
            f'<rect x="{BAR_START}" y="{y}" width="{length:.1f}" height="17"'
            f' fill="{COLOURS[system]}"/>',
            f'<text x="{BAR_START + length + 6:.1f}" y="{y + 13}">{rounded(value)}</text>',
        ]
    return "".join(parts)


def chart(results: dict[str, Runs]) -> str:
    """Of the parts that both have run. Empty if there are none."""
    panels = [
        panel(caption, {system: results[part][system][figure] for system in COLOURS})
        for part, figure, caption in PANELS
        if KUEUE in results.get(part, {})
    ]
    if not panels:
        return ""
    height = HEIGHT * -(-len(panels) // COLUMNS) + 10
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH * COLUMNS}" height="{height}"'
        ' font-family="sans-serif" font-size="13" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for n, one in enumerate(panels):
        place = f"{WIDTH * (n % COLUMNS)} {HEIGHT * (n // COLUMNS)}"
        lines.append(f'<g transform="translate({place})">{one}</g>')
    return "\n".join([*lines, "</svg>", ""])
