"""Starts tellask's server and its peers, each with its data in the given folder or file."""

import json
import resource
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import BIN, BUILD, ROOT, Command, NoFigure, figures_of, read_figures, running

MOST_CALLS = 20_000_000


@dataclass
class Load:
    """A program of store/workload.h. Each run goes on from the call at which the last one ended."""

    command: Command
    keys: int
    core: int = 1
    calls: int = 0

    def rate(self, window: int, seconds: float, most: int = MOST_CALLS) -> float:
        plan = map(str, (self.keys, self.calls, most, seconds, window))
        rate, calls = figures_of([*self.command, *plan], self.core)
        self.calls += int(calls)
        return rate


@dataclass(frozen=True)
class Server:
    process: "subprocess.Popen[str]"
    url: str

    def load(self, call: str, keys: int) -> Load:
        return Load([BIN / "store-calls", call, self.url], keys)


@contextmanager
def tellask(
    file: Path | None, env: Mapping[str, str] | None = None, under: Command = ()
) -> Iterator[Server]:
    """Without a file, the server has one plain actor."""
    command = [*under, BIN / "store-bank", *([f"sqlite:{file}"] if file else [])]
    with running(command, 0, env) as process:
        yield Server(process, f"tcp://127.0.0.1:{read_figures(process)[0]:.0f}")


def bare_loop(file: Path, keys: int) -> Load:
    return Load([BIN / "store-sqlite", file], keys, core=0)


def fill_redis(port: int, keys: int) -> None:
    script = "for n = 0, ARGV[1] - 1 do redis.call('SET', string.format('account-%08d', n), 0) end"
    command = ["redis-cli", "-e", "-h", "127.0.0.1", "-p", str(port), "EVAL", script, "0"]
    subprocess.run([*command, str(keys)], check=True, stdout=subprocess.DEVNULL, timeout=120)


@contextmanager
def redis(folder: Path, keys: int) -> Iterator[Load]:
    """It never rewrites its log, because that would go on during the others' rounds."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command: Command = [
        *("redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder)),
        *("--save", "", "--appendonly", "yes", "--appendfsync", "always"),
        *("--auto-aof-rewrite-percentage", "0"),
    ]
    with running(command, 0) as server:
        if not any("Ready to accept" in line for line in server.stdout or []):
            raise NoFigure(command)
        fill_redis(port, keys)
        yield Load([BIN / "store-redis", str(port)], keys)


def workerd_binary() -> Path:
    """npm's command is a script that starts the binary, which would outlive a kill."""
    return next((BUILD / "workerd").glob("node_modules/@cloudflare/workerd-*/bin/workerd"))


@contextmanager
def workerd(folder: Path, keys: int) -> Iterator[Load]:
    """Each object keeps its own files open."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    command: Command = [
        *(workerd_binary(), "serve", ROOT / "bench" / "store" / "workerd.capnp"),
        *(f"--directory-path=disk={folder}", "--control-fd=3"),
    ]
    with running(["sh", "-c", 'exec "$@" 3>&1', "sh", *command], 0) as server:
        line = server.stdout.readline() if server.stdout else ""
        if not line:
            raise NoFigure(command)
        yield Load([BIN / "store-http", str(json.loads(line)["port"])], keys)
