"""Draws docs/plots/*.svg from the tables of docs/performance.md, where each figure stands once."""

import re
from collections.abc import Iterator
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"

# A file's name; the title; the columns, of which the first is ours; and the rows.
PLOTS = [
    (
        "calls",
        "Pipelined asks between two processes, in millions a second",
        ["tellask", "the limit", "tarpc", "Kontraktor", "gRPC", "CAF", "Erlang", "Cap'n Proto"],
        ["asks, the order", "asks, sum"],
    ),
    (
        "latency",
        "One ask at a time, in microseconds: shorter is better",
        ["tellask", "the limit", "CAF", "Cap'n Proto", "gRPC", "Erlang"],
        ["one ask at a time, sum, in µs", "one ask at a time, struct, in µs"],
    ),
    (
        "actors",
        "Messages between actors, in millions a second",
        ["tellask", "CAF", "Erlang"],
        [
            "ping-pong",
            "ping-pong, two threads",
            "fan-in",
            "fan-in, two threads",
            "the tree",
            "the tree, two threads",
        ],
    ),
    (
        "heap",
        "Allocating and freeing, in millions of pairs a second",
        ["tellask", "Scudo", "glibc", "mimalloc"],
        ["one thread", "two threads"],
    ),
]

PANEL, LABEL, BAR, LINE = 380, 95, 230, 19


def table_rows(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        head, _, *rows = [
            [cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines()
        ]
        yield from ((row[0], dict(zip(head, row, strict=True))) for row in rows)


def panel(name: str, figures: list[tuple[str, str]]) -> Iterator[str]:
    """Bars on a linear scale of its own."""
    most = max(float(figure) for _, figure in figures)
    yield f'<text y="0" font-weight="bold">{escape(name)}</text>'
    for index, (label, figure) in enumerate(figures):
        y, width = LINE * (index + 1), max(1, round(BAR * float(figure) / most))
        colour = "#8c959f" if index else "#0969da"
        yield f'<text x="{LABEL - 8}" y="{y}" text-anchor="end">{escape(label)}</text>'
        yield f'<rect x="{LABEL}" y="{y - 12}" width="{width}" height="14" fill="{colour}"/>'
        yield f'<text x="{LABEL + width + 6}" y="{y}">{figure}</text>'


def plot(text: str, title: str, columns: list[str], rows: list[str]) -> str:
    pitch = LINE * (len(columns) + 2)
    width, height = 2 * PANEL + 16, 44 + pitch * ((len(rows) + 1) // 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">',
        f'<title>{escape(title)}</title><rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="16" y="24" font-size="15">{escape(title)}</text>',
    ]
    for index, name in enumerate(rows):
        [cells] = [
            cells
            for first, cells in table_rows(text)
            if first == name and set(columns) <= set(cells)
        ]
        parts.append(
            f'<g transform="translate({16 + index % 2 * PANEL} {54 + index // 2 * pitch})">'
        )
        parts += [*panel(name, [(column, cells[column]) for column in columns]), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def pages() -> dict[Path, str]:
    text = (DOCS / "performance.md").read_text()
    return {
        DOCS / "plots" / f"{name}.svg": plot(text, title, columns, rows)
        for name, title, columns, rows in PLOTS
    }


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content)
