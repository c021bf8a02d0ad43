"""The images of scripts/image, which has been run for the demo."""

import json
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, tellask
from images import command, last_stage, serving, unpack
from outside import needed, run

IMAGE = ROOT / "scripts/image"
ROOTS = "etc/ssl/certs/ca-certificates.crt"


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    return unpack(BUILD / "image", tmp_path_factory.mktemp("cloud") / "root")


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    run(ROOT / "tests/certificates.sh", folder)
    return folder


def test_it_holds_three_files_and_is_small(cloud):
    files = {
        str(path.relative_to(cloud.root)) for path in cloud.root.rglob("*") if not path.is_dir()
    }
    assert files == {"app", "etc/hosts", ROOTS}
    assert needed(cloud.root / "app") == []

    # Most of it is OpenSSL and SQLite. Debian 13's OpenSSL is larger than Debian 12's.
    assert cloud.size <= (4_900_000 if ssl.OPENSSL_VERSION_INFO < (3, 1) else 5_900_000)
    assert str(ROOT).encode() not in (cloud.root / "app").read_bytes()

    packaged = [Path(line) for line in run("dpkg", "-L", "ca-certificates").splitlines()]
    wanted = "".join(
        path.read_text() + "\n" for path in sorted(packaged, key=str) if path.match("mozilla/*.crt")
    )
    assert (cloud.root / ROOTS).read_text().split() == wanted.split() != []


def test_the_containerfile_says_the_same(cloud):
    assert last_stage(ROOT / "Containerfile") == cloud.config


def test_it_serves_tls_as_process_1_and_ends_on_sigterm(cloud, keys):
    listener = "https://localhost:0/?cert=/keys/server.pem&key=/keys/server.key"
    with serving(cloud, listener, mounts={"/keys": keys}) as url:
        api = url.rstrip("/") + "/api"
        done = tellask("call", api, "login", "ada", "--ca", keys / "ca.pem")
        assert api.startswith("https://localhost:") and done.returncode == 0, done.stderr


def votes_left_after_a_vote(url, session):
    def call(*words):
        done = tellask("call", url.rstrip("/") + "/api", *words, "--session", session)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return call(f"{call('login', 'ada')['$actor']}.vote", "agile")["votes_left"]


@pytest.mark.parametrize(("has_volume", "wanted"), [(False, [29, 29]), (True, [29, 28])])
def test_it_needs_nothing_writable_and_keeps_votes_in_a_volume(cloud, tmp_path, has_volume, wanted):
    volume = ["--bind", tmp_path, "/data", "--setenv", "TELLASK_STORE", "sqlite:/data/cloud.db"]
    left = []
    for run_number in range(2):
        with serving(cloud, "http://127.0.0.1:0/", options=volume if has_volume else []) as url:
            left.append(votes_left_after_a_vote(url, tmp_path / f"session{run_number}"))
    assert left == wanted


def test_a_users_program_finds_a_host_by_name_and_trusts_the_images_roots(serve, keys, tmp_path):
    server = serve(f"tls://127.0.0.1:0?cert={keys}/elsewhere.pem&key={keys}/elsewhere.key")
    url = server.url.replace("127.0.0.1", "elsewhere.example")
    run(
        IMAGE,
        "--output",
        "image",
        BUILD / "static/tellask",
        "call",
        url,
        "sum",
        "-1",
        "43",
        cwd=tmp_path,
    )
    image = unpack(tmp_path / "image", tmp_path / "root")
    assert image.config["Env"] == [f"SSL_CERT_FILE=/{ROOTS}"]  # its data is not put in memory

    # An engine adds hosts, and an operator authorities, in this way.
    hosts, roots = tmp_path / "hosts", tmp_path / "roots"
    hosts.write_text((image.root / "etc/hosts").read_text() + "127.0.0.1 elsewhere.example\n")
    roots.write_text((image.root / ROOTS).read_text() + (keys / "ca.pem").read_text())
    assert run(*command(image, mounts={"/etc/hosts": hosts, f"/{ROOTS}": roots})) == "42\n"
    done = subprocess.run(
        command(image, mounts={"/etc/hosts": hosts}), capture_output=True, text=True
    )
    assert done.returncode == 3 and "certificate" in done.stderr


def test_the_digest_depends_on_the_files_alone(tmp_path):
    first = shutil.copy(BUILD / "static/examples/cloud", tmp_path / "first")
    second = shutil.copy(first, tmp_path / "other name")
    second.chmod(0o700)
    digests = []
    for program, word, options in (
        (first, "a", {}),
        (second, "a", {"umask": 0o77, "env": {"TZ": "Asia/Tokyo"}}),
        (first, "b", {}),
    ):
        said = run(IMAGE, "--output", tmp_path / "image", program, word, **options)
        digests.append(said.split()[1])
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    ("program", "said"),
    [
        (BUILD / "tellask", "needs shared libraries"),
        (IMAGE, "not a compiled program"),
        ("/absent", "not a compiled"),
    ],
    ids=range(3),
)
def test_a_program_that_could_not_run_is_refused(tmp_path, program, said):
    done = subprocess.run(
        [IMAGE, "--output", tmp_path / "image", program], capture_output=True, text=True
    )
    assert done.returncode == 1 and said in done.stderr and not (tmp_path / "image").exists()


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "index.json").write_text("mine")
    done = subprocess.run([IMAGE, "--output", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and (tmp_path / "index.json").read_text() == "mine"
