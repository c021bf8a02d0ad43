"""The NATS client against nats-server: lost messages, slow consumers, logins, TLS and strangers."""

import base64
import binascii
import hashlib
import json
import random
import signal
import socket
import struct
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import suppress

import msgpack
import pytest
from cluster import Office, RawClient
from conftest import BUILD, CERTIFICATES, PLAYGROUND, tellask, wait_until

HEADER = struct.Struct(">cBQQQ")


@pytest.fixture
def office(tmp_path):
    made = Office(tmp_path)
    yield made
    made.close()


def assert_sums(url):
    done = tellask("call", url, "sum", "1", "2")
    assert (done.returncode, done.stdout) == (0, "3\n"), done.stderr


def assert_refused(url, cause, secret="hush"):
    """Neither an instance nor a caller gets in, and both say why."""
    instance = subprocess.run([PLAYGROUND, url], capture_output=True, text=True, timeout=60)
    caller = tellask("call", url, "sum", "1", "2")
    assert (instance.returncode, instance.stdout, caller.returncode) == (1, "", 3)
    for said in (instance.stderr, caller.stderr):
        assert cause in said and secret not in said


class Sieve:
    """Stands before a server, and drops some of the messages that clients publish."""

    def __init__(self, server, share):
        self.server, self.share, self.dropped = server, share, 0
        self.dice = random.Random(1)
        self.acceptor = socket.create_server(("127.0.0.1", 0))
        self.url = f"nats://127.0.0.1:{self.acceptor.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                near = self.acceptor.accept()[0]
                far = socket.create_connection((self.server.host, self.server.port))
                for link in (near, far):
                    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self.sift, args=(near, far), daemon=True).start()
                threading.Thread(target=self.copy, args=(far, near), daemon=True).start()

    def copy(self, source, target):
        with suppress(OSError), source:
            while piece := source.recv(1 << 16):
                target.sendall(piece)

    def sift(self, source, target):
        with suppress(OSError), source, source.makefile("rb") as lines:
            while line := lines.readline():
                payload = lines.read(int(line.split()[-1]) + 2) if line.startswith(b"PUB") else b""
                if payload and self.dice.random() < self.share:
                    self.dropped += 1
                else:
                    target.sendall(line + payload)
            target.shutdown(socket.SHUT_RDWR)


def test_messages_that_nats_drops_are_sent_again_and_run_once(nats, office):
    sieve = Sieve(nats(), 0.04)
    with sieve.acceptor:
        office.hire(f"{sieve.url}/clerks")
        office.call(f"{sieve.url}/clerks")
        wait_until(lambda: office.flow() and sieve.dropped >= 40, 90)
        sieve.share = 0
        [letters] = office.audit()
    assert office.missed(0, letters) == [] and set(office.runs.values()) == {1}


def test_a_last_message_that_is_dropped_is_found_by_a_probe(nats, serve):
    sieve = Sieve(nats(), 0)
    with sieve.acceptor:
        url = serve(f"{sieve.url}/play").url
        with subprocess.Popen([BUILD / "tellask", "call", url, "sleep", "1500"]) as caller:
            with RawClient(sieve.server) as spy:
                spy.subscribe("_INBOX.>")
                while spy.receive()[2][:1] != b"P":
                    pass
            sieve.share = 1
            wait_until(lambda: sieve.dropped >= 8)
            sieve.share = 0
            assert caller.wait(30) == 0


def test_a_spore_runs_at_the_instance(nats, serve):
    url = serve(f"{nats().url}/play").url
    assert (
        tellask("call", url, "with_person", "Heinz", "emit((...).salaries[2])").stdout == "5000\n"
    )


def test_a_list_may_begin_with_dead_servers(nats, serve):
    address = nats().address
    serve(f"nats://127.0.0.1:1,{address}/play")
    assert_sums(f"nats://127.0.0.1:1/play,nats://[::1]:1/play, nats://{address}/play")


def test_lame_duck_moves_an_instance_to_a_server_that_it_has_only_heard_of(nats, serve):
    first = nats(joins=[])
    instance = serve(f"{first.url}/play")
    second = nats(joins=[first])
    first.process.send_signal(signal.SIGUSR2)
    wait_until(lambda: f"is served through {second.address}" in instance.log)
    assert "about to shut down" in instance.log
    assert_sums(f"{second.url}/play")


def test_an_instance_leaves_a_lame_duck_once_it_hears_of_another_server(nats, serve):
    first = nats('lame_duck_grace_period: "100s"', joins=[])
    instance = serve(f"{first.url}/play")
    with RawClient(first, ',"protocol":1') as witness:
        witness.subscribe("nothing")
        first.process.send_signal(signal.SIGUSR2)
        while '"ldm":true' not in witness.receive():
            pass
    second = nats(joins=[first])
    wait_until(lambda: f"is served through {second.address}" in instance.log)
    assert "about to shut down" in instance.log


def test_lame_duck_behind_nat_loses_no_ask(nats, office):
    # What the servers advertise takes connections, and never answers.
    with socket.create_server(("127.0.0.1", 0)) as void:
        config = f'client_advertise: "127.0.0.1:{void.getsockname()[1]}"'
        first = nats(config, joins=[])
        second = nats(config, joins=[first])
        balancer = Sieve(first, 0)
        with balancer.acceptor:
            clerk = office.hire(f"{balancer.url}/clerks")
            office.call(f"{second.url}/clerks")
            office.flow()
            balancer.server = second
            first.process.send_signal(signal.SIGUSR2)
            wait_until(lambda: "is served through" in clerk.log)
            office.flow()
            [letters] = office.audit()
        void.setblocking(False)
        with pytest.raises(BlockingIOError):
            void.accept()
    assert office.missed(0, letters) == []


@pytest.mark.parametrize("role", ["instance", "gateway"])
def test_health_follows_the_connection(nats, serve, role):
    server = nats()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        monitor = f"http://127.0.0.1:{probe.getsockname()[1]}"
    service, env = f"{server.url}/play", {"TELLASK_METRICS": monitor}
    if role == "instance":
        serve(service, env=env)
    else:
        serve("tcp://127.0.0.1:0", program=[BUILD / "tellask", "gateway", service], env=env)

    def health():
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(monitor + "/health", timeout=20).status
        except urllib.error.HTTPError as refusal:
            return refusal.code

    wait_until(lambda: health() == 200)
    server.kill()
    wait_until(lambda: health() == 503)
    server.start()
    wait_until(lambda: health() == 200)


def test_what_is_no_nats_server_is_named(serve):
    port = serve("http://127.0.0.1:0/api").url.split(":")[2].split("/")[0]
    done = tellask("call", f"nats://127.0.0.1:{port}/play", "sum", "1", "2")
    assert done.returncode == 3 and "is it a NATS server?" in done.stderr


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("bob:12/hush?hush@127.0.0.1:1/play", "needs a percent escape"),
        ("127.0.0.1:1/play?pass=hush", 'there is no option "pass"'),
        ("127.0.0.1:1/play?creds=bob:hush", "the file that creds= names"),
        ("127.0.0.1:1/play?creds=hush", "the file that creds= names"),
    ],
)
def test_a_login_in_the_wrong_place_is_not_shown(rest, cause):
    url = f"nats://{rest}"
    for words in ["call", url, "total"], ["call", f"{url}&route=all", "total"], ["services", url]:
        said = tellask(*words).stderr
        assert cause in said and "hush" not in said
    done = subprocess.run([PLAYGROUND, url], capture_output=True, text=True, timeout=20)
    assert cause in done.stderr and "hush" not in done.stderr


# Logins.


class NKey:
    """Of the kind O, A or U. OpenSSL does its arithmetic."""

    def __init__(self, kind, folder):
        self.file = folder / f"{kind}{random.getrandbits(64)}.der"
        secret = random.randbytes(32)
        self.file.write_bytes(bytes.fromhex("302e020100300506032b657004220420") + secret)
        prefix = (ord(kind) - ord("A")) << 3
        public = self.openssl(
            "pkey", "-inform", "DER", "-in", self.file, "-pubout", "-outform", "DER"
        )
        self.public = self.spell(bytes([prefix]) + public[-32:])
        self.seed = self.spell(bytes([18 << 3 | prefix >> 5, (prefix & 31) << 3]) + secret)

    def openssl(self, *words):
        return subprocess.check_output(["openssl", *words])

    def spell(self, raw):
        return (
            base64.b32encode(raw + struct.pack("<H", binascii.crc_hqx(raw, 0))).decode().rstrip("=")
        )

    def issue(self, subject, kind, **claims):
        def encode(raw):
            return base64.urlsafe_b64encode(raw).decode().rstrip("=")

        body = {"jti": kind, "iat": 1, "iss": self.public, "sub": subject.public, "name": kind}
        parts = [
            {"typ": "JWT", "alg": "ed25519-nkey"},
            body | {"nats": {"type": kind, "version": 2} | claims},
        ]
        signed = self.file.with_suffix(".txt")
        signed.write_text(".".join(encode(json.dumps(part).encode()) for part in parts))
        signature = self.openssl(
            "pkeyutl", "-sign", "-rawin", "-keyform", "DER", "-inkey", self.file, "-in", signed
        )
        return f"{signed.read_text()}.{encode(signature)}"


def creds_url(server, folder, text, encoding="utf-8"):
    file = folder / f"{random.getrandbits(64)}.creds"
    file.write_bytes(text.encode(encoding))
    return f"{server.url}/play?creds={file}"


@pytest.mark.parametrize(
    ("config", "in_file", "in_url"),
    [
        ('token: "hush!"', "hush!", "hush!"),
        (
            'user: ada, password: "hush @/:,?\\"é"',
            'ada:hush @/:,?"é',
            "ada:hush%20%40%2F:%2C%3F%22%C3%A9",
        ),
    ],
)
def test_a_token_or_a_password(nats, serve, tmp_path, config, in_file, in_url):
    server = nats(f"authorization {{ {config} }}")
    instance = serve(f"nats://{in_url}@{server.address}/play")
    assert instance.url == f"{server.url}/play"
    assert_sums(creds_url(server, tmp_path, f"\ufeff{in_file}\r\n"))
    assert_refused(f"nats://{in_url}x@{server.address}/play", "Authorization Violation")
    assert_refused(f"{server.url}/play", "check the login, or creds=FILE")
    assert_refused(creds_url(server, tmp_path, in_file, "utf-16"), "UTF-16")
    assert_refused(creds_url(server, tmp_path, " \n"), "it is empty")
    assert_refused(f"{server.url}/play?creds={tmp_path}/none", "No such file")


def test_an_nkey(nats, serve, tmp_path):
    key, other, account = NKey("U", tmp_path), NKey("U", tmp_path), NKey("A", tmp_path)
    server = nats(f"authorization {{ users: [{{nkey: {key.public}}}] }}")
    serve(creds_url(server, tmp_path, key.seed))
    assert_sums(creds_url(server, tmp_path, key.seed + " \r\n"))
    damaged = key.seed[:20] + ("A" if key.seed[20] != "A" else "B") + key.seed[21:]
    for seed, cause in [
        (other.seed, "Authorization Violation"),
        (account.seed, "not a user's"),
        (damaged, "checksum"),
        (key.seed[:-2], "needs 58 letters"),
    ]:
        assert_refused(creds_url(server, tmp_path, seed), cause, seed[3:19])


def test_a_jwt(nats, serve, tmp_path):
    operator, account, user, other = (NKey(kind, tmp_path) for kind in "OAUU")
    endless = {"subs": -1, "data": -1, "payload": -1}
    claims = operator.issue(account, "account", limits=endless | {"conn": -1, "wildcards": True})
    server = nats(
        f'operator: "{operator.issue(operator, "operator")}"\nresolver: MEMORY\n'
        f'resolver_preload: {{ {account.public}: "{claims}" }}'
    )

    def creds(seed):
        return creds_url(
            server,
            tmp_path,
            f"-----BEGIN NATS USER JWT-----\r\n{account.issue(user, 'user', **endless)}\r\n"
            "------END NATS USER JWT------\r\n\r\n*** Keep the SEED below to yourself. ***\r\n"
            f"-----BEGIN USER NKEY SEED-----\r\n{seed}\r\n------END USER NKEY SEED------\r\n",
        )

    serve(creds(user.seed))
    assert_sums(creds(user.seed))
    assert_refused(creds(other.seed), "Authorization Violation", other.seed[3:19])
    assert_refused(creds(""), "no NKey seed", "eyJ")


def test_credentials_are_read_again_for_a_new_connection(nats, serve, tmp_path):
    server = nats("authorization { token: one }")
    (tmp_path / "creds").write_text("one")
    instance = serve(f"{server.url}/play?creds={tmp_path}/creds")
    server.kill()
    server.config = "authorization { token: two }"
    server.start()
    wait_until(lambda: "authentication error" in server.log)
    (tmp_path / "creds").write_text("two")
    wait_until(lambda: "is served through" in instance.log)
    assert_sums(f"nats://two@{server.address}/play")


def tls_config(name, more=""):
    files = f'cert_file: "{CERTIFICATES}/{name}.pem", key_file: "{CERTIFICATES}/{name}.key"'
    return f"tls {{ {files}, {more} }}\nauthorization {{ token: hush }}"


def test_tls(nats, serve):
    server = nats(tls_config("server"))
    url = f"nats://hush@localhost:{server.port}/play"
    serve(f"{url}?ca={CERTIFICATES}/ca.pem")
    assert_sums(f"{url}?ca={CERTIFICATES}/ca.pem")
    der = subprocess.check_output(
        ["openssl", "x509", "-in", CERTIFICATES / "server.pem", "-outform", "DER"]
    )
    assert_sums(f"{url}?pin={hashlib.sha256(der).hexdigest()}")
    trusting = tellask(
        "call", url, "count", "20000", env={"SSL_CERT_FILE": CERTIFICATES / "ca.pem"}
    )
    assert trusting.stdout.split() == [str(n) for n in range(20000)]
    assert_refused(url, "certificate")
    elsewhere = nats(tls_config("elsewhere"))
    assert_refused(f"nats://hush@{elsewhere.address}/play?ca={CERTIFICATES}/ca.pem", "certificate")


def test_a_clients_certificate(nats, serve):
    server = nats(tls_config("server", f'ca_file: "{CERTIFICATES}/ca.pem", verify: true'))
    url = f"nats://hush@{server.address}/play?ca={CERTIFICATES}/ca.pem"
    serve(f"{url}&cert={CERTIFICATES}/ada.pem&key={CERTIFICATES}/ada.key")
    assert_sums(f"{url}&cert={CERTIFICATES}/bob.pem&key={CERTIFICATES}/bob.key")
    assert_refused(url, "certificate")


def test_a_login_is_not_sent_to_a_server_without_the_tls_asked_for(nats):
    server = nats("trace: true\nauthorization { token: hush }")
    assert_refused(f"nats://hush@{server.address}/play?tls=on", "offers no TLS")
    assert "CONNECT" not in server.log


# Strangers.


def test_the_permissions_in_the_manual_are_enough_and_a_refusal_is_named(nats, serve):
    users = {
        "instance": (
            [
                "in.instance.>",
                "tellask.svc.play",
                "tellask.inst.play.*",
                "tellask.who",
                "tellask.who.play",
            ],
            ["in.caller.>", "tellask.news.play"],
        ),
        "caller": (
            ["in.caller.>", "tellask.news.play"],
            ["in.instance.>", "tellask.svc.play", "tellask.inst.play.*", "tellask.who.play"],
        ),
    }
    listed = [
        {"user": name, "password": "hush", "permissions": {"subscribe": hears, "publish": says}}
        for name, (hears, says) in users.items()
    ]
    server = nats(f"authorization {{ users: {json.dumps(listed)} }}")
    instance = serve(f"nats://instance:hush@{server.address}/play?inbox=in.instance")
    assert_sums(f"nats://caller:hush@{server.address}/play?inbox=in.caller")
    assert_sums(f"nats://caller:hush@{server.address}/play?inbox=in.caller&route=key")
    assert instance.log_without_slow_turns == ""
    assert_refused(
        f"nats://caller:hush@{server.address}/other?inbox=in.caller", "tellask.svc.other"
    )
    assert_refused(f"nats://caller:hush@{server.address}/play", "?inbox= chooses")

    # The instance may not answer this one, and the server's complaint names the secret subject.
    with RawClient(server, ',"user":"caller","pass":"hush"') as raw:
        raw.publish("tellask.svc.play", "in.other." + "5e" * 16, HEADER.pack(b"O", 0, 1, 0, 0))
        wait_until(lambda: "Permissions Violation" in instance.log)
    assert "5e5e" not in instance.log


@pytest.mark.parametrize("subject", ["tellask.svc.play", "_INBOX.>", ">"])
def test_an_instance_serves_again_when_a_permission_is_given_back(nats, serve, subject):
    def users(*denied):
        permissions = {"subscribe": {"deny": ["nothing", *denied]}}
        listed = [{"user": "ada", "password": "hush", "permissions": permissions}]
        return f"authorization {{ users: {json.dumps(listed)} }}"

    def reload(config):
        (server.folder / "nats.conf").write_text(f'listen: "{server.host}:-1"\n{config}')
        server.process.send_signal(signal.SIGHUP)

    server = nats(users())
    url = f"nats://ada:hush@{server.address}/play"
    instance = serve(url)
    reload(users(subject))
    wait_until(lambda: "is not served" in instance.log)
    wait_until(lambda: server.log.count("Subscription Violation") >= 2)
    assert "is served through" not in instance.log
    reload(users())
    wait_until(lambda: "is served through" in instance.log)
    assert_sums(url)
    assert_sums(f"{url}?route=key")
    assert "lost the NATS server" not in instance.log


class Tunnel:
    """Written from docs/protocol.md."""

    def __init__(self, raw, inbox):
        self.raw, self.inbox = raw, inbox
        self.sent = self.received = 0
        raw.subscribe(inbox)
        raw.publish("tellask.svc.play", inbox, HEADER.pack(b"O", 0, 1, 0, 0))
        _, self.peer, accept = raw.receive()
        assert accept[:1] == b"A"

    def send(self, data):
        self.raw.publish(
            self.peer, self.inbox, HEADER.pack(b"D", 0, self.sent, self.received, 1 << 20) + data
        )
        self.sent += len(data)

    def receive(self):
        """The kind and the bytes of the next message that is a reset or has bytes."""
        while True:
            subject, _, message = self.raw.receive()
            if subject == self.inbox and (message[:1] == b"R" or len(message) > HEADER.size):
                self.received += len(message) - HEADER.size
                return message[:1], message[HEADER.size :]

    def ask(self, method, *arguments):
        self.send(msgpack.packb([0, 0, method, arguments]))
        return msgpack.unpackb(self.receive()[1])[3]


def test_a_near_guess_enters_no_tunnel_and_resumes_no_channel(nats, serve):
    server = nats()
    serve(f"{server.url}/play")
    with RawClient(server) as owner, RawClient(server) as stranger:
        tunnel = Tunnel(owner, "owner.1")
        assert tunnel.ask("total") == 0
        prefix, secret = tunnel.peer.rsplit(".", 1)
        own = Tunnel(stranger, "stranger.1")
        assert len(secret) == 32 and own.peer.startswith(prefix)
        assert sum(a == b for a, b in zip(secret, own.peer[-32:], strict=True)) < 16

        def changed(text, at):
            return text[:at] + ("0" if text[at] != "0" else "1") + text[at + 1 :]

        call = HEADER.pack(b"D", 0, tunnel.sent, 0, 1 << 20) + msgpack.packb([2, "add", [1, 1]])
        for at in range(32):
            stranger.publish(f"{prefix}.{changed(secret, at)}", own.inbox, call)
            assert own.receive() == (b"R", b"")
        for wildcard in ("*", ">"):
            stranger.publish(f"{prefix}.{wildcard}", own.inbox, call)
        assert own.ask("total") == tunnel.ask("total") == 0

        key = Tunnel(owner, "owner.2").ask("rpc.hello", {"tellask": 1, "resume_ms": 30000})[
            "channel"
        ]
        terms = {
            "tellask": 1,
            "resume_ms": 30000,
            "attempt": 1,
            "channel": changed(key, len(key) - 1),
        }
        answer = Tunnel(stranger, "stranger.2").ask("rpc.hello", terms)
        assert answer["attempt"] == 0 and "does not know it" in answer["lost"]


def test_a_peer_that_breaks_the_tunnels_rules_loses_only_its_tunnel(nats, serve):
    server = nats()
    instance = serve(f"{server.url}/play")
    with RawClient(server) as raw:
        greedy, gappy = Tunnel(raw, "raw.1"), Tunnel(raw, "raw.2")
        greedy.send(b"\x94" + bytes(8192))
        assert greedy.receive()[0] == b"R"
        gappy.sent = 1
        gappy.send(b"\x94")
        assert gappy.receive()[0] == b"R"
        dice = random.Random(1)
        for size in range(60):
            for subject in ("tellask.svc.play", "tellask.who"):
                raw.publish(subject, dice.choice(["", "a.*", "raw.9"]), dice.randbytes(size))
    assert_sums(instance.url)


def test_tunnels_that_never_begin_keep_nobody_out(nats, serve):
    server = nats()
    serve(f"{server.url}/play")
    with RawClient(server) as flooder, RawClient(server) as raw:
        flooder.subscribe("flood")
        for _ in range(6000):
            flooder.publish("tellask.svc.play", "flood", HEADER.pack(b"O", 0, 1, 0, 0))
        ends = [flooder.receive()[1] for _ in range(6000)]
        tunnel = Tunnel(raw, "raw.1")
        assert tunnel.ask("sum", 1, 2) == 3
        raw.publish(ends[0], tunnel.inbox, HEADER.pack(b"P", 0, 0, 0, 0))
        assert tunnel.receive()[0] == b"R"


def test_credit_that_lies_unused_is_taken_back(nats, serve):
    server = nats()
    serve(f"{server.url}/play")
    with RawClient(server) as raw:
        tunnel = Tunnel(raw, "raw.1")
        call = msgpack.packb([2, "echo", ["x" * 8180]])
        raw.publish(tunnel.peer, tunnel.inbox, HEADER.pack(b"D", 4, 0, 0, 8192) + call)
        steps = []
        while not steps or steps[-1] > 8192:
            _, _, _, received, limit = HEADER.unpack(raw.receive()[2])
            steps.append(limit - received)
    assert (steps[0], steps[-1]) == (32768, 8192)


def test_any_nats_client_can_ask_who_is_there(nats, serve):
    server = nats()
    with RawClient(server) as raw:
        raw.subscribe("tellask.news.play")
        serve(f"{server.url}/play")
        news = json.loads(raw.receive()[2])
        raw.subscribe("me")
        raw.publish("tellask.who", "me", b"")
        assert json.loads(raw.receive()[2]) == news
    assert set(news) == {"service", "id", "interface", "host", "started", "channels"}
    assert (news["service"], news["interface"], len(news["id"])) == ("play", "playground", 16)
