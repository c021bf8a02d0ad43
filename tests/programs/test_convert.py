"""tellask convert."""

import json
import os
import subprocess
from pathlib import Path

import msgpack
import pytest
from conftest import BUILD, tellask

COMMAND = [BUILD / "tellask", "convert"]


def run(data, *words):
    return subprocess.run([*COMMAND, *words], input=data, capture_output=True, timeout=120)


def convert(data, to, *words):
    done = run(data, "--to", to, *words)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def test_the_documents_survive_and_python_reads_them():
    if "TELLASK_TEST_DATA" not in os.environ:
        pytest.skip("TELLASK_TEST_DATA is not set")
    paths = list(Path(os.environ["TELLASK_TEST_DATA"], "documents").glob("*.json"))
    assert paths
    for path in paths:
        document = json.loads(path.read_text())
        packed = convert(None, "msgpack", path)
        assert repr(msgpack.unpackb(packed)) == repr(document)
        assert repr(json.loads(convert(packed, "json"))) == repr(document)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
@pytest.mark.parametrize("to", ["json", "msgpack"])
def test_many_documents_in_any_encoding(encoding, to):
    documents = [{"é": ["😀" * 40000]}, 18446744073709551615, "a", None, [], 0.1]
    text = "\r\n\r\n".join(json.dumps(d, indent=1, ensure_ascii=False) for d in documents)
    text = "\ufeff" * encoding.endswith(("-be", "-le")) + text
    got = convert(text.encode(encoding), to)
    if to == "msgpack":
        assert got == b"".join(map(msgpack.packb, documents))
        got = convert(got, "json")
    assert [json.loads(line) for line in got.splitlines()] == documents


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le"])
@pytest.mark.parametrize("to", ["json", "msgpack"])
@pytest.mark.parametrize("text", ["1", '"中"', '{"a": 1}\n'])
def test_utf16_without_its_mark_is_refused(encoding, to, text):
    done = run(text.encode(encoding), "--to", to)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"as in UTF-16 without its byte-order mark; save the file as UTF-8" in done.stderr


def test_the_format_is_guessed_or_given():
    assert convert(b"", "json") == b""
    assert convert(b"\x05", "json") == b"5\n"
    assert convert(b"42\n", "json") == b"42\n"
    assert convert(b"42", "json", "--from", "msgpack") == b"52\n50\n"
    assert convert(b"\xdc\0\1\1", "msgpack") == b"\x91\1"


def test_references_are_kept_or_expanded():
    text = b'{"foos":[{"a":"aaaaa"},{"$ref":"$.foos[0]"}]}\n'
    packed = convert(text, "msgpack")
    assert msgpack.unpackb(packed)[0] == msgpack.ExtType(84, b"TA\1")
    assert convert(packed, "json") == text
    expanded = convert(packed, "msgpack", "--refs", "expand")
    assert msgpack.unpackb(expanded) == {"foos": [{"a": "aaaaa"}] * 2}


def bomb():
    value = []
    for level in range(60, 0, -1):
        value = [value, {"$ref": "$" + "[0]" * level}]
    return json.dumps(value).encode()


@pytest.mark.parametrize(
    ("data", "words", "before", "said"),
    [
        (b'1\n\n{"a":\n  [1 2]}', [], b"1\n", "expected a comma or ] at line 4, column 6"),
        ('1\n["é",]'.encode("utf-16"), [], b"1\n", "line 2, column 6"),
        ("1\n".encode("utf-16") + b"\0\xd8a\0", [], b"1\n", "malformed UTF-16 at byte 6"),
        ("1\n".encode("utf-16") + b"\0\xd8", [], b"1\n", "malformed UTF-16 at byte 6"),
        ("1\n".encode("utf-16") + b"2", [], b"1\n", "malformed UTF-16 at byte 6"),
        (b'"\xff"', [], b"", "line 1, column 2"),
        (b"\x90\x92\x01\xc1", [], b"[]\n", "at byte 3"),
        (b"\x90\xdd\xff\xff\xff\xf0", [], b"[]\n", "at byte 1"),
        (b"\x90\x92\x01\xa1\xff", [], b"[]\n", "at byte 3"),
        (b"\x90\x81\x90\x01", [], b"[]\n", "document 2: "),
        (b'{"a":[{"$ref":"$"}]}', ["--refs", "expand"], b"", '["a"][0]: this leads back'),
        pytest.param(bomb(), ["--refs", "expand"], b"", "would add over 1 GiB", id="bomb"),
        (None, ["missing.json"], b"", "cannot read missing.json"),
        (None, ["/"], b"", "cannot read /"),
    ],
)
def test_an_error_says_where_and_keeps_what_came_before(data, words, before, said):
    done = run(data, "--to", "json", *words)
    assert (done.returncode, done.stdout) == (1, before)
    assert said in done.stderr.decode()


@pytest.mark.parametrize("words", [[], ["--to", "xml"], ["--to", "json", "--refs", "no"]])
def test_a_wrong_line_is_a_usage_error(words):
    assert run(b"", *words).returncode == 2


def test_a_live_pipe_is_answered_at_once_and_memory_follows_one_document():
    def peak():
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM:"))

    line = json.dumps(["x" * 100] * 300, separators=(",", ":")).encode() + b"\n"
    with subprocess.Popen(
        [*COMMAND, "--to", "json"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TELLASK_HEAP": "budget=4MiB"},
    ) as process:
        for _ in range(4000):
            process.stdin.write(line)
            process.stdin.flush()
            assert process.stdout.readline() == line
        assert peak() < 50_000


@pytest.mark.parametrize("options", ["", "?encoding=json", "?dialect=plain"])
def test_a_call_keeps_references(playground, options):
    text = '{"a":[{"$ref":"$"}],"b":{"$ref":"$.a"}}'
    assert tellask("call", playground.url + options, "echo", text).stdout == text + "\n"
