"""Lists what a release promises, a line a fact, and adds the new facts to the record.

    scripts/surface.py BUILD

No fact is ever taken out of tests/compat/surface.txt; tests/compat/test_surface.py holds the
build to it. The facts are what the manual shows, so the binary interface is not among them.
"""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RECORD = ROOT / "tests" / "compat" / "surface.txt"

# Programs fill these in by name. In any other struct, the order of the fields is a fact too.
FILLED_BY_NAME = re.compile(r"ta_\w*(options|limits)")

# Every type has the same wrappers, so those of ta_str stand for all.
WRAPPER = re.compile(
    r"ta_(gen|list|optional|pointer|promise|future|stream|sink|topic|ref)_(?!ta_str$|void$)"
)

# Only macros call these.
INNER_PREFIXES = ("ta_raw_", "ta_reply_", "ta_push_")

Node = dict[str, Any]


def output(*command: str | Path, text: str | None = None) -> str:
    return subprocess.check_output(command, input=text, text=True)


def is_public(name: str) -> bool:
    is_inner = name.endswith("_") or name.startswith(INNER_PREFIXES) or WRAPPER.match(name)
    return name.lower().startswith("ta_") and not is_inner


def spelling(node: Node) -> str:
    return re.sub(r"\(unnamed .*\)", "{}", node["type"]["qualType"])


def measure(includes: str, headers: Path, facts: list[tuple[str, str]]) -> list[str]:
    """Has the compiler put each expression's value into its text."""
    lines = "".join(f'printf("{text}\\n", (long long)({value}));\n' for text, value in facts)
    with tempfile.TemporaryDirectory() as folder:
        source = f"{includes}int main(void) {{\n{lines}}}\n"
        output("cc", f"-I{headers}", "-xc", "-", "-o", f"{folder}/measure", text=source)
        return output(f"{folder}/measure").splitlines()


def fields(record: Node) -> Iterator[str]:
    name = record["name"]
    members = [node for node in record["inner"] if node["kind"] == "FieldDecl"]
    for index, field in enumerate(members):
        place = "" if FILLED_BY_NAME.fullmatch(name) else f" #{index}"
        if not field["name"].endswith("_"):
            yield f"field {name}.{field['name']}{place}: {spelling(field)}"


def declarations(headers: Path) -> Iterator[str]:
    files = sorted(headers.glob("tellask/*.h"))
    includes = "".join(f"#include <tellask/{file.name}>\n" for file in files)
    yield from (f"header tellask/{file.name}" for file in files)

    dump = ["-fsyntax-only", "-Xclang", "-ast-dump=json"]
    measured: list[tuple[str, str]] = []
    for node in json.loads(output("clang", f"-I{headers}", *dump, "-xc", "-", text=includes))[
        "inner"
    ]:
        name, kind = node.get("name", ""), node["kind"]
        if kind == "EnumDecl":
            names = [item["name"] for item in node["inner"] if is_public(item.get("name", ""))]
            measured += [(f"constant {name} %lld", name) for name in names]
        elif kind == "RecordDecl" and is_public(name) and "inner" in node:
            yield from fields(node)
        elif kind in ("FunctionDecl", "TypedefDecl") and is_public(name):
            yield f"{kind.removesuffix('Decl').lower()} {name}: {spelling(node)}"
    yield from measure(includes, headers, [*measured, ("constant TA_LOOP(0) %lld", "TA_LOOP(0)")])

    for file in files:
        text = file.read_text()
        for name, parameters in re.findall(r"^#define ((?:ta|TA)_\w+)(\(.*?\))?", text, re.M):
            if not name.endswith("_"):
                yield f"macro {name}{re.sub(r'[a-zA-Z_]+', '_', parameters)}"


def commands(build: Path) -> Iterator[str]:
    for name in re.findall(r"^  ([a-z]+) ", output(build / "tellask", "--help"), re.M):
        yield f"command {name}"
        text = output(build / "tellask", "help", name)
        for action in re.findall(rf"^  tellask {name} ([a-z]+) STORE", text, re.M):
            yield f"command {name} {action}"
        for option, value in re.findall(r"^  (--[a-z-]+) (\S*)", text, re.M):
            choices = value.split("|") if value.islower() else ["VALUE" * bool(value)]
            yield from (f"command {name} {option} {choice}".strip() for choice in choices)


def script_exports() -> Iterator[str]:
    for entry in ("index.js", "node/index.js", "codec/index.js"):
        script = "console.log(Object.keys(await import(process.argv[1])).join(' '))"
        names = output("node", "--input-type=module", "-e", script, ROOT / "js" / "dist" / entry)
        yield from (f"export {entry} {name}" for name in names.split())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def samples() -> Iterator[str]:
    for file in sorted((ROOT / "tests" / "vectors").glob("*.json")):
        for vector in json.loads(file.read_text()):
            yield f"vector {digest(json.dumps(vector).encode())} {file.stem}: {vector['name']}"
    for file in sorted((RECORD.parent / "stored").iterdir()):
        yield f"stored {file.name} {digest(file.read_bytes())}"


def facts(build: Path) -> set[str]:
    return {
        *declarations(ROOT / "include"),
        *commands(build),
        *script_exports(),
        *samples(),
    }


def recorded() -> set[str]:
    return set(RECORD.read_text().splitlines())


def breaks(before: set[str], now: set[str]) -> list[str]:
    """What would harm a program that was written when `before` held."""
    return [f"no longer holds: {line}" for line in sorted(before - now)]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    current = facts(Path(sys.argv[1]).resolve())
    if broken := breaks(recorded(), current):
        sys.exit("\n".join(broken))
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | current)))
