"""At each limit of each rule, and at the worst of them together: cars ram each other and the walls, and bots race.

python tests/labs/limits.py --help
"""

import argparse
import sys
import time
from functools import cache

import learned_driving

from multiverse_p2p import Change, load_world, make_bot
from multiverse_p2p.drivers.learned.bot import LearnedBot
from multiverse_p2p.lab.tour.driving import ramming
from multiverse_p2p.system.fixed import TICK_RATE
from multiverse_p2p.tracks.built_in import BUILT_IN, built_in
from multiverse_p2p.tracks.generator import generate
from multiverse_p2p.worlds.changes import LIMITS

RUNS_PER_TRACK = 10
STRENGTHS = ("hard", "medium", "easy", "hard")
LONGEST_LAP_TICKS = 600 * TICK_RATE
CASES = {f"{what} {to}": [Change(what, to)] for what, limits in LIMITS.items() for to in limits}
CASES["no contact"] = [Change("contact", False, seconds=15)]  # it comes back while the cars are still ramming
CASES["wildest"] = [Change("grip", 0.25), Change("power", 3), Change("bounce", 3), Change("slipstream", 3)]
CASES["weakest"] = [Change("grip", 0.25), Change("power", 0.25), Change("bounce", 0)]
track_of = cache(generate)


def rammed(world, rules, runs):
    """How many cars went outside, and how many stuck."""
    if world.abilities.tracks:
        outcomes = [ramming.run(world.driving, track_of(run // RUNS_PER_TRACK), run, rules) for run in range(runs)]
    else:
        bots = [LearnedBot(world.driving, seat) for seat in range(2)]
        outcomes = [learned_driving.ram(world.driving, bots, run, rules) for run in range(runs)]
    return sum(one.outside for one in outcomes), sum(one.stuck for one in outcomes)


def raced(world, rules, track):
    """Each bot's first lap in seconds, or None, and the respawns. The race is longer, so that nobody is timed out."""
    seats = world.abilities.most_seats
    state = world.start(1, 9, seats, track, changes=rules)
    bots = [make_bot(world, seat, STRENGTHS[seat], 1) for seat in range(seats)]
    laps_s = [None] * seats
    respawns = 0
    while not all(laps_s) and state.tick < LONGEST_LAP_TICKS:
        controls = [bot(state) for bot in bots]
        respawns += sum(one.respawn for one in controls)
        state = world.predict(state, controls)
        laps_s = [
            done or (round(state.tick / TICK_RATE) if car.lap else None)
            for done, car in zip(laps_s, state.cars, strict=True)
        ]
    return laps_s, respawns


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--world", default="tour")
    parser.add_argument("--runs", type=int, default=1000, help="of ramming, in each case")
    parser.add_argument("--tracks", type=int, default=len(BUILT_IN), help="how many built-in ones the bots race on")
    options = parser.parse_args()
    world = load_world(options.world, backend="cpu")
    tracks = [built_in(name) for name in BUILT_IN] if world.abilities.tracks else [None]
    failed = False
    for name in options.cases:
        began = time.process_time()
        outside, stuck = rammed(world, CASES[name], options.runs)
        races = [raced(world, CASES[name], track) for track in tracks[: options.tracks]]
        unfinished = sum(laps_s.count(None) for laps_s, _ in races)
        failed |= bool(outside or stuck or unfinished)
        print(f"{name}: {outside} outside, {stuck} stuck; {unfinished} bots with no lap", end="; ")
        print(
            f"{sum(respawns for _, respawns in races)} respawns; first laps {[laps_s for laps_s, _ in races[:2]]}",
            end="; ",
        )
        print(f"{time.process_time() - began:.0f} s", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
