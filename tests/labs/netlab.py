"""The real game on real TCP between network namespaces. Needs Linux, root and iproute2.

    python tests/labs/netlab.py --ping 80 --loss 5                # add --lanes 0 for a single connection
    python tests/labs/netlab.py --seats 4 --ping 160 --loss 2 --event restart --event vanish --event flip-host
    python tests/labs/netlab.py --world toy --kbit 64 --invite    # the network alone, with a step that costs nothing
    python tests/labs/netlab.py --routers home --loss 2           # by code, behind nftables routers; or symmetric
    python tests/labs/netlab.py --routers mixed --loss 2 --runs 20
    python tests/labs/netlab.py --routers home --event kill-relay --event move
    python tests/labs/netlab.py --routers mixed --world toy --seconds 15 --event host-dies --event newcomer

The namespaces have no way out. It exits 0 only if all who finish have one checksum and one order, their replays
verify, and each had the route that its routers allow. In the mixed room of four, the host is behind one home router,
two guests are behind another, and the third is behind a symmetric one.
"""

import argparse
import contextlib
import json
import math
import os
import re
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from namespaces import QUEUE_S, Homes, Star
from processes import ROOT, Launch, verified, wait_for

from lockstep import read_replay
from multiverse_p2p import load_replay

COUNTDOWN_S = 3
BYTES_PER_TICK = 400
PATIENCE_S = 900
LONGEST_WAIT_S = 3  # for a seat that a bot must take
EVENTS = ("outage", "freeze", "restart", "vanish", "flip-host", "flip-guest", "newcomer")
HOST_EVENTS = {"host-leaves": (signal.SIGTERM, 1), "host-dies": (signal.SIGKILL, 5)}  # with the longest wait, in s
ROUTER_EVENTS = ("kill-relay", "restart-relay", "move", "block-udp")
# With --talk, all type at each of these ticks: a line for each seat.
TALK = {
    20: ("make it rain", "give me twice the power for 2 s", "half the leader's grip", "take us to the desert"),
    50: ("gute Nacht", "sin colisiones", "给最后一名加速", "bumper cars"),
}
TALK_CHANGES = 7


class Layout(NamedTuple):
    routers: tuple[str, ...]
    homes: tuple[int, ...]  # by peer
    routes: tuple[str, ...]  # by peer; the host's is "relay" if any guest's is


LAYOUTS = {
    "home": Layout(("home", "home"), (0, 1), ("direct", "direct")),
    "symmetric": Layout(("symmetric", "symmetric"), (0, 1), ("relay", "relay")),
    "mixed": Layout(("home", "home", "symmetric"), (0, 1, 1, 2), ("relay", "direct", "direct", "relay")),
}
FIGURES = (
    "route",
    "end_reason",
    "ticks",
    "tick_rate",
    "ticks_per_s",
    "input_delay",
    "resimulated_ticks",
    "repairs",
    "snapshots",
    "migrations",
)


class Trial:
    def __init__(self, args, folder, stack, seed):
        self.args = args
        self.folder = folder
        self.stack = stack
        self.toy = args.world.startswith("toy")
        link = (args.ping / 2000, args.loss / 100, args.kbit * 1000, seed)
        if args.routers:
            layout = LAYOUTS[args.routers]
            self.network = Homes(stack, layout.routers, layout.homes, *link)
            self.routes = list(layout.routes)
            reach = ("--online", "--relay", self.network.relay_url)
        else:
            self.network = Star(stack, args.seats, *link)
            self.routes = ["direct"] * args.seats
            reach = ("--bind", self.network.address(0))
        self.peers = {}
        self.changes = 0  # of host
        self.hosting = ("--host", *reach, "--seed", 1, "--seats", args.seats, "--ticks", 30 * args.seconds)
        os.environ["MULTIVERSE_P2P_HOME"] = str(folder)

    def gather(self):
        args = self.args
        host = self.peers[0] = self.launch(0, "host", *self.hosting, *["--invite"] * args.invite)
        wait_for(lambda: "--join" in host.out or host.err, "the host, which may be compiling", PATIENCE_S)
        self.joining = (*host.join_flags(), "--lanes", args.lanes, "--wait", 60)
        for peer in range(1, args.seats):
            guest = self.peers[peer] = self.launch(peer, f"guest{peer}", *self.joining)
            if peer + 1 < args.seats and not self.toy:  # one at a time, or each would time its step against the others
                wait_for(lambda guest=guest: "is waiting" in guest.out or guest.err, "a guest", PATIENCE_S)

    def launch(self, peer, name, *flags):
        args = self.args
        cores = sorted(os.sched_getaffinity(0))
        prefix = (*self.network.prefix(peer), "taskset", "-c", cores[peer % len(cores)])
        program = (sys.executable, Path(__file__).with_name("toypeer.py") if self.toy else ROOT / "launcher.py")
        flags = ("--headless", "--driver", args.driver, "--world", args.world, "--name", f"p{peer}", *flags)
        if args.talk:
            flags += ("--speakers", "everyone", *(f"--say={tick}:{lines[peer % 4]}" for tick, lines in TALK.items()))
        if "flip-host" in args.event and peer == 0:
            flags += ("--corrupt-at", 20)
        if "flip-guest" in args.event and peer == 1 and name == "guest1":
            flags += ("--corrupt-at", 40)
        launched = Launch(self.folder, name, *flags, prefix=prefix, program=program)
        self.stack.callback(launched.kill)
        return launched

    def wait(self, condition, what):
        wait_for(lambda: condition() or self.peers[min(self.peers)].process.poll() is not None, what, PATIENCE_S)
        assert condition(), f"the race ended before {what}; give it more --seconds"

    def wait_ticks(self, ticks):
        star = self.network
        first = self.peers[min(self.peers)]
        if self.toy and (self.args.routers or self.changes):  # it keeps no replay
            self.wait(lambda: "agreed under" in first.out, "the race")
            time.sleep(ticks / 30)
            return
        if self.args.routers or self.changes:
            wanted = first.recorded_ticks() + ticks
            self.wait(lambda: first.recorded_ticks() >= wanted, f"tick {wanted}")
            return
        if self.args.invite:  # its ticks cannot be read, so its bytes are counted
            wanted = star.bytes_up[1] + (30 * COUNTDOWN_S + ticks) * BYTES_PER_TICK
            self.wait(lambda: star.bytes_up[1] >= wanted, "the race")
            return
        wanted = max(star.tick_times, default=0) + ticks
        self.wait(lambda: max(star.tick_times, default=0) >= wanted, f"tick {wanted}")

    def stage(self, event):
        """The last guest still running is the victim."""
        victim = max(self.peers)
        if event == "newcomer":
            self.bring_newcomer()
            return
        self.wait_ticks(45)
        if event in HOST_EVENTS:
            self.lose_host(event)
        elif event == "outage":
            self.network.dead_until[self.network.site_of(victim)] = time.monotonic() + self.args.outage
        elif event == "freeze":
            self.peers[victim].process.send_signal(signal.SIGSTOP)
            time.sleep(self.args.outage)
            self.peers[victim].process.send_signal(signal.SIGCONT)
        elif event in ROUTER_EVENTS:
            self.stage_on_routers(event, victim)
        else:
            self.kill(victim)
        if event == "restart":
            again = self.peers[victim] = self.launch(victim, f"guest{victim}-again", *self.joining)
            if self.args.seats > 2 and not self.toy:
                self.wait(lambda: "is driving again" in again.out, "the guest's return")

    def lose_host(self, event):
        """The toy says when it went on. The game's replay only shows it to within a chunk, so that is not judged."""
        number, longest_s = HOST_EVENTS[event]
        host = self.peers.pop(min(self.peers))
        self.changes += 1
        began = time.monotonic()
        host.process.send_signal(number)
        if self.toy:
            wait_s, agreed_s = (self.last_to(stage) - began for stage in ("confirmed", "agreed"))
            print(f"{event}: all had confirmed a new tick after {wait_s:.2f} s, and agreed one after {agreed_s:.2f} s")
            assert agreed_s < longest_s
        else:
            self.wait(lambda: all("the host now" in peer.out for peer in self.peers.values()), "all went on")
            print(f"{event}: all knew of the new host after {time.monotonic() - began:.2f} s", flush=True)
        assert host.process.wait(PATIENCE_S) == (0 if number == signal.SIGTERM else -number)

    def last_to(self, stage):
        words = rf"{stage} under host {self.changes + 1} at (\S+)\n"
        self.wait(lambda: all(re.search(words, peer.out) for peer in self.peers.values()), "all went on")
        return max(float(re.search(words, peer.out)[1]) for peer in self.peers.values())

    def bring_newcomer(self):
        """A spectator, from the first host's home and with its code; or by the new host's address."""
        where = self.joining[1] if self.args.routers else self.network.address(min(self.peers))
        lanes = ("--lanes", self.args.lanes) if self.toy else ()
        flags = ("--watch", where, *self.joining[2:-4], *lanes, "--wait", 60)
        self.peers[self.args.seats] = self.launch(0, "newcomer", *flags)

    def stage_on_routers(self, event, victim):
        if event in ("kill-relay", "restart-relay"):
            self.network.kill_relay()
        else:
            (self.network.move if event == "move" else self.network.block_udp)(victim)
            self.routes[0] = self.routes[victim] = "relay"  # a moved guest still gives its old public address
        if event == "restart-relay":
            time.sleep(self.args.outage)
            self.network.start_relay()
        began = time.monotonic()
        time.sleep(1)  # for the ticks that were already on their way
        self.wait_ticks(1)
        print(f"{event}: the replay grew again within {time.monotonic() - began:.1f} s", flush=True)

    def kill(self, victim):
        killed_at = time.monotonic()
        self.peers.pop(victim).kill()
        if len(self.peers) > 1 and not (self.args.invite or self.args.routers):
            self.wait_ticks(25)
            wait_s = self.network.longest_wait_s(killed_at, time.monotonic())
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
                figures["ip_kB_per_s"] = round(self.network.bytes_up[self.network.site_of(peer)] / seconds / 1000, 2)
            print(f"peer {peer}", json.dumps(figures), flush=True)
        assert alone or {report["end_reason"] for report in reports.values()} <= {"finished", "tick_limit"}
        assert len({(report["checksum"], str(report.get("standings"))) for report in reports.values()}) == 1
        assert {report["migrations"] for report in reports.values()} == {self.changes}
        if not (self.toy or self.changes):
            routes = {peer: report["route"] for peer, report in reports.items()}
            assert routes == {peer: self.routes[peer] for peer in reports}, f"the routes were {routes}"
        flips = sum(event.startswith("flip") for event in self.args.event)
        assert self.changes or reports[0]["repairs"] == flips, (
            f"{reports[0]['repairs']} repairs for {flips} flipped bits"
        )
        if self.args.talk:
            self.check_changes(list(reports.values()))
        if not self.toy:
            self.verify([report["replay"] for report in reports.values()])

    @staticmethod
    def check_changes(reports):
        changes = reports[0]["changes"]
        print(*changes, sep="\n")
        assert len(changes) == TALK_CHANGES and all(report["changes"] == changes for report in reports)
        for report in reports:
            assert load_replay(report["replay"]).changes.keys() == {change["tick"] for change in changes}

    @staticmethod
    def verify(paths):
        """Replays with equal contents need only one run."""
        distinct = {
            (replay.records, str(replay.events)): path for path in paths for replay in [read_replay(Path(path))]
        }
        for path in distinct.values():
            with contextlib.redirect_stdout(None):
                verified(Path(path))


def run(args, seed):
    """Returns whether it passed."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as cleanup:
        trial = Trial(args, Path(scratch), cleanup, seed)
        try:
            trial.gather()
            for event in args.event:
                if not event.startswith("flip"):
                    trial.stage(event)
            trial.finish()
        except AssertionError:
            traceback.print_exc()
            for peer, launched in trial.peers.items():
                print(f"peer {peer} said:", *(launched.out + launched.err).splitlines()[-15:], sep="\n  ")
            return False
    return True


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
    parser.add_argument("--talk", action="store_true", help="four seats all type changes at once")
    parser.add_argument("--seconds", type=int, default=120, help="of play, at the full rate")
    parser.add_argument(
        "--event",
        choices=(*EVENTS, *HOST_EVENTS, *ROUTER_EVENTS),
        action="append",
        default=[],
        help="may be given several times",
    )
    parser.add_argument("--outage", type=float, default=10, help="the length of an outage or a freeze, s")
    parser.add_argument("--routers", choices=LAYOUTS, help="race by code; it sets the number of seats")
    parser.add_argument("--runs", type=int, default=1, help="each loses other packets")
    args = parser.parse_args()
    if args.routers:
        args.seats = len(LAYOUTS[args.routers].homes)
        if args.invite:
            parser.error("--routers races by a code, which needs no invite")
    elif set(args.event) & set(ROUTER_EVENTS):
        parser.error("that event needs --routers")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the namespaces are deleted
    passed = 0
    for seed in range(args.runs):
        passed += run(args, seed)
        print(f"{passed} of {seed + 1} passed, at a load of {os.getloadavg()[0]:.1f}", flush=True)
    sys.exit(passed < args.runs)


if __name__ == "__main__":
    main()
