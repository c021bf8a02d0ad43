"""Follows docs/tutorial.md from top to bottom. A block's language says what is done with it.

console     Its commands are run, and must print what it shows. A line "…" stands for any lines.
diff        Each hunk opens with "@@ FILE @@", and must fit exactly one place in that file.
c, ini      It is a new file, which its first line names.
c excerpt   It must be in one of the project's files.
text page   The page must show it in Chromium, after Ada has signed.
sh          It needs root, and is not run.
"""

import os
import re
import shlex
import signal
import socket
import subprocess

from conftest import ROOT
from outside import install, run
from sites import get

BLOCKS = re.findall(r"^```(.+)\n((?s:.*?))^```", (ROOT / "docs/tutorial.md").read_text(), re.M)
SHOWN_URL = "http://localhost:8080/"


def assert_shows(printed, shown):
    lines = shown.splitlines(keepends=True)
    pattern = "".join(r"(?:.*\n)*" if line == "…\n" else re.escape(line) for line in lines)
    assert re.fullmatch(pattern, printed), f"the page shows:\n{shown}\nbut it printed:\n{printed}"


class Reader:
    """Has a current folder, and at most one running server."""

    def __init__(self, folder, env, serve):
        self.folder, self.env, self.serve = folder, env, serve
        self.server = None

    def follow(self, language, text):
        if language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                self.type(command, shown)
        elif language == "diff":
            hunks = re.split(r"^@@ (\S+) @@\n", text, flags=re.M)
            assert hunks[0] == ""
            for name, hunk in zip(hunks[1::2], hunks[2::2], strict=True):
                self.edit(self.folder / name, hunk.splitlines(keepends=True))
        elif language in ("c", "ini"):
            (self.folder / text.split()[1]).write_text(text)
        elif language == "c excerpt":
            assert any(text in file.read_text() for file in self.folder.glob("*.[ch]")), text
        elif language == "text page":
            run("node", ROOT / "js/test/tutorial.js", self.server.url, text.strip())
        else:
            assert language == "sh" and "sudo" in text

    def edit(self, file, lines):
        lines = [" \n" if line == "\n" else line for line in lines]
        assert all(line[0] in " +-" for line in lines), lines
        old = "\n" + "".join(line[1:] for line in lines if line[0] != "+")
        new = "\n" + "".join(line[1:] for line in lines if line[0] != "-")
        assert file.read_text().count(old) == 1, f"{file.name} must have this once:{old}"
        file.write_text(file.read_text().replace(old, new))

    def type(self, command, shown):
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ")
        elif server := re.fullmatch(r"(?:(.*) && )?(build/\S*server.*)", command):
            self.stop_server()
            if server[1]:
                self.run(server[1], "…\n")
            self.start_server(server[2].split(), shown)
        else:
            self.run(command.replace(SHOWN_URL, self.server.url) if self.server else command, shown)

    def run(self, command, shown):
        options = {"cwd": self.folder, "env": self.env, "text": True}
        options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        if shown.endswith("^C\n"):
            words = ["timeout", "60", *shlex.split(command)]
            with subprocess.Popen(words, **options) as process:
                printed = "".join(process.stdout.readline() for _ in shown.splitlines()[:-1])
                assert process.poll() is None, printed
                process.send_signal(signal.SIGINT)
            assert_shows(printed + "^C\n", shown)
        else:
            done = subprocess.run(command, shell=True, timeout=600, **options)
            assert (done.returncode != 0) == shown.startswith("tellask: "), done.stdout
            assert_shows(done.stdout, shown)

    def start_server(self, words, shown):
        """It listens at a free port, in place of the page's."""
        self.server = self.serve("http://localhost:0/", program=words, cwd=self.folder)
        printed = f"listening on {self.server.url}\n"
        printed += "".join(self.server.process.stdout.readline() for _ in shown.splitlines()[1:])
        assert_shows(printed.replace(self.server.url, SHOWN_URL), shown)

    def stop_server(self):
        if self.server:
            self.server.process.send_signal(signal.SIGINT)
            assert self.server.process.wait(20) == 0
            assert self.server.log_without_slow_turns == ""
        self.server = None


def assert_the_unit_works(project, serve, notify_path):
    """Runs the static program as the unit says, with this test in the place of systemd."""
    unit = dict(re.findall(r"^(\w+)=(.*)", (project / "guestbook.service").read_text(), re.M))
    program, url = unit["ExecStart"].split()
    (source,) = re.findall(rf"sudo install (\S+) {program}\n", "".join(text for _, text in BLOCKS))
    assert "NEEDED" not in run("objdump", "-p", project / source)
    (project / "web").rename(project / "gone")

    name, value = unit["Environment"].split("=")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(notify_path)
        systemd.settimeout(60)
        state = project.parent / "lib" / unit["StateDirectory"]
        state.mkdir(parents=True)
        env = {name: value, "NOTIFY_SOCKET": notify_path, "STATE_DIRECTORY": str(state)}
        server = serve(url.replace("8080", "0"), program=project / source, cwd="/", env=env)
        assert b"READY=1" in systemd.recv(4096)
    assert b"watch_summary" in get(server.url).body
    assert (state / "server.db").exists()
    assert server.log_without_slow_turns == ""


def test_a_reader_can_follow_the_tutorial(serve, tmp_path):
    prefix = install(tmp_path / "prefix")
    env = os.environ | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "CMAKE_PREFIX_PATH": str(prefix),
        "CFLAGS": "-Werror",
    }
    reader = Reader(tmp_path, env, serve)
    for language, text in BLOCKS:
        reader.follow(language, text)
    reader.stop_server()
    assert_the_unit_works(reader.folder, serve, str(tmp_path / "notify"))
