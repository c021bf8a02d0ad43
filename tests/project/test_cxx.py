"""C++ objects and exceptions, in a program that is built and run with each compiler."""

import os
import subprocess

import pytest
from conftest import BUILD, LIBRARIES, ROOT

STRICT = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]


@pytest.mark.parametrize("compiler", ["g++", "clang++", "clang++ -fno-exceptions -fno-rtti"])
def test_objects_and_exceptions(compiler, tmp_path):
    sanitizers = os.environ.get("TELLASK_CFLAGS", "").split()
    source, program = ROOT / "tests/project/objects.cpp", tmp_path / "objects"
    command = [*compiler.split(), *STRICT, f"-I{ROOT}/include", "-c", source, "-o", f"{program}.o"]

    # The library's sanitizers are gcc's, and so g++ links.
    subprocess.run(command + sanitizers * (compiler == "g++"), check=True, timeout=120)
    libraries = [BUILD / "libtellask-spore.a", BUILD / "libtellask.a", "-llua5.4", *LIBRARIES]
    link = ["g++", *sanitizers, f"{program}.o", "-o", program, *libraries]
    subprocess.run(link, check=True, timeout=120)

    done = subprocess.run([program], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert ("this goes to stderr" in done.stderr) == ("-fno-exceptions" not in compiler)
