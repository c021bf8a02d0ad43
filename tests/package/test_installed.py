"""cmake --install, to a prefix that has a space in it and has been moved since."""

import json
import re
import shlex
import subprocess

import pytest
from conftest import BUILD, ROOT
from outside import CORE_ALONE, EVERYTHING, VERSION, cmake, install, needed, project, run

PARTS = ["", "-web", "-spore", "-nats"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    return install(folder / "first").rename(folder / "moved here")


def test_the_cmake_package_static_and_shared(prefix, tmp_path, nats):
    lines = """
    set(core 1)
    set(web 1)
    find_package(tellask 1.0 REQUIRED COMPONENTS web spore nats)
    add_executable(static main.c)
    target_link_libraries(static PRIVATE tellask::web tellask::spore tellask::nats)
    add_executable(shared main.c)
    target_link_libraries(shared PRIVATE tellask::web-shared tellask::spore-shared
        tellask::nats-shared)
    """
    build = cmake(project(tmp_path, lines, EVERYTHING), f"-DCMAKE_PREFIX_PATH={prefix}")
    url = nats().url + "/shelf"
    assert run(build / "static", url) == run(build / "shared", url) == "42\n"
    assert not [name for name in needed(build / "static") if "tellask" in name]
    assert {f"libtellask{part}.so.2" for part in PARTS} <= set(needed(build / "shared"))


@pytest.mark.parametrize(
    ("asked", "said"), [("2", "compatible"), ("COMPONENTS webb", 'no component "webb"')]
)
def test_the_cmake_package_refuses_what_it_is_not(prefix, tmp_path, asked, said):
    project(tmp_path, f"find_package(tellask {asked} REQUIRED)", "")
    command = ["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and said in done.stderr


@pytest.mark.parametrize("is_static", [False, True], ids=["shared", "static"])
def test_a_plain_cc_line_with_pkg_config(prefix, tmp_path, nats, is_static):
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    url = nats().url + "/shelf"
    for code, names in (
        (CORE_ALONE, ["tellask"]),
        (EVERYTHING, [f"tellask{p}" for p in PARTS[1:]]),
    ):
        (tmp_path / "main.c").write_text(code)
        flags = run("pkg-config", "--cflags", "--libs", *["--static"] * is_static, *names, env=env)
        link = "-static-pie" if is_static else "-Wl,--as-needed"
        run("cc", "main.c", link, *shlex.split(flags), cwd=tmp_path)
        assert run(tmp_path / "a.out", url, env=env) == "42\n"
        assert ("libtellask.so.2" in needed(tmp_path / "a.out")) != is_static


def test_the_version_is_one(prefix):
    env = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    assert run("pkg-config", "--modversion", "tellask", env=env) == f"{VERSION}\n"
    assert run(prefix / "bin/tellask", "--version") == f"tellask {VERSION}\n"
    assert json.loads((ROOT / "js/package.json").read_text())["version"] == VERSION
    for part in PARTS:
        assert (prefix / f"lib/libtellask{part}.so").resolve().name.endswith(f".so.2.{VERSION}")
    assert f"TELLASK_INNER_{VERSION}" in run("objdump", "-p", prefix / "lib/libtellask-nats.so")


def test_nothing_installed_names_the_checkout(prefix):
    for file in [*prefix.glob("lib/cmake/*/*"), *prefix.glob("lib/pkgconfig/*")]:
        assert str(ROOT) not in file.read_text() and "/first" not in file.read_text(), file
    for file in [*prefix.glob("lib/*.so"), prefix / "bin/tellask"]:
        assert set(re.findall(r"R\w*PATH +(\S+)", run("objdump", "-p", file))) <= {"$ORIGIN"}


def test_what_is_shipped_is_hardened(prefix):
    static = BUILD / "static/examples/cloud"
    for file in [*prefix.glob("lib/*.so"), prefix / "bin/tellask", static]:
        said = run("readelf", "--wide", "--all", file)
        assert re.search(r"Type: +DYN", said) and "GNU_RELRO" in said and "BIND_NOW" in said, file
        assert re.search(r"GNU_STACK.* RW ", said) and "TEXTREL" not in said, file
    for part in PARTS:
        archive = prefix / f"lib/libtellask{part}.a"
        used = run("nm", "-uj", archive)
        assert "__stack_chk_fail" in used and re.search(r"__\w+_chk\n", used), archive
        members = run("readelf", "--notes", archive).split("File: ")[1:]
        unmarked = [
            re.search(r"\((.*)\)", notes)[1]
            for notes in members
            if not re.search("IBT, SHSTK|BTI, PAC", notes)
        ]

        # Boost's context switch is not fit for a shadow stack: see docs/platforms.md.
        assert members and unmarked == ([] if part else ["fcontext.o"]), archive


def test_the_manual_page(prefix):
    command = ["man", "--warnings", "tellask"]
    env = {"MANPATH": f"{prefix}/share/man", "PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.stderr == "" and "tellask new [OPTION...] NAME" in done.stdout


# Each prints what its shell would offer for the line in $LINE.
SHELLS = {
    "bash": """
        source "$SHARE/bash-completion/completions/tellask"
        read -ra COMP_WORDS <<<"$LINE"; [[ $LINE != *' ' ]] || COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _tellask tellask; echo "${COMPREPLY[@]}"
    """,
    "zsh": """
        fpath=("$SHARE/zsh/site-functions"); autoload _tellask
        words=("${(@s: :)LINE}"); CURRENT=$#words; PREFIX=$words[-1]
        compadd() { print -- ${(M)${(P)2}:#$PREFIX*} }; _tellask
    """,
    "fish": """
        set fish_complete_path $SHARE/fish/vendor_completions.d
        # fish 4 also offers the options that merely contain the letters.
        set word (string split ' ' -- $LINE)[-1]
        complete --do-complete $LINE | string match -- "$word*"; true
    """,
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(prefix, tmp_path, shell):
    def offered(line):
        env = {"LINE": line, "SHARE": f"{prefix}/share", "PATH": f"{prefix}/bin:/usr/bin:/bin"}
        return sorted(run(shell, "-c", SHELLS[shell], env=env | {"HOME": str(tmp_path)}).split())

    assert offered("tellask se") == ["serve", "services"]
    assert offered("tellask store ex") == ["export"]
    assert offered("tellask call --t") == ["--timeout", "--token"]
    assert offered("tellask describe --format ") == ["json", "text", "ts"]
