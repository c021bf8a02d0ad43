"""Folders of files, served by tellask serve in each of its ways."""

import contextlib
import http.client
import os
from types import SimpleNamespace

import pytest
from conftest import BUILD, tellask


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def get(url, headers=None, method="GET"):
    """The path is sent as it is written."""
    _, _, host, *rest = url.split("/", 3)
    with contextlib.closing(http.client.HTTPConnection(host, timeout=60)) as link:
        link.request(method, "/" + "".join(rest), headers=headers or {})
        response = link.getresponse()
        return SimpleNamespace(
            status=response.status, headers=response.headers, body=response.read()
        )


@pytest.fixture
def site(serve, tmp_path):
    """Writes each dict of files to tmp_path/folderN, and gives the URL at which they are served."""

    def start(words, path="/", env=None):
        command = [BUILD / "tellask", "serve", *words, "--listen"]
        make.server = serve(
            f"http://127.0.0.1:0{path}", program=command, env=os.environ | (env or {})
        )
        url = make.server.url.partition("?")[0]
        return url.rstrip("/") + "/"

    def make(mode, *folders, options=(), path="/", env=None):
        words = [write(tmp_path / f"folder{i}", files) for i, files in enumerate(folders)]
        if mode != "pack":
            return start([*words, *options, *["--production"] * (mode == "production")], path, env)
        packed = tellask("pack", *words, *options, "--prefix", path, "-o", tmp_path / "site.pack")
        assert packed.returncode == 0, packed.stderr
        return start([tmp_path / "site.pack"], path, env)

    make.start = start
    return make
