"""The shipped dynamics of `tour`, and ways to set a scene for them. As a program, it prints a pile-up's checksum."""

import hashlib
from dataclasses import replace
from functools import cache

import numpy as np
from processes import ROOT

from multiverse_p2p.system.fixed import HEADING, ONE, TURN, VX, VY, X, Y, cos_sin
from multiverse_p2p.tracks.document import Track
from multiverse_p2p.tracks.geometry import locate
from multiverse_p2p.worlds.conditions import Conditions
from multiverse_p2p.worlds.controls import Controls
from multiverse_p2p.worlds.parts import rules
from multiverse_p2p.worlds.tour.driving import Driving

# It runs straight for 70 stations each side of its line, with the road's edges 6 m out and the walls 11.
_EASTWARD = tuple((x, 0) for x in range(0, 3500, 500))
_WESTWARD = tuple((x, 1000) for x in range(3000, -3500, -500))
OVAL = Track("Oval", (*_EASTWARD, (3500, 500), *_WESTWARD, (-3500, 500), *((x, 0) for x in range(-3000, 0, 500))))
IDLE = Controls()
GO = Controls(throttle=10)
RESPAWN = Controls(respawn=True)


@cache
def tensors():
    with np.load(ROOT / "weights" / "tour" / "tensors.npz") as archive:
        return {name: archive[name] for name in archive if name.startswith("dynamics.")}


@cache
def driving():
    return Driving(tensors())


def car(gate, left=0.0, speed=0.0, degrees=0):
    return gate, int(left * ONE), int(speed * ONE), degrees * TURN // 360


def scene(*cars, laps=3, weather="clear"):
    field = driving().start(0, laps, len(cars), OVAL, Conditions(weather))
    geometry = field.track.geometry
    poses, standings = [], []
    for gate, left, speed, turn in cars:
        pose = rules.pose_at(geometry, gate, left)
        pose[HEADING] = (pose[HEADING] + turn) % TURN
        pose[VX], pose[VY] = (part * speed >> 16 for part in cos_sin(pose[HEADING]))
        place = locate(geometry, pose[X], pose[Y], gate)
        poses.append(pose)
        standings.append(rules.moved(geometry, rules.Standing(gate), int(place.station), int(place.along)))
    return replace(field, poses=np.array(poses), standings=tuple(standings))


def drive(field, ticks, *drivers):
    """Each driver is a Controls, or a function of the field."""
    for _ in range(ticks):
        field = driving().advance(field, [one(field) if callable(one) else one for one in drivers])
    return field


def pile_up(ticks):
    """Cars, a wall, grass, a slipstream and rain within the first ticks, and then scripted flailing."""
    field = scene(car(0, 0, 40), car(3, 1, 5, 80), car(-5, 0.5, 45), car(4, 7, 30, 60), weather="rain")
    digest = hashlib.sha256()
    for tick in range(ticks):
        dice = hashlib.shake_128(b"%d" % (tick // 12)).digest(16)
        controls = [
            Controls(10 * (go < 200), 10 * (stop < 50), steer % 11 - 5, respawn < 6)
            for go, stop, steer, respawn in zip(*[iter(dice)] * 4, strict=True)
        ]
        field = driving().advance(field, controls, Conditions("changing", "night") if tick == 5 else None)
        digest.update(field.bytes_without_track())
    return field, digest.hexdigest()[:16]


if __name__ == "__main__":
    print(pile_up(8)[1])
