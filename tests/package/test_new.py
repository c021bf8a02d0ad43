"""tellask new: its project builds, passes its test, works in a browser and makes an image."""

import resource
import signal
import subprocess

import pytest
from conftest import BUILD, ROOT, tellask
from images import last_stage, serving, unpack
from outside import cmake, install, run
from sites import get


def test_the_project_works(serve, tmp_path):
    source = tmp_path / "my projects" / "my-app"
    source.parent.mkdir()
    assert tellask("new", f"{source}/").returncode == 0
    build = cmake(
        source, f"-DCMAKE_PREFIX_PATH={install(tmp_path / 'prefix')}", "-DCMAKE_C_FLAGS=-Werror"
    )
    assert "100% tests passed" in run("ctest", "--test-dir", build)

    assert "--develop" in run(build / "server", "--help")
    for words in (["--developp"], ["http://127.0.0.1:0/", "http://127.0.0.1:0/"]):
        done = subprocess.run([build / "server", *words], capture_output=True, text=True)
        assert done.returncode == 2 and f"unexpected argument: {words[-1]}\nusage:" in done.stderr
    run("node", ROOT / "js/test/starter.js", build / "server", source)

    # The next build notices a file that has come, and one that has gone.
    for is_there in (True, False):
        note = source / "web/note.txt"
        note.write_text("kept") if is_there else note.unlink()
        run("cmake", "--build", build)
        env = {"TELLASK_STORE": "memory:"}
        url = serve("http://127.0.0.1:0/", program=build / "server", env=env).url.rstrip("/")
        assert get(url + "/note.txt").status == (200 if is_there else 404)

    # A second server in one folder is refused, and says why.
    serve("http://127.0.0.1:0/", program=build / "server", cwd=source)
    words = [build / "server", "http://127.0.0.1:0/"]
    done = subprocess.run(words, cwd=source, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "server.db" in done.stderr and "in use" in done.stderr

    done = subprocess.run(["cmake", build, "-DTELLASK_STATIC=ON"], capture_output=True, text=True)
    assert done.returncode != 0 and "use a new folder" in done.stderr


def test_the_project_makes_an_image_as_its_containerfile_does(tmp_path):
    assert tellask("new", tmp_path / "test").returncode == 0
    prefix = install(tmp_path / "prefix", BUILD / "static")
    build = cmake(tmp_path / "test", f"-DCMAKE_PREFIX_PATH={prefix}", "-DTELLASK_STATIC=ON")
    settings = last_stage(tmp_path / "test/Containerfile")
    run(ROOT / "scripts/image", "--output", tmp_path / "image", build / "server", *settings["Cmd"])
    image = unpack(tmp_path / "image", tmp_path / "root")
    image.config["Env"].append("STATE_DIRECTORY=/data")
    assert image.config | {"ExposedPorts": {"8080/tcp": {}}, "Volumes": {"/data": {}}} == settings

    # The second container finds the first one's entry in the volume.
    volume = tmp_path / "volume"
    volume.mkdir()
    for number in (1, 2):
        with serving(image, "http://127.0.0.1:0", options=["--bind", volume, "/data"]) as url:
            assert tellask("call", url.rstrip("/") + "/api", "sign", "Ada").stdout == f"{number}\n"


@pytest.mark.parametrize("name", ["", ".", "/", "My App", "2nd", "a-", "$(id)", "é", "a" * 65])
def test_a_bad_name_is_refused(tmp_path, name):
    done = tellask("new", name, cwd=tmp_path)
    assert done.returncode == 2 and "cannot name a project" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_nothing_is_overwritten_or_left_half_written(tmp_path):
    (tmp_path / "used").mkdir()
    for name in ("used/main.c", "file"):
        (tmp_path / name).write_text("mine")
        done = tellask("new", name.partition("/")[0], cwd=tmp_path)
        assert done.returncode == 1 and "is not an empty folder" in done.stderr
        assert (tmp_path / name).read_text() == "mine"

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = tellask("new", "app", cwd=tmp_path, preexec_fn=fill_the_disk)
    assert done.returncode == 1 and "cannot write app/CMakeLists.txt" in done.stderr
    assert not (tmp_path / "app").exists()
