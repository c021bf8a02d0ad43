"""tellask serve and tellask pack: files over HTTP, the resource path, and packs."""

import contextlib
import gzip
import hashlib
import http.client
import os
import re
import socket
import subprocess

import brotli
import pytest
from conftest import BUILD, ROOT, compile_program, tellask
from sites import get, site, write
from test_http import eventually
from web import post, rpc

__all__ = ["site"]
MODES = ["development", "production", "pack"]
every_mode = pytest.mark.parametrize("mode", MODES)


@every_mode
def test_the_first_folder_that_has_a_file_gives_it(site, mode):
    app = {"a.txt": "app", "deep/b.txt": "app", "docs/index.html": "<p>docs"}
    library = {"a.txt": "library", "deep/b.txt": "library", "deep/c d é.txt": "library"}
    url = site(mode, app, library, path="/under/")
    assert [get(url + name).body for name in ("a.txt", "deep/b.txt?v=1")] == [b"app", b"app"]
    assert get(url + "deep/c%20d%20%C3%A9.txt").body == b"library"
    assert get(url + "docs/").body.startswith(b"<p>docs")
    assert get(url + "docs?x=1").headers["Location"] == "./docs/?x=1"
    assert get(url.rstrip("/")).headers["Location"] == "./under/"
    assert [get(url + name).status for name in ("", "deep/", "none", "a.txt/")] == [404] * 4
    refused = get(url + "a.txt", method="DELETE")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")


@every_mode
def test_media_types(site, mode):
    types = {
        "a.HTML": "text/html; charset=utf-8",
        "a.mjs": "text/javascript; charset=utf-8",
        "a.css": "text/css; charset=utf-8",
        "a.svg": "image/svg+xml",
        "a.wasm": "application/wasm",
        "a.woff2": "font/woff2",
        "a.unknown": "application/octet-stream",
    }
    url = site(mode, dict.fromkeys(types, ""))
    assert {name: get(url + name).headers["Content-Type"] for name in types} == types


@every_mode
@pytest.mark.parametrize("name", ["a.txt", "a.png"])
def test_validators_ranges_and_head(site, mode, name):
    text = b"0123456789" * 100
    url = site(mode, {name: text}) + name
    tag = get(url).headers["ETag"]
    for given, status in ((tag, 304), (f'"x", W/{tag}', 304), ("*", 304), ('"x"', 200)):
        assert get(url, {"If-None-Match": given}).status == status
    head = get(url, method="HEAD")
    assert (head.headers["Content-Length"], head.headers["ETag"], head.body) == ("1000", tag, b"")
    if head.headers["Last-Modified"]:
        assert get(url, {"If-Modified-Since": head.headers["Last-Modified"]}).status == 304

    for wanted, first, last in (
        ("2-4", 2, 4),
        ("997-", 997, 999),
        ("-2", 998, 999),
        ("990-5000", 990, 999),
        ("-5000", 0, 999),
    ):
        part = get(url, {"Range": f"bytes={wanted}", "If-Range": tag, "Accept-Encoding": "br"})
        assert (part.status, part.body) == (206, text[first : last + 1])
        assert part.headers["Content-Range"] == f"bytes {first}-{last}/1000"
    for wanted in ("1000-", "-0"):
        beyond = get(url, {"Range": f"bytes={wanted}"})
        assert (beyond.status, beyond.headers["Content-Range"]) == (416, "bytes */1000")
    for ignored in ("bytes=4-2", "bytes=0-1,4-5", "bytes=-", "bytes=x-", "lines=1-2", "bytes=1"):
        assert get(url, {"Range": ignored}).body == text
    assert get(url, {"Range": "bytes=2-4", "If-Range": '"old"'}).body == text


@pytest.mark.parametrize("mode", MODES[1:])
def test_production_is_compressed(site, mode):
    url = site(mode, {"index.html": "<p>again and" * 200})
    plain = get(url)
    forms = {
        accepted: get(url, {"Accept-Encoding": accepted})
        for accepted in ("gzip, br", "gzip, br;q=0")
    }
    assert brotli.decompress(forms["gzip, br"].body) == plain.body
    assert gzip.decompress(forms["gzip, br;q=0"].body) == plain.body
    assert [form.headers["Content-Encoding"] for form in forms.values()] == ["br", "gzip"]
    assert len({form.headers["ETag"] for form in (plain, *forms.values())}) == 3
    assert plain.headers["Vary"] == "Accept-Encoding"


@every_mode
def test_the_fallback_is_for_pages_alone(site, mode):
    url = site(mode, {"index.html": "<p>app"}, options=["--fallback", "index.html"])
    assert get(url + "users/7").body.startswith(b"<p>app")
    assert get(url + "users/a.b", {"Accept": "text/html,*/*"}).status == 200
    assert [get(url + name).status for name in ("none.js", ".env", "%2e%2e/x")] == [404] * 3


@every_mode
def test_nothing_outside_and_no_dotfile_is_served(site, tmp_path, mode):
    write(tmp_path, {"secret.txt": "SECRET", "folder0-too/secret.txt": "SECRET"})
    folder = write(
        tmp_path / "folder0", {".env": "SECRET", ".git/config": "SECRET", "a/ok.txt": "ok"}
    )
    links = {
        "out.txt": "../secret.txt",
        "up": "..",
        "env.txt": ".env",
        "git": ".git",
        "near": "../folder0-too",
    }
    for name, target in (links | {"in.txt": "a/ok.txt", "a/round": "..", "loop": "loop"}).items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe.txt")
    url = site(mode, {})
    assert get(url + "in.txt").body == b"ok"
    dots = ["..", "%2e%2e", ".%2E", "%252e%252e", "%c0%ae%c0%ae", "...", "..;"]
    names = [f"{up}{slash}secret.txt" for up in dots for slash in ("/", "%2f", "\\", "%5c")]
    names += [
        "a/../../secret.txt",
        f"/{tmp_path}/secret.txt",
        "a/ok.txt%00",
        "a//ok.txt",
        "a/./ok.txt",
    ]
    names += [".env", "%2eenv", ".git/config", "out.txt", "up/secret.txt", "env.txt", "git/config"]
    for name in [*names, "near/secret.txt", "pipe.txt", "loop", "a" * 5000]:
        assert get(url + name).status == 404, name
    if mode == "pack":
        assert b"SECRET" not in (tmp_path / "site.pack").read_bytes()


@pytest.mark.parametrize("query", ["", "?compress=on"])
def test_a_large_file_goes_in_pieces_and_holds_nobody_up(site, tmp_path, query):
    url = site("production", {"small.txt": "small"}, path="/" + query).split("?")[0]
    large = tmp_path / "folder0" / "large.bin"
    with large.open("wb") as file:
        file.truncate(5 << 30)
        file.seek(4 << 30)
        file.write(b"beyond")
    assert get(url + "large.bin", {"Range": f"bytes={4 << 30}-{(4 << 30) + 5}"}).body == b"beyond"

    with contextlib.closing(http.client.HTTPConnection(url.split("/")[2], timeout=60)) as link:
        link.request("GET", "/large.bin")
        response = link.getresponse()
        assert response.length == 5 << 30
        assert response.read(80 << 20) == bytes(80 << 20)
        assert get(url + "small.txt").body == b"small"
        assert site.server.status("RssAnon") < 300_000
        os.utime(large, (1, 1))
        assert sum(iter(lambda: len(response.read(1 << 20)), 0)) < 100 << 20

    data = os.urandom(3_000_001)
    write(tmp_path / "folder0", {"data.bin": data})
    whole = get(url + "data.bin", {"Accept-Encoding": "gzip"})
    assert (gzip.decompress(whole.body) if query else whole.body) == data


def test_a_stalled_reader_does_not_keep_the_server_or_get_a_handler_blamed(site):
    url = site("production", {"large.bin": bytes(50 << 20)})
    with contextlib.closing(http.client.HTTPConnection(url.split("/")[2], timeout=60)) as link:
        link.request("GET", "/large.bin")
        assert link.getresponse().status == 200
        site.server.process.terminate()
        assert site.server.process.wait(30) == 0
    assert "on_stop held" not in site.server.log


def test_development_keeps_nothing_and_production_keeps_what_it_made(site, tmp_path):
    files = {"index.html": "<p>one", "a.js": "let  a; // why"}
    development, production = site("development", files), site("production", files)
    assert get(development + "a.js").body == b"let  a; // why"
    assert [get(production + name).body for name in files] == [b"<p>one", b"let a;\n"]
    write(tmp_path / "folder0", {"index.html": "<p>two"})
    assert get(development).body.startswith(b"<p>two")
    assert get(development, {"Sec-Fetch-Dest": "empty"}).body == b"<p>two"
    assert get(production).body == b"<p>one"
    assert [get(url + ".tellask/explorer").status for url in (development, production)] == [
        200,
        404,
    ]


PROXY_SIGNS = ["X-Forwarded-For", "X-Forwarded-Proto", "Forwarded", "X-Real-IP", "Via"]
DEVELOPED = {"index.html": "<script src=none.js defer></script>", "a.js": "// a private remark"}
PRIVATE = {"": 500, "a.js": 200, ".tellask/explorer": 200, ".tellask/actors": 200}


@pytest.mark.parametrize("query", ["", "?proxy=127.0.0.1"])
def test_development_refuses_what_comes_through_a_proxy(site, query):
    url = site("development", DEVELOPED, path="/" + query)
    for name, status in PRIVATE.items():
        assert get(url + name).status == status
        for sign in PROXY_SIGNS:
            response = get(url + name, {sign: "127.0.0.1"})
            assert response.status == 403 and b"--expose-development" in response.body
    with socket.create_connection(url.split("/")[2].split(":")) as link:
        link.sendall(b"GET /a.js HTTP/1.0\r\n\r\n")
        assert b" 403 " in link.recv(100)


def test_the_watcher_answers_only_those_who_were_given_a_page(site):
    url = site("development", {"index.html": "<p>"})
    token = re.search(r'data-token="(\w{32})"', get(url).body.decode())[1]
    changed = rpc("changed", 0)
    assert post(url + ".tellask", changed, {"Via": "1.1 proxy"}).status == 401
    assert post(url + ".tellask", changed, {"Authorization": f"Bearer {token}"}).status == 200
    exposed = site("development", {}, options=["--expose-development"])
    assert post(exposed + ".tellask", changed, {"Via": "1.1 proxy"}).status == 200


def test_development_can_be_exposed(site):
    url = site("development", DEVELOPED, options=["--expose-development"])
    assert {name: get(url + name, {"Via": "1.1 proxy"}).status for name in PRIVATE} == PRIVATE


def test_development_refuses_another_address(serve, tmp_path):
    """The server has a network of its own, with one more address."""
    setup = 'ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$@"'
    words = [BUILD / "tellask", "serve", write(tmp_path / "app", DEVELOPED), "--listen"]
    server = serve(
        "http://0.0.0.0:8080/", program=["unshare", "-rn", "sh", "-c", setup, "-", *words]
    )
    inside = ["nsenter", "--preserve-credentials", "-U", "-n", "-t", str(server.process.pid)]
    for address, status in (("127.0.0.1", b"200"), ("192.0.2.1", b"403")):
        curl = ["curl", "-s", "--noproxy", "*", "-w", "%{http_code}", f"{address}:8080/a.js"]
        assert subprocess.check_output([*inside, *curl]).endswith(status)


def test_production_tells_a_fault_only_to_a_local_request(site):
    url = site("production", DEVELOPED)
    response = get(url, {"X-Forwarded-For": "192.0.2.1"})
    assert response.status == 500 and b"none.js" not in response.body
    assert b"none.js" in get(url).body and "none.js" in site.server.log


def test_files_are_served_while_esbuild_runs_and_it_runs_once(site, tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    slow = write(
        tmp_path,
        {"slow": f'#!/bin/sh\necho >>{tmp_path}/runs\nread _ <{gate}\nexec esbuild "$@"\n'},
    )
    (slow / "slow").chmod(0o755)
    (tmp_path / "temporary").mkdir()
    variables = {"TELLASK_ESBUILD": str(slow / "slow"), "TMPDIR": str(tmp_path / "temporary")}
    url = site(
        "production", {"index.html": "<script>let a</script>", "a.png": "image"}, env=variables
    )
    host, port = url.split("/")[2].split(":")
    with contextlib.ExitStack() as stack:
        links = [stack.enter_context(socket.create_connection((host, port))) for _ in range(5)]
        for link in links:
            link.sendall(b"GET / HTTP/1.0\r\n\r\n")
        eventually((tmp_path / "runs").exists)
        links.pop(0).close()
        assert get(url + "a.png").body == b"image"
        gate.write_text("\n")
        for link in links:
            assert (
                stack.enter_context(link.makefile("rb")).read().endswith(b"<script>let a;</script>")
            )
    assert (tmp_path / "runs").read_text() == "\n"
    assert not list((tmp_path / "temporary").iterdir())


def test_without_esbuild(site):
    files = {"index.html": '<script type="module" src="a.js"></script>', "a.js": ""}
    variables = {"TELLASK_ESBUILD": "/no/esbuild"}
    assert get(site("development", files, env=variables)).body.startswith(
        files["index.html"].encode()
    )
    assert b"install esbuild, or serve a pack" in get(site("production", files, env=variables)).body
    assert get(site("pack", files, env=variables)).status == 200


def test_wrong_words_are_explained(tmp_path):
    write(tmp_path, {"file": "not a pack"})
    for words, status, message in (
        (["serve", tmp_path / "none"], 1, "none: No such file"),
        (["serve", tmp_path, tmp_path / "file"], 1, "file: it is not a folder"),
        (["serve", tmp_path / "file"], 1, "file: this is not a pack"),
        (["serve", tmp_path, "--fallback", "none.html"], 1, "fallback none.html"),
        (["serve", tmp_path, "--listen", "tcp://:0"], 1, "http://"),
        (["serve", tmp_path, "--policy", "a\nb"], 1, "one line"),
        (["pack", tmp_path], 2, "-o FILE"),
        (["pack", tmp_path, "-o", tmp_path / "none/x"], 1, "none/x: No such file"),
    ):
        result = tellask(*words)
        assert (result.returncode, result.stdout) == (status, "") and message in result.stderr


def test_a_pack_is_the_same_each_time_and_has_no_more_than_is_used(site, tmp_path):
    files = {
        "index.html": '<link rel="import" href="part.html"><img src="node_modules/a/used.png">',
        "part.html": "<p>part",
        "node_modules/a/used.png": "used",
        "node_modules/a/broken.js": "(",
    }
    url = site("pack", files)
    names = ["part.html", "node_modules/a/used.png", "node_modules/a/broken.js"]
    assert [get(url + name).status for name in names] == [404, 200, 404]
    assert get(url).body == get(site("production", files)).body

    inside = tmp_path / "folder0" / "inside.pack"
    for _ in range(2):
        assert tellask("pack", inside.parent, "-o", inside).returncode == 0
        assert inside.read_bytes() == (tmp_path / "site.pack").read_bytes()
    write(inside.parent, {"bad.js": "\n("})
    result = tellask("pack", inside.parent, "-o", inside)
    assert result.returncode == 1 and "bad.js:2: " in result.stderr
    assert inside.read_bytes() == (tmp_path / "site.pack").read_bytes()


# Version 1 of the format. These bytes must open in every later release.
INDEX = (
    b"\x82\xa8fallback\xa5a.txt\xa5files"
    b"\x91\x84\xa4path\xa5a.txt\xa4type\xaatext/plain\xa3tag\xa11\xa5plain\x05"
)


def sealed(index=INDEX, rest=b"hello", version=1, size=None):
    body = (size or len(index)).to_bytes(8, "little") + index + rest
    return b"\x89TApack\n" + version.to_bytes(4, "little") + hashlib.sha256(body).digest() + body


def test_a_stored_pack_opens_and_a_damaged_one_is_refused(site, tmp_path):
    pack = tmp_path / "stored.pack"
    good = sealed()
    pack.write_bytes(good)
    assert get(site.start([pack]) + "anything").body == b"hello"

    flipped = [
        good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]
        for at in (0, 8, 12, 44, 60, len(good) - 1)
    ]
    forged = [sealed(rest=b"hell"), sealed(rest=b"hello!"), sealed(size=2**64 - 1), sealed(b"\x01")]
    for bad in (*flipped, *forged, b"", good[:20], good[:-1], good + b"\n", sealed(version=2)):
        pack.write_bytes(bad)
        result = tellask("serve", pack, "--listen", "http://127.0.0.1:0/")
        assert (result.returncode, result.stdout) == (1, "") and "stored.pack: th" in result.stderr


def test_the_manuals_program_links_its_pack_in_and_no_builder(serve, tmp_path):
    code = (ROOT / "docs" / "web.md").read_text().split("```c\n")[1].split("```")[0]
    write(tmp_path, {"app/index.html": "<p>linked", "server.c": code})
    assert tellask("pack", "app", "-o", "app.pack", cwd=tmp_path).returncode == 0
    compile_program(
        tmp_path / "server.c", tmp_path / "server", f"-Wa,-I{tmp_path}", BUILD / "libtellask-web.a"
    )
    (tmp_path / "app.pack").unlink()
    assert get(serve("http://127.0.0.1:0/", program=tmp_path / "server").url).body == b"<p>linked"
