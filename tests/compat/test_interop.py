"""The clients and the server of release 1.0.0 work with those of this tree, in both directions.

The release is built from the repository's history into build/release-1.0.0, which is kept.
"""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import LIBRARIES, ROOT, compile_program

COMMIT = "6c441456caabe5f4a43c7d823fc3411f0e43ab21"
RELEASE = ROOT / "build" / "release-1.0.0"
SOURCES = Path(__file__).parent / "interop"
PACKAGES = {"old": RELEASE / "tellask.mjs", "new": ROOT / "js" / "dist" / "node" / "index.js"}

ROUTES = {
    "tcp": "tcp://127.0.0.1:0",
    "websocket": "http://127.0.0.1:0/store",
    "poll": "http://127.0.0.1:0/store",
    "post": "http://127.0.0.1:0/store",
    "plain": "tcp://127.0.0.1:0",
}
NATIVE_ROUTES = ["tcp", "websocket", "poll"]


def run(*words, timeout=600, **options):
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def has_release():
    probe = ["git", "-C", ROOT, "cat-file", "-e", COMMIT]
    return shutil.which("git") and subprocess.run(probe, capture_output=True).returncode == 0


def build_release():
    """Its core library and its JavaScript client. A build that was cut short is begun again."""
    source, finished = RELEASE / "source", RELEASE / "finished"
    if finished.exists():
        return
    shutil.rmtree(RELEASE, ignore_errors=True)
    source.mkdir(parents=True)
    run("git", "-C", ROOT, "archive", "--output", RELEASE / "source.tar", COMMIT)
    run("tar", "-xf", RELEASE / "source.tar", "-C", source)
    (RELEASE / "source.tar").unlink()
    options = ["-GNinja", "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_C_FLAGS_DEBUG=-O0"]
    options += [f"-DTELLASK_{part}=OFF" for part in ("EXAMPLES", "WEB", "SPORE", "NATS")]
    run("cmake", "-S", source, "-B", RELEASE, *options)
    run("cmake", "--build", RELEASE, "--target", "libtellask.a")
    options = ["--bundle", "--format=esm", "--platform=node", "--target=es2022"]
    esbuild = ROOT / "js" / "node_modules" / ".bin" / "esbuild"
    run(esbuild, source / "js/src/node/index.ts", *options, f"--outfile={PACKAGES['old']}")
    finished.touch()


def build_programs(folder):
    for side in ("server", "client"):
        source = SOURCES / f"{side}.c"
        compile_program(source, folder / f"new-{side}")
        old = [f"-I{RELEASE}/source/include", source, RELEASE / "libtellask.a", *LIBRARIES]
        run("cc", "-std=c11", *old, "-o", folder / f"old-{side}")


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """The folder of both releases' programs. The first of pytest's workers builds them for all."""
    if not has_release():
        pytest.skip(f"release 1.0.0 is built from commit {COMMIT:.7}, which needs a full git clone")
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    RELEASE.parent.mkdir(exist_ok=True)
    with open(f"{RELEASE}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        build_release()
        if not (folder / "old-client").exists():
            build_programs(folder)
    return folder


# Two new peers show that the metadata which an old one does not see was really set.
@pytest.mark.parametrize(("client", "server"), [("old", "new"), ("new", "old"), ("new", "new")])
@pytest.mark.parametrize("encoding", ["msgpack", "json"])
@pytest.mark.parametrize(
    ("language", "route"),
    [*(("c", route) for route in ROUTES), *(("js", route) for route in NATIVE_ROUTES)],
)
def test_a_client_works_with_a_server(programs, serve, language, route, encoding, client, server):
    running = serve(ROUTES[route], program=programs / f"{server}-server")
    option = {"tcp": "", "plain": "&dialect=plain"}.get(route, f"&transport={route}")
    command = [programs / f"{client}-client"]
    if language == "js":
        command = ["node", SOURCES / "client.js", PACKAGES[client]]
    printed = run(*command, f"{running.url}?encoding={encoding}{option}", timeout=60)

    has_metadata = client == server == "new" and route != "plain"
    expected = [f"the server sees: {'client' * has_metadata}"]
    if route in NATIVE_ROUTES:
        expected.append(f"the callback sees: Zoë/{'server' * has_metadata}")
    assert printed.splitlines() == expected
    lines = running.log_without_slow_turns.splitlines()
    assert [line for line in lines if "takes no metadata" not in line] == []
