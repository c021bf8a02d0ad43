"""Stored sessions in a real process, which is killed right after each answer."""

import hashlib
import itertools
import json
import os
import resource
import secrets
import sqlite3
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPException

import msgpack
import pytest
from conftest import BUILD, wait_until
from web import Socket, ask, post, request, rpc

KIND = "tellask.sessions"


class Door:
    """tests/durable/door_server.c, on one store."""

    def __init__(self, serve, folder, path):
        self.serve, self.path = serve, path
        self.store, self.jar = folder / "store.db", folder / "cookies"

    def start(self, token=None):
        env = os.environ | {"TELLASK_STORE": f"sqlite:{self.store}"}
        env |= {"DOOR_TOKEN": token} if token else {}
        url = f"http://127.0.0.1:0/{self.path}"
        program = BUILD / "tests" / "door-server"
        # The server keeps ignoring SIGXFSZ, as Python does.
        self.server = self.serve(url, program=program, env=env, restore_signals=False)
        self.url = self.server.url

    def kill(self):
        self.server.process.kill()
        self.server.process.wait()

    def restart(self, token=None):
        self.kill()
        self.start(token)

    def curl(self, *words, script=""):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "act", "params": ["ada", script]})
        command = ["curl", "-sS", "--noproxy", "*", "--json", body, *words, self.url]
        return json.loads(subprocess.check_output(command, timeout=60))["result"]

    def log_in(self, name="ada", headers=None):
        return post(self.url, rpc("act", name, "+i"), headers).headers["Tellask-Session"]

    def name_for(self, session, headers=None):
        cookie = {"Cookie": f"tellask_session={session}"}
        return ask(self.url, "act", "ada", "", headers=cookie | (headers or {}))

    def rows(self):
        with closing(sqlite3.connect(self.store)) as database:
            found = database.execute("SELECT key, state FROM states WHERE kind = ?", [KIND])
            return {key: msgpack.unpackb(state) for key, state in found}


@pytest.fixture(params=["lobby", "accounts"])
def door(request, serve, tmp_path):
    door = Door(serve, tmp_path, request.param)
    door.start()
    return door


def key_of(session):
    return hashlib.sha256(bytes.fromhex(session)).hexdigest()


def test_curl_stays_logged_in_until_it_logs_out(door):
    assert door.curl("-c", door.jar, script="+i") == "guest"
    door.restart()
    assert door.curl("-b", door.jar) == "ada"
    door.server.process.terminate()
    assert door.server.process.wait(60) == 0
    door.start()
    assert door.curl("-b", door.jar, script="o") == "ada"
    door.restart()
    assert door.curl("-b", door.jar) == "guest"


def test_a_bearer_gets_its_actor_back_under_a_new_number(door):
    session = door.log_in()
    bearer = {"Authorization": f"Bearer {session}"}
    old = ask(door.url, "rpc.session", headers=bearer)["$actor"]
    door.restart()
    new = ask(door.url, "rpc.session", headers=bearer)["$actor"]
    assert ask(door.url, f"{new}.act", "ada", "", headers=bearer) == "ada"
    assert ask(door.url, f"{new}.act", "bob", "", headers=bearer) == "tellask.denied"
    assert ask(door.url, f"{old}.act", "ada", "", headers=bearer) == "tellask.no_actor"


def test_a_revoked_or_replaced_session_stays_ended(door):
    revoked, replaced = door.log_in("ada"), door.log_in("bob")
    door.restart()
    assert ask(door.url, "delegate", "ada", "r") == "guest"
    door.restart()
    successor = door.log_in("bob", {"Tellask-Session": replaced})
    door.restart()
    for session in revoked, replaced:
        assert post(door.url, rpc("act", "ada", ""), {"Tellask-Session": session}).status == 401
    assert door.name_for(successor) == "bob"
    assert list(door.rows()) == [key_of(successor)]


def test_a_page_keeps_the_cookie_of_its_ticket(door):
    with Socket(door.url, "Origin: http://localhost") as tab:
        assert tab.ask("act", "ada", "+i") == "guest"
        ticket = tab.ask("rpc.ticket")
        own = {"Origin": "http://localhost:1", "Host": "localhost:1", "Tellask-Ticket": ticket}
        cookie = request(door.url, headers=own).headers["Set-Cookie"].split(";")[0]
        door.restart()
    with Socket(door.url, "Origin: http://localhost", f"Cookie: {cookie}") as tab:
        assert tab.ask("act", "ada", "o") == "ada"
        door.restart()
    assert ask(door.url, "act", "ada", "", headers={"Cookie": cookie}) == "guest"


def test_a_logout_that_cannot_be_written_fails_and_is_stored_later(door):
    session = door.log_in()
    cookie, bearer = {"Cookie": f"tellask_session={session}"}, {"Tellask-Session": session}
    pid = door.server.process.pid
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1000, usual[1]))
    for _ in range(2):
        response = post(door.url, rpc("act", "ada", "o"), cookie)
        assert (response.status, response.headers["Set-Cookie"]) == (500, None)
    assert post(door.url, rpc("act", "ada", "o"), bearer).status == 503
    response = post(door.url, rpc("act", "bob", "i"))
    assert (response.status, response.headers["Tellask-Session"]) == (500, None)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
    wait_until(lambda: post(door.url, rpc("act", "ada", ""), bearer).status == 401)
    door.restart()
    assert door.name_for(session) == "guest"


def test_every_answer_holds_after_a_kill_under_load(door):
    live, ended = {}, set()

    def come_and_go(name):
        with suppress(OSError, HTTPException):
            for script in itertools.cycle(["o", "+r", "", "+o"]):
                session = door.log_in(name)
                if script:
                    shown = {"Tellask-Session": session}
                    assert ask(door.url, "act", name, script, headers=shown) == name
                    ended.add(session)
                else:
                    live[session] = name
                    name += "x"

    for turn in range(1, 4):
        with ThreadPoolExecutor(6) as pool:
            users = [pool.submit(come_and_go, f"{turn}-{user}") for user in range(6)]
            try:
                wait_until(lambda turn=turn: len(ended) >= 40 * turn, 120)
            finally:
                door.kill()
        for user in users:
            user.result()
        door.start()
        assert {session: door.name_for(session) for session in live} == live
        assert not set(door.rows()) & set(map(key_of, ended))


def test_the_files_hold_no_id_and_no_token(door):
    token = "a-token-to-look-for"
    shown = {"Authorization": f"Bearer {token}"}
    door.restart(token)
    sessions = [door.log_in(headers=shown) for _ in range(2)]
    door.kill()
    files = list(door.store.parent.glob("store.db*"))
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    content = b"".join(file.read_bytes() for file in files)
    assert key_of(sessions[0]).encode() in content
    for secret in token.encode(), *map(str.encode, sessions), *map(bytes.fromhex, sessions):
        assert secret not in content
    assert len({row["scope"] for row in door.rows().values()}) == 2

    door.start(token)
    assert door.name_for(key_of(sessions[0]), shown) == "guest"
    assert door.name_for(sessions[0], shown) == "ada"
    door.restart("another")
    assert door.name_for(sessions[0], {"Authorization": "Bearer another"}) == "guest"


def test_rows_are_read_as_the_manual_specifies_them(door):
    now = int(time.time() * 1000)
    row = {"version": 1, "user": b"ada", "scope": b"", "kind": b"accounts", "key": b"ada"}
    row |= {"created_ms": now, "used_ms": now, "expires_ms": now + 1_800_000}
    faults = [{"version": 2}, {"scope": b"x"}, {"user": b"a\0b"}, {"expires_ms": now - 1}]
    faults += [{"used_ms": now + 86_400_000}, {"created_ms": now - 86_400_000}]
    faults += [{"created_ms": 2**63 - 1}]
    good = {secrets.token_hex(32): msgpack.packb(row) for _ in range(5000)}
    bad = {secrets.token_hex(32): msgpack.packb(row | fault) for fault in faults}
    bad[secrets.token_hex(32)] = b"\xc1"
    door.kill()
    with closing(sqlite3.connect(door.store)) as database, database:
        rows = [(KIND, key_of(session), state) for session, state in (good | bad).items()]
        database.executemany("INSERT INTO actors (kind, key, state) VALUES (?, ?, ?)", rows)
    door.start()
    assert {door.name_for(session) for session in bad} == {"guest"}
    assert door.name_for(max(good, key=key_of)) == "ada"
    assert set(door.rows()) == set(map(key_of, good))
    session = door.log_in("bob")
    assert ask(door.url, "act", "ada", "r") == "guest"
    door.kill()
    assert {key: set(state) for key, state in door.rows().items()} == {key_of(session): set(row)}
