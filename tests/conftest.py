"""The tests of whole programs. TELLASK_BUILD names the build that they run."""

import os
import re
import shutil
import subprocess
import time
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
        """Without the warnings of slow turns, which a busy machine causes in any program."""
        lines = self.log_path.read_text().splitlines(keepends=True)
        return "".join(line for line in lines if "(option hog_ms)" not in line)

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


def wait_until(condition, seconds=30):
    """Gives the condition's first true value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "it did not happen in time"
        time.sleep(0.02)
    return value


class Nats:
    """A nats-server with this text for its configuration. A restart keeps its ports."""

    def __init__(self, folder, config, host, under):
        self.folder, self.config, self.host, self.under = folder, config, host, under
        self.port = self.route_port = -1
        folder.mkdir()
        self.start()

    def start(self):
        file = self.folder / "nats.conf"
        config = self.config.replace("ROUTE_PORT", str(self.route_port))
        file.write_text(f'listen: "{self.host}:{self.port}"\n{config}')
        with (self.folder / "log").open("w") as log:
            program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
            self.process = subprocess.Popen([*self.under, program, "-c", file], stderr=log)
        wait_until(lambda: self.process.poll() is not None or "Server is ready" in self.log)
        assert self.process.poll() is None, self.log
        self.port = self.port_for("client")
        self.route_port = self.port_for("route") if "ROUTE_PORT" in self.config else -1
        self.address = f"{self.host}:{self.port}"
        self.url = f"nats://{self.address}"

    def port_for(self, kind):
        pattern = rf"Listening for {kind} connections on \S+:(\d+)"
        return int(wait_until(lambda: re.search(pattern, self.log))[1])

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def nats(tmp_path):
    """Starts NATS servers. With `joins`, a list of others, it is one of a cluster."""
    servers = []

    def start(config="", joins=None, host="127.0.0.1", under=()):
        if joins is not None:
            routes = ",".join(f'"nats://{other.host}:{other.route_port}"' for other in joins)
            config += f'\ncluster {{ name: test, listen: "{host}:ROUTE_PORT", routes: [{routes}] }}'
        servers.append(Nats(tmp_path / f"nats{len(servers)}", config, host, under))
        wait_until(lambda: servers[-1].log.count("Route connection created") >= len(joins or []))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


def tellask(*words, **options):
    return subprocess.run(
        [BUILD / "tellask", *words], capture_output=True, text=True, timeout=60, **options
    )


def compile_program(source, program, *more):
    """Builds a user's program on the static core. `more` may name other libraries."""
    command = ["cc", "-std=c11", "-Wall", "-Werror", *os.environ.get("TELLASK_CFLAGS", "").split()]
    command += [f"-I{ROOT}/include", source, "-o", program, *more, BUILD / "libtellask.a"]
    subprocess.run([*command, *LIBRARIES], check=True)
    return program
