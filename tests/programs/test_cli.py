"""The tellask command."""

import json
import os
import pty
import subprocess

import pytest
from conftest import BUILD, tellask
from wire import Plain

SHOP = BUILD / "tests" / "shop-server"


def result_of(*words, **options):
    done = tellask(*words, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["sum", "-40", "-2"], -42),
        (["subtract", "subtrahend=3", "minuend=5"], 2),
        (["subtract", "minuend=5", "3"], 2),
        (["half", "3"], 1.5),
        (["half", "-Infinity"], "-Infinity"),
        (["echo", '{"a": [1, null]}'], {"a": [1, None]}),
        (["echo", "18446464814936021036"], 18446464814936021036),
        (["echo", "not json"], "not json"),
        (["echo", "a=b"], "a=b"),
        (["echo", "@@home"], "@home"),
        (["echo", "--", "--help"], "--help"),
        (["sleep", "1", "--timeout=20"], None),
    ],
)
@pytest.mark.parametrize("query", ["", "?dialect=plain"])
def test_call_prints_the_result(playground, words, expected, query):
    assert result_of("call", playground.url + query, *words) == expected


def test_arguments_take_the_types_described(serve, tmp_path):
    url = serve("tcp://:0", program=SHOP).url
    goods = {"seal": "AAEC", "placedAt": "2000-01-01T00:00:00Z", "places": {"-3": {"item": "j"}}}
    placed = result_of("call", url, "place", json.dumps({"parts": [goods]}))["parts"][0]
    assert (placed["seal"], placed["placedAt"]) == ("AAEC", "2000-01-01T00:00:00Z")
    assert placed["places"] == {"-3": {"item": "j", "quantity": 1, "fit": "small"}}

    (tmp_path / "blob").write_bytes(b"\xff\xfe\0raw")
    assert result_of("call", url, "weigh", f"@{tmp_path}/blob") == 6
    assert result_of("call", url, "plus", "1") == 11
    assert tellask("call", url, "refuse", "42").stderr == "tellask: shop.closed: 42\n"
    assert "line 1, column 2" in tellask("call", url, "place", "{id: 1}").stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_can_stand_for_an_argument(playground, tmp_path, encoding):
    (tmp_path / "a.json").write_bytes('{\r\n"é": 1}\r\n'.encode(encoding))
    assert result_of("call", playground.url, "echo", f"value=@{tmp_path}/a.json") == {"é": 1}
    assert result_of("call", playground.url, "echo", "@-", input="[1]") == [1]


def test_a_file_in_utf16_needs_its_mark(playground, tmp_path):
    (tmp_path / "a.json").write_bytes("[1]".encode("utf-16-le"))
    done = tellask("call", playground.url, "echo", "@a.json", cwd=tmp_path)
    assert done.returncode != 0
    assert done.stderr.startswith("tellask: a.json: there is a zero byte, as in UTF-16 without")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("order.json", '\n// the order\n{"id": 1}'),
        ("order.JSON", '\nOrder 1\n{"id": 1}'),
        ("order.json", "\n'a string'"),
        ("order", '\n/* the\norder */ // of today\r\n# once more\n[{"id": 1}]'),
        ("-", '\n```json\n{"id": 1}\n```'),
        ("-", '\n// the order\n{"id": 1}'),
    ],
)
def test_a_file_of_broken_json_is_not_sent_as_a_string(playground, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    done = tellask("call", playground.url, "echo", f"@{name}", input=text, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert ("standard input" if name == "-" else name) in done.stderr and "line 2" in done.stderr


@pytest.mark.parametrize("text", ["-- a spore\nreturn {1}", "# Notes\nsome {text}", "/* open", "/"])
def test_a_file_of_other_text_is_sent_as_a_string(playground, tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert result_of("call", playground.url, "echo", f"@{tmp_path}/a.txt") == text


def test_tell_has_arrived_when_it_exits(playground):
    assert tellask("tell", playground.url, "add", "1", "2").returncode == 0
    assert tellask("tell", playground.url + "?dialect=plain", "add", "3", "4").returncode == 0
    assert result_of("call", playground.url, "total") == 10


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["call", "URL", "fail", "no\x1b[2J"], 1, "playground.failed: no\\x1b[2J"),
        (["call", "URL", "sum", "1", "two"], 1, "argument 2 (b): expected an integer"),
        (["call", "URL", "sum", "a=1", "a=2"], 1, "a second time"),
        (["call", "URL", "sum", "b=1"], 1, "argument 1 (a) is missing"),
        (["call", "URL", "echo", "@/nowhere"], 1, "cannot read /nowhere"),
        (["call", "URL", "echo", "@-"], 1, "line 1, column 4"),
        (["call", "URL", "echo", "@/dev/null"], 1, "/dev/null is empty"),
        (["tell", "URL", "nope"], 1, 'no method "nope"'),
        (["tell", "URL", "add", "1"], 1, "argument 2 (b) is missing"),
        (["load", "URL", "fail", "x", "--count", "5"], 1, "playground.failed: x"),
        (["call", "URL"], 2, "usage: tellask call"),
        (["call", "--wat", "URL", "total"], 2, "no option --wat"),
        (["call", "URL", "total", "--timeout"], 2, "takes a value"),
        (["load", "URL", "total", "--count", "many"], 2, "takes a number"),
        (["call", "localhost:1", "total"], 2, "bad URL"),
        (["frob"], 2, 'no command "frob"'),
        ([], 2, "usage"),
        (["call", "unix:///nowhere", "total"], 3, "cannot reach unix:///nowhere: No such file"),
        (["call", "URL", "sleep", "500", "--timeout", "0.05"], 4, "tellask.deadline"),
    ],
)
def test_a_failure_has_its_status_and_its_message(playground, words, status, message):
    done = tellask(*(word.replace("URL", playground.url) for word in words), input="[1,")
    assert done.returncode == status
    assert message in done.stderr


def test_a_server_that_dies_leaves_the_outcome_unknown(serve):
    server = serve("tcp://:0", program=SHOP)
    command = [BUILD / "tellask", "call", server.url, "hold"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as caller:
        assert server.process.stdout.readline() == "holding\n"
        server.process.kill()
        server.process.wait()
        assert "tellask.lost" in caller.stderr.read()
    assert caller.returncode == 4


def test_describe(serve):
    url = serve("tcp://:0", program=SHOP).url
    text = tellask("describe", url).stdout
    assert "  ask  sum(a: int64, b?: int64) -> int64 (idempotent)\n" in text
    assert "  tell count(number: int64)\n" in text
    assert "places: map<int16, line>, grid: list<list<double>>" in text
    assert "enum size { small, medium, L }\n" in text
    assert result_of("describe", url, "--format", "json")["name"] == "shop"


def test_load_counts_what_the_server_saw(playground):
    report = result_of("load", playground.url, "sum", "1", "2", "--count", "30000", "--json")
    assert (report["calls"], report["failed"]) == (30000, 0)
    assert list(report["latency_us"].values()) == sorted(report["latency_us"].values())
    assert "50000 tells" in tellask("load", playground.url, "add", "1", "0", "--count=50000").stdout
    with Plain(playground.url) as link:
        assert link.ask("total") == 50000
    slept = result_of("load", playground.url, "sleep", "20", "--count", "9", "--json")
    assert slept["latency_us"]["p50"] > 19_800


def test_load_shows_progress_on_a_terminal(playground):
    screen, terminal = pty.openpty()
    command = [BUILD / "tellask", "load", playground.url, "total", "--duration", "0.5"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, timeout=60, check=True)
    assert b" a second  0 failed" in os.read(screen, 4096)
    assert b"latency: p50" in done.stdout
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("command", ["call", "tell", "describe", "load"])
def test_help(command):
    assert f"  {command} " in tellask("--help").stdout
    assert tellask(command, "--help").stdout.startswith(f"usage: tellask {command} ")


def test_the_other_examples(serve):
    url = serve("tcp://localhost:0", program=BUILD / "examples" / "hello").url
    assert result_of("call", url, "greet", "007") == "Hello, 007!"
    jobs = subprocess.run([BUILD / "examples" / "jobs"], capture_output=True, text=True, check=True)
    counts = [line.split(" done")[0] for line in jobs.stdout.splitlines()]
    assert counts == ["release: 5", "backup: 1", "hotfix: 1"]


def test_no_control_character_of_a_result_reaches_the_terminal(playground):
    text = "a\x1b\x7f\x9b\xa0é"
    done = tellask("call", playground.url, "echo", json.dumps(text))
    assert done.stdout == '"a\\u001b\\u007f\\u009b\xa0é"\n'


@pytest.mark.parametrize(
    "words",
    [
        ["--timeout", "9", "URL", "sum", "-40", "-2"],
        ["URL", "sum", "-40", "--timeout=9", "-2"],
        ["URL", "sum", "-40", "-2", "--timeout", "9"],
        ["URL", "--", "sum", "-40", "-2"],
    ],
)
def test_options_may_stand_anywhere_among_the_operands(playground, words):
    assert result_of("call", *[word.replace("URL", playground.url) for word in words]) == -42


@pytest.mark.parametrize("word", ["-x", "-o", "-help", "-"])
def test_a_word_with_one_dash_is_an_argument(playground, word):
    assert result_of("call", playground.url, "echo", word) == word


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["convert", "--t", "json"], "convert has no option --t;"),
        (["convert", "--hel"], "convert has no option --hel;"),
        (["convert", "--help=1"], "convert has no option --help;"),
        (["convert", "--to"], "--to takes a value"),
        (["pack", "site", "-o"], "--output takes a value"),
        (["serve", "site", "--production=yes"], "--production takes no value"),
    ],
)
def test_an_option_is_spelled_in_full_and_with_its_value(words, said):
    done = tellask(*words)
    assert done.returncode == 2
    assert done.stderr.startswith("tellask: " + said) and done.stderr.count("\n") == 1
