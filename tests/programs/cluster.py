"""What the tests of clusters share: clerks, their callers, and the rules that hold between them."""

import socket
import subprocess
from collections import Counter, defaultdict

from conftest import BUILD, Server, wait_until


class Caller:
    """tests/cluster/clerk_client.c"""

    def __init__(self, number, url, log, under):
        self.number, self.log = number, log
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [*under, BUILD / "tests" / "clerk-client", str(number), url],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )

    def progress(self):
        """How many calls it has made, and how many asks have ended."""
        self.process.stdin.write("?")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        assert line, self.log.read_text()
        return tuple(map(int, line.split()))

    def finish(self):
        outcomes = self.process.communicate(timeout=60)[0].strip()
        assert self.process.returncode == 0, self.log.read_text()
        return outcomes


class Office:
    """Clerks that record what they run, and callers that record what they hear."""

    def __init__(self, folder):
        self.folder = folder
        self.clerks, self.callers = [], []

    def hire(self, url, under=()):
        name = f"clerk{len(self.clerks)}"
        program = [*under, BUILD / "tests" / "clerk-server", name, self.folder / f"{name}.record"]
        self.clerks.append(Server(program, [url], self.folder / f"{name}.log"))
        return self.clerks[-1]

    def call(self, url, under=()):
        number = len(self.callers)
        self.callers.append(Caller(number, url, self.folder / f"caller{number}.log", under))

    def record_of(self, clerk):
        lines = clerk.log_path.with_suffix(".record").read_text().split("\n")[:-1]
        return [tuple(map(int, line.split())) for line in lines]

    def serving(self, number):
        """The clerk that ran this caller's latest call."""

        def latest(clerk):
            return max((n for who, n, _ in self.record_of(clerk) if who == number), default=-1)

        return max(self.clerks, key=latest)

    def flow(self, asks=1000):
        """Waits until each caller has had so many more asks end. Gives the calls made by then."""
        for caller, (_, ended) in [(each, each.progress()) for each in self.callers]:
            wait_until(lambda caller=caller, ended=ended: caller.progress()[1] >= ended + asks, 60)
        return [caller.progress()[0] for caller in self.callers]

    def audit(self, spreaders=()):
        """Ends the callers, and holds the records to the rules. Gives each caller's outcomes."""
        outcomes = [caller.finish() for caller in self.callers]
        runs = Counter()
        channels = defaultdict(list)
        for clerk in self.clerks:
            for caller, serial, channel in self.record_of(clerk):
                runs[caller, serial] += 1
                if serial % 3 != 2:
                    channels[clerk, channel, caller].append(serial)
        for caller, letters in enumerate(outcomes):
            assert "?" not in letters
            for serial, letter in enumerate(letters):
                least = letter == "o"
                most = 4 if serial % 3 == 2 else 0 if letter == "n" else 1
                assert least <= runs[caller, serial] <= most, (caller, serial, letter)
        for (_, _, caller), serials in channels.items():
            assert serials == sorted(serials)
            if caller not in spreaders:
                assert serials == [n for n in range(serials[0], serials[-1] + 1) if n % 3 != 2]
        self.runs = runs
        return outcomes

    def missed(self, caller, letters):
        """The calls that failed, or did not run."""
        return [n for n, c in enumerate(letters) if c in "nl" or not self.runs[caller, n]]

    def close(self):
        for process in [each.process for each in self.callers + self.clerks]:
            with process:
                process.kill()


class RawClient:
    """A NATS client, written from the protocol's text."""

    def __init__(self, server, login=""):
        self.link = socket.create_connection((server.host, server.port), timeout=20)
        self.input = self.link.makefile("rb")
        self.input.readline()
        options = '"verbose":false,"pedantic":false,"headers":true,"no_responders":true'
        self.say(f"CONNECT {{{options}{login}}}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.link.close()

    def say(self, line):
        self.link.sendall(line.encode() + b"\r\n")

    def publish(self, subject, reply, payload):
        self.link.sendall(f"PUB {subject} {reply} {len(payload)}\r\n".encode() + payload + b"\r\n")

    def receive(self):
        """The next message's subject, reply subject and payload; or the next other line."""
        while (words := self.input.readline().decode().split()) == ["PING"]:
            self.say("PONG")
        if words[0] not in ("MSG", "HMSG"):
            return " ".join(words)
        reply = words[3] if len(words) == 5 + (words[0] == "HMSG") else ""
        return words[1], reply, self.input.read(int(words[-1]) + 2)[:-2]

    def subscribe(self, subject):
        self.say(f"SUB {subject} {abs(hash(subject))}\r\nPING")
        assert self.receive() == "PONG"
