"""Bots lap many tracks, and a cheat looks for a short cut on each.

    python tests/labs/track_trials.py [FILE ...]

With no files, the tracks are the built-in ones and 200 generated ones. Where a car is, is judged from its position
alone, by the nearest station of the whole track, and not by what the rules believe.
"""

import math
import sys

import numpy as np

from multiverse_p2p import Conditions, Controls, MultiverseError, load_track, load_world, make_bot
from multiverse_p2p.system.fixed import ONE, TICK_RATE
from multiverse_p2p.tracks.built_in import BUILT_IN

STRENGTHS = ("hard", "medium", "easy")
SLOWEST_M_PER_S = 8
CHEAT_TICKS = 10 * TICK_RATE  # of honest driving, and then of each trick


def cheat(world, track, seat):
    """It makes for the place that would save most, respawns at the wall, and backs over the start line."""
    bot = make_bot(world, seat=seat, strength="hard", seed=0)
    line = track.centre_line

    def drive(state):
        car = state.cars[seat]
        honest = bot(state)
        if state.tick < CHEAT_TICKS:
            return Controls(throttle=10) if state.tick % 150 < 60 else Controls(brake=10)
        if state.tick // CHEAT_TICKS % 2:
            return honest
        gaps = np.linalg.norm(line - (car.x, car.y), axis=1)
        ahead = (np.arange(len(line)) - gaps.argmin()) % len(line)
        x, y = line[(2 * ahead / (gaps + 20) * (ahead < len(line) - 40)).argmax()]
        turn = math.remainder(math.atan2(y - car.y, x - car.x) - car.heading, math.tau)
        respawn = (state.tick + 1) % CHEAT_TICKS == 0
        return Controls(10, 0, round(np.clip(-10 * turn, -5, 5)), respawn)

    return drive


def faults_of(track, places, laps):
    """Of one car's whole run."""
    road = track.geometry
    line = track.centre_line
    nearest = np.concatenate(
        [np.abs(part.view(complex) - line.view(complex).T).argmin(axis=1) for part in np.array_split(places, 50)]
    )
    offsets = places - line[nearest]
    left = offsets[:, 1] * road.cos[nearest] - offsets[:, 0] * road.sin[nearest]
    moves = (np.diff(nearest) + len(line) // 2) % len(line) - len(line) // 2
    reached = np.maximum.accumulate(np.concatenate([[0], np.cumsum(moves)])) + nearest[0] - len(line)
    checks = {
        "escaped": (left > road.wall_left[nearest]).any() or (-left > road.wall_right[nearest]).any(),
        "jumped": np.abs(moves).max() * road.spacing > 12 * ONE,
        "gained a lap": (laps * len(line) > np.maximum(reached + 1, 0)).any(),
    }
    return [name for name, failed in checks.items() if failed]


def race(world, track, seed, cheating):
    """One lap. Returns the faults, and the last car's seconds."""
    seats = 1 if cheating else len(STRENGTHS)
    conditions = Conditions(weather="rain" if seed % 4 == 3 else "clear")
    state = world.start(seed=seed, laps=1 if cheating else 2, seats=seats, track=track, conditions=conditions)
    drivers = [make_bot(world, seat=seat, strength=STRENGTHS[seat], seed=seed) for seat in range(seats)]
    if cheating:
        drivers = [cheat(world, track, 0)]
    faults = set()
    history = []
    while min(car.lap for car in state.cars) < 1 and state.tick < track.length_m / SLOWEST_M_PER_S * TICK_RATE:
        controls = [driver(state) for driver in drivers]
        if not cheating and any(one.respawn for one in controls):
            faults.add("respawned")
        state = world.predict(state, controls)
        history.append([(car.x, car.y, car.lap) for car in state.cars])
    for run in np.array(history).transpose(1, 0, 2):
        faults.update(faults_of(track, run[:, :2].copy(), run[:, 2]))
        if not cheating and run[-1, 2] < 1:
            faults.add("did not finish")
    return sorted(faults), state.tick / TICK_RATE


def main():
    world = load_world("tour", backend="cpu")
    wanted = sys.argv[1:] or [*BUILT_IN, *["random"] * 200]
    failed = 0
    for seed, text in enumerate(wanted):
        try:
            track = load_track(text, seed)
        except MultiverseError as error:
            print(error)
            continue
        faults, seconds = race(world, track, seed, cheating=False)
        faults += [f"the cheat {fault}" for fault in race(world, track, seed, cheating=True)[0]]
        failed += bool(faults)
        print(
            f"{seed:4} {track.name[:30]:30} {track.length_m:6.0f} m {seconds:6.1f} s  {', '.join(faults)}", flush=True
        )
    print(f"{failed} tracks had a fault")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
