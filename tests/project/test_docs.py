"""The C in the README and the docs compiles and runs, and their links lead somewhere.

A block that opens with a file's name in a comment is that file. Each file with a main is a program.
"""

import os
import re
import socket
import subprocess

import pytest
from conftest import BUILD, LIBRARIES, ROOT, compile_program

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def path_of(page):
    """Pages in different folders may have the same file name."""
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def build_programs(page, folder, edit=str):
    programs = {}
    for code in blocks(page, "c"):
        name = re.match(r"/\* (\w+\.[ch]) \*/", code)
        assert name, f"{path_of(page)} has C that is not a whole file:\n{code}"
        (folder / name[1]).write_text(edit(code))
        if "int main(" in code:
            programs[name[1].removesuffix(".c")] = code
    for name in programs:
        more = [BUILD / "libtellask-spore.a", "-llua5.4"] * (path_of(page) == "docs/spores.md")
        more += [BUILD / "libtellask-store.a", "-lsqlite3"] * (
            "tellask/store.h" in page.read_text()
        )
        more += ["-Wl,-u,ta_raw_nats", BUILD / "libtellask-nats.a"] * (
            path_of(page) == "docs/cluster.md"
        )
        more += [BUILD / "libtellask-store.a", "-lsqlite3"] * ("tellask/store.h" in programs[name])
        compile_program(folder / f"{name}.c", folder / name, *more)
    return programs


def test_the_readme_example(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    build_programs(ROOT / "README.md", tmp_path, lambda code: code.replace("8080", port))

    # The server is built again by the README's own line.
    (tmp_path / "build").symlink_to(BUILD)
    line = re.search(r"^(cc server\.c .*?) &&", (ROOT / "README.md").read_text(), re.MULTILINE)[1]
    subprocess.run(f"{line} $TELLASK_CFLAGS", shell=True, cwd=tmp_path, check=True)

    with subprocess.Popen([tmp_path / "server"]) as server:
        client = subprocess.run([tmp_path / "client"], capture_output=True, text=True, timeout=60)
        server.terminate()
    assert (client.returncode, server.returncode) == (0, 0)
    assert client.stdout == "Hello, world! You are number 1.\n"


# tests/programs/test_site.py runs that of web.md.
WITH_PROGRAMS = [page for page in PAGES[1:] if blocks(page, "c") and path_of(page) != "docs/web.md"]


@pytest.mark.parametrize("page", WITH_PROGRAMS, ids=path_of)
def test_programs_print_what_the_page_shows(page, tmp_path, nats):
    servers = nats().url if path_of(page) == "docs/cluster.md" else ""
    programs = build_programs(
        page, tmp_path, lambda code: code.replace("nats://localhost", servers)
    )
    printed = [
        subprocess.check_output([tmp_path / p], cwd=tmp_path, text=True, timeout=60)
        for p in programs
    ]
    assert printed == blocks(page, "output")


def test_the_script_that_logs_in(tmp_path):
    page = ROOT / "docs/how-to/login.md"
    client = "ta_ref(shop) to = shop_connect"
    serving = (
        f"puts(ta_listener_url(cx, 0)); fflush(stdout); exit(ta_run(cx) || ta_close(cx)); {client}"
    )
    build_programs(
        page, tmp_path, lambda code: f"#include <stdlib.h>\n{code.replace(client, serving)}"
    )
    (script,) = blocks(page, "js")
    script += """
        console.log(cart);
        await logIn("ada", "sesame");
        console.log(await cart.add(), await (await shop.$session()).add());
        await logOut();
        await shop.$close();
    """
    script = script.replace('"tellask"', f'"{ROOT}/js/dist/node/index.js"')
    with subprocess.Popen([tmp_path / "accounts"], stdout=subprocess.PIPE, text=True) as server:
        script = script.replace('"api"', f'"{server.stdout.readline().strip()}"')
        node = ["node", "--input-type=module", "-e", script]
        done = subprocess.run(node, capture_output=True, text=True, timeout=60)
        server.terminate()
    assert (done.stdout, done.stderr, server.returncode) == ("null\n1 2\n", "", 0)


def test_the_cxx_example(tmp_path):
    page = ROOT / "docs" / "cpp.md"
    (code,) = blocks(page, "cpp")
    (tmp_path / "notes.cpp").write_text(code)
    flags = ["-std=c++17", "-Wall", "-Werror", *os.environ.get("TELLASK_CFLAGS", "").split()]
    files = [f"-I{ROOT}/include", "notes.cpp", BUILD / "libtellask.a", *LIBRARIES]
    subprocess.run(["g++", *flags, *files], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"], text=True, timeout=60)
    assert [printed] == blocks(page, "output")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=path_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
