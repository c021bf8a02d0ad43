"""C++ objects and exceptions, in a program that is built and run with each compiler."""

import os
import subprocess

import pytest
from conftest import BUILD, LIBRARIES, ROOT

STRICT = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]


def build_and_run(name, compiler, tmp_path, *more):
    sanitizers = os.environ.get("TELLASK_CFLAGS", "").split()
    source, program = ROOT / f"tests/project/{name}.cpp", tmp_path / name
    command = [*compiler.split(), *STRICT, f"-I{ROOT}/include", "-c", source, "-o", f"{program}.o"]

    # The library's sanitizers are gcc's, and so g++ links.
    subprocess.run(command + sanitizers * (compiler == "g++"), check=True, timeout=120)
    libraries = [*more, BUILD / "libtellask.a", *LIBRARIES]
    link = ["g++", *sanitizers, f"{program}.o", "-o", program, *libraries]
    subprocess.run(link, check=True, timeout=120)

    return subprocess.run([program], capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_durable_actors(compiler, tmp_path):
    done = build_and_run("durable", compiler, tmp_path, BUILD / "libtellask-store.a", "-lsqlite3")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("compiler", ["g++", "clang++", "clang++ -fno-exceptions -fno-rtti"])
def test_objects_and_exceptions(compiler, tmp_path):
    done = build_and_run("objects", compiler, tmp_path, BUILD / "libtellask-spore.a", "-llua5.4")
    assert done.returncode == 0, done.stderr
    assert ("this goes to stderr" in done.stderr) == ("-fno-exceptions" not in compiler)
