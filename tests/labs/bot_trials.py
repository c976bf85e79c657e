"""Flying laps of the built-in tracks: the three bots, a newcomer, Up held down, and the optimiser's best.

python tests/labs/bot_trials.py
"""

import sys

from multiverse_p2p.drivers.tour.bot import SKILLS, TourBot
from multiverse_p2p.lab.tour.driving import laps, optimiser
from multiverse_p2p.tracks.built_in import BUILT_IN, built_in
from multiverse_p2p.worlds.bundle import find_world, load_bundle
from multiverse_p2p.worlds.tour.driving import Driving

TRIALS_PER_KM = 3000
MOST_LOSS = 1.04


def main():
    driving = Driving(load_bundle(find_world("tour")).tensors)
    failed = False
    for name in BUILT_IN:
        track = built_in(name)
        drivers = {strength: TourBot(0, skill).drive for strength, skill in SKILLS.items()}
        drivers |= {"newcomer": laps.newcomer(track), "Up": laps.holds_up}
        times = {who: laps.flying_lap(driving, track, driver) for who, driver in drivers.items()}
        times["optimiser"] = optimiser.best_lap(track, round(TRIALS_PER_KM * track.length_m / 1000))
        loss = times["hard"] / times["optimiser"]
        failed |= loss > MOST_LOSS or times["newcomer"] > times["easy"]
        row = "  ".join(f"{who} {seconds:6.2f}" for who, seconds in times.items())
        print(f"{name:12} {row}  hard loses {100 * (loss - 1):.1f}%", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
