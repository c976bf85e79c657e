"""Closed networks for trials. Each site is a namespace whose only way out is a TUN device, and this process carries
the packets between them: late, slowly or not at all. Needs Linux, root and iproute2, and for routers nftables.
"""

import contextlib
import ctypes
import heapq
import itertools
import math
import os
import random
import select
import shutil
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

from lockstep.core.errors import WireError
from lockstep.protocol import codec, wire

TUNSETIFF, IFF_TUN_NO_PI = 0x400454CA, 0x1001
CLONE_NEWNET = 0x4000_0000
QUEUE_S = 1
_numbers = itertools.count()

# The input chain drops too. Otherwise a friend's early packet leaves an entry that spoils the punch.
ROUTER_RULES = """
table ip router {{
    chain input {{ type filter hook input priority 0; iifname "wan" ct state != established drop; }}
    chain forward {{
        type filter hook forward priority 0
        ct status dnat accept
        iifname "wan" ct state != {{ established, related }} drop
    }}
    chain inward {{ type nat hook prerouting priority -100; }}
    chain outward {{ type nat hook postrouting priority 100; oifname "wan" masquerade {ports}; }}
}}
"""


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def inside(namespace):
    return ("ip", "netns", "exec", namespace)


def can_make_namespaces():
    if not (sys.platform == "linux" and os.geteuid() == 0 and shutil.which("ip")):
        return False
    return subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0


@contextlib.contextmanager
def closed_network(address):
    """Moves this thread, and all that it starts, to a network of its own that has this address and no way out."""
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as before:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            ip("link set lo up")
            ip("link add eth0 type veth peer name far")
            ip(f"address add {address}/24 dev eth0")
            ip("link set far up")
            ip("link set eth0 up")
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0


@contextlib.contextmanager
def running_relay(address, *ports):
    """The stand-in, in this thread's network. Gives its process once it listens."""
    command = [sys.executable, Path(__file__).with_name("relay.py"), address, *ports]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline()
            yield server
        finally:
            server.kill()


def new_namespace(stack):
    """It has only its loopback."""
    name = f"mv{os.getpid()}n{next(_numbers)}"
    ip(f"netns add {name}")
    stack.callback(ip, f"netns delete {name}")
    ip(f"-n {name} link set lo up")
    return name


def join_lan(hub, namespace, address):
    """`hub` has a bridge called lan."""
    ip(f"-n {hub} link add {namespace} type veth peer name eth0 netns {namespace}")
    ip(f"-n {hub} link set {namespace} master lan up")
    ip(f"-n {namespace} address add {address}/24 dev eth0")
    ip(f"-n {namespace} link set eth0 up")


def make_lan(hub, address):
    ip(f"-n {hub} link add lan type bridge mcast_snooping 0")
    ip(f"-n {hub} address add {address}/24 dev lan")
    ip(f"-n {hub} link set lan up")


class Sites:
    """Site n has the address SUBNET.(n + 1), and may move to one that is 100 higher."""

    SUBNET = "10.77.0"

    def __init__(self, stack, sites, delay_s, loss, bits_per_s=math.inf, seed=0):
        import fcntl  # Windows has none, and imports this file to learn that it must skip

        self.delay_s = delay_s
        self.loss = loss
        self.bits_per_s = bits_per_s
        self.dead_until = [0] * sites
        self.bytes_up = [0] * sites  # whole IP packets
        self.sites = [new_namespace(stack) for _ in range(sites)]
        self._ends = []
        for site, name in enumerate(self.sites):
            self._ends.append(os.open("/dev/net/tun", os.O_RDWR))
            stack.callback(os.close, self._ends[-1])
            fcntl.ioctl(self._ends[-1], TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN_NO_PI))
            ip(f"link set {name} netns {name} name wan")
            ip(f"-n {name} link set wan up")
            self._set_address(site, self.address(site))
        self._stopped = threading.Event()
        carrier = threading.Thread(target=self._carry, args=(random.Random(seed),), daemon=True)
        carrier.start()
        stack.callback(carrier.join)
        stack.callback(self._stopped.set)

    def address(self, site):
        return f"{self.SUBNET}.{site + 1}"

    def _set_address(self, site, address):
        name = self.sites[site]
        ip(f"-n {name} address flush dev wan")
        ip(f"-n {name} address add {address}/32 dev wan")
        ip(f"-n {name} route replace {self.SUBNET}.0/24 dev wan congctl cubic")

    def _delay_s(self, source, target):
        return self.delay_s

    def _note(self, source, packet, now):
        self.bytes_up[source] += len(packet)

    def _carry(self, rng):
        flying = []
        order = itertools.count()
        free_at = {}
        while not self._stopped.is_set():
            wait_s = max(0, flying[0][0] - time.monotonic()) if flying else 0.1
            for end in select.select(self._ends, [], [], wait_s)[0]:
                packet = os.read(end, 65536)
                now = time.monotonic()
                source = self._ends.index(end)
                target = packet[19] % 100 - 1
                if packet[0] >> 4 != 4 or target not in range(len(self._ends)):
                    continue
                self._note(source, packet, now)
                leaves = max(now, free_at.get((source, target), 0)) + 8 * len(packet) / self.bits_per_s
                if now > max(self.dead_until[source], self.dead_until[target]) and leaves - now <= QUEUE_S:
                    free_at[source, target] = leaves
                    if rng.random() >= self.loss:
                        arrives = leaves + self._delay_s(source, target)
                        heapq.heappush(flying, (arrives, next(order), self._ends[target], packet))
            while flying and flying[0][0] <= time.monotonic():
                os.write(*heapq.heappop(flying)[2:])


class Star(Sites):
    """Each peer is a site, and the host is peer 0."""

    def __init__(self, *arguments):
        self.tick_times = {}  # when the host first sent each tick; only an open race can be read
        super().__init__(*arguments)

    def prefix(self, peer):
        return inside(self.sites[peer])

    def site_of(self, peer):
        return peer

    def _note(self, source, packet, now):
        super()._note(source, packet, now)
        at = packet.find(b"LS" + bytes([wire.PROTOCOL_VERSION]))
        with contextlib.suppress(WireError):
            if source == 0 and at > 0 and isinstance(message := codec.decode(packet[at:]), wire.Pulse):
                self.tick_times.setdefault(message.tick, now)

    def longest_wait_s(self, since, until):
        moments = [moment for tick, moment in sorted(self.tick_times.items()) if tick]
        return max(
            later - earlier for earlier, later in itertools.pairwise(moments) if later > since and earlier < until
        )


class Homes(Sites):
    """Each site but the last is a router with players behind it. The last is a relay, half way between any two.

    A "home" router keeps a packet's source port where it can. A "symmetric" one picks a new port for each destination.
    """

    SUBNET = "198.51.100"  # kept for documentation, so no real machine has it
    RELAY_PORT = 3340

    def __init__(self, stack, routers, homes, *link):
        """`routers` has each one's kind, and `homes` each peer's router."""
        self._relay_site = len(routers)
        super().__init__(stack, len(routers) + 1, *link)
        self._homes = homes
        for site, kind in enumerate(routers):
            make_lan(self.sites[site], f"192.168.{site}.1")
            self.rule(site, ROUTER_RULES.format(ports="fully-random" if kind == "symmetric" else ""))
            forwarding = "echo 1 > /proc/sys/net/ipv4/ip_forward"
            subprocess.run([*inside(self.sites[site]), "sh", "-c", forwarding], check=True)
        self._players = [new_namespace(stack) for _ in homes]
        for peer, site in enumerate(homes):
            join_lan(self.sites[site], self._players[peer], self.lan_address(peer))
            ip(f"-n {self._players[peer]} route add default via 192.168.{site}.1 congctl cubic")
        self.relay_url = f"http://{self.address(self._relay_site)}:{self.RELAY_PORT}"
        self.start_relay()
        stack.callback(self.kill_relay)

    def _delay_s(self, source, target):
        return self.delay_s / 2 if self._relay_site in (source, target) else self.delay_s

    def site_of(self, peer):
        return self._homes[peer]

    def lan_address(self, peer):
        return f"192.168.{self._homes[peer]}.{10 + peer}"

    def prefix(self, peer):
        """The stand-in relay cannot tell a player its router's address, as a real one does."""
        return (*inside(self._players[peer]), "env", f"MULTIVERSE_P2P_PUBLIC_IP={self.address(self._homes[peer])}")

    def rule(self, site, text):
        subprocess.run([*inside(self.sites[site]), "nft", "-f", "-"], input=text, text=True, check=True)

    def start_relay(self):
        where = (self.address(self._relay_site), str(self.RELAY_PORT))
        command = [*inside(self.sites[self._relay_site]), sys.executable, Path(__file__).with_name("relay.py"), *where]
        self._relay = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self._relay.stdout.readline(), "the relay did not start"

    def kill_relay(self):
        self._relay.kill()
        self._relay.wait()
        self._relay.stdout.close()

    def move(self, peer):
        """Its router gets a new address, as when a provider renews it."""
        site = self._homes[peer]
        self._set_address(site, f"{self.SUBNET}.{site + 101}")

    def block_udp(self, peer):
        self.rule(self._homes[peer], "insert rule ip router forward ip protocol udp drop")

    def forward_port(self, peer, port):
        self.rule(self._homes[peer], f"add rule ip router inward tcp dport {port} dnat to {self.lan_address(peer)}")
