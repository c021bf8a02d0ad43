"""Runs clang-tidy on C files, and prints what it finds.

    scripts/tidy.py FILE...

declare.h expands to half a megabyte of wrappers for the built-in types, and clang-tidy would spend
most of its time on checking them again for each file. So a file gets only those of the types that
it names, and all of them are checked once, in a file that includes the real header.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "tidy"
BUILT_IN = re.compile(r"^TA_BUILT_IN_\((\w+),.*$", re.MULTILINE)
DECLARE = (ROOT / "include" / "tellask" / "declare.h").read_text()
WRAPPER = re.compile(rf"\bta_\w+_({'|'.join(BUILT_IN.findall(DECLARE))})\b")

# A wrapper that was left out by mistake must be an error.
FLAGS = ["-std=c11", "-D_GNU_SOURCE", "-Werror=implicit-function-declaration"]
FLAGS += [f"-I{ROOT / folder}" for folder in ("include", "src", "src/utf16", "tests")]
FLAGS += ["-isystem", "/usr/share/include/llhttp", "-isystem", "/usr/include/lua5.4"]
GLIB = subprocess.run(["pkg-config", "--cflags-only-I", "glib-2.0"], capture_output=True, text=True)
FLAGS += GLIB.stdout.replace("-I", "-isystem").split()


def write(name: str, text: str) -> Path:
    path = WORK / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def tidy(file: Path, flags: list[str]) -> bool:
    command = ["clang-tidy-19", "--quiet", str(file), "--", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    print(done.stdout + done.stderr * (done.returncode != 0), end="", flush=True)
    return done.returncode == 0


def tidy_with_its_types(file: Path) -> bool:
    flags = [f"-I{WORK}/include", *FLAGS]
    # If this fails, so will clang-tidy, which says why.
    expanded = subprocess.run(["cc", "-E", "-P", *flags, file], capture_output=True, text=True)
    types = sorted(set(WRAPPER.findall(expanded.stdout.replace("_Bool", "bool"))))
    return tidy(file, [*flags, *(f"-DWRAP_{name}" for name in types)])


def main(files: list[Path]) -> bool:
    write("include/tellask/declare.h", BUILT_IN.sub(r"#ifdef WRAP_\1\n\g<0>\n#endif", DECLARE))
    is_header_clean = tidy(write("whole.c", "#include <tellask/declare.h>\n"), FLAGS)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        are_clean = list(pool.map(tidy_with_its_types, files))
    return is_header_clean and all(are_clean)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(not main([Path(name) for name in sys.argv[1:]]))
