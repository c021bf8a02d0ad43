"""The contestants of the calls' benchmark: how each is started, measured and tuned."""

import secrets
import socket
from dataclasses import dataclass, field, replace

from harness import BIN, ROOT, NoFigure, read_figures, running

SECONDS = 0.5
WINDOW = 10_000
MODES = {"tell": "tells", "ask": "pipelined asks", "rtt": "round trip"}


@dataclass(frozen=True)
class Contestant:
    program: str
    env: dict[str, str] = field(default_factory=dict)
    window: int = WINDOW
    warm_up: float = 0  # seconds, before the timing starts

    def __str__(self) -> str:
        settings = [f"{name}={value}" for name, value in self.env.items()]
        return ", ".join([*settings, f"window {self.window}"])


def windows(program: str, env: dict[str, str] | None = None) -> list[Contestant]:
    return [Contestant(program, env or {}, window) for window in (100, 1000, WINDOW)]


def settings(program: str, variable: str, *values: str) -> list[Contestant]:
    return [each for value in values for each in windows(program, {variable: value})]


TELLASK = Contestant("tellask")

# Each has the settings that are tried before a race.
PEERS = {
    "CAF": settings("caf", "BENCH_SETTING", "pool", "broker"),
    "Cap'n Proto": windows("capnp"),
    "gRPC": windows("grpc"),
    "Erlang": settings("erlang", "DELAY_SEND", "true", "false"),
}

# These make only pipelined asks, of "sum" and "order".
ASKING_PEERS = {
    "tarpc": settings("tarpc", "BENCH_SETTING", "inline", "spawn"),
    "Kontraktor": [Contestant("kontraktor", warm_up=10)],
}


def erlang_node(name: str, port: int, cookie: str, delay_send: str) -> list[str]:
    """One scheduler, no port mapper, loopback alone."""
    options = f"[{{delay_send,{delay_send}}}]"
    return [
        *("erl", "-noshell", "+S", "1", "+zdbbl", "32768", "+hms", "100000", "-pa", str(BIN)),
        *("-name", f"{name}@127.0.0.1", "-setcookie", cookie),
        *("-start_epmd", "false", "-erl_epmd_port", str(port)),
        *("-dist_listen", "true" if name == "server" else "false"),
        *("-kernel", "inet_dist_use_interface", "{127,0,0,1}"),
        *("inet_dist_listen_options", options, "inet_dist_connect_options", options),
        *("-run", "rpc_bench", "main", name),
    ]


def jvm(side: str) -> list[str]:
    options = ROOT / "bench" / "rpc" / "kontraktor" / "jvm.options"
    classes = BIN / "kontraktor"
    return ["java", f"@{options}", "-cp", f"{classes}:{classes}/*", "bench.Main", side]


def commands(contestant: Contestant) -> list[list[str]]:
    sides = ["server", "client"]
    if contestant.program == "kontraktor":
        return [jvm(side) for side in sides]
    if contestant.program != "erlang":
        return [[str(BIN / f"rpc-{contestant.program}"), side] for side in sides]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    cookie = secrets.token_hex()
    return [erlang_node(side, port, cookie, contestant.env["DELAY_SEND"]) for side in sides]


def measure(contestant: Contestant, workload: str, mode: str, seconds: float = SECONDS) -> float:
    server_command, client_command = commands(contestant)
    env = contestant.env | {"BENCH_WARM_UP": str(contestant.warm_up)}
    with running(server_command, 0, env) as server:
        port = int(read_figures(server)[0])
        arguments = [str(port), workload, mode, str(seconds), str(contestant.window)]
        with running(client_command + arguments, 1, env) as client:
            return read_figures(client, 4 + 4 * (seconds + contestant.warm_up))[0]


def merit(trial: Contestant, workload: str, mode: str) -> float:
    """Too wide a window deadlocks gRPC's blocking streams, so a setting may give no figure."""
    try:
        figure = measure(trial, workload, mode, 0.25)
    except NoFigure:
        return 0
    return 1 / figure if mode == "rtt" else figure


def at_its_best(trials: list[Contestant], workload: str, mode: str) -> Contestant:
    if mode == "rtt":
        trials = [replace(trial, window=1) for trial in trials if trial.window == WINDOW]
    if len(trials) == 1:
        return trials[0]
    return max(trials, key=lambda trial: merit(trial, workload, mode))
