"""tellask store. Python's sqlite3 stands for a service, and goes by docs/formats.md alone."""

import base64
import fcntl
import json
import os
import pty
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress

import msgpack
import pytest
from conftest import BUILD, ROOT, tellask

SAMPLE = (ROOT / "tests/compat/stored/store-1.jsonl").read_text()
LINES = SAMPLE.splitlines(keepends=True)
STORE = [BUILD / "tellask", "store"]


def done(*words, **options):
    result = tellask("store", *words, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def refused(*words, status=1, **options):
    result = tellask("store", *words, **options)
    assert result.returncode == status, result.stderr
    assert result.stderr.count("\n") == 1
    return result.stderr


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def actor_line(key, state):
    line = {"type": "actor", "kind": "k", "key": key, "state": base64.b64encode(state).decode()}
    return json.dumps(line, separators=(",", ":")) + "\n"


def export_of(*lines):
    return "".join([LINES[0], *lines, f'{{"type":"end","records":{len(lines)}}}\n'])


@pytest.fixture
def store(tmp_path):
    done("import", tmp_path / "store", input=SAMPLE)
    return tmp_path / "store"


@pytest.fixture
def large(tmp_path):
    text = export_of(*(actor_line(f"{key:04}", bytes(1000)) for key in range(2000)))
    done("import", tmp_path / "large", input=text)
    return tmp_path / "large", text


@contextmanager
def serving(store):
    with open(f"{store}-lock", "r+") as lock, closing(sqlite3.connect(store)) as database:
        fcntl.lockf(lock, fcntl.LOCK_EX, 1, 0x40000001)
        database.isolation_level = None
        yield database


def test_list_takes_a_kind_and_a_prefix_and_escapes_names(store):
    bank = ["bank\t", "bank\tada", "bank\tadam", "bank\tline\\x0a\\x1b\\x5c%é\\xff"]
    assert done("list", store).splitlines() == [*bank, "room\tbroken"]
    assert done("list", f"sqlite:{store}", "bank").splitlines() == bank
    assert done("list", store, "bank", "ada").splitlines() == bank[1:3]
    assert done("list", store, "ban") == ""
    assert done("get", store, *bank[3].split("\t")) == '{"cents":-1}\n'


def test_get_prints_json_or_says_why_not(store):
    state = {"cents": 2**64 - 1, "photo": "AP8=", "by_day": {"1": -(2**63)}}
    assert json.loads(done("get", store, "bank", "ada")) == state
    assert 'has no actor "eve"' in refused("get", store, "bank", "eve")
    assert "does not decode" in refused("get", store, "room", "broken")


def test_an_export_keeps_every_byte(store, tmp_path):
    assert done("export", store) == SAMPLE
    every = bytes(range(1, 256))
    with serving(store) as database:
        database.execute(
            "INSERT INTO actors (kind, key, state) VALUES ('k', CAST(? AS TEXT), ?)", (every, b"")
        )
    (tmp_path / "text").write_text(done("export", store))
    done("import", tmp_path / "copy", tmp_path / "text")
    with serving(tmp_path / "copy") as database:
        query = "SELECT CAST(key AS BLOB), state FROM actors WHERE kind = 'k'"
        assert database.execute(query).fetchall() == [(every, b"")]
        tells = database.execute("SELECT arguments FROM tells ORDER BY id").fetchall()
    assert [msgpack.unpackb(arguments) for (arguments,) in tells] == [{"cents": 2}, {"cents": 1}]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_import_takes_what_windows_saved(tmp_path, encoding):
    (tmp_path / "text").write_bytes((SAMPLE + "\n").replace("\n", "\r\n").encode(encoding))
    done("import", tmp_path / "store", tmp_path / "text")
    assert done("export", tmp_path / "store") == SAMPLE


def test_an_export_that_is_cut_short_imports_nothing(tmp_path):
    for size in (len(LINES[0]), len(SAMPLE) // 2, len(SAMPLE) - len(LINES[-1]), len(SAMPLE) - 2):
        assert "cut short" in refused("import", tmp_path / "store", input=SAMPLE[:size])
        assert done("export", tmp_path / "store") == export_of()
    done("import", tmp_path / "store", input=SAMPLE[:-1])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"version":1', '"version":2,"more":0', "line 1: the export has version 2"),
        (LINES[0], "", "line 1: an export begins with"),
        (LINES[2], "", "line 13: the export should have 12 records, but it has 11"),
        (LINES[2], LINES[2] * 2, "line 4: an earlier line has the same actor"),
        (LINES[8], LINES[8] * 2, "line 10: an earlier line has the same timer"),
        (LINES[2], "{]\n", "line 3: "),
        (LINES[-1], LINES[-1] * 2, "line 15: there is more text"),
        ('"key":"adam"', '"key":"a%00"', 'line 4: "key" must be a string without NUL'),
        ('"key":"adam"', '"key":"a%2"', 'line 4: "key" must be'),
        ('"key":"adam"', '"kye":"adam"', 'line 4: "key" is missing'),
        ('"key":"adam"', '"key":"adam","key":"eve"', "line 4: a field is repeated"),
        ('"state":"wQ=="', '"state":"w"', 'line 6: "state" must be a string in base64'),
        ('"type":"tell"', '"type":"yell"', 'line 7: no line has the type "yell"'),
        (f":{2**63 - 1}", ":0", 'line 9: "due_ms" must be an integer from 1'),
    ],
)
def test_import_names_the_line_of_an_error(tmp_path, old, new, said):
    error = refused("import", tmp_path / "store", input=SAMPLE.replace(old, new, 1))
    assert said in error
    assert error.count("line 1,") == 0
    assert tellask("store", "list", tmp_path / "store").stdout == ""


def test_writers_refuse_a_store_that_is_in_use_or_not_empty(store):
    assert "not empty" in refused("import", store, input=SAMPLE)
    with serving(store):
        assert "in use" in refused("import", store, input=SAMPLE)
        assert "in use" in refused("retry", store, "--all")
    assert done("export", store) == SAMPLE


def test_aside_and_retry(store):
    tell, timer, replaced = records(done("aside", store))
    assert (tell["reason"], tell["attempts"], tell["arguments"]) == ("bank.short", 3, {"cents": 9})
    assert (timer["timer"], timer["due_ms"], replaced["arguments_base64"]) == ("fee", 5, "wQ==")
    assert "id 99 is set aside" in refused("retry", store, str(tell["id"]), "99")
    assert done("retry", store, str(tell["id"]), str(tell["id"])) == "queued 1 message\n"
    assert "another of the same name: 1" in refused("retry", store, "--all")
    assert records(done("aside", store)) == [replaced]
    with serving(store) as database:
        tells = database.execute("SELECT id, attempts FROM tells").fetchall()
        timers = database.execute("SELECT id, due_ms, attempts FROM timers").fetchall()
        assert database.execute("SELECT last_id FROM ids").fetchall() == [(8,)]
    assert (tells, timers) == ([(1, 1), (2, 0), (7, 0)], [(3, 2**63 - 1, 0), (8, 5, 0)])


def test_readers_neither_create_nor_change_a_store(store, tmp_path):
    actions = [["list"], ["get", "bank", "ada"], ["aside"], ["export"], ["backup", tmp_path / "b"]]
    (tmp_path / "none").mkdir()
    for action, *rest in [*actions, ["retry", "--all"]]:
        assert "does not exist" in refused(action, tmp_path / "none/store", *rest)
    assert not list((tmp_path / "none").iterdir())
    before = store.read_bytes()
    for action, *rest in actions:
        done(action, store, *rest)
    assert store.read_bytes() == before
    assert {file.stat().st_mode & 0o777 for file in tmp_path.glob("store*")} == {0o600}


def test_an_export_is_one_snapshot_of_a_running_service(large):
    store, text = large
    command = [*STORE, "export", store]
    with serving(store) as database, subprocess.Popen(command, stdout=subprocess.PIPE) as export:
        first = export.stdout.readline()
        database.execute("UPDATE actors SET state = x'01'")
        database.execute("INSERT INTO tells VALUES (1, 'k', 'a', 'k', 'b', 'm', 0, x'80')")
        assert done("get", store, "k", "1999") == "1\n"
        assert (first + export.stdout.read()).decode() == text


def test_a_backup_is_complete_private_and_replaces_nothing(store, tmp_path):
    backup = tmp_path / "backup"
    with serving(store) as database:
        database.execute("UPDATE actors SET state = x'07' WHERE key = 'adam'")
        expected = done("export", store)
        database.execute("BEGIN IMMEDIATE")
        database.execute("DELETE FROM actors")
        done("backup", store, backup, umask=0)
    assert list(tmp_path.glob("backup*")) == [backup]
    assert backup.stat().st_mode & 0o777 == 0o600
    assert done("export", backup) == expected != SAMPLE
    assert "never replaces" in refused("backup", store, backup)
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    assert "never replaces" in refused("backup", store, tmp_path / "link")
    (tmp_path / "old-wal").write_text("frames")
    assert "-wal file" in refused("backup", store, tmp_path / "old")


def test_a_failed_write_leaves_no_backup_and_no_import(large, tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    store, text = large
    assert "while writing" in refused("backup", store, tmp_path / "backup", preexec_fn=limit)
    assert not list(tmp_path.glob("backup*"))
    assert "while writing" in refused("import", tmp_path / "new", input=text, preexec_fn=limit)
    assert done("list", tmp_path / "new") == ""
    with open("/dev/full", "w") as full:
        result = subprocess.run([*STORE, "export", store], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


def test_a_store_in_a_read_only_folder_can_be_read(store, tmp_path):
    folder = tmp_path / "a ?#%20 folder"
    folder.mkdir()
    done("backup", store, folder / "backup")
    folder.chmod(0o500)
    plain_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    command = [*plain_user, *STORE, "export", folder / "backup"]
    assert subprocess.check_output(command, text=True) == SAMPLE
    assert os.listdir(folder) == ["backup"]


def test_a_long_import_shows_progress_on_a_terminal(tmp_path):
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    command = [*STORE, "import", tmp_path / "store"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=terminal, text=True) as process:
        process.stdin.write(LINES[0])
        count, shown = 0, b""
        while not shown:
            process.stdin.write(actor_line(str(count), b"\x80"))
            count += 1
            with suppress(BlockingIOError):
                shown = os.read(screen, 100)
        process.stdin.write(f'{{"type":"end","records":{count}}}\n')
    os.close(terminal)
    os.close(screen)
    assert process.returncode == 0
    assert b" records" in shown


def test_other_files_and_urls_are_refused(store, tmp_path):
    with serving(store) as database:
        database.execute("PRAGMA user_version = 2")
    assert "has version 2" in refused("list", store)
    (tmp_path / "text").write_text(SAMPLE)
    assert "not a database" in refused("import", tmp_path / "text", input=SAMPLE)
    assert (tmp_path / "text").read_text() == SAMPLE
    assert "secret" not in refused("list", "postgres://ada:secret@127.0.0.1/bank")
    assert "only inside its program" in refused("list", "memory:")


@pytest.mark.parametrize(
    "line", ["drop s", "list", "get s k", "list s --all", "retry s", "retry s 1 --all", "retry s x"]
)
def test_a_wrong_command_line(line, tmp_path):
    assert "store" in refused(*line.split(), status=2, cwd=tmp_path)
