"""Programs for other processors and for musl work with those of this machine, and with each other.

They come from the presets checked-arm64, checked-armhf, checked-musl and small.
"""

import asyncio
import json
import os
import subprocess
import sys

import pytest
import websockets
from conftest import BUILD, CERTIFICATES, ROOT, tellask
from sites import get

EMULATORS = {"arm64": ["qemu-aarch64", "-cpu", "cortex-a72"], "armhf": ["qemu-arm"]}
PORTS = ["arm64", "armhf", "musl"]
FOLDERS = {"small": "small"} | {port: f"checked-{port}" for port in PORTS}
PAIRS = [pair for port in PORTS for pair in ((port, "here"), ("here", port))]


def program(port, path):
    folder = BUILD if port == "here" else ROOT / "build" / FOLDERS[port]
    return [*EMULATORS.get(port, []), folder / path]


def run(port, path, *words, **options):
    return subprocess.run(
        [*program(port, path), *words], capture_output=True, timeout=60, **options
    )


def output_of(*arguments, **options):
    done = run(*arguments, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


@pytest.mark.parametrize(("client", "server"), PAIRS)
@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("tcp://127.0.0.1:0", "encoding=msgpack"),
        ("tcp://127.0.0.1:0", "dialect=plain"),
        ("http://127.0.0.1:0/store", "encoding=json&transport=websocket"),
        ("http://127.0.0.1:0/store", "transport=poll"),
    ],
)
def test_a_client_works_with_a_server(serve, client, server, url, options):
    running = serve(url, program=program(server, "tests/store-server"))
    printed = output_of(client, "tests/store-client", f"{running.url}?{options}")
    assert printed.startswith(b"the server sees: ")


@pytest.mark.parametrize(("client", "server"), [pair for pair in PAIRS if "musl" not in pair])
def test_tls_and_compression(serve, client, server):
    own = f"cert={CERTIFICATES}/own.pem&key={CERTIFICATES}/own.key"
    url = f"https://localhost:0/store?{own}&compress=on"
    running = serve(url, program=program(server, "tests/store-server"))
    assert running.url.endswith("?compress=on")
    printed = output_of(client, "tests/store-client", f"{running.url}&ca={CERTIFICATES}/own.pem")
    assert printed.startswith(b"the server sees: client")


@pytest.mark.parametrize(("writer", "reader"), PAIRS)
@pytest.mark.parametrize("encoding", ["msgpack", "json"])
def test_a_file_of_values_is_the_same_everywhere(writer, reader, encoding):
    written = output_of(writer, "tests/ledger", "write", encoding)
    output_of(reader, "tests/ledger", "check", encoding, input=written)
    assert written == output_of(reader, "tests/ledger", "write", encoding)


@pytest.mark.parametrize(("writer", "reader"), [("armhf", "here"), ("here", "armhf")])
def test_a_pack_is_served_at_either_word_size(serve, tmp_path, writer, reader):
    files = {"notes.txt": b"the same line\n" * 200, "all.bin": bytes(range(256))}
    (tmp_path / "site").mkdir()
    for name, content in files.items():
        (tmp_path / "site" / name).write_bytes(content)
    output_of(writer, "tellask", "pack", tmp_path / "site", "-o", tmp_path / "site.pack")
    command = [*program(reader, "tellask"), "serve", tmp_path / "site.pack", "--listen"]
    url = serve("http://127.0.0.1:0/", program=command).url.rstrip("/") + "/"
    assert {name: get(url + name).body for name in files} == files


@pytest.mark.parametrize("port", PORTS)
def test_a_system_error_is_named(port, tmp_path):
    url = f"unix://{tmp_path}/absent"
    done = run(port, "tellask", "call", "--timeout", "1", url, "greet", text=True)
    assert "No such file or directory" in done.stderr
    done = run(port, "examples/hello", f"unix://{tmp_path}/absent/socket", text=True)
    assert "No such file or directory" in done.stderr


def check_heap(port, *options):
    emulator = " ".join([*EMULATORS.get(port, []), *options])
    env = {"TELLASK_BUILD": str(ROOT / "build" / FOLDERS[port]), "TELLASK_EMULATOR": emulator}
    chosen = (
        "not preload and (erases or after_free or double or budget_in or wrap or hides or loop)"
    )
    command = [sys.executable, "-m", "pytest", "-q", "tests/heap/test_heap.py", "-k", chosen]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("port", PORTS)
def test_the_heap(port):
    check_heap(port)


def test_pages_of_64_kib():
    large_pages = ["-p", "65536"]
    probe = subprocess.run(["qemu-aarch64", *large_pages, "-version"], capture_output=True)
    if b"cannot change" in probe.stderr:
        pytest.skip("this qemu cannot change the page size; that of Debian 12 can")
    check_heap("arm64", *large_pages)
    for name in ("actor", "asks", "fiber", "graphs", "heap", "msgpack", "threads"):
        *emulator, test = program("arm64", f"tests/{name}_test")
        subprocess.run([*emulator, *large_pages, test], check=True, cwd=test.parent, timeout=120)


# The musl preset is built without OpenSSL and zlib.


@pytest.mark.parametrize(
    ("url", "option"),
    [
        ("tls://localhost:1", "TELLASK_TLS"),
        ("https://localhost:1/", "TELLASK_TLS"),
        ("wss://localhost:1/", "TELLASK_TLS"),
        ("http://localhost:1/?compress=on", "TELLASK_ZLIB"),
    ],
)
def test_a_url_that_needs_a_library_names_the_option(url, option):
    for words in (["tellask", "call", url, "greet"], ["examples/hello", url]):
        done = run("musl", *words, text=True)
        assert done.returncode != 0 and f"{option}=OFF" in done.stderr, done.stderr


def test_a_websocket_needs_neither_library(serve):
    url = serve("http://127.0.0.1:0/", program=program("musl", "examples/hello")).url

    async def greet():
        async with websockets.connect(url.replace("http", "ws", 1)) as link:
            await link.send('{"jsonrpc":"2.0","id":1,"method":"greet","params":["Zoë"]}')
            return json.loads(await link.recv())["result"]

    assert asyncio.run(asyncio.wait_for(greet(), 20)) == "Hello, Zoë!"


def test_the_small_preset_refuses_http(serve):
    done = run("small", "examples/hello", "http://127.0.0.1:0/", text=True)
    assert done.returncode != 0 and "TELLASK_HTTP=OFF" in done.stderr

    env = {"TELLASK_METRICS": "http://127.0.0.1:0"}
    server = serve("tcp://127.0.0.1:0", program=program("small", "examples/hello"), env=env)
    assert tellask("call", server.url, "greet", "world").stdout == '"Hello, world!"\n'
    assert "cannot serve metrics" in server.log and "TELLASK_HTTP=OFF" in server.log


def test_a_static_server_is_small(serve, tmp_path):
    small = tmp_path / "hello"
    subprocess.run(["strip", "-o", small, *program("small", "examples/hello")], check=True)
    assert small.stat().st_size <= 500_000
    assert b"INTERP" not in subprocess.check_output(["readelf", "--segments", small])

    server = serve(f"unix://{tmp_path}/socket", program=small)
    assert tellask("call", server.url, "greet", "world").stdout == '"Hello, world!"\n'
    assert server.status("VmRSS") * 1024 <= 1_500_000
