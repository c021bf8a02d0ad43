"""TLS, against Python's ssl, curl and the command."""

import hashlib
import shutil
import ssl
import subprocess
import time

import pytest
import wire
from conftest import CERTIFICATES, PLAYGROUND, tellask
from test_http import eventually
from web import rpc

CA = CERTIFICATES / "ca.pem"


def as_(name, folder=CERTIFICATES):
    return f"cert={folder}/{name}.pem&key={folder}/{name}.key"


def shake_hands(url, version=ssl.TLSVersion.TLSv1_3):
    context = ssl.create_default_context(cafile=CA)
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = version
    return context.wrap_socket(wire.connect(url), server_hostname="localhost")


def subject(url):
    with shake_hands(url) as link:
        return link.getpeercert()["subject"][0][0][1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_versions(serve):
    url = serve("tls://127.0.0.1:0?" + as_("server")).url
    assert "cert" not in url
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        with shake_hands(url, version) as link:
            link.sendall(rpc("sum", 1, 2))
            assert b'"result":3' in link.recv(100)
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        shake_hands(url, ssl.TLSVersion.TLSv1_1)


@pytest.mark.parametrize("scheme", ["tls", "https"])
def test_the_chain_and_the_name_are_checked_unless_a_pin_is(serve, scheme):
    good, elsewhere, own = serve(
        *(f"{scheme}://localhost:0?{as_(name)}" for name in ["server", "elsewhere", "own"])
    ).urls
    pin = hashlib.sha256(ssl.PEM_cert_to_DER_cert((CERTIFICATES / "own.pem").read_text())).digest()
    for url, words, problem in [
        (good, ["--ca", CA], None),
        (good.replace("localhost", "127.0.0.1"), ["--ca", CA], None),
        (own, ["--pin", pin.hex(":").upper()], None),
        (good, [], "unable to get local issuer"),
        (own, ["--ca", CA], "self-signed"),
        (elsewhere, ["--ca", CA], "hostname mismatch"),
        (elsewhere.replace("localhost", "127.0.0.1"), ["--ca", CA], "IP address mismatch"),
        (good, ["--pin", pin.hex()], "not the one that is pinned"),
    ]:
        done = tellask("call", url, "sum", "1", "2", *words)
        assert (done.returncode, done.stdout) == ((3, "") if problem else (0, "3\n")), done.stderr
        assert (problem or "") in done.stderr
    for words in [["--pin", "abc"], ["--ca", "absent.pem"]]:
        assert tellask("call", good, "sum", "1", "2", *words).returncode == 2


def test_a_handler_sees_the_clients_certificate(club):
    def certificate(url, name=None):
        own = [f"--{o}={CERTIFICATES}/{name}.{e}" for o, e in [("cert", "pem"), ("key", "key")]]
        done = tellask("call", url, "certificate", "--ca", CA, *(own if name else []))
        return done.stdout.strip() or done.returncode

    url = club(f"?{as_('server')}&ca={CA}", "https").url
    for query in ["", "?transport=poll", "?transport=post"]:
        assert certificate(url + query, "ada") == '"CN=ada,O=Acme"'
    assert certificate(url) == certificate(url, "own") == 3
    url = club(f"?{as_('server')}&ca={CA}&client_cert=optional", "https").url
    assert [certificate(url, name) for name in (None, "bob", "own")] == ['""', '"CN=bob,O=Acme"', 3]


def issue_for_seconds(folder, seconds):
    """Makes brief.pem and brief.key, and gives the time at which they expire."""
    end = int(time.time()) + seconds
    (folder / "index").touch()
    (folder / "ca.conf").write_text(
        "[ca]\ndefault_ca=own\n[own]\ndatabase=index\nnew_certs_dir=.\nrand_serial=yes\n"
        "default_md=sha256\npolicy=any\n[any]\ncommonName=supplied\n"
    )
    shutil.copy(CERTIFICATES / "ada.key", folder / "brief.key")
    request = ["req", "-new", "-key", "brief.key", "-subj", "/CN=brief", "-out", "brief.csr"]
    sign = ["ca", "-batch", "-config", "ca.conf", "-cert", CA, "-keyfile", CERTIFICATES / "ca.key"]
    sign += ["-in", "brief.csr", "-out", "brief.pem"]
    sign += ["-enddate", time.strftime("%y%m%d%H%M%SZ", time.gmtime(end))]
    for words in (request, sign):
        subprocess.run(["openssl", *words], cwd=folder, check=True, capture_output=True)
    return end


def test_an_expired_certificate_does_not_get_in_by_resuming_its_session(serve, tmp_path):
    url = serve(f"tls://127.0.0.1:0?{as_('server')}&ca={CA}").url
    end = issue_for_seconds(tmp_path, 8)

    def call(context, session=None):
        link = wire.connect(url)
        with context.wrap_socket(link, server_hostname="localhost", session=session) as secured:
            secured.sendall(rpc("sum", 1, 2))
            assert b'"result":3' in secured.recv(100)
            return secured.session

    sessions = []
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        context = ssl.create_default_context(cafile=CA)
        context.minimum_version = context.maximum_version = version
        context.load_cert_chain(tmp_path / "brief.pem", tmp_path / "brief.key")
        sessions.append((context, call(context)))
    eventually(lambda: time.time() > end + 1)
    for context, session in sessions:
        with pytest.raises(ssl.SSLError, match="CERTIFICATE_EXPIRED"):
            call(context, session)


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_a_missing_client_certificate_is_final(version):
    command = ["openssl", "s_server", "-accept", "127.0.0.1:0", version, "-Verify", "1"]
    command += ["-cert", CERTIFICATES / "server.pem", "-key", CERTIFICATES / "server.key"]
    command += ["-CAfile", CA]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as server:
        address = next(line for line in server.stdout if line.startswith("ACCEPT")).split()[1]
        done = tellask("call", f"tls://{address}", "sum", "1", "2", "--ca", CA)
        server.kill()
        assert done.returncode == 3 and "alert" in done.stderr
        assert server.stderr.read().count("peer did not return a certificate") <= 2


def test_curl_gets_a_secure_cookie(serve):
    url = serve("https://localhost:0/?" + as_("server")).url
    command = ["curl", "-si", "--cacert", CA, "--json", rpc("login", "ada"), url]
    text = subprocess.check_output(command, text=True)
    assert "Set-Cookie: __Host-tellask_session=" in text and "; Secure" in text


def test_certificates_reload_and_a_broken_one_is_not_used(serve, tmp_path):
    def install(name, ending):
        shutil.copy(CERTIFICATES / f"{name}.{ending}", tmp_path / f"live.{ending}")

    install("server", "pem")
    install("server", "key")
    server = serve("tls://127.0.0.1:0?" + as_("live", tmp_path))
    with shake_hands(server.url) as old:
        install("renewed", "pem")
        eventually(lambda: "stays in use" in server.log)
        assert subject(server.url) == "server"
        install("renewed", "key")
        eventually(lambda: subject(server.url) == "renewed")
        old.sendall(rpc("sum", 1, 2))
        assert b'"result":3' in old.recv(100)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ("", "it needs ?cert=FILE"),
        ("cert=absent.pem", "cert=absent.pem: No such file"),
        (f"cert={CERTIFICATES}/server.pem&key={CERTIFICATES}/ada.key", "key values mismatch"),
        (as_("server") + "&client_cert=required", "needs ca=FILE"),
    ],
    ids=range(4),
)
def test_a_listener_says_what_its_certificate_lacks(options, problem):
    done = subprocess.run([PLAYGROUND, "tls://:0?" + options], capture_output=True, text=True)
    assert done.returncode == 1 and problem in done.stderr
