"""The toy game over real sockets, with those of the game's flags and report keys that netlab.py uses.

Its step costs nothing, so a trial with it measures the network alone, even on a busy machine.
"""

import argparse
import json
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lockstep"))
from network import make_bot, setup
from toy import Cheap, Toy, flip_once

from lockstep import (
    Address,
    Dialler,
    Link,
    Listener,
    OnlineDialler,
    OnlineListener,
    Roommate,
    Switchboard,
    Terms,
    Tunnel,
    find_room_code,
    new_invite,
    parse_address,
)

PORT = 27150


def connect(args):
    choices = setup(Cheap() if args.world == "toy-predict" else Toy(), tamper=flip_once(args.corrupt_at))
    public_ip = os.environ.get("MULTIVERSE_P2P_PUBLIC_IP")
    if where := args.join or args.watch:
        token_file = args.report.with_name(f"{args.name}.token")
        guest = Roommate.joining(
            choices, token_file.read_text() if token_file.exists() else "", not args.watch, make_bot
        )
        if code := find_room_code(where):
            dialler = OnlineDialler(Tunnel(code, public_ip), args.lanes)
        else:
            dialler = Dialler(parse_address(where, PORT), args.invite, args.lanes)
        link = Link(guest, Switchboard(guest, dialler))
        while guest.member is None:
            link.pump(bytes)
        token_file.write_text(guest.token)
        return link
    host = Roommate.hosting(choices, Terms(1, {}, args.ticks, 90, seats=args.seats), make_bot=make_bot)
    invite = new_invite() if args.invite == "" else None
    if args.relay:
        listener = OnlineListener(host.knows, args.relay, public_ip)
    else:
        listener = Listener(Address(args.bind, PORT), host.knows, invite)
    print("--join", listener.code if args.relay else args.bind, f"--invite {invite}" if invite else "", flush=True)
    return Link(host, Switchboard(host, listener))


def play(link, stop):
    """Prints when it first confirms and agrees a tick of each host's, by the clock that all processes share."""
    peer = link.peer
    peer.set_ready(True)
    began = None
    hosts = {"confirmed": 0, "agreed": 0}
    while not (peer.match and peer.match.outcome):
        if stop.is_set():
            link.close()
            return {"end_reason": "left"}
        if peer.host and peer.host.can_start and not peer.room.empty_seats:
            peer.host.start()
        link.pump(lambda: random.randbytes(2))
        match = peer.match
        if began is None and match and match.tick and not match.recovering:
            began = time.perf_counter(), match.tick
        for stage, count in hosts.items():
            if match and len(match.eras) > count and getattr(match.ledger, stage) > match.inherited_ticks:
                hosts[stage] = len(match.eras)
                print(f"{stage} under host {hosts[stage]} at {time.monotonic()}", flush=True)
    peer.hands_over = False
    match = peer.match
    return {
        "ticks": match.outcome.tick,
        "checksum": f"{match.ledger.checksums[match.outcome.tick]:016x}",
        "end_reason": match.outcome.ending.name.lower(),
        "ticks_per_s": round((match.outcome.tick - began[1]) / (time.perf_counter() - began[0]), 2),
        "input_delay": match.delay,
        "resimulated_ticks": match.timeline.resimulated_ticks,
        "repairs": match.repairs.repairs,
        "migrations": peer.room.migrations,
        "bytes_sent": link.transport.bytes_sent,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--join", "--watch", "--relay", "--bind", "--name", "--world"):
        parser.add_argument(flag)
    for flag in ("--ticks", "--seats", "--lanes", "--corrupt-at"):
        parser.add_argument(flag, type=int)
    parser.add_argument("--invite", nargs="?", const="")
    parser.add_argument("--report", type=Path)
    arguments = parser.parse_known_args()[0]
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    with connect(arguments) as connection:
        arguments.report.write_text(json.dumps(play(connection, stopping)))
