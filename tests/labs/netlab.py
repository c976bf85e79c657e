"""The real game on real TCP between two network namespaces. Needs Linux, root and iproute2.

    python tests/labs/netlab.py --ping 80 --loss 5            # add --lanes 0 for a single connection
    python tests/labs/netlab.py --ping 80 --event outage      # or freeze, restart, vanish, flip-host, flip-guest

The namespaces are joined only by two TUN devices, and this process carries their packets, late or not at all.
"""

import argparse
import collections
import contextlib
import fcntl
import json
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
from processes import ROOT, Launch

ADDRESSES = ("10.77.0.1", "10.77.0.2")
TUNSETIFF, IFF_TUN_NO_PI = 0x400454CA, 0x1001


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


class Line:
    def __init__(self, stack, delay_s, loss):
        self.delay_s, self.loss, self.dead_until = delay_s, loss, 0
        self.names, self._ends = [f"mvlab{os.getpid()}{side}" for side in "hg"], []
        for name, ours, theirs in zip(self.names, ADDRESSES, ADDRESSES[::-1], strict=True):
            self._ends.append(os.open("/dev/net/tun", os.O_RDWR))
            fcntl.ioctl(self._ends[-1], TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN_NO_PI))
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
            ip(f"link set {name} netns {name}")
            ip(f"-n {name} address add {ours}/32 dev {name}")
            ip(f"-n {name} link set {name} up")
            ip(f"-n {name} route add {theirs} dev {name} congctl cubic")
        threading.Thread(target=self._carry, daemon=True).start()

    def _carry(self):
        rng, flying = random.Random(0), collections.deque()
        with contextlib.suppress(OSError):  # the namespaces are gone
            while True:
                wait = max(0, flying[0][0] - time.monotonic()) if flying else 1
                for end in select.select(self._ends, [], [], wait)[0]:
                    packet, now = os.read(end, 65536), time.monotonic()
                    if now > self.dead_until and rng.random() >= self.loss:
                        flying.append((now + self.delay_s, self._ends[end == self._ends[0]], packet))
                while flying and flying[0][0] <= time.monotonic():
                    os.write(*flying.popleft()[1:])


def trial(args, folder, stack):
    line, cores = Line(stack, args.ping / 2000, args.loss / 100), sorted(os.sched_getaffinity(0))
    os.environ["MULTIVERSE_P2P_HOME"] = str(folder)

    def launch(seat, name, *flags):
        prefix = ("ip", "netns", "exec", line.names[seat], "taskset", "-c", cores[seat % len(cores)])
        flip = ("--corrupt-at", 200) if args.event == f"flip-{name}" else ()
        peer = Launch(folder, name, "--headless", "--driver", "random", *flags, *flip, prefix=prefix)
        stack.callback(peer.kill)
        return peer

    host = launch(0, "host", "--host", "--bind", ADDRESSES[0], "--seed", 1, "--ticks", 30 * args.seconds)
    joining = (*host.join_flags(), "--lanes", args.lanes)
    peers = {"host": host, "guest": launch(1, "guest", *joining)}
    if args.event:
        host.reach(150)
    if args.event == "outage":
        line.dead_until = time.monotonic() + 10
    elif args.event == "freeze":
        peers["guest"].process.send_signal(signal.SIGSTOP)
        time.sleep(5)
        peers["guest"].process.send_signal(signal.SIGCONT)
    elif args.event in ("restart", "vanish"):
        peers.pop("guest").kill()
        if args.event == "restart":
            peers["guest"] = launch(1, "guest-again", *joining)
    reports = {name: peer.finish(args.event == "vanish", 4 * args.seconds + 60) for name, peer in peers.items()}
    for name, report in reports.items():
        subprocess.run(
            [sys.executable, ROOT / "launcher.py", "verify", report.pop("replay")],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        report["kB_per_s"] = round(report["bytes_sent"] / 1000 * report["ticks_per_s"] / report["ticks"], 2)
        print(name, json.dumps(report))
    assert len({report["checksum"] for report in reports.values()}) == 1, "the checksums differ"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ping", type=float, default=80, help="round trip, ms")
    parser.add_argument("--loss", type=float, default=0, help="each way, percent")
    parser.add_argument("--lanes", type=int, default=4)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--event", choices=("outage", "freeze", "restart", "vanish", "flip-host", "flip-guest"))
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as cleanup:
        trial(parser.parse_args(), Path(scratch), cleanup)
