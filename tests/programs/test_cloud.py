"""What examples/cloud keeps over a restart. test_gateway.py has how its instances agree."""

import contextlib
import http.client
import itertools
import json
import os
import resource
import socket
import subprocess
import threading

import pytest
from cluster import RawClient
from conftest import BUILD, wait_until
from test_cli import result_of
from test_gateway import kill, running, watching
from web import TEXT, Socket, ask, frame, post, rpc

CLOUD = BUILD / "examples" / "cloud"
ANY_PORT = "http://127.0.0.1:0/"
CLEAN = {k: v for k, v in os.environ.items() if k not in ("TELLASK_STORE", "STATE_DIRECTORY")}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def start(serve, home):
    """Starts an instance in `home`, and gives it with `api`, the URL of its actor."""

    def start_one(*urls, **environment):
        server = serve(*urls, program=CLOUD, cwd=home, env=CLEAN | environment)
        if server.url.startswith("http:"):
            server.urls.append(server.process.stdout.readline().split()[-1])
        server.api = next((url for url in server.urls if url.endswith("/api")), server.url)
        return server

    return start_one


@pytest.fixture
def fixed_url():
    """Gives URLs whose ports stay reserved, though a server may listen at them."""
    with contextlib.ExitStack() as stack:

        def reserve():
            holder = stack.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            return f"http://127.0.0.1:{holder.getsockname()[1]}/"

        yield reserve


def file_for(url):
    return f"cloud-{url.split(':')[-1].strip('/')}.db"


def stores_in(folder):
    return {file.name for file in folder.glob("*.db")}


class User:
    """A caller over POST, with its cookie."""

    def __init__(self, server, name):
        self.api = server.api
        response = post(self.api, rpc("login", name))
        self.headers = {"Cookie": response.headers["Set-Cookie"].split(";")[0]}

    def ask(self, method, *params):
        return ask(self.api, method, *params, headers=self.headers)

    def call(self, method, *params):
        return self.ask(f"{self.ask('rpc.session')['$actor']}.{method}", *params)


def votes_in(view):
    return {word["text"]: word["votes"] for word in view["words"] if word["votes"]}


def view_of(server):
    with running("call", server.api, "watch") as command:
        return json.loads(command.stdout.readline())


def test_votes_and_logins_survive_a_kill_and_who_is_online_does_not(start, fixed_url, tmp_path):
    server = start(url := fixed_url())
    ada, leaver = User(server, "Ada"), User(server, "leaver")
    for word in "Quantum", "agile", "agile", "gone":
        ada.call("vote", word)
    ada.call("retract", "gone")
    assert leaver.call("logout") is None
    with watching(server, "grace", tmp_path) as see:
        see({"Quantum": 1, "agile": 2}, ["grace"])
        kill(server)

    server = start(url)
    view = view_of(server)
    assert (votes_in(view), view["names"], view["online"]) == ({"Quantum": 1, "agile": 2}, [], 0)
    assert len(view["words"]) == 25
    ballot = ada.call("vote", "new")
    assert (ballot["name"], ballot["votes_left"]) == ("Ada", 26)
    assert votes_in(ballot) == {"Quantum": 1, "agile": 2, "new": 1}
    assert leaver.ask("rpc.session") is None

    session = "--session", tmp_path / "grace"
    number = result_of("call", server.api, "rpc.session", *session)["$actor"]
    assert result_of("call", server.api, f"{number}.vote", "quantum", *session)["name"] == "grace"
    assert votes_in(view_of(server))["Quantum"] == 2


def test_a_kill_among_votes_loses_none_that_was_acknowledged(start, fixed_url):
    url, users, acknowledged = fixed_url(), [], {}

    def vote_until_killed(server, prefix):
        with contextlib.suppress(OSError, http.client.HTTPException):
            for number in itertools.count():
                users.append(user := User(server, f"{prefix} {number}"))
                for _ in range(30):
                    acknowledged[user] = user.call("vote", "edge")["votes_left"]

    for life in range(5):
        server = start(url)
        threads = [
            threading.Thread(target=vote_until_killed, args=(server, f"{life} {number}"))
            for number in range(3)
        ]
        enough = len(acknowledged) + 5
        for thread in threads:
            thread.start()
        try:
            wait_until(lambda enough=enough: len(acknowledged) >= enough)
        finally:
            kill(server)
        for thread in threads:
            thread.join()

    server = start(url)
    left = {user: user.call("votes")["votes_left"] for user in users}
    assert all(acknowledged.get(user, 30) - left[user] in (0, 1) for user in users)
    assert votes_in(view_of(server)) == {"edge": sum(30 - votes for votes in left.values())}


def test_the_fullest_cloud_is_stored_under_a_small_budget(start):
    """Each of these letters folds into a key of 33 bytes."""
    server = start(ANY_PORT, TELLASK_MEMORY="32M")
    for first in range(0, 1000, 100):
        with contextlib.ExitStack() as stack:
            links = [stack.enter_context(Socket(server.api)) for _ in range(100)]
            for number, link in enumerate(links, first):
                link.send(frame(TEXT, rpc("login", "ﷺ" * 21 + f"{number:03}")))
            assert all(link.result() == {"$actor": 2} for link in links)
            for number, link in enumerate(links, first):
                link.send(frame(TEXT, rpc("2.vote", "ﷺ" * 38 + f"{number % 96:02}")))
            assert all(link.result()["votes_left"] == 29 for link in links)
    kill(server)
    assert sum(votes_in(view_of(start(ANY_PORT))).values()) == 1000


def test_a_logout_ends_only_its_own_stream_and_reference(start, fixed_url):
    server = start(url := fixed_url())
    ada, again = User(server, "ada"), User(server, "ada")
    kill(server)
    server = start(url)
    number = ada.ask("rpc.session")["$actor"]
    with Socket(server.api, f"Cookie: {ada.headers['Cookie']}") as page:
        page.send(frame(TEXT, rpc(f"{page.ask('rpc.session')['$actor']}.watch")))
        wait_until(lambda: view_of(server)["names"] == ["ada"])
        assert ada.ask(f"{number}.logout") is None
        wait_until(lambda: view_of(server)["names"] == [])
        assert b"its user has logged out" in page.input.read()
    assert ada.ask(f"{number}.vote", "agile") == "tellask.no_actor"
    assert again.call("vote", "agile")["votes_left"] == 29


def test_a_login_under_another_name_ends_the_first_reference(start):
    server = start(ANY_PORT)
    with Socket(server.api) as link:
        first, second = (link.ask("login", name)["$actor"] for name in ("ada", "bob"))
        assert link.ask(f"{first}.votes") == "tellask.no_actor"
        assert link.ask(f"{second}.votes")["name"] == "bob"


def test_logins_under_one_name_do_not_fill_the_session(start):
    ada = User(start(ANY_PORT, TELLASK_MEMORY="32M"), "ada")
    for _ in range(100):
        response = post(ada.api, rpc("login", "ada"), ada.headers)
        assert "result" in json.loads(response.data)
        ada.headers = {"Cookie": response.headers["Set-Cookie"].split(";")[0]}


def test_a_full_disk_refuses_votes_until_there_is_room(start, nats):
    service = f"{nats().url}/cloud"
    server, other = start(ANY_PORT, service), start(ANY_PORT, service)
    ada = User(server, "ada")
    ada.call("vote", "before")
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    assert ada.call("vote", "refused") == "tellask.failed"
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    assert votes_in(ada.call("vote", "after")) == {"before": 1, "after": 1}
    User(other, "grace").call("vote", "other")
    for each in server, other:
        with watching(each) as see:
            see({"before": 1, "after": 1, "other": 1})


# Several instances in one folder.


def test_each_port_finds_its_own_votes_and_logins(start, fixed_url, home):
    urls = fixed_url(), fixed_url()
    servers = [start(url) for url in urls]
    users = [User(server, "ada") for server in servers]
    for user, word in zip(users, ["one", "two"], strict=True):
        user.call("vote", word)
    for server in servers:
        kill(server)
    for url in reversed(urls):
        assert f"kept in ./{file_for(url)}\n" in start(url).log
    assert [votes_in(user.call("votes")) for user in users] == [{"one": 1}, {"two": 1}]

    twin = subprocess.run(
        [CLOUD, urls[0]], cwd=home, env=CLEAN, capture_output=True, text=True, timeout=20
    )
    assert twin.returncode == 1 and "in use" in twin.stderr
    assert stores_in(home) == {file_for(url) for url in urls}


def test_the_manuals_two_instances_survive_a_kill_of_both(start, fixed_url, nats):
    service, urls = f"{nats().url}/cloud", (fixed_url(), fixed_url())
    first, second = (start(url, service) for url in urls)
    ada, grace = User(first, "ada"), User(second, "grace")
    ada.call("vote", "both")
    wait_until(lambda: votes_in(view_of(second)) == {"both": 1})
    kill(first)
    grace.call("vote", "second")
    kill(second)

    first = start(urls[0], service)
    assert votes_in(ada.call("vote", "first")) == {"both": 1, "first": 1}
    second = start(urls[1], service)
    assert votes_in(grace.call("votes")) == {"second": 1}
    for server in first, second:
        with watching(server) as see:
            see({"both": 1, "first": 1, "second": 1})


def test_votes_from_a_time_alone_are_shared_without_any_call(start, fixed_url, nats):
    alone = start(url := fixed_url())
    User(alone, "ada").call("vote", "early")
    kill(alone)
    service = f"{nats().url}/cloud"
    start(url, service)
    with watching(start(fixed_url(), service)) as see:
        see({"early": 1})


def test_instances_without_a_fixed_port_take_the_first_free_file(start, nats, home):
    broker = nats()
    first = start(ANY_PORT)
    start(ANY_PORT)
    for service in "cloud", "cloud", "other":
        start(f"{broker.url}/{service}")
    names = "0", "0.2", "cloud", "cloud.2", "other"
    assert stores_in(home) == {f"cloud-{name}.db" for name in names}
    User(first, "ada").call("vote", "kept")
    kill(first)
    assert votes_in(view_of(start(ANY_PORT))) == {"kept": 1}


@pytest.mark.parametrize(
    ("environment", "made"),
    [
        ({"STATE_DIRECTORY": "state:other"}, ["state/cloud-0.db"]),
        ({"STATE_DIRECTORY": "state", "TELLASK_STORE": "sqlite:chosen.db"}, ["chosen.db"]),
        ({"TELLASK_STORE": "memory:"}, []),
    ],
)
def test_the_environment_chooses_the_store(start, home, environment, made):
    (home / "state").mkdir()
    assert User(start(ANY_PORT, **environment), "ada").call("vote", "edge")["votes_left"] == 29
    assert [str(file.relative_to(home)) for file in home.rglob("*.db")] == made


def test_a_store_that_cannot_be_opened_stops_the_start(home):
    (home / "cloud-0.db").write_text("This is not a database. " * 10)
    done = subprocess.run(
        [CLOUD, ANY_PORT], cwd=home, env=CLEAN, capture_output=True, text=True, timeout=20
    )
    assert done.returncode == 1 and "not a database" in done.stderr
    assert stores_in(home) == {"cloud-0.db"}


def test_instances_that_agree_write_nothing_and_neither_do_lookups(start, nats, home, tmp_path):
    def written():
        files = [*home.glob("*.db"), *home.glob("*-wal")]
        return {file: (file.stat().st_size, file.stat().st_mtime_ns) for file in files}

    broker = nats()
    first, second = (start(ANY_PORT, f"{broker.url}/cloud") for _ in range(2))
    ada, grace = User(first, "ada"), User(second, "grace")
    for _ in range(30):
        ada.call("vote", "edge")
    grace.call("vote", "agile")
    with watching(first, "ada", tmp_path), RawClient(broker) as stranger:
        for server in first, second:
            with watching(server) as see:
                see({"edge": 30, "agile": 1}, ["ada"])
        before = written()
        stranger.subscribe("cloud")
        for _ in range(12):
            assert stranger.receive()[0] == "cloud"
            assert grace.call("votes")["votes_left"] == 29
            assert grace.call("retract", "edge") == "cloud.no_vote"
            assert ada.call("vote", "edge") == "cloud.no_votes_left"
            assert view_of(second)["online"] == 1
        assert written() == before
        grace.call("vote", "agile")
        assert written() != before
