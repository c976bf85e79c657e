"""The real game on real TCP between network namespaces. Needs Linux, root and iproute2.

    python tests/labs/netlab.py --ping 80 --loss 5                # add --lanes 0 for a single connection
    python tests/labs/netlab.py --seats 4 --ping 160 --loss 2 --event restart --event vanish --event flip-host
    python tests/labs/netlab.py --world toy --kbit 64 --invite    # the network alone, with a step that costs nothing

Each peer's namespace has only a TUN device, and this process carries the packets: late, slowly or not at all.
It exits 0 only if all who finish have one checksum and one order, and their replays verify.
"""

import argparse
import contextlib
import fcntl
import heapq
import itertools
import json
import math
import os
import random
import select
import signal
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from processes import ROOT, Launch, wait_for

from lockstep import read_replay
from lockstep.core.errors import WireError
from lockstep.protocol import codec, wire

TUNSETIFF, IFF_TUN_NO_PI = 0x400454CA, 0x1001
HOST_ADDRESS = "10.77.0.1"
QUEUE_S = 1
COUNTDOWN_S = 3
BYTES_PER_TICK = 400
PATIENCE_S = 900
LONGEST_WAIT_S = 3  # for a seat that a bot must take
EVENTS = ("outage", "freeze", "restart", "vanish", "flip-host", "flip-guest")
FIGURES = (
    "end_reason",
    "ticks",
    "tick_rate",
    "ticks_per_s",
    "input_delay",
    "resimulated_ticks",
    "repairs",
    "snapshots",
)


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


class Star:
    """Each guest has a link of its own to the host, which is peer 0."""

    def __init__(self, stack, peers, delay_s, loss, bits_per_s):
        self.delay_s = delay_s
        self.loss = loss
        self.bits_per_s = bits_per_s
        self.dead_until = [0] * peers  # by guest
        self.bytes_up = [0] * peers  # whole IP packets
        self.tick_times = {}  # when the host first sent each tick; only an open race can be read
        self.names = [f"mvlab{os.getpid()}p{peer}" for peer in range(peers)]
        self._ends = []
        for peer, name in enumerate(self.names):
            self._ends.append(os.open("/dev/net/tun", os.O_RDWR))
            fcntl.ioctl(self._ends[-1], TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN_NO_PI))
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
            ip(f"link set {name} netns {name}")
            ip(f"-n {name} address add 10.77.0.{peer + 1}/32 dev {name}")
            ip(f"-n {name} link set {name} up")
            ip(f"-n {name} route add 10.77.0.0/24 dev {name} congctl cubic")
        threading.Thread(target=self._carry, daemon=True).start()

    def _note_tick(self, packet, now):
        at = packet.find(b"LS" + bytes([wire.PROTOCOL_VERSION]))
        with contextlib.suppress(WireError):
            if at > 0 and isinstance(message := codec.decode(packet[at:]), wire.Pulse):
                self.tick_times.setdefault(message.tick, now)

    def _carry(self):
        rng = random.Random(0)
        flying = []
        order = itertools.count()
        free_at = {}
        with contextlib.suppress(OSError):  # the namespaces are gone
            while True:
                wait_s = max(0, flying[0][0] - time.monotonic()) if flying else 1
                for end in select.select(self._ends, [], [], wait_s)[0]:
                    packet = os.read(end, 65536)
                    now = time.monotonic()
                    source = self._ends.index(end)
                    target = packet[19] - 1
                    if packet[0] >> 4 != 4 or target not in range(len(self._ends)):
                        continue
                    self.bytes_up[source] += len(packet)
                    if source == 0:
                        self._note_tick(packet, now)
                    leaves = max(now, free_at.get((source, target), 0)) + 8 * len(packet) / self.bits_per_s
                    if now > self.dead_until[source or target] and leaves - now <= QUEUE_S:
                        free_at[source, target] = leaves
                        if rng.random() >= self.loss:
                            heapq.heappush(flying, (leaves + self.delay_s, next(order), self._ends[target], packet))
                while flying and flying[0][0] <= time.monotonic():
                    os.write(*heapq.heappop(flying)[2:])

    def longest_wait_s(self, since, until):
        moments = [moment for tick, moment in sorted(self.tick_times.items()) if tick]
        return max(
            later - earlier for earlier, later in itertools.pairwise(moments) if later > since and earlier < until
        )


class Trial:
    def __init__(self, args, folder, stack):
        self.args = args
        self.folder = folder
        self.stack = stack
        self.toy = args.world.startswith("toy")
        self.star = Star(stack, args.seats, args.ping / 2000, args.loss / 100, args.kbit * 1000)
        os.environ["MULTIVERSE_P2P_HOME"] = str(folder)
        flags = ("--host", "--bind", HOST_ADDRESS, "--seed", 1, "--seats", args.seats, "--ticks", 30 * args.seconds)
        self.peers = {0: self.launch(0, "host", *flags, *["--invite"] * args.invite)}
        host = self.peers[0]
        wait_for(lambda: "--join" in host.out or host.err, "the host, which may be compiling", PATIENCE_S)
        self.joining = (*host.join_flags(), "--lanes", args.lanes, "--wait", 60)
        for peer in range(1, args.seats):
            guest = self.peers[peer] = self.launch(peer, f"guest{peer}", *self.joining)
            if peer + 1 < args.seats and not self.toy:  # one at a time, or each would time its step against the others
                wait_for(lambda guest=guest: "is waiting" in guest.out or guest.err, "a guest", PATIENCE_S)

    def launch(self, peer, name, *flags):
        args = self.args
        cores = sorted(os.sched_getaffinity(0))
        prefix = ("ip", "netns", "exec", self.star.names[peer], "taskset", "-c", cores[peer % len(cores)])
        program = (sys.executable, Path(__file__).with_name("toypeer.py") if self.toy else ROOT / "launcher.py")
        flags = ("--headless", "--driver", args.driver, "--world", args.world, "--name", f"p{peer}", *flags)
        if "flip-host" in args.event and peer == 0:
            flags += ("--corrupt-at", 20)
        if "flip-guest" in args.event and peer == 1 and name == "guest1":
            flags += ("--corrupt-at", 40)
        launched = Launch(self.folder, name, *flags, prefix=prefix, program=program)
        self.stack.callback(launched.kill)
        return launched

    def wait(self, condition, what):
        wait_for(lambda: condition() or self.peers[0].process.poll() is not None, what, PATIENCE_S)
        assert condition(), f"the race ended before {what}; give it more --seconds"

    def wait_ticks(self, ticks):
        star = self.star
        if self.args.invite:  # its ticks cannot be read, so its bytes are counted
            wanted = star.bytes_up[1] + (30 * COUNTDOWN_S + ticks) * BYTES_PER_TICK
            self.wait(lambda: star.bytes_up[1] >= wanted, "the race")
            return
        wanted = max(star.tick_times, default=0) + ticks
        self.wait(lambda: max(star.tick_times, default=0) >= wanted, f"tick {wanted}")

    def stage(self, event):
        """The last guest still running is the victim."""
        victim = max(self.peers)
        self.wait_ticks(45)
        if event == "outage":
            self.star.dead_until[victim] = time.monotonic() + self.args.outage
        elif event == "freeze":
            self.peers[victim].process.send_signal(signal.SIGSTOP)
            time.sleep(self.args.outage)
            self.peers[victim].process.send_signal(signal.SIGCONT)
        else:
            self.kill(victim)
        if event == "restart":
            again = self.peers[victim] = self.launch(victim, f"guest{victim}-again", *self.joining)
            if self.args.seats > 2 and not self.toy:
                self.wait(lambda: "is driving again" in again.out, "the guest's return")

    def kill(self, victim):
        killed_at = time.monotonic()
        self.peers.pop(victim).kill()
        if len(self.peers) > 1 and not self.args.invite:
            self.wait_ticks(25)
            wait_s = self.star.longest_wait_s(killed_at, time.monotonic())
            print(f"peer {victim} was killed; the others' longest wait was {wait_s:.2f} s", flush=True)
            assert wait_s < LONGEST_WAIT_S

    def finish(self):
        alone = len(self.peers) == 1
        reports = {
            peer: launched.finish(int(alone and not self.toy), PATIENCE_S) for peer, launched in self.peers.items()
        }
        for peer, report in reports.items():
            figures = {key: report[key] for key in (*FIGURES, "standings", "checksum") if key in report}
            if not self.args.event and report["ticks_per_s"]:
                seconds = report["ticks"] / report["ticks_per_s"] + COUNTDOWN_S
                figures["payload_kB_per_s"] = round(report["bytes_sent"] / seconds / 1000, 2)
                figures["ip_kB_per_s"] = round(self.star.bytes_up[peer] / seconds / 1000, 2)
            print(f"peer {peer}", json.dumps(figures), flush=True)
        assert alone or {report["end_reason"] for report in reports.values()} <= {"finished", "tick_limit"}
        assert len({(report["checksum"], str(report.get("standings"))) for report in reports.values()}) == 1
        flips = sum(event.startswith("flip") for event in self.args.event)
        assert reports[0]["repairs"] == flips, f"{reports[0]['repairs']} repairs for {flips} flipped bits"
        if not self.toy:
            self.verify([report["replay"] for report in reports.values()])

    @staticmethod
    def verify(paths):
        """Replays with equal contents need only one run."""
        distinct = {
            (replay.records, str(replay.events)): path for path in paths for replay in [read_replay(Path(path))]
        }
        for path in distinct.values():
            subprocess.run(
                [sys.executable, ROOT / "launcher.py", "verify", path], check=True, stdout=subprocess.DEVNULL
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ping", type=float, default=80, help="each guest's round trip to the host, ms")
    parser.add_argument("--loss", type=float, default=0, help="each way, percent")
    parser.add_argument("--kbit", type=float, default=math.inf, help=f"each way, with a queue of {QUEUE_S} s")
    parser.add_argument("--seats", type=int, default=2)
    parser.add_argument("--world", default="tour", help="or toy, or toy-predict")
    parser.add_argument("--driver", default="random")
    parser.add_argument("--lanes", type=int, default=4)
    parser.add_argument("--invite", action="store_true")
    parser.add_argument("--seconds", type=int, default=120, help="of play, at the full rate")
    parser.add_argument("--event", choices=EVENTS, action="append", default=[], help="may be given several times")
    parser.add_argument("--outage", type=float, default=10, help="the length of an outage or a freeze, s")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as cleanup:
        trial = Trial(args, Path(scratch), cleanup)
        try:
            for event in args.event:
                if not event.startswith("flip"):
                    trial.stage(event)
            trial.finish()
        except BaseException:
            for peer, launched in trial.peers.items():
                print(f"peer {peer} said:", *(launched.out + launched.err).splitlines()[-15:], sep="\n  ")
            raise


if __name__ == "__main__":
    main()
