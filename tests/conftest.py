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
if "LLHTTP_LIBRARY-NOTFOUND" not in (BUILD / "CMakeCache.txt").read_text():
    LIBRARIES.append("-lllhttp")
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

    @property
    def log_without_slow_turns(self):
        """For a test that wants no other line: a busy machine makes any program's turns slow."""
        lines = self.log.splitlines(keepends=True)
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


def pytest_terminal_summary(terminalreporter):
    """Adds what was skipped to the list that scripts/test prints at its end."""
    path = os.environ.get("TELLASK_SKIPPED")
    if path and not os.environ.get("PYTEST_XDIST_WORKER"):
        with open(path, "a") as skipped:
            for report in terminalreporter.stats.get("skipped", []):
                reason = report.longrepr[2].removeprefix("Skipped: ")
                print(f"{report.nodeid.split('::')[0]}: {reason}", file=skipped)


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


class Client:
    """programs/driven.c: a C client that a test drives line by line."""

    def __init__(self, command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def send(self, *words):
        print(*words, file=self.process.stdin, flush=True)

    def outcome(self):
        """A number, or the error as "name: message"."""
        line = self.process.stdout.readline().strip()
        return int(line) if line.isdigit() else line

    def start(self, method, *numbers, timeout_ms=60_000):
        self.send("start", method, timeout_ms, *numbers)

    def wait(self):
        self.send("wait")
        return self.outcome()

    def ask(self, method, *numbers, **options):
        self.start(method, *numbers, **options)
        return self.wait()

    def tell(self, method, *numbers):
        self.send("tell", method, 0, *numbers)
        return self.outcome()


@pytest.fixture(scope="session")
def driven_program(tmp_path_factory):
    source = ROOT / "tests" / "programs" / "driven.c"
    return compile_program(source, tmp_path_factory.mktemp("driven") / "driven")


@pytest.fixture
def drive(driven_program):
    """Starts clients. Each must exit 0 at the end of its input."""
    clients = []

    def start(url, under=()):
        clients.append(Client([*under, driven_program, url]))
        return clients[-1]

    yield start
    for client in clients:
        try:
            client.process.communicate(timeout=60)
        finally:
            client.process.kill()
        assert client.process.returncode == 0
