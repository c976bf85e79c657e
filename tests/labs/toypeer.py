"""The toy game over real sockets, with those of the game's flags and report keys that netlab.py uses.

Its step costs nothing, so a trial with it measures the network alone, even on a busy machine.
"""

import argparse
import json
import random
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lockstep"))
from network import make_bot, setup
from toy import Cheap, Toy, flip_once

from lockstep import Address, Dialler, Link, Listener, RoomGuest, RoomHost, Terms, new_invite, parse_address

PORT = 27150


def connect(args):
    choices = setup(Cheap() if args.world == "toy-predict" else Toy(), tamper=flip_once(args.corrupt_at))
    if args.join:
        token_file = args.report.with_name(f"{args.name}.token")
        guest = RoomGuest(choices, token_file.read_text() if token_file.exists() else "")
        link = Link(guest, Dialler(parse_address(args.join, PORT), args.invite, args.lanes))
        while not guest.member:
            link.pump(bytes)
        token_file.write_text(guest.token)
        return link
    host = RoomHost(choices, Terms(1, {}, args.ticks, 90, seats=args.seats), make_bot=make_bot)
    invite = new_invite() if args.invite == "" else None
    link = Link(host, Listener(Address(args.bind, PORT), host.knows, invite))
    print(f"--join {args.bind}", f"--invite {invite}" if invite else "", flush=True)
    return link


def play(link):
    peer = link.peer
    peer.set_ready(True)
    began = None
    while not (peer.match and peer.match.outcome):
        if isinstance(peer, RoomHost) and peer.can_start and not peer.room.empty_seats:
            peer.start()
        link.pump(lambda: random.randbytes(2))
        if began is None and peer.match and peer.match.tick and not peer.match.recovering:
            began = time.perf_counter(), peer.match.tick
    match = peer.match
    return {
        "ticks": match.outcome.tick,
        "checksum": f"{match.ledger.checksums[match.outcome.tick]:016x}",
        "end_reason": match.outcome.ending.name.lower(),
        "ticks_per_s": round((match.outcome.tick - began[1]) / (time.perf_counter() - began[0]), 2),
        "input_delay": match.delay,
        "resimulated_ticks": match.timeline.resimulated_ticks,
        "repairs": match.repairs.repairs,
        "bytes_sent": link.transport.bytes_sent,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--join", "--bind", "--name", "--world"):
        parser.add_argument(flag)
    for flag in ("--ticks", "--seats", "--lanes", "--corrupt-at"):
        parser.add_argument(flag, type=int)
    parser.add_argument("--invite", nargs="?", const="")
    parser.add_argument("--report", type=Path)
    arguments = parser.parse_known_args()[0]
    with connect(arguments) as connection:
        arguments.report.write_text(json.dumps(play(connection)))
