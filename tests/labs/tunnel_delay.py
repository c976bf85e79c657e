"""What the tunnel costs: the same messages at the same time by a forwarded port and by code. Needs what netlab.py does.

    python tests/labs/tunnel_delay.py --loss 0        # for the median round trip
    python tests/labs/tunnel_delay.py --loss 5        # for the 99th percentile of the delay

A guest sends a frame's message 30 times a second, and the host echoes it. In a race each repeats the earlier inputs, so
an input's delay ends when its own message or any later one arrives.
"""

import argparse
import contextlib
import itertools
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from namespaces import Homes

from lockstep import Address, Dialler, Listener, OnlineDialler, OnlineListener, Tunnel, find_room_code, new_invite
from lockstep.protocol.room.peer import Packet
from multiverse_p2p.matches.setup.lobby import DEFAULT_PORT, public_ip

MESSAGE = struct.Struct("<I56x")  # its number
RATE = 30
SETTLING_S = 4


def host(relay, log):
    invite = new_invite()
    address = Address("*", DEFAULT_PORT)
    listener = OnlineListener(bool, relay, public_ip()) if relay else Listener(address, bool, invite)
    print(listener.code if relay else invite, flush=True)
    newest = -1
    with Path(log).open("w", buffering=1) as arrivals:
        while True:
            for sender, data in listener.receive(1):
                (number,) = MESSAGE.unpack(data)
                if number > newest:
                    newest = number
                    now = time.monotonic()  # the namespaces share the clock
                    listener.send([Packet(sender, data, True)])
                    print(number, now, file=arrivals)


def figures_ms(sent, arrived):
    delays_ms = []
    for number in range(SETTLING_S * RATE, len(sent) - RATE):
        later = (arrived[other] for other in range(number, len(sent)) if other in arrived)
        delays_ms.append(1000 * (min(itertools.islice(later, RATE), default=time.monotonic()) - sent[number]))
    cuts = statistics.quantiles(delays_ms, n=100)
    return f"median {cuts[49]:.1f}, p90 {cuts[89]:.1f}, p99 {cuts[98]:.1f}, worst {max(delays_ms):.1f} ms"


def guest(address, secret, seconds, log):
    if code := find_room_code(secret):
        dialler = OnlineDialler(Tunnel(code, public_ip()))
    else:
        dialler = Dialler(Address(address, DEFAULT_PORT), secret)
    sent = []
    echoes = {}
    began = time.monotonic()
    for number in range((SETTLING_S + int(seconds) + 1) * RATE):
        sent.append(time.monotonic())
        dialler.send([Packet(b"", MESSAGE.pack(number), True)])
        while (left_s := began + (number + 1) / RATE - time.monotonic()) > 0:
            for _, data in dialler.receive(left_s):
                echoes.setdefault(MESSAGE.unpack(data)[0], time.monotonic())
    arrivals = {int(number): float(at) for number, at in map(str.split, Path(log).read_text().splitlines())}
    print(f"({dialler.route}) one way: {figures_ms(sent, arrivals)}; round trip: {figures_ms(sent, echoes)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--routers", choices=("home", "symmetric"), default="home")
    parser.add_argument("--ping", type=float, default=80)
    parser.add_argument("--loss", type=float, default=0)
    parser.add_argument("--seconds", type=int, default=60)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        homes = Homes(stack, [args.routers] * 2, [0, 1], args.ping / 2000, args.loss / 100)
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        homes.forward_port(0, DEFAULT_PORT)

        def start(peer, *words):
            command = [*homes.prefix(peer), sys.executable, __file__, *map(str, words)]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process.stdout

        hosts = {
            "lanes": start(0, "host", "", logs / "lanes"),
            "tunnel": start(0, "host", homes.relay_url, logs / "tunnel"),
        }
        secrets = {way: output.readline().strip() for way, output in hosts.items()}
        guests = {
            way: start(1, "guest", homes.address(0), secret, args.seconds, logs / way)
            for way, secret in secrets.items()
        }
        for way, output in guests.items():
            print(way, output.readline().strip())


if __name__ == "__main__":
    if role := {"host": host, "guest": guest}.get(sys.argv[1] if sys.argv[1:] else ""):
        role(*sys.argv[2:])
    else:
        main()
