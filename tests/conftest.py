"""The tests of whole programs. TELLASK_BUILD names the build that they run."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TELLASK_BUILD", ROOT / "build")).resolve()
PLAYGROUND = BUILD / "examples" / "playground"
LIBRARIES = ["-lssl", "-lcrypto", "-lz"]
CERTIFICATES = BUILD / "tests" / "certificates"


class Server:
    """A program that prints one "listening on" line for each URL."""

    def __init__(self, program, urls, log, **options):
        self.log_path = log
        words = program if isinstance(program, list) else [program]
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [*words, *urls], stdout=subprocess.PIPE, stderr=errors, text=True, **options
            )
        lines = [self.process.stdout.readline() for _ in urls]
        assert all(line.startswith("listening on ") for line in lines), self.log
        self.urls = [line.split()[-1] for line in lines]
        self.url = self.urls[0]

    @property
    def log(self):
        return self.log_path.read_text()

    def status(self, name):
        """A number from the process's status file."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))


@pytest.fixture
def serve(tmp_path):
    """Starts servers. One that is still running at the end must exit 0 on SIGTERM."""
    servers = []

    def start(*urls, program=PLAYGROUND, **options):
        servers.append(Server(program, urls, tmp_path / f"server{len(servers)}.log", **options))
        return servers[-1]

    yield start
    for server in servers:
        with server.process as process:
            if process.returncode is None:
                process.terminate()
                assert process.wait(20) == 0, server.log


@pytest.fixture
def playground(serve):
    return serve("tcp://127.0.0.1:0")


@pytest.fixture
def web(serve):
    return serve("http://127.0.0.1:0/api")


@pytest.fixture
def club(serve):
    """tests/club_server.c, with these options."""
    return lambda options="", scheme="http": serve(
        f"{scheme}://127.0.0.1:0/club{options}", program=BUILD / "tests" / "club-server"
    )


def tellask(*words, **options):
    return subprocess.run(
        [BUILD / "tellask", *words], capture_output=True, text=True, timeout=60, **options
    )
