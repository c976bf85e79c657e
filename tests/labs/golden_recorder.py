"""The part of golden.py that runs on the release: it drives, picks the ticks to draw, and counts what they cover."""

import json
import math
import random
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from multiverse_p2p.worlds.tour.force_networks import ARGUMENTS, GATED_LAYERS
from multiverse_p2p.worlds.tour.rules import IMMUNE_TICKS
from multiverse_p2p.worlds.tour.senses import off_road
from tour_golden import CHECKSUMS, CONTROLS, DRIVES, FOLDER, checksums, states

import multiverse_p2p
from multiverse_p2p import Controls, load_world, make_bot
from multiverse_p2p.tracks.built_in import BUILT_IN
from multiverse_p2p.tracks.geometry import locate
from multiverse_p2p.worlds.tour.driving import Driving
from multiverse_p2p.worlds.tour.sampler import moment_of
from multiverse_p2p.worlds.tour.scene.kinds import Kind
from multiverse_p2p.worlds.tour.scene.layout import _THEMES
from multiverse_p2p.worlds.tour.scene.mesh import Varies
from multiverse_p2p.worlds.tour.scene.models import library
from multiverse_p2p.worlds.tour.sky import _FOUL_SPELLS, FULL, HOURS, Sky
from multiverse_p2p.worlds.tour.white_box import white_box

DRAWN_EVERY = 90  # ticks, and more where those miss something
LOOKED_AT_EVERY = 15
IN_VIEW_PIXELS = 8
SPELL_TICKS = 240
ANTIC_TICKS = 60  # of each spell
STUNT_TICKS = 240
AFTER_THE_END_TICKS = 30
FIRST_FACE_KIND = 1000  # past every real kind

SKIES = {Sky(hour, *weather) for hour in HOURS.values() for weather in ((0, 0), (FULL, 0), (0, FULL))}
SIGHTS = {
    *(("kind", kind.name) for kind in Kind),
    *(("model", name) for name in library().models),
    *(("planting", f"{theme} {one.model}") for theme, plantings in _THEMES.items() for one in plantings),
    *(("sky", sky) for sky in SKIES),
    *(("foul spell", spell) for spell in _FOUL_SPELLS),
}
HAPPENINGS = (
    *ARGUMENTS,
    "off the road",
    "rain",
    "respawn",
    "immunity prolonged",
    "backwards",
    "later lap",
    "finish",
    "all finished",
    "time up",
)


class Hooligan:
    """A bot that now and then swerves, rams, reverses, coasts or respawns."""

    def __init__(self, world, seat, seed):
        self.bot = make_bot(world, seat, "hard", seed)
        self.seat = seat
        self.dice = random.Random(f"{seed} {seat}")
        self.antic = None

    def __call__(self, state):
        usual = self.bot(state)
        phase = (state.tick + 20 * self.seat) % SPELL_TICKS
        if phase == SPELL_TICKS - ANTIC_TICKS:
            self.antic = self.dice.choice(["left", "right", "ram", "ram", "reverse", "coast", "respawn", "flail", None])
        elif phase == 0:
            self.antic = None
        match self.antic:
            case "left" | "right":
                return Controls(10, 0, -5 if self.antic == "left" else 5)
            case "ram" if state.seats > 1:
                return Controls(10, 0, self._towards_a_rival(state.cars))
            case "reverse":
                return Controls(0, 10, usual.steer)
            case "coast":
                return Controls()
            case "respawn":
                return Controls(10, 0, 0, phase % 50 < 45)
            case "flail":
                return Controls(self.dice.randint(0, 10), self.dice.randint(0, 10), self.dice.randint(-5, 5))
        return usual

    def _towards_a_rival(self, cars):
        own = cars[self.seat]
        rival = min((car for car in cars if car is not own), key=lambda car: math.hypot(car.x - own.x, car.y - own.y))
        bearing = math.remainder(math.atan2(rival.y - own.y, rival.x - own.x) - own.heading, math.tau)
        return max(-5, min(round(-15 * bearing), 5))


def wrong_way(state):
    """Reverses off the grid and respawns, crosses the line and backs over it, and then stands in the others' way."""
    if state.tick < 60:
        return Controls(0, 10, 2, state.tick == 50)
    if state.tick < 200:
        return Controls(8)
    return Controls(0, 10) if state.tick < 480 else Controls(respawn=state.tick % 70 == 0)


def stunts(state):
    """Pole position spins on the spot and shows its headlights, while the last car respawns and creeps into a rival."""
    creeping = Controls(5 * (state.cars[3].speed < 4), respawn=state.tick == 0)
    return [Controls(10 * (state.cars[0].speed < 7), 0, 5), Controls(), Controls(), creeping]


def record(world, name, drive):
    drivers = [Hooligan(world, seat, drive.seed) for seat in range(drive.seats)]
    if name == "alley-fog-day":
        drivers[2:] = wrong_way, wrong_way
    state = drive.start(world)
    pressed = []
    ticks_over = 0
    while ticks_over < AFTER_THE_END_TICKS:
        controls = [driver(state) for driver in drivers]
        if name == "desert-rain-night" and state.tick < STUNT_TICKS:
            controls = stunts(state)
        pressed.append([(one.throttle, one.brake, one.steer, one.respawn) for one in controls])
        state = world.predict(state, controls, drive.change_at(state.tick))
        ticks_over += state.over
    return np.array(pressed, np.int8)


def in_view(picture):
    values, pixels = np.unique(picture, return_counts=True)
    return values[pixels >= IN_VIEW_PIXELS].tolist()


def sights_of(world, state):
    """Models are told apart by drawing the scene again with a kind for each."""
    sky = state.field.sky
    sights = {("sky", sky)}
    if state.conditions.weather == "changing":
        sights.add(("foul spell", (sky.rain, sky.fog)))
    traffic = moment_of(state.field).traffic
    records = traffic.scene.faces.records.copy()
    records["varies"] = Varies.NEVER
    names = dict(enumerate(library().models, FIRST_FACE_KIND))
    for kind, name in names.items():
        model = library().models[name]
        records["kind"][model.first_face : model.end_face] = kind
    labelled = traffic._replace(scene=traffic.scene._replace(faces=traffic.scene.faces._replace(records=records)))
    for seat in range(state.seats):
        sights |= {("kind", Kind(kind).name) for kind in in_view(world.white_box(state, seat))}
        for name in filter(None, map(names.get, in_view(white_box(labelled, seat).kinds()))):
            sights |= {("model", name), ("planting", f"{state.track.theme} {name}")}
    return sights & SIGHTS


def without(world, force):
    last_layer = f"dynamics.{force}.{GATED_LAYERS}."
    return Driving({name: x * 0 if name.startswith(last_layer) else x for name, x in world.bundle.tensors.items()})


def happenings_of(before, after, muted):
    """A force has acted if the tick comes out otherwise without it."""
    controls = [Controls(*one) for one in after.controls.tolist()]
    for force, driving in muted.items():
        if (driving.advance(before, controls, after.conditions).poses != after.poses).any():
            yield force
    geometry = after.track.geometry
    for old, new, pose, station in zip(before.standings, after.standings, after.poses, after.stations, strict=True):
        facts = {
            "off the road": off_road(geometry, locate(geometry, pose[0], pose[1], station)) > 0,
            "respawn": new.immunity == IMMUNE_TICKS,
            "immunity prolonged": old.immunity == new.immunity == 1,
            "backwards": new.gate < old.gate,
            "later lap": new.lap > old.lap > 0,
            "finish": new.finished != old.finished,
        }
        yield from (name for name, true in facts.items() if true)
    if after.sky.rain:
        yield "rain"
    if after.over and not before.over:
        yield "all finished" if all(standing.finished for standing in after.standings) else "time up"


def survey(world, controls):
    """How often each thing happens, and what is in view at some ticks of each drive."""
    muted = {force: without(world, force) for force in ARGUMENTS}
    happenings = Counter()
    sights = {}
    for name, drive in DRIVES.items():
        before = None
        for state in states(world, drive, controls[name], drawn=()):
            if before:
                happenings.update(happenings_of(before, state.field, muted))
            if state.tick % LOOKED_AT_EVERY == 0:
                sights[name, state.tick] = sights_of(world, state)
            before = state.field
    return happenings, sights


def frames_to_draw(sights):
    """The regular ones, and then whichever shows most of what is still unseen. Also gives what none shows."""
    frames = {(name, tick) for name, tick in sights if tick % DRAWN_EVERY == 0}
    unseen = SIGHTS.difference(*(sights[frame] for frame in frames))
    while unseen & sights[best := max(sights, key=lambda frame: len(unseen & sights[frame]))]:
        frames.add(best)
        unseen -= sights[best]
    return frames, unseen


def main():
    assert Path(multiverse_p2p.__file__).is_relative_to(sys.argv[1]), "this is not the release"
    assert {drive.track for drive in DRIVES.values()} >= set(BUILT_IN)
    world = load_world("tour", backend="cpu")
    controls = {name: record(world, name, drive) for name, drive in DRIVES.items()}
    happenings, sights = survey(world, controls)
    frames, unseen = frames_to_draw(sights)
    print("ticks:", {name: len(pressed) for name, pressed in controls.items()})
    print("times that it happens:", dict(happenings))
    print("in view:", dict(Counter(sort for sort, _ in SIGHTS - unseen)))
    if missing := [*unseen, *(name for name in HAPPENINGS if not happenings[name])]:
        return f"the drives miss {missing}"
    golden = {}
    for name, drive in DRIVES.items():
        drawn = {tick for drive_name, tick in frames if drive_name == name} | {len(controls[name])}
        golden[name] = dict(checksums(world, drive, controls[name], drawn))
    print("drawn ticks:", sum(map(len, golden.values())))
    FOLDER.mkdir(exist_ok=True)
    np.savez_compressed(CONTROLS, **controls)
    CHECKSUMS.write_text(json.dumps(golden, indent=1) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
