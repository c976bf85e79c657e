"""Logs with no video, of TORCS driven as a learned world's players will drive it: flat out, and on keys.

PYTHONPATH=tests/labs xvfb-run -a python tests/labs/torcs/practise.py speedway footage --races 0 8
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from film import COLUMNS
from game import PLAYERS, Torcs
from learned_driving import load_driving, newcomer
from transfer import FPS, play

from multiverse_p2p import Controls
from multiverse_p2p.drivers.learned.bot import SKILLS, LearnedBot

SECONDS = 90


def restless(driving, seat, rng):
    """A bot or a newcomer by turns, with a wrong key held now and then."""
    bots = [LearnedBot(driving, seat, SKILLS["hard"]._replace(cornering=share, wander_m=2)) for share in (0.8, 1.1)]
    drivers = [*(bot.drive for bot in bots), newcomer(driving, int(rng.integers(1000)), seat)]
    chosen, slip, slip_until = 0, Controls(), 0

    def drive(field):
        nonlocal chosen, slip, slip_until
        if rng.random() < 0.005:
            chosen = rng.integers(len(drivers))
        if rng.random() < 0.008:
            slip = Controls(10 * (rng.random() < 0.6), 10 * (rng.random() < 0.25), 5 * rng.integers(-1, 2))
            slip_until = field.tick + rng.integers(4, 24)
        wanted = [driver(field) for driver in drivers][chosen if field.cars[seat].speed > 8 else 0]
        return slip if field.tick < slip_until else replace(wanted, respawn=False)

    return drive


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("world")
    parser.add_argument("out", type=Path)
    parser.add_argument("--races", type=int, nargs=2, default=(0, 1), metavar=("FIRST", "END"))
    options = parser.parse_args()
    driving = load_driving(options.world)
    for race in range(*options.races):
        rng = np.random.default_rng(race)
        drivers = [restless(driving, seat, rng) for seat in range(PLAYERS)]
        with Torcs(size=(48, 64), fps=FPS, start=rng.uniform(30, 2000), effects=False) as game:
            rows = np.array([rows for _, rows in play(game, driving, drivers, SECONDS)])
        for player in range(PLAYERS):
            path = options.out / f"extra{race}.{player}.csv"
            np.savetxt(path, rows[:, player], "%.5f", ",", header=",".join(COLUMNS["full"]), comments="")


if __name__ == "__main__":
    main()
