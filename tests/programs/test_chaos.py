"""Three NATS servers, three instances and two callers, each in a network namespace of its own."""

import os
import signal
import subprocess

import pytest
from cluster import Office
from conftest import wait_until


class Network:
    """A bridge in a namespace of its own, so that nothing here touches the machine's network."""

    def __init__(self):
        self.holders = []
        self.hub = self.hold(["unshare", "--map-root-user"])
        self.ip(self.hub, "link add hub type bridge", "link set hub up")

    def hold(self, unshare):
        command = [*unshare, "--net", "sh", "-c", "echo; exec cat"]
        holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.holders.append(holder)
        if not holder.stdout.readline():
            self.close()
            pytest.skip("this machine gives out no network namespaces")
        return ["nsenter", "--target", str(holder.pid), "--user", "--net", "--preserve-credentials"]

    def ip(self, inside, *commands):
        path = {"PATH": os.environ["PATH"] + ":/usr/sbin"}
        script = "\n".join(commands)
        subprocess.run(
            [*inside, "ip", "-batch", "-"], input=script, text=True, env=path, check=True
        )

    def add(self):
        """A new machine: its address, and the words that run a program on it."""
        inside = self.hold([*self.hub, "unshare"])
        number, pid = len(self.holders), self.holders[-1].pid
        self.ip(
            self.hub,
            f"link add port{number} type veth peer name wire netns {pid}",
            f"link set port{number} master hub up",
        )
        self.ip(inside, f"address add 10.0.0.{number}/24 dev wire", "link set wire up")
        return f"10.0.0.{number}", inside

    def plug(self, address, is_in):
        """Its packets vanish, and neither side is told."""
        self.ip(
            self.hub,
            f"link set port{address.split('.')[-1]} {'master hub' if is_in else 'nomaster'}",
        )

    def close(self):
        for holder in self.holders:
            holder.communicate()


class Cluster:
    def __init__(self, network, nats, office):
        self.network, self.office = network, office
        self.servers = []
        for _ in range(3):
            address, inside = network.add()
            self.servers.append(nats(joins=self.servers[:], host=address, under=inside))

        # Each is given one server, and must hear of the others.
        self.machines = {}
        for server in self.servers:
            self.hire(network.add(), server.url)
        office.call(f"{self.servers[0].url}/clerks", network.add()[1])
        office.call(f"{self.servers[1].url}/clerks?route=spread", network.add()[1])
        office.flow()

    def hire(self, machine, url=None):
        url = url or "nats://" + ",".join(server.address for server in self.servers)
        self.machines[self.office.hire(f"{url}/clerks", machine[1])] = machine

    def restart(self, server):
        server.start()
        wait_until(lambda: server.log.count("Route connection created") >= 2)
        self.office.flow()


@pytest.fixture
def cluster(nats, tmp_path):
    network, office = Network(), Office(tmp_path)
    try:
        yield Cluster(network, nats, office)
    finally:
        office.close()
        network.close()


def test_calls_keep_their_rules_through_every_fault(cluster):
    office, network, servers = cluster.office, cluster.network, cluster.servers

    servers[0].kill()
    office.flow()
    cluster.restart(servers[0])

    before_death = office.flow()
    victim = office.serving(0)
    victim.process.kill()
    office.flow(4000)
    cluster.hire(cluster.machines.pop(victim))
    office.flow()

    # The second caller's server is cut off until calls flow around it.
    network.plug(servers[1].host, False)
    wait_until(lambda: "fallen silent" in office.callers[1].log.read_text())
    office.flow()
    network.plug(servers[1].host, True)
    office.flow()

    # An instance is cut off until it has noticed.
    loner = office.serving(0)
    noticed = loner.log.count("fallen silent")
    network.plug(cluster.machines[loner][0], False)
    wait_until(lambda: loner.log.count("fallen silent") > noticed)
    network.plug(cluster.machines[loner][0], True)
    after_partitions = office.flow(4000)

    for clerk in list(cluster.machines):
        clerk.process.terminate()
        assert clerk.process.wait(30) == 0, clerk.log
        cluster.hire(cluster.machines.pop(clerk))
        office.flow()
    for server in servers:
        server.process.send_signal(signal.SIGUSR2)
        wait_until(lambda server=server: "lame duck" in server.log.lower())
        office.flow()
        server.kill()
        cluster.restart(server)

    for caller, letters in enumerate(office.audit(spreaders=[1])):
        missed = office.missed(caller, letters)
        assert not [n for n in missed if n % 3 == 2], "an idempotent ask has failed"
        assert not [n for n in missed if n < before_death[caller] - 3000]
        assert not [n for n in missed if n >= after_partitions[caller]]
