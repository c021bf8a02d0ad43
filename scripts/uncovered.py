"""Prints line coverage by folder, and the functions with the most lines that never ran.

    scripts/uncovered.py GCOVR_JSON

scripts/coverage runs it.
"""

import json
import sys
from bisect import bisect_right
from collections import Counter
from pathlib import Path

FUNCTIONS_SHOWN = 40


def share(name: str, lines: int, missed: int) -> str:
    return f"{100 - 100 * missed / lines:6.1f}% {lines:6} {missed:6}  {name}"


def main(report: Path) -> None:
    lines: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    folders, functions = set(), set()
    for file in json.loads(report.read_text())["files"]:
        folder = "/".join(Path(file["file"]).parent.parts[:2])
        starts = sorted((one["lineno"], one["name"]) for one in file["functions"])
        for line in file["lines"]:
            if line["gcovr/noncode"]:
                continue
            index = bisect_right(starts, line["line_number"], key=lambda start: start[0])
            start, name = starts[index - 1] if index else (1, "(inlined)")
            function = f"{name} ({file['file']}:{start})"
            folders.add(folder)
            functions.add(function)
            for part in (folder, function, "all"):
                lines[part] += 1
                missed[part] += line["count"] == 0

    gaps = sorted(functions, key=lambda function: (-missed[function], function))
    for title, parts in (
        ("folder", [*sorted(folders), "all"]),
        ("function", gaps[:FUNCTIONS_SHOWN]),
    ):
        print(f"\n    ran  lines missed  {title}")
        for part in parts:
            print(share(part, lines[part], missed[part]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
