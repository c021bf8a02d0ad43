"""Socket activation, readiness and the watchdog, under systemd-socket-activate."""

import os
import re
import socket
import subprocess

import pytest
from conftest import BUILD, CERTIFICATES, PLAYGROUND, ROOT, tellask, wait_until
from daemons import Caller

pytest_plugins = ["daemons"]

SUM = '{"jsonrpc":"2.0","id":1,"method":"sum","params":[40,2]}'
IDENTITY = f"cert={CERTIFICATES}/server.pem&key={CERTIFICATES}/server.key"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def activate(start):
    """Starts systemd-socket-activate, and waits until it listens."""

    def activate(addresses, *words):
        listens = [f"--listen={address}" for address in addresses]
        program = start("systemd-socket-activate", *listens, *words)
        wait_until(lambda: program.log.count("Listening on") == len(addresses))
        return program

    return activate


def curl(*words):
    command = ["curl", "-sS", "--noproxy", "*", "--max-time", "20", *words]
    return subprocess.check_output(command, text=True)


def test_a_program_serves_the_sockets_that_it_is_given(activate, tmp_path):
    port, web, path = free_port(), free_port(), tmp_path / "socket"
    addresses = [f"127.0.0.1:{port}", path, f"127.0.0.1:{web}"]
    urls = ["fd:3", "fd:4", f"https://localhost/api?fd=5&{IDENTITY}"]
    program = activate(addresses, PLAYGROUND, *urls)
    shown = [f"tcp://127.0.0.1:{port}", f"unix://{path}", f"https://localhost:{web}/api"]
    for url in shown[:2] + [f"{shown[2]}?ca={CERTIFICATES}/ca.pem"]:
        assert tellask("call", url, "sum", "40", "2").stdout == "42\n"
    assert [program.line() for _ in urls] == [f"listening on {url}" for url in shown]
    program.process.terminate()
    assert program.process.wait(20) == 0
    assert path.is_socket()


def test_a_name_stands_for_all_its_sockets(activate, tmp_path):
    paths = [tmp_path / name for name in "abc"]
    activate(paths, "--fdname=rpc:web:rpc", PLAYGROUND, "fd:rpc", "http:///api?fd=web")
    for path in paths[::2]:
        with Caller(path) as caller:
            assert caller.ask("sum", 40, 2) == 42
    over_unix = ["--unix-socket", paths[1], "--json", SUM]
    assert '"result":42' in curl(*over_unix, "http://localhost/api")
    assert "option host" in curl(*over_unix, "http://other.example/api")
    assert "option origin" in curl(*over_unix, "-HOrigin: http://a.example", "http://localhost/api")


@pytest.mark.parametrize(("option", "is_trusted"), [("", False), ("&proxy=unix", True)])
def test_a_proxy_on_a_unix_socket_counts_only_if_listed(activate, tmp_path, option, is_trusted):
    path = tmp_path / "socket"
    activate([path], BUILD / "tests" / "shop-server", f"http:///?fd=3{option}")
    call = ["--json", '{"jsonrpc":"2.0","id":1,"method":"whoami"}', "-HX-Forwarded-For: 192.0.2.1"]
    assert ("192.0.2.1" in curl("--unix-socket", path, *call, "http://localhost/")) == is_trusted


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (
            ["--fdname=rpc", PLAYGROUND, "fd:web"],
            'no socket has that name; LISTEN_FDNAMES is "rpc"',
        ),
        ([PLAYGROUND, "fd:4"], "descriptor 4 was not inherited"),
        (["--fdname=a", "env", "LISTEN_PID=1", PLAYGROUND, "fd:a"], "no sockets were passed"),
    ],
)
def test_a_socket_that_was_not_passed_is_an_error(activate, tmp_path, words, problem):
    program = activate([tmp_path / "socket"], *words)
    Caller(tmp_path / "socket").close()
    assert program.process.wait(20) == 1
    assert problem in program.log


@pytest.mark.parametrize(
    ("words", "client"),
    [
        ([PLAYGROUND, "fd:3"], "tcp://127.0.0.1:{}"),
        (["--inetd", PLAYGROUND, "fd:0"], "tcp://127.0.0.1:{}"),
        ([PLAYGROUND, "http:///api?fd=3"], "http://127.0.0.1:{}/api"),
        ([PLAYGROUND, f"tls://?fd=3&{IDENTITY}"], f"tls://localhost:{{}}?ca={CERTIFICATES}/ca.pem"),
    ],
)
def test_a_process_for_each_connection_ends_with_it(activate, words, client):
    port = free_port()
    program = activate([f"127.0.0.1:{port}"], "--accept", *words)
    assert tellask("call", client.format(port), "sum", "40", "2").stdout == "42\n"
    wait_until(lambda: re.search(r"Child \d+ died with code 0", program.log))


def test_a_site_and_its_actor_share_an_inherited_port(activate):
    port = free_port()
    activate(
        [f"127.0.0.1:{port}"],
        BUILD / "tellask",
        "serve",
        ROOT / "examples" / "shared",
        "--listen",
        "http://localhost/?fd=3",
    )
    assert "<" in curl("--fail", f"http://localhost:{port}/.tellask/explorer")


class Manager(socket.socket):
    """The socket of NOTIFY_SOCKET."""

    def __init__(self, name):
        super().__init__(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.bind(name.replace("@", "\0"))
        self.variables = {"NOTIFY_SOCKET": name}

    def environment(self, **more):
        return os.environ | self.variables | more

    def next(self, seconds=20):
        self.settimeout(seconds)
        try:
            return self.recv(100).decode()
        except TimeoutError:
            return None

    def rest(self):
        return list(iter(lambda: self.next(0.001), None))


@pytest.fixture
def manager(tmp_path):
    with Manager(str(tmp_path / "notify")) as manager:
        yield manager


def test_an_activated_service_is_ready_then_alive_then_stopping(activate, tmp_path):
    with Manager(f"@tellask-notify-{os.getpid()}") as manager:
        variables = [f"-E{name}={value}" for name, value in manager.variables.items()]
        program = activate(
            [tmp_path / "socket"], *variables, "-EWATCHDOG_USEC=40000", PLAYGROUND, "fd:3"
        )
        Caller(tmp_path / "socket").close()
        assert [manager.next() for _ in range(4)] == ["READY=1"] + ["WATCHDOG=1"] * 3
        manager.rest()
        program.process.terminate()
        assert set(iter(manager.next, "STOPPING=1")) <= {"WATCHDOG=1"}
        assert program.process.wait(20) == 0
        assert manager.rest() == []


def test_a_process_for_one_short_connection_is_ready_before_it_stops(manager):
    ours, theirs = socket.socketpair()
    ours.close()
    with theirs:
        options = {"pass_fds": [theirs.fileno()], "env": manager.environment(), "timeout": 20}
        subprocess.run([PLAYGROUND, f"fd:{theirs.fileno()}"], check=True, **options)
    assert manager.rest() == ["READY=1", "STOPPING=1"]


@pytest.mark.parametrize("threads", ["", "threads"])
def test_the_watchdog_starves_while_any_loop_is_stuck(forking, manager, tmp_path, threads):
    environment = manager.environment(WATCHDOG_USEC="20000")
    program = forking(f"unix:{tmp_path}/socket", f"{threads} open listen run", env=environment)
    assert manager.next() == "READY=1"
    with Caller(tmp_path / "socket") as caller:
        caller.send("block", is_ask=False)
        assert program.line() == "blocked"
        manager.rest()
        assert manager.next(0.2) is None or manager.next(0.2) is None  # one may be on its way
        program.go_on()
        assert manager.next() == "WATCHDOG=1"


def test_the_watchdog_of_another_process_is_not_fed(forking, manager, tmp_path):
    environment = manager.environment(WATCHDOG_USEC="4000", WATCHDOG_PID=str(os.getpid()))
    forking(f"unix:{tmp_path}/socket", "open listen run", env=environment)
    assert manager.next() == "READY=1"
    assert manager.next(0.1) is None


def test_a_program_with_its_own_event_loop_asks_for_it(forking, manager, tmp_path):
    steps = "open listen notify embed run_embedded close"
    environment = manager.environment(WATCHDOG_USEC="400000")
    program = forking(f"unix:{tmp_path}/socket", steps, env=environment)
    assert [manager.next(), manager.next()] == ["READY=1", "WATCHDOG=1"]
    assert program.rest() == []
    assert manager.rest()[-1] == "STOPPING=1"


@pytest.mark.parametrize(
    ("url", "steps"),
    [
        ("unix:socket", "no_notify open run close"),
        ("unix:socket", "open listen connect ask close"),
        ("stdio:", "open listen run close"),
    ],
)
def test_other_programs_say_nothing(forking, manager, tmp_path, url, steps):
    forking(url, steps, env=manager.environment(), cwd=tmp_path).rest()
    assert manager.rest() == []


def test_a_service_that_cannot_listen_is_never_ready(start, manager):
    assert start(PLAYGROUND, "fd:99", env=manager.environment()).process.wait(20) == 1
    assert "READY=1" not in manager.rest()


def test_an_instance_is_ready_once_it_has_reached_nats(start, manager, nats):
    server = nats()
    server.kill()
    start(PLAYGROUND, f"{server.url}/play", env=manager.environment())
    assert manager.next(0.3) is None
    server.start()
    assert manager.next() == "READY=1"


def test_a_manager_that_cannot_be_reached_is_logged_once(serve, tmp_path):
    server = serve("tcp://:0", env=os.environ | {"NOTIFY_SOCKET": str(tmp_path / "none")})
    wait_until(lambda: "cannot send READY=1" in server.log)
    assert tellask("call", server.url, "sum", "40", "2").stdout == "42\n"
    assert server.log.count("NOTIFY_SOCKET: No such file") == 1


def test_the_manuals_units_are_valid(tmp_path):
    page = (ROOT / "docs" / "deploy.md").read_text()
    units = re.findall(r"^```ini\n# (\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert units
    for name, text in units:
        (tmp_path / name).write_text(text.replace("/usr/local/bin/app", str(PLAYGROUND)))
    command = ["systemd-analyze", "verify", *(tmp_path / name for name, _ in units)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "app." not in result.stderr, result.stderr
