"""Services on NATS from the outside: the command, its gateway, and several clouds as one."""

import contextlib
import json
import signal
import subprocess

import msgpack
import pytest
import wire
from cluster import RawClient
from conftest import BUILD, CERTIFICATES, PLAYGROUND, tellask, wait_until
from test_cli import result_of
from web import BINARY, TEXT, Socket, ask, frame, post, rpc
from wire import Native, Plain

CLOUD = BUILD / "examples" / "cloud"
WEB, TCP = "http://127.0.0.1:0/play", "tcp://127.0.0.1:0"


@pytest.fixture
def broker(nats):
    return nats()


@pytest.fixture
def service(broker):
    return f"{broker.url}/play"


@pytest.fixture
def gateway(service, serve):
    return lambda *urls, options=(), service=service: serve(
        *urls, program=[BUILD / "tellask", "gateway", service, *options]
    )


def instances(url):
    done = tellask("services", url, "--format", "json")
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def kill(server):
    server.process.kill()
    server.process.wait()


@contextlib.contextmanager
def running(*words):
    with subprocess.Popen(
        [BUILD / "tellask", *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def overhearing(broker, subject):
    with RawClient(broker) as stranger:
        stranger.subscribe(subject)
        yield stranger


# tellask services.


def test_services_lists_instances_by_service_and_age(broker, service, serve):
    assert instances(broker.url) == []
    for url in service, f"{broker.url}/other", service:
        serve(url)
    listed = instances(broker.url)
    assert [each["service"] for each in listed] == ["other", "play", "play"]
    assert instances(service) == listed[1:]

    head, *rows = tellask("services", broker.url).stdout.splitlines()
    assert head.split() == ["SERVICE", "INSTANCE", "INTERFACE", "HOST", "STARTED", "CHANNELS"]
    for row, each in zip(rows, listed, strict=True):
        started = each["started"][:19] + "Z"
        assert row.split() == [
            each["service"],
            each["id"],
            "playground",
            each["host"],
            started,
            "0",
        ]
        assert row.index(each["id"]) == head.index("INSTANCE")


@pytest.mark.parametrize("format", ["text", "json"])
def test_what_an_instance_says_cannot_steer_the_terminal(broker, format):
    hostile = "a\x1b[2J\nb\x7f\u009b c"
    told = {"service": "play", "id": "1" * 16, "interface": "", "host": hostile}
    with (
        overhearing(broker, "tellask.who") as stranger,
        running("services", broker.url, "--format", format) as command,
    ):
        stranger.publish(stranger.receive()[1], "", json.dumps(told).encode())
        line = command.communicate(timeout=20)[0].split("\n")[-2]
    assert line.isascii() and line.isprintable()
    if format == "json":
        assert json.loads(line)["host"] == hostile
    else:
        assert line.split()[2:4] == ["-", r"a\x1b[2J\x0ab\x7f\xc2\x9b\x20c"]


def test_services_says_why_it_cannot_list(broker):
    assert tellask("services", "tcp://127.0.0.1:1").returncode == 2
    assert tellask("services", broker.url, "--format=xml").returncode == 2
    broker.kill()
    done = tellask("services", broker.url)
    assert (done.returncode, done.stdout) == (3, "")
    assert broker.address in done.stderr


# The commands that call.


def test_every_command_takes_a_service(service, serve):
    serve(service)
    for query in "", "?encoding=json", "?dialect=plain":
        assert result_of("call", service + query, "subtract", "subtrahend=3", "5") == 2
    assert tellask("tell", service, "add", "1", "2").returncode == 0
    assert result_of("call", service, "total") == 3
    assert tellask("call", service, "count", "3").stdout == "0\n1\n2\n"
    assert tellask("describe", service).stdout.startswith("interface playground\n")
    report = result_of("load", service, "sum", "1", "2", "--count=5000", "--json")
    assert (report["calls"], report["failed"]) == (5000, 0)
    assert tellask("audit", service).returncode == 2


def test_routes(service, serve):
    serve(service)
    serve(service)

    def totals():
        return result_of("call", f"{service}?route=all", "total")

    assert tellask("tell", f"{service}?route=all", "add", "1", "0").returncode == 0
    assert tellask("tell", f"{service}?route=standby", "add", "1", "0").returncode == 0
    assert totals() == [2, 1]
    assert result_of("call", f"{service}?instance={instances(service)[1]['id']}", "total") == 1
    assert result_of("call", f"{service}?route=first", "sum", "1", "2") == 3
    assert tellask("describe", f"{service}?route=all").stdout.startswith("interface playground")
    assert "route=all take none" in tellask("call", f"{service}?route=all", "count", "1").stderr

    for route, words in ("key", ["7", "-6"]), ("key&by=b", ["-6", "7"]):
        assert result_of("load", f"{service}?route={route}", "add", *words, "--count=50", "--json")
    assert totals() in ([102, 1], [2, 101])
    assert "at most 2" in tellask("call", f"{service}?route=key&by=b", "sum", *"123").stderr
    for route in "spread", "standby", "first", "all":
        words = f"{service}?route={route}", "sum", "1", "2", "--count=3000", "--json"
        report = result_of("load", *words)
        assert (report["calls"], report["failed"]) == (3000, 0)


def test_a_key_may_lie_within_an_argument(service, serve):
    serve(service)
    url = f"{service}?route=key&by=value.id"
    assert result_of("call", url, "echo", '{"id": 7}') == {"id": 7}
    assert "route=key needs" in tellask("call", url, "echo", "{}").stderr


def test_certificates_apply_to_a_list_of_servers_in_any_style(nats, serve):
    files = f'cert_file: "{CERTIFICATES}/server.pem", key_file: "{CERTIFICATES}/server.key"'
    one = two = f"localhost:{nats(f'tls {{ {files} }}').port}"
    authority = CERTIFICATES / "ca.pem"
    serve(f"nats://{one}/play?ca={authority}")
    for url in (
        f"nats://{one},{two}/play",
        f"nats://{one},{two}/play?encoding=json",
        f"nats://{one}/play, nats://{two}/play",
        f"nats://{one}/play?encoding=json,nats://{two}/play?encoding=json",
        f"nats://{one}/play?encoding=json,nats://{two}",
    ):
        assert result_of("call", url, "sum", "1", "2", "--ca", authority) == 3
    assert "playground" in tellask("services", f"nats://{one},{two}", "--ca", authority).stdout
    assert tellask("services", f"nats://{one},{two}").returncode == 3


def test_no_message_shows_a_login(nats, serve, tmp_path):
    address = nats('authorization { user: ada, password: "hunter2" }').address
    url = f"nats://ada:hunter2@{address}/play"
    wrong = url.replace("ada", "bob")
    servers = [serve(url), serve(WEB, program=[BUILD / "tellask", "gateway", url])]
    servers.append(serve(url.replace("play", "cloud"), program=CLOUD, cwd=tmp_path))
    assert ask(servers[1].url, "sum", 1, 2) == 3
    assert f"describe nats://{address}/play" in tellask("call", url, "absent").stderr
    for words in (
        ["call", f"{url},{url}", "absent"],
        ["call", wrong, "total"],
        ["call", f"{url}?route=odd", "total"],
        ["call", url.replace("hunter2", "a/hunter2"), "total"],
        ["call", f"--url={url}", "total"],
        ["services", wrong],
        ["gateway", f"{url}?route=all"],
        ["gateway", url, url],
        ["audit", url],
        ["convert", "--to=json", url],
        [url],
    ):
        done = tellask(*words)
        assert done.returncode != 0 and done.stderr
        assert "hunter2" not in done.stdout + done.stderr, words
    for program in PLAYGROUND, CLOUD:
        done = subprocess.run(
            [program, wrong], capture_output=True, text=True, timeout=20, cwd=tmp_path
        )
        assert done.returncode == 1 and address in done.stderr and "hunter2" not in done.stderr
    assert not any("hunter2" in server.url + server.log for server in servers)


def test_mistakes_with_a_spore_are_explained(playground, tmp_path):
    words = "call", playground.url, "with_person", "Heinz"
    source = "-- a comment\nemit(1)"
    assert "put -- before" in tellask(*words, source).stderr
    assert result_of(*words, "--", source) == 1
    (tmp_path / "a.lua").write_text("\n")
    assert tellask(*words, "@a.lua", cwd=tmp_path).stderr == "tellask: a.lua is empty\n"


# The gateway.


@pytest.mark.parametrize("encoding", ["msgpack", "json"])
def test_every_transport_and_dialect_gets_through(service, serve, gateway, tmp_path, encoding):
    serve(service)
    server = gateway(WEB, TCP)
    web, tcp = (f"{url}?encoding={encoding}" for url in server.urls)
    links = [tcp, f"{web}&transport=websocket", f"{web}&transport=poll"]
    links += [f"{link}&dialect=plain" for link in links] + [f"{web}&transport=post"]
    text = "é😀" * 300_000
    (tmp_path / "long").write_text(text)
    for url in links:
        assert result_of("call", url, "echo", f"@{tmp_path}/long") == text, url
        assert tellask("tell", url, "add", "1", "0").returncode == 0, url
        assert tellask("call", url, "count", "2000").stdout.split() == [*map(str, range(2000))], url
        assert tellask("call", url, "fail", "no").stderr == "tellask: playground.failed: no\n"
    assert result_of("call", service, "total") == len(links)
    assert server.log_without_slow_turns == ""
    wait_until(lambda: instances(service)[0]["channels"] == len(server.urls))


def test_a_greeting_may_come_in_pieces_or_with_calls_behind_it(service, serve, gateway):
    serve(service)
    web, tcp = gateway(WEB, TCP).urls
    terms = {"tellask": 1}
    define = wire.frame(wire.METHOD, body=b"sum")
    packed = msgpack.packb([0, 1, "rpc.hello", [terms]]), wire.call(0, b"\x92\x28\2", 7), b"\x2a"
    as_text = b" " + rpc("rpc.hello", terms) + b"\r\n", wire.call(0, b"[40,2]", 7), b"42"
    for hello, call, result in packed, as_text:
        for cut in 1, len(hello) - 2, len(hello), len(hello) + 20:
            with wire.connect(tcp) as link, link.makefile("rb") as answers:
                link.sendall((hello + define + call)[:cut])
                if hello[cut:].strip() == b"" and hello.endswith(b"\n"):
                    assert b'"result"' in answers.readline()
                link.sendall((hello + define + call)[cut:])
                received = b""
                while b"\7\0\0\0" + result not in received:
                    assert (more := answers.read1()), (hello, cut)
                    received += more
    hello, call, result = packed
    with Socket(web, first=frame(BINARY, hello) + frame(BINARY, define + call)) as link:
        assert msgpack.unpackb(link.message()[1])[3]["tellask"] == 1
        assert b"\7\0\0\0" + result in link.message()[1]


def test_a_bad_caller_ends_only_its_own_link(service, serve, gateway):
    serve(service)
    web, tcp = gateway(WEB, TCP).urls
    with Native(tcp) as bystander:
        with Native(tcp) as link:
            link.send(b"\xff" * 64)
            assert link.answer()[0] == wire.CLOSE
        with Socket(web) as link:
            link.send(frame(TEXT, rpc("rpc.hello", {"tellask": 1, "later": "x" * 20_000})))
            assert link.close_code() == 1008
        for _ in range(50):
            with Plain(tcp) as link:
                link.send([0, 1, "rpc.hello", [{"tellask": 1}]])
        bystander.define("total")
        bystander.send(wire.call(0, b"\x90", 1))
        assert bystander.answer() == (wire.REPLY, 1, 0)
    wait_until(lambda: instances(service)[0]["channels"] == 2)


def flood(link):
    """Sends 300 MB of calls, whatever its credit, and reads nothing."""
    link.define("echo")
    body = msgpack.packb([bytes(100_000)])
    for i in range(3000):
        link.send(wire.call(0, body, i + 1))


def test_a_caller_who_ignores_its_credit_is_cut_off(service, serve, gateway):
    instance = serve(service)
    server = gateway(TCP)
    with Native(server.url) as link, pytest.raises(ConnectionError):
        flood(link)
    assert "a call came without credit" in instance.log
    assert result_of("call", server.url, "sum", "1", "2") == 3


def test_a_caller_is_held_back_while_its_instance_does_not_read(service, serve, gateway):
    instance = serve(service)
    server = gateway(TCP)
    before = server.status("VmRSS")
    with Native(server.url) as link:
        link.link.settimeout(0.5)
        instance.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(TimeoutError):
                flood(link)
            assert server.status("VmRSS") - before < 100_000
        finally:
            instance.process.send_signal(signal.SIGCONT)
    assert result_of("call", server.url, "sum", "1", "2") == 3


def test_two_callers_never_share_a_login(service, serve, gateway, tmp_path):
    serve(service)
    web, tcp = gateway(WEB, TCP).urls
    with Socket(web) as ada, Socket(web) as grace, Plain(tcp) as guest:
        own = ada.ask("login", "ada")["$actor"]
        assert grace.ask("rpc.session") is None
        assert guest.ask("rpc.session") is None
        assert grace.ask(f"{own}.whoami") == "tellask.no_actor"
        assert grace.ask(f"{grace.ask('login', 'grace')['$actor']}.whoami") == "grace"
        assert ada.ask(f"{own}.whoami") == "ada"
        assert ada.ask("rpc.release", own) is None
        assert ada.ask(f"{own}.whoami") == "tellask.no_actor"
        own = ada.ask("rpc.session")["$actor"]
        assert ada.ask(f"{own}.whoami") == "ada"
        assert ada.ask(f"{own}.logout") is None
        assert ada.close_code()
    post(web, rpc("login", "mallory"))
    assert ask(web, "rpc.session") is None

    for name in "ada", "grace":
        assert result_of("call", web, "login", name, "--session", tmp_path / name)
    for name in "ada", "grace":
        session = (tmp_path / name).read_text().split()[0]
        (tmp_path / name).write_text(f"{session} {tcp}\n")
        assert result_of("call", tcp, "whoami", "--session", tmp_path / name) == name
    assert result_of("call", web, "rpc.session") is None


@pytest.mark.parametrize("query", ["", "?encoding=json", "?dialect=plain", "?transport=post"])
def test_tokens_on_either_side(broker, service, serve, gateway, tmp_path, query):
    inner, outer = tmp_path / "inner", tmp_path / "outer"
    inner.write_text("inner-secret\n")
    outer.write_text("outer-secret\n")
    serve(f"{service}?token_file={inner}")
    both = gateway(WEB, f"{WEB}?token_file={outer}", options=["--service-token", f"@{inner}"])
    neither = gateway(WEB, f"{WEB}?token_file={inner}")

    def call(url, token):
        done = tellask("call", url + query, "sum", "1", "2", *["--token", token] * bool(token))
        assert "secret" not in done.stderr
        return done

    for url, token in (both.urls[0], None), (both.urls[0], "any"), (both.urls[1], "outer-secret"):
        done = call(url, token)
        assert (done.returncode, done.stdout, done.stderr) == (0, "3\n", "")
    for url, token in [(both.urls[1], None)] + [
        (url, "inner-secret") for url in (both.urls[1], *neither.urls)
    ]:
        done = call(url, token)
        assert done.returncode != 0 and done.stdout == "" and "token" in done.stderr
    assert "not ready" in neither.log and "requires a token" in neither.log
    assert "secret" not in both.log + neither.log


@pytest.mark.parametrize(
    ("url", "query", "stop"),
    [(TCP, "", "kill"), (WEB, "?encoding=json", "terminate"), (WEB, "?transport=poll", "kill")],
)
def test_a_stream_goes_on_when_its_gateway_restarts(service, serve, gateway, url, query, stop):
    for _ in range(3):
        serve(service)
    first = gateway(url)
    with running("call", first.url + query, "count", "100000") as command:
        numbers = [command.stdout.readline()]
        getattr(first.process, stop)()
        assert first.process.wait(20) == (0 if stop == "terminate" else -9)
        gateway(first.url)
        numbers += command.stdout.readlines()
        assert (command.wait(20), command.stderr.read()) == (0, "")
    assert [*map(int, numbers)] == [*range(100_000)]


def test_a_stream_goes_on_when_nats_restarts(broker, service, serve, gateway):
    serve(service)
    with running("call", gateway(WEB).url, "count", "100000") as command:
        numbers = [command.stdout.readline()]
        broker.kill()
        broker.start()
        numbers += command.stdout.readlines()
        assert (command.wait(20), command.stderr.read()) == (0, "")
    assert [*map(int, numbers)] == [*range(100_000)]


def test_when_an_instance_dies_its_asks_fail_and_another_takes_over(service, serve, gateway):
    first = serve(service)
    web = gateway(WEB).url
    with Socket(web) as plain, running("call", web, "count", str(10**12)) as native:
        assert native.stdout.readline() == "0\n"
        plain.send(frame(TEXT, rpc("sleep", 60_000, ask_id=2)))
        assert plain.ask("total") == 0
        serve(service)
        kill(first)
        assert "tellask.lost" in native.communicate(timeout=20)[1]
        assert plain.result() == "tellask.lost"
        assert plain.close_code()
    assert result_of("call", web, "sum", "1", "2") == 3


def test_a_plain_link_ends_in_good_order_when_its_instance_drains(service, serve, gateway):
    first = serve(service)
    with Socket(gateway(WEB).url) as plain:
        plain.send(frame(TEXT, rpc("sleep", 300, ask_id=2)))
        assert plain.ask("total") == 0
        serve(service)
        first.process.terminate()
        assert plain.result() is None
        assert plain.close_code()
    assert first.process.wait(20) == 0


@pytest.mark.parametrize(
    ("url", "query"), [(TCP, ""), (WEB, "?encoding=json"), (WEB, "?transport=poll")]
)
def test_no_ask_through_a_gateway_fails_in_a_rolling_restart(service, serve, gateway, url, query):
    old = serve(service)
    door = gateway(url)
    with running("load", door.url + query, "sleep", "5", "--duration", "4") as load:
        for _ in range(2):
            wait_until(lambda: instances(service)[0]["channels"] > 1)
            new = serve(service)
            old.process.terminate()
            assert old.process.wait(20) == 0
            old = new
            if load.poll() is not None:
                break
        assert (load.communicate(timeout=30)[1], load.returncode) == ("", 0)


def test_without_an_instance_callers_are_turned_away_or_wait(service, serve, gateway):
    server = gateway(WEB)
    with Socket(server.url) as native, Socket(server.url) as plain:
        plain.send(frame(TEXT, rpc("sum", 1, 2)))
        native.send(frame(TEXT, rpc("rpc.hello", {"tellask": 1})))
        assert native.close_code() is not None
        assert "the service play has no instance" in server.log
        serve(service)
        assert plain.result() == 3


def test_a_gateway_can_keep_to_one_instance(service, serve, gateway):
    serve(service)
    serve(service)
    url = gateway(TCP, service=f"{service}?instance={instances(service)[1]['id']}").url
    for query in ["", "?dialect=plain"] * 3:
        assert tellask("tell", url + query, "add", "1", "0").returncode == 0
    assert result_of("call", f"{service}?route=all", "total") == [0, 6]


def test_the_gateways_command_line(service, serve, gateway, tmp_path):
    serve(service)
    server = gateway(TCP, options=["--listen"])
    assert result_of("call", server.url, "sum", "1", "2") == 3
    for words, status, message in (
        ([TCP], 2, "only nats://"),
        ([service.removesuffix("/play")], 2, "needs a service's name"),
        ([f"{service}?route=spread"], 2, "takes no route"),
        ([service, TCP, "tcp://nowhere"], 2, "needs a port"),
        ([service, TCP, "--service-token", f"@{tmp_path}/absent"], 1, "absent"),
        ([service, server.url], 1, "in use"),
    ):
        done = tellask("gateway", *words)
        assert (done.returncode, done.stdout) == (status, ""), words
        assert message in done.stderr


# The cloud.


@pytest.fixture
def cloud(broker, serve, tmp_path):
    """Starts an instance, and gives it with `api`, the URL of its actor."""

    def start():
        server = serve("http://127.0.0.1:0/", program=[CLOUD, f"{broker.url}/cloud"], cwd=tmp_path)
        server.api = server.process.stdout.readline().split()[-1]
        assert server.process.stdout.readline() == f"listening on {broker.url}/cloud\n"
        return server

    return start


class Member(Socket):
    def __init__(self, server, name):
        super().__init__(server.api)
        self.number = self.ask("login", name)["$actor"]

    def call(self, method, *words):
        return self.ask(f"{self.number}.{method}", *words)


@contextlib.contextmanager
def watching(server, name=None, folder=None):
    """Gives a function that waits for a view with these votes and these names online."""
    session = ["--session", folder / name] if name else []
    if name:
        result_of("call", server.api, "login", name, *session)
    method = f"{result_of('call', server.api, 'rpc.session', *session)['$actor']}." if name else ""
    with running("call", server.api, f"{method}watch", "--timeout=30", *session) as command:

        def see(votes, names=()):
            now = None
            for view in map(json.loads, command.stdout):
                cast = {word["text"]: word["votes"] for word in view["words"] if word["votes"]}
                if (now := (cast, sorted(view["names"]))) == (votes, list(names)):
                    return
            raise AssertionError(now)

        yield see


def test_instances_show_one_cloud_which_outlives_each_of_them(cloud, tmp_path):
    first, second = cloud(), cloud()
    with watching(second, "grace", tmp_path) as see, watching(first, "ada", tmp_path):
        with Member(first, "ada") as ada, Member(second, "grace") as grace:
            for member, word in (ada, "quantum"), (ada, "agile"), (grace, "quantum"):
                member.call("vote", word)
        see({"quantum": 2, "agile": 1}, ["ada", "grace"])
        kill(first)
        see({"quantum": 2, "agile": 1}, ["grace"])
        third = cloud()
        with watching(third) as see_late, Member(third, "ADA") as ada:
            see_late({"quantum": 2, "agile": 1}, ["grace"])
            assert ada.call("retract", "agile")["votes_left"] == 29
        see({"quantum": 2}, ["grace"])


def test_instances_agree_again_after_a_time_apart(broker, cloud):
    servers = cloud(), cloud()
    with Member(servers[0], "ada") as here, Member(servers[1], "ada") as there:
        here.call("vote", "gone")
        wait_until(lambda: there.call("votes")["votes_left"] == 29)
        broker.kill()
        here.call("retract", "gone")
        for _ in range(30):
            here.call("vote", "edge")
        there.call("vote", "agile")
    with Member(servers[1], "grace") as grace:
        grace.call("vote", "apart")
    broker.start()
    for server in servers:
        with watching(server) as see:
            see({"edge": 30, "apart": 1})


def test_instances_that_overfill_the_cloud_give_votes_back(broker, cloud):
    servers = cloud(), cloud()
    broker.kill()
    for side, server in enumerate(servers):
        for name in range(3):
            with Member(server, f"{side} {name}") as member:
                assert all(member.call("vote", f"{side} {name} {i}")["words"] for i in range(30))
    broker.start()

    def words(server):
        with running("call", server.api, "watch") as command:
            return {word["text"] for word in json.loads(command.stdout.readline())["words"]}

    assert (
        24 < len(wait_until(lambda: (one := words(servers[0])) == words(servers[1]) and one)) <= 120
    )


def test_news_that_is_repeated_stale_or_odd_changes_nothing(broker, cloud):
    def record(name, version, **words):
        words = [{"text": text, "votes": votes} for text, votes in words.items()]
        told = {"name": name, "version": version, "last_seen": 2, "words": words}
        return msgpack.packb({"records": [told]})

    server = cloud()
    with overhearing(broker, "cloud") as stranger, watching(server) as see:
        with Member(server, "ada") as ada:
            ada.call("vote", "own")
        assert stranger.receive()[0] == "cloud"
        for body in (
            record("a", 2, x=2),
            record("a", 2, x=2),
            record("a", 1, y=1),
            record("b", 1, y=31),
            record("b", 1, y=1, z=2**32 - 1),
            record("b", 1, **{"": 1}),
            record("b", 1, **{"y" * 500: 1}),
            record("", 1, y=1),
            record("b" * 500, 1, y=1),
            msgpack.packb({"online": ["", "\n", "b" * 500]}),
            b"\xc1",
            record("c", 1, last=1),
        ):
            stranger.publish("cloud", "", body)
        see({"own": 1, "x": 2, "last": 1})


def test_past_1000_voters_those_seen_last_are_kept(broker, cloud):
    server = cloud()
    with overhearing(broker, "cloud") as stranger, Member(server, "ada") as ada:
        ada.call("vote", "forgotten")
        assert stranger.receive()[0] == "cloud"
        for i in reversed(range(1200)):
            words = [{"text": "new" if i >= 200 else "old", "votes": 1}]
            told = {"name": f"n{i}", "version": 1, "last_seen": (1 << 40) + i, "words": words}
            stranger.publish("cloud", "", msgpack.packb({"records": [told]}))
            if i % 50 == 0 and i >= 200:
                with watching(server) as see:
                    see({"new": 1200 - i} | ({"forgotten": 1} if i > 200 else {}))
        stranger.publish(
            "cloud",
            "",
            msgpack.packb({"records": [told | {"name": "n500", "version": 2, "words": []}]}),
        )
        with watching(server) as see:
            see({"new": 999})
