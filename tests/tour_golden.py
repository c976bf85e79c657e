"""Drives of the tour, and the checksums that release 0.2 gave for them. tests/labs/golden.py recorded both.

Only the public API is used here, so the same lines run on the release and on today's code.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from multiverse_p2p import Conditions, Controls, load_track

FOLDER = Path(__file__).parent / "worlds" / "tour" / "released"
CONTROLS = FOLDER / "controls.npz"  # by drive: int8 (ticks, seats, 4), in the order of Controls' fields
CHECKSUMS = FOLDER / "checksums.json"  # by drive: what `checksums` gave, by tick


class Drive(NamedTuple):
    track: str
    seats: int
    sky: str  # the weather and the time
    changes: tuple[tuple[int, str], ...] = ()  # a tick, and the sky that the step from it asks for
    laps: int = 1
    seed: int = 1
    grid: tuple[int, ...] | None = None

    def start(self, world):
        sky = Conditions(*self.sky.split())
        return world.start(self.seed, self.laps, self.seats, load_track(self.track), sky, grid=self.grid)

    def change_at(self, tick):
        sky = dict(self.changes).get(tick)
        return Conditions(*sky.split()) if sky else None


# A short lap of the narrowest road.
ALLEY = "MVTEQAACA2QAVAWY3DFPEAABIAGADMAJLACMO6ALAYHMPTQPLAC6MB5OBFMALLQI2QLNDYA"
DRIVES = {
    "meadow-clear-day": Drive("Clover Park", 4, "clear day", ((900, "rain dusk"),), grid=(2, 0, 3, 1)),
    "meadow-fog-dusk": Drive("Ribbon", 1, "fog dusk", ((600, "clear night"),), seed=2),
    "desert-clear-dusk": Drive("Mirage", 3, "clear dusk", ((1000, "fog day"),), seed=3),
    "desert-rain-night": Drive("Dust Bowl", 4, "rain night", ((500, "clear day"),), seed=2**64 - 1),
    "alpine-fog-night": Drive("Switchback", 2, "fog night", ((400, "rain day"), (500, "clear dusk")), grid=(1, 0)),
    "alpine-rain-day": Drive("Glacier Run", 1, "rain day", ((700, "clear day"), (1800, "fog night")), seed=0),
    "city-clear-night": Drive("Old Harbour", 3, "clear night", ((800, "rain night"),), seed=7),
    "city-rain-dusk": Drive("Boulevard", 2, "rain dusk", ((600, "fog dusk"), (1100, "clear day")), seed=8),
    "alley-fog-day": Drive(ALLEY, 4, "fog day", ((300, "rain day"),), laps=2, seed=9),
    "alley-changing": Drive(ALLEY, 1, "changing day", ((2000, "changing night"),), laps=12, seed=5),
}


def states(world, drive, controls, drawn):
    """The start, and every tick after it. Only the `drawn` ticks have a picture made, which keeps a race cheap."""
    state = drive.start(world)
    yield state
    for pressed in controls.tolist():
        advance = world.step if state.tick + 1 in drawn else world.predict
        state = advance(state, [Controls(*one) for one in pressed], drive.change_at(state.tick))
        yield state


def checksums(world, drive, controls, drawn):
    """For each drawn tick, a digest of its saved state and of every checksum so far."""
    digest = xxhash.xxh3_64()
    for state in states(world, drive, controls, drawn):
        digest.update(world.checksum(state).to_bytes(8, "little"))
        if state.tick in drawn:
            digest.update(world.save(state))
            yield state.tick, digest.hexdigest()


def released(name):
    """A drive's controls, and its checksums by tick."""
    with np.load(CONTROLS) as archive:
        return archive[name], {int(tick): digest for tick, digest in json.loads(CHECKSUMS.read_text())[name].items()}
