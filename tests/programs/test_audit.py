"""tellask audit, on files: its verdicts, what it reads and its reports."""

import json
import re
from html.parser import HTMLParser
from random import Random

import pytest
from conftest import tellask
from id_shapes import FLAWED, SOUND, hex_of, in_digits, reordered, sample

HEX = SOUND["hex"][0]


def audit(ids):
    done = tellask("audit", "-", "--json", input="\n".join(ids))
    assert done.stderr == ""
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["verdict"] == "pass" else 1)
    return report


def failed(report):
    return {check["name"] for check in report["checks"] if check["result"] == "fail"}


@pytest.mark.parametrize("name", SOUND)
def test_random_ids_pass_with_their_bits(name):
    shape, bits = SOUND[name]
    report = audit(sample(shape, Random(name)))
    assert report["verdict"] == "pass", report["reasons"]
    assert bits - 4 <= report["bits"] <= bits + 1


@pytest.mark.parametrize("name", FLAWED)
def test_flawed_ids_fail_for_their_flaw(name):
    shape, check = FLAWED[name]
    random = Random(name)
    ids = sample(shape, random)
    report = audit(ids if check == "serial correlation" else reordered(ids, random))
    assert report["verdict"] == "fail"
    assert check in failed(report)
    assert any(reason.startswith(check) for reason in report["reasons"])


def test_at_most_one_random_sample_in_a_hundred_fails():
    shapes = [shape for shape, bits in SOUND.values() if bits > 64]
    samples = [sample(shapes[n % len(shapes)], Random(n), 100 + 4 * n) for n in range(100)]
    alarms = [report["reasons"] for report in map(audit, samples) if report["verdict"] != "pass"]
    assert len(alarms) <= 1, alarms


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("counter amid randomness", "counters"),
        ("lcg of 128 bits", "counters"),
        ("lcg with a prime modulus", "linked positions"),
    ],
)
def test_some_flaws_show_in_any_order(name, check):
    random = Random(1)
    ids = sample(FLAWED[name][0], random, 4096)
    random.shuffle(ids)
    assert check in failed(audit(ids))


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("seconds", "seconds"),
        ("milliseconds", "milliseconds"),
        ("uuid7", "milliseconds, in hex"),
        ("ulid", "milliseconds, in base32"),
    ],
)
def test_a_timestamp_is_read_as_what_it_is(name, reading):
    reasons = audit(sample(FLAWED[name][0], Random(1), 200))["reasons"]
    assert any(each.endswith(f"Unix time in {reading}, on 2023-11-14") for each in reasons), reasons


def test_ids_in_letters_that_count_fail():
    assert audit(["AAAALFLAPBPA", "AAAMGLDGPBPA"])["verdict"] == "fail"

    random = Random(1)
    numbers = [n * 12 << 32 | random.getrandbits(16) << 16 | 0xF1F0 for n in range(1000)]
    report = audit(reordered([in_digits(n, "ABCDEFGHIJKLMNOP", 12) for n in numbers], random))
    assert "counters" in failed(report)
    assert report["bits"] <= 24
    assert report["fields"][0]["characters"] == "A-P"


def test_an_id_that_overlaps_the_last_fails():
    random = Random(1)
    halves = [hex_of(random, 10) for _ in range(501)]
    report = audit(map(str.__add__, halves, halves[1:]))
    assert (failed(report), report["bits"]) == ({"serial correlation"}, 80)


def test_too_few_bits_fail_without_a_pattern():
    report = audit(sample(lambda random, _: hex_of(random, 7), Random(1)))
    assert (report["verdict"], report["bits"], failed(report)) == ("fail", 56, set())


def test_one_repeat_fails():
    ids = sample(HEX, Random(1))
    assert (
        audit([*ids, ids[7]])["reasons"][0] == "repeats: 1 of the 1001 ids repeats an earlier one"
    )


def test_a_sorted_file_is_pointed_out():
    assert "sorted" in audit(sorted(sample(HEX, Random(1))))["notes"][0]


@pytest.mark.parametrize(
    ("count", "verdict", "is_small"),
    [
        (1, "inconclusive", True),
        (99, "inconclusive", True),
        (100, "pass", True),
        (1000, "pass", False),
    ],
)
def test_it_says_what_a_sample_cannot_show(count, verdict, is_small):
    text = tellask("audit", "-", input="\n".join(sample(HEX, Random(1), count))).stdout
    assert f"verdict: {verdict}\n" in text
    assert ("too small" in text) == is_small
    assert "Passing cannot prove a generator strong" in text


@pytest.mark.parametrize(
    ("name", "alphabet", "characters"),
    [
        ("hex", "hex", "0-9a-f"),
        ("prefix and suffix", "hex", "0-9a-f"),
        ("url-encoded base64", "base64", "+/0-9A-Za-z"),
        ("base62", "base62", "0-9A-Za-z"),
        ("number in decimal", "decimal", "0-9"),
    ],
)
def test_it_finds_the_alphabet(name, alphabet, characters):
    [field] = audit(sample(SOUND[name][0], Random(1), 200))["fields"]
    assert (field["alphabet"], field["characters"]) == (alphabet, characters)


@pytest.mark.parametrize(
    ("encoding", "between"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\r"), ("utf-8", " \t\n\n\xa0")],
)
def test_a_file_may_be_saved_in_any_way(tmp_path, encoding, between):
    ids = sample(HEX, Random(1), 200)
    path = tmp_path / "ids.txt"
    mark = "\ufeff" * (encoding == "utf-16-be")
    path.write_bytes((mark + between.join(ids) + between).encode(encoding))
    report = json.loads(tellask("audit", path, "--json").stdout)
    assert report == audit(ids) | {"source": str(path)}


LINES = "\n".join(sample(HEX, Random(1), 50)).encode()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"\n \n", "there are no ids"),
        (b"abc\r\n\r\nsecret 12\r\n", "line 3: character 7 is a space"),
        (b"abc\nsecret\xc3\xa9", "line 2: character 7 is the byte 0xc3"),
        (b"abc\nsecret\0", "line 2: character 7 is the byte 0x00"),
        (b"secret" * 700, "line 1: the id has 4200 characters; the limit is 4096"),
        (b"\xff\xfea\0\0\xd8a\0", "malformed UTF-16 at byte 4"),
        ("secret".encode("utf-16-le"), "there is a zero byte, as in UTF-16 without its"),
        (b"\nsecret\n" + LINES, "line 2 is unlike the others; if it is a heading"),
        (LINES[:-30], "line 50 is unlike the others"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_place(tmp_path, contents, message):
    (tmp_path / "ids.txt").write_bytes(contents)
    done = tellask("audit", "ids.txt", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"tellask: ids.txt: {message}")
    assert "secret" not in done.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["missing.txt"], 1, "cannot read missing.txt"),
        (["ids.txt", "--html", "missing/report.html"], 1, "cannot write missing/report.html"),
        (["ids.txt", "--html", "./ids.txt"], 2, "would overwrite"),
        (["ids.txt", "--count", "5"], 2, "--count is for a URL"),
        (["file:///ids.txt"], 2, "http:// or https://"),
        (["http://"], 2, "bad URL"),
    ],
)
def test_a_wrong_command_line_is_explained(tmp_path, words, status, message):
    (tmp_path / "ids.txt").write_text("\n".join(sample(HEX, Random(1), 100)))
    done = tellask("audit", *words, cwd=tmp_path)
    assert done.returncode == status
    assert message in done.stderr


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_text_stays_text(tmp_path):
    name = '<script>"é&amp;\x1b[2J'
    ids = [f"{n:04}." + "".join(Random(n).choices("<>&\"'abc", k=30)) for n in range(1000)]
    (tmp_path / name).write_text("\n".join(ids))
    done = tellask("audit", name, "--html", "report.html", cwd=tmp_path)
    page = Page((tmp_path / "report.html").read_text())
    assert page.tags.count("svg") == 4
    assert "script" not in page.tags
    assert not page.attributes & {"src", "href"}
    for text in done.stdout, page.text:
        assert '<script>"é&amp;\\x1b[2J' in text
        assert "\"&'<>a-c" in text
        assert "counters: position" in text
        assert "Passing cannot prove" in text


def test_a_file_name_need_not_be_text(tmp_path):
    (tmp_path / "ids\udcff").write_text("1\n2\n")
    report = json.loads(tellask("audit", "ids\udcff", "--json", cwd=tmp_path).stdout)
    assert report["source"] == "ids?"


@pytest.mark.parametrize(("count", "copies"), [(1, 1), (1, 200), (200, 1), (100, 2)])
def test_no_report_shows_a_part_of_an_id(tmp_path, count, copies):
    ids = "\n".join(sample(HEX, Random(1), count) * copies)
    text = tellask("audit", "-", "--html", tmp_path / "page", input=ids).stdout
    text += tellask("audit", "-", "--json", input=ids).stdout + (tmp_path / "page").read_text()
    assert text.count("verdict") == 2
    assert not [part for part in re.findall("(?=([0-9a-f]{8}))", text) if part in ids]
