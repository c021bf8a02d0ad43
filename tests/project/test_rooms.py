"""A folder may use those that docs/architecture.md names for it, and what they may use."""

import re
import subprocess

from conftest import BUILD, ROOT

SYSTEM_HEADERS = re.compile(r"(sys|net|netinet|arpa)/|(unistd|fcntl|pthread|signal|time|netdb)\.h")


def rooms():
    text = (ROOT / "docs" / "architecture.md").read_text()
    rows = re.findall(r"^\| `src/([\w./]+)` \|.*\|(.*)\|$", text, re.MULTILINE)
    return {room: re.findall(r"[\w/]+", uses) for room, uses in rows}


def reachable(room):
    return {room}.union(*map(reachable, rooms()[room]))


def room_of(name):
    """The innermost folder of a file in src/ that has a row of its own."""
    return max((room for room in rooms() if f"{name}/".startswith(f"{room}/")), key=len)


def includes(path):
    return re.findall(r'^#include ([<"])(.*)[>"]', path.read_text(), re.MULTILINE)


def sources(*folders):
    found = [path for folder in folders for path in (ROOT / folder).rglob("*.[ch]")]
    assert found
    return found


def test_each_room_includes_only_what_it_may():
    for path in sources("src"):
        room = room_of(path.relative_to(ROOT / "src"))
        for quote, name in includes(path):
            if quote == '"':
                assert room_of(name) in reachable(room), f"{path} includes {name}"
            elif room not in ("io", "heap"):
                assert not SYSTEM_HEADERS.match(name), f"{path} includes {name}"


def test_programs_and_public_headers_use_only_the_public_api():
    for path in sources("cli", "examples", "bench", "include"):
        for _, name in includes(path):
            assert not (ROOT / "src" / name).exists() and "src/" not in name, f"{path}: {name}"


def test_only_the_heap_allocates():
    for path in sources("src"):
        calls = re.findall(r"(?<![\w.>])(?:malloc|calloc|realloc|strn?dup)\(", path.read_text())
        assert not calls or "heap" in path.relative_to(ROOT).parts, path


def defined_symbols(*arguments):
    listing = subprocess.check_output(["nm", "--defined-only", "-gj", *arguments], text=True)
    names = {name.partition("@")[0] for name in listing.split()}
    return {name for name in names if not name.startswith(("__", "TELLASK_"))}


def test_no_symbol_can_collide_with_a_users():
    libraries = [BUILD / f"libtellask{part}" for part in ("", "-web", "-spore", "-nats")]
    archives = [library.with_suffix(".a") for library in libraries]
    assert all(name.startswith(("ta_", "tai_")) for name in defined_symbols(*archives))
    assert sum(len(defined_symbols(one)) for one in archives) == len(defined_symbols(*archives))
    headers = "".join(path.read_text() for path in sources("include"))
    declared = set(re.findall(r"^TA_API [^(]*?(\w+)\(", headers, re.MULTILINE))
    shared = [defined_symbols("-D", library.with_suffix(".so")) for library in libraries]
    inner = "".join(path.read_text() for path in sources("src"))
    declared |= set(re.findall(r"^(?:extern )?SHARED [^(;]*?(tai_\w+)[(;]", inner, re.MULTILINE))
    assert sorted(name for names in shared for name in names) == sorted(declared)


def test_the_shared_nats_library_holds_no_copy_of_the_core():
    def functions(library):
        listing = subprocess.check_output(
            ["nm", "--defined-only", "-j", BUILD / library], text=True
        )
        names = {name.partition("@")[0] for name in listing.split()}
        return {name for name in names if re.match("tai?_(?!gen_)", name)}

    assert not functions("libtellask-nats.so") & functions("libtellask.so")


def test_each_public_function_finds_its_loop_first():
    """The options of a call give a ta_ctx that is not the loop's own address."""
    definition = r"^\w[^\n(]*\b(ta_\w+)\([^{;]*ta_ctx \*(\w+)[^{;]*\)\n\{\n(.*?)^\}"
    found = [
        function
        for file in (ROOT / "src").glob("*/**/*.c")
        if file.parent.name != "web"
        for function in re.findall(definition, file.read_text(), re.M | re.S)
    ]
    assert len(found) > 70
    for name, given, body in found:
        if given == "given":
            assert "given->" not in body, name
        else:
            first_use = next(line for line in body.splitlines() if re.search(r"\bcx\b", line))
            assert "loop_of(cx)" in first_use, name
