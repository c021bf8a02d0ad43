"""Reads which file in src/ uses which, from the symbols in a build's object files.

usage: dependencies.py BUILD

Prints the largest cycle of files in each folder.
"""

import json
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "src"

# For each file, the files that it uses and the symbols that it takes from each.
Graph = dict[str, dict[str, list[str]]]


def object_files(build: Path) -> dict[str, Path]:
    """Maps each source file, relative to src/, to its object file."""
    found = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source, words = Path(entry["file"]), shlex.split(entry["command"])
        target = Path(entry["directory"]) / words[words.index("-o") + 1]
        if source.is_relative_to(SOURCE) and target.exists():
            found[str(source.relative_to(SOURCE))] = target
    return found


def symbol_graph(build: Path) -> Graph:
    files = {str(target): source for source, target in object_files(build).items()}
    if not files:
        raise FileNotFoundError(f"{build} has no object file of {SOURCE}; build it first")
    listing = subprocess.check_output(["nm", "--portability", "-gA", *files], text=True)
    owners, uses = {}, []
    for line in listing.splitlines():
        target, _, rest = line.rpartition(": ")
        name, kind = rest.split()[:2]
        if not name.startswith(("ta_", "tai_")):
            continue
        # A weak reference only asks whether an optional library is linked.
        if kind == "U":
            uses.append((files[target], name))
        elif kind not in "vw":
            owners[name] = files[target]
    graph: Graph = {source: {} for source in files.values()}
    for source, name in uses:
        if name in owners:
            graph[source].setdefault(owners[name], []).append(name)
    return graph


def folder_of(file: str) -> str:
    """A file at the top of src/ counts as a folder of its own."""
    return file.rpartition("/")[0] or file


def reachable(graph: Graph, start: str) -> set[str]:
    seen: set[str] = set()
    left = [start]
    while left:
        new = graph[left.pop()].keys() - seen
        seen |= new
        left += new
    return seen


def largest_cycles(graph: Graph) -> dict[str, list[str]]:
    """For each folder, the most files of it that all reach each other."""
    reach = {file: reachable(graph, file) for file in graph}
    cycles: dict[str, list[str]] = defaultdict(list)
    for file, others in sorted(reach.items()):
        folder = folder_of(file)
        cycle = sorted(one for one in others if file in reach[one] and folder_of(one) == folder)
        cycles[folder] = max(cycles[folder], cycle, key=len)
    return cycles


def main() -> None:
    graph = symbol_graph(Path(sys.argv[1]))
    for folder, cycle in sorted(largest_cycles(graph).items()):
        count = sum(folder_of(file) == folder for file in graph)
        names = " ".join(Path(file).name for file in cycle)
        print(f"{folder:16} {len(cycle):2} of {count:2}  {names}".rstrip())


if __name__ == "__main__":
    main()
