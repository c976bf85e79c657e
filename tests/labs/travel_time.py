"""The time from a code to a race, for a guest with an empty data folder. Needs what netlab.py does.

    python tests/labs/travel_time.py --mbit 20                  # a copy of the circuit, changed so that no guest has it
    python tests/labs/travel_time.py --mbit 20 --outage 10      # the link dies half way
    python tests/labs/travel_time.py --mbit 5 --world noise --racing

The time runs from the start of the guest's process to its countdown. With --racing the newcomer only watches, and
shares its link with a player whose race is under way. `noise` is 12 MB of random numbers, with a cheap step.
"""

import argparse
import contextlib
import itertools
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from damage import write_frames_world
from namespaces import Homes
from processes import Launch, wait_for

from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.facts.view import RaceView
from multiverse_p2p.matches.opening import open_match
from multiverse_p2p.matches.setup.destination import read_destination
from multiverse_p2p.matches.setup.lobby import DEFAULT_PORT
from multiverse_p2p.matches.setup.plan import Plan
from multiverse_p2p.worlds.bundle import find_world, load_bundle, save_bundle
from multiverse_p2p.worlds.loading import class_of, program_of
from multiverse_p2p.worlds.packs import pack

PATIENCE_S = 900
NOISE_STARTS = 34
CALM_S = 10  # of the race, before the newcomer comes


def write_own_world(name, folder):
    if name == "noise":
        return write_frames_world(folder, NOISE_STARTS)
    bundle = load_bundle(shutil.copytree(find_world(name), folder))
    bias = f"network.{bundle.wiring[0]['name']}.bias"
    bundle = replace(bundle, tensors=bundle.tensors | {bias: bundle.tensors[bias] + 2})
    signature = class_of(bundle)(bundle, program_of(bundle).numpy()).signature()
    save_bundle(replace(bundle, signature=signature), folder, {})
    return folder


def racer(pasted, world):
    """Prints the time of each new tick, with the round trip."""
    code = read_destination(pasted, DEFAULT_PORT).code
    match = open_match(Plan("join", world, code=code, driver="random", headless=True), MatchReport())
    tick = 0
    while True:
        if match.pump() and isinstance(view := match.view, RaceView) and view.state.tick > tick:
            tick = view.state.tick
            print(time.monotonic(), tick, view.connection.figures.round_trip_s, flush=True)


def describe_race(log, what, since, until):
    rows = [
        row for line in log.read_text().splitlines()[:-1] if since < (row := [*map(float, line.split())])[0] < until
    ]
    times, ticks, trips_s = zip(*rows, strict=True)
    longest_s = max(later - earlier for earlier, later in itertools.pairwise(times))
    print(
        f"{what}: {(ticks[-1] - ticks[0]) / (times[-1] - times[0]):.1f} ticks a second, "
        f"longest wait {longest_s * 1000:.0f} ms, "
        f"round trip {statistics.median(trips_s) * 1000:.0f} ms and at worst {max(trips_s) * 1000:.0f}"
    )


def trial(args, folder, stack):
    os.environ["MULTIVERSE_P2P_HOME"] = str(folder / "host")
    world = write_own_world(args.world, folder / "mine")
    size = len(pack(world))
    homes = Homes(stack, [args.routers] * 2, [0, 1, 1], args.ping / 2000, args.loss / 100, args.mbit * 1e6)
    flags = ("--headless", "--driver", "random")
    hosting = ("--host", "--online", "--relay", homes.relay_url, "--world", world, "--ticks", 100_000)
    host = Launch(folder, "host", *hosting, *flags, prefix=homes.prefix(0))
    stack.callback(host.kill)
    wait_for(lambda: "--join" in host.out or host.err, "the host, which may be compiling", PATIENCE_S)
    code = host.join_flags()[1]
    log = folder / "racer.log"
    if args.racing:
        command = [*homes.prefix(2), sys.executable, __file__, "racer", code, world]
        player = stack.enter_context(subprocess.Popen(command, stdout=stack.enter_context(log.open("w"))))
        stack.callback(player.kill)
        wait_for(log.read_text, "the race", PATIENCE_S)
        time.sleep(CALM_S)

    os.environ["MULTIVERSE_P2P_HOME"] = str(folder / "guest")
    began = time.monotonic()
    mode = "--watch" if args.racing else "--join"
    guest = Launch(folder, "guest", mode, code, "--accept-world", *flags, prefix=homes.prefix(1))
    stack.callback(guest.kill)

    def reach(words):
        wait_for(lambda: words in guest.out or guest.process.poll() is not None, words, PATIENCE_S)
        assert words in guest.out, guest.err
        print(f"{time.monotonic() - began:6.1f} s  {words}", flush=True)

    reach("Fetching")
    if args.outage:
        reach(": 40%")
        homes.dead_until[1] = time.monotonic() + args.outage
    reach("Licence")
    if args.racing:
        describe_race(log, "before", began - CALM_S, began)
        describe_race(log, "meanwhile", began, time.monotonic())
    else:
        reach("Racing as")
    needed_s = 8 * size / (args.mbit * 1e6)
    print(f"{size / 2**20:.1f} MB need {needed_s:.1f} s of the link; the load is {os.getloadavg()[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--world", default="circuit", help="to make a changed copy of; or noise")
    parser.add_argument("--routers", choices=("home", "symmetric"), default="home")
    parser.add_argument("--ping", type=float, default=80)
    parser.add_argument("--loss", type=float, default=0)
    parser.add_argument("--mbit", type=float, default=20)
    parser.add_argument("--outage", type=float, default=0, metavar="SECONDS")
    parser.add_argument("--racing", action="store_true")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the namespaces are deleted
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        trial(args, Path(scratch), stack)


if __name__ == "__main__":
    if sys.argv[1:2] == ["racer"]:
        racer(*sys.argv[2:])
    else:
        main()
