"""A folder may use those that docs/architecture.md names for it, and what they may use."""

import re
import subprocess

import dependencies
from conftest import BUILD, ROOT
from dependencies import folder_of

SYSTEM_HEADERS = re.compile(r"(sys|net|netinet|arpa)/|(unistd|fcntl|pthread|signal|time|netdb)\.h")
SHARED = r"^(?:extern )?SHARED [^(;]*?(tai_\w+)[(;]"
LIBRARIES = ("web", "spore", "cluster", "store")

# The upward calls that docs/architecture.md explains.
UPWARD = {("base", "ta_alloc"), ("base", "ta_free")}

ROWS = re.findall(
    r"^\| `src/([\w./]+)` \|.*\|(.*)\| *(\d*) *\|$",
    (ROOT / "docs" / "architecture.md").read_text(),
    re.MULTILINE,
)
MAY_USE = {folder: re.findall(r"[\w/]+", uses) for folder, uses, _ in ROWS}
LARGEST_CYCLE = {folder: int(cycle or 0) for folder, _, cycle in ROWS}


def reachable(folder):
    return {folder}.union(*map(reachable, MAY_USE[folder]))


def includes(path):
    return re.findall(r'^#include ([<"])(.*)[>"]', path.read_text(), re.MULTILINE)


def sources(*folders):
    found = [path for folder in folders for path in (ROOT / folder).rglob("*.[ch]")]
    assert found
    return found


def name_in_src(path):
    return str(path.relative_to(ROOT / "src"))


def test_each_folder_has_a_row_and_each_row_a_folder():
    assert {folder_of(name_in_src(path)) for path in sources("src")} == set(MAY_USE)


def test_each_folder_includes_only_what_it_may():
    for path in sources("src"):
        folder = folder_of(name_in_src(path))
        for quote, name in includes(path):
            if quote == '"':
                assert folder_of(name) in reachable(folder), f"{path} includes {name}"
            elif folder.partition("/")[0] not in ("io", "heap", "fiber"):
                assert not SYSTEM_HEADERS.match(name), f"{path} includes {name}"


def test_each_folder_links_only_to_what_it_may():
    graph = dependencies.symbol_graph(BUILD)
    compiled = {name_in_src(path) for path in sources("src") if path.suffix == ".c"}
    # A sanitizer's build lacks the first, and the others replace OpenSSL and zlib.
    unused = {"heap/preload/malloc.c", "transport/tls_absent.c", "http/zip_absent.c"}
    assert compiled - set(graph) <= unused
    wrong = [
        f"{file} uses {symbol} of {other}"
        for file, used in graph.items()
        for other, symbols in used.items()
        if folder_of(other) not in reachable(folder_of(file))
        for symbol in symbols
        if (folder_of(file), symbol) not in UPWARD
        and not (folder_of(file) in LIBRARIES and symbol.startswith("ta_"))
    ]
    assert not wrong


def test_the_nats_library_uses_only_the_plugin_interface():
    for path in sources("src/cluster"):
        used = {folder_of(name) for quote, name in includes(path) if quote == '"'}
        assert used <= {"cluster", "plugin", "base"}, path
    headers = [path for path in sources("src/plugin", "src/base") if path.suffix == ".h"]
    headers += [
        ROOT / "src" / name
        for path in sources("src/plugin")
        if path.suffix == ".h"
        for quote, name in includes(path)
        if quote == '"'
    ]
    declared = set(re.findall(SHARED, "".join(path.read_text() for path in headers), re.M))
    listing = subprocess.check_output(["nm", "-uj", BUILD / "libtellask-nats.so"], text=True)
    taken = set(re.findall(r"^tai_\w+", listing, re.M))
    assert taken and not taken - declared


def test_no_cycle_of_files_is_larger_than_the_table_says():
    cycles = dependencies.largest_cycles(dependencies.symbol_graph(BUILD))
    assert not {
        folder: files for folder, files in cycles.items() if len(files) > LARGEST_CYCLE[folder]
    }


def test_no_struct_tag_has_two_definitions():
    tags = [
        tag for path in sources("src") for tag in re.findall(r"\bstruct (\w+) \{", path.read_text())
    ]
    assert not {tag for tag in tags if tags.count(tag) > 1}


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
    libraries = [BUILD / f"libtellask{part}" for part in ("", "-web", "-spore", "-nats", "-store")]
    archives = [library.with_suffix(".a") for library in libraries]
    assert all(name.startswith(("ta_", "tai_")) for name in defined_symbols(*archives))
    assert sum(len(defined_symbols(one)) for one in archives) == len(defined_symbols(*archives))
    headers = "".join(path.read_text() for path in sources("include"))
    declared = set(re.findall(r"^TA_API [^(]*?(\w+)\(", headers, re.MULTILINE))
    shared = [defined_symbols("-D", library.with_suffix(".so")) for library in libraries]
    inner = "".join(path.read_text() for path in sources("src"))
    declared |= set(re.findall(SHARED, inner, re.MULTILINE))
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


def test_the_files_that_the_page_names_exist():
    text = (ROOT / "docs" / "architecture.md").read_text()
    names = re.findall(r"`([\w/]+/\w+\.(?:c|h|py|js))\b", text)
    assert len(names) > 50
    places = [ROOT, ROOT / "src", ROOT / "src" / "codec"]
    assert not [name for name in names if not any((place / name).exists() for place in places)]
