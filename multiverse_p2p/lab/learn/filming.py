"""The stored frames, each with the cars' poses at its time, and where a camera would have seen them from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...system.fixed import ONE, TICK_RATE, TURN, Array, Bytes, Floats, Ints
from ...system.jit import kernel
from ...worlds.learned.camera import FEATURES, SHOT, TRAIL, YAW, Camera, followed, placings_of, shoot
from ...worlds.learned.memory.placing import SCENERY
from .drives import Drive
from .footage import Clip

_SETTLING_S = 0.7  # the camera depends on poses from before a drive began
_END_MARGIN_S = 0.15  # which leaves room to refine a clip's offset
_BODY_UNITS = np.array([ONE] * 3 + [TURN / (2 * np.pi)] * 3)

# Whole stretches of each race are kept from the memory: some to teach the network its faults, and some for the scores.
MEMORY, NETWORK, SCORES = range(3)
_STRETCH_S = 3.0
_USES = (MEMORY,) * 5 + (NETWORK,) + (MEMORY,) * 5 + (SCORES,) + (MEMORY,) * 5 + (NETWORK,) + (MEMORY,) * 4 + (NETWORK,)


def bodies_of(poses: Floats) -> Ints:
    return np.rint(poses * _BODY_UNITS).astype(np.int64)


@kernel
def _trails(bodies: Ints) -> Ints:
    trails = np.zeros((len(bodies), TRAIL), np.int64)
    for tick in range(len(bodies)):
        last = max(tick - 1, 0)
        trails[tick] = followed(trails[last], bodies[last], bodies[tick], tick == 0)
    return trails


@kernel
def _shots(camera: Camera, trails: Ints, bodies: Ints, seats: Ints) -> tuple[Ints, Ints]:
    shots = np.empty((len(bodies), SHOT), np.int64)
    features = np.empty((len(bodies), len(FEATURES)), np.int64)
    for frame in range(len(bodies)):
        shots[frame], features[frame] = shoot(camera, trails[frame], bodies[frame], seats[frame])
    return shots, features


@kernel
def _views(camera: Camera, bodies: Ints, shots: Ints) -> tuple[Ints, Ints]:
    rotations = np.empty((len(bodies), 3, 3), np.int64)
    eyes = np.empty((len(bodies), 3), np.int64)
    for frame in range(len(bodies)):
        placings = placings_of(camera, bodies[frame], shots[frame], bodies[:0], shots[0, :0])
        rotations[frame] = placings["rotation"][SCENERY]  # a record would not keep its array from being freed
        eyes[frame] = placings["eye"][SCENERY]
    return rotations, eyes


class Views(NamedTuple):
    """Cameras in floats, in the scenery's axes."""

    rotations: Floats  # (n, 3, 3): right, down and forward
    eyes: Floats  # (n, 3)
    focals: Floats  # (n,) in pixels


class Shots(NamedTuple):
    """Of some frames, under one camera."""

    camera: Camera
    bodies: Ints  # (n, 6), of the car that is followed
    shots: Ints  # (n, SHOT)
    features: Floats  # (n, FEATURES)

    def views(self) -> Views:
        rotations, eyes = _views(self.camera, self.bodies, self.shots)
        return Views(rotations / ONE, eyes / ONE, self.shots[:, -1] / 256)


@dataclass(frozen=True, eq=False)
class _Timeline:
    """A drive at the world's tick rate."""

    drive: Drive
    times: Floats
    trails: Ints

    @classmethod
    def of(cls, drive: Drive) -> "_Timeline":
        times = np.arange(drive.times[0], drive.times[-1], 1 / TICK_RATE)
        return cls(drive, times, _trails(bodies_of(drive.poses_at(times))))

    def trails_at(self, times: Floats) -> Ints:
        return np.rint([np.interp(times, self.times, column) for column in self.trails.T]).T.astype(np.int64)


def trails_of(drive: Drive, times: Floats) -> Ints:
    return _Timeline.of(drive).trails_at(times)


def _drive_numbers(drives: Sequence[Drive], race: str, player: int, times: Floats, settling_s: float) -> Ints:
    """-1 where no drive covers that time."""
    numbers = np.full(len(times), -1)
    for number, drive in enumerate(drives):
        if (drive.race, drive.player) == (race, player):
            numbers[(times > drive.times[0] + settling_s) & (times < drive.times[-1] - _END_MARGIN_S)] = number
    return numbers


class Filming:
    """Frames are numbered across all clips, in order of time within each. Those that no log covers are left out."""

    def __init__(self, clips: Sequence[Clip], drives: Sequence[Drive]) -> None:
        self.clips = clips
        self.drives = drives
        self.delays_s = np.zeros(len(clips))  # added to each clip's times
        self._timelines = [_Timeline.of(drive) for drive in drives]
        races = sorted({clip.recording.race for clip in clips})
        parts = []
        for number, clip in enumerate(clips):
            race, seat = clip.recording.race, clip.recording.player
            own = _drive_numbers(drives, race, seat, clip.times, _SETTLING_S)
            rival = _drive_numbers(drives, race, 1 - seat, clip.times, 0)
            columns = np.broadcast_arrays(number, np.arange(len(own)), races.index(race), seat, own, rival)
            parts.append(np.stack(columns)[:, own >= 0])
        self.clip, self._stored, self.race, self.seat, self.drive, self.rival_drive = np.concatenate(parts, 1)
        self._times = np.concatenate([clip.times[part[1]] for clip, part in zip(clips, parts, strict=True)])
        stretches = (self._times // _STRETCH_S).astype(int) + 7 * self.race
        self.use = np.take(_USES, stretches, mode="wrap")
        held_out = np.array([clip.recording.is_held_out for clip in clips])[self.clip]
        if held_out.any():
            self.use[self.use == SCORES] = MEMORY
            self.use[held_out] = SCORES

    def __len__(self) -> int:
        return len(self.clip)

    @property
    def all(self) -> Ints:
        return np.arange(len(self))

    def times(self, frames: Ints) -> Floats:
        return self._times[frames] + self.delays_s[self.clip[frames]]

    def offsets_s(self) -> dict[str, float]:
        """By video: the log's time at its first frame."""
        delays = zip(self.clips, self.delays_s.tolist(), strict=True)
        return {clip.recording.name: round(clip.offset_s + delay_s, 4) for clip, delay_s in delays}

    def picture(self, frame: int) -> Bytes:
        return self.clips[self.clip[frame]].read(int(self._stored[frame]))

    def source(self, frame: int) -> tuple[Path, float]:
        """Its video, and its time there."""
        clip = self.clips[self.clip[frame]]
        return clip.recording.video, float(clip.video_times[self._stored[frame]])

    def hud(self, frame: int) -> Array:
        return self.clips[self.clip[frame]].hud

    def hidden(self, frame: int) -> Array:
        """By the HUD, or by a car that has no log."""
        return self.clips[self.clip[frame]].hidden(int(self._stored[frame]))

    def bodies(self, frames: Ints, rival: bool = False, later_s: float = 0.0) -> Ints:
        """All zeros for a rival that has no log."""
        numbers = (self.rival_drive if rival else self.drive)[frames]
        times = self.times(frames) + later_s
        bodies = np.zeros((len(frames), 6), np.int64)
        for number in np.unique(numbers[numbers >= 0]):
            bodies[numbers == number] = bodies_of(self.drives[number].poses_at(times[numbers == number]))
        return bodies

    def trails(self, frames: Ints, later_s: float = 0.0) -> Ints:
        numbers = self.drive[frames]
        times = self.times(frames) + later_s
        trails = np.empty((len(frames), TRAIL), np.int64)
        for number in np.unique(numbers):
            trails[numbers == number] = self._timelines[number].trails_at(times[numbers == number])
        return trails

    def pedals(self, frames: Ints, rival: bool = False) -> Ints:
        """The controls that led to these frames, in 1 / ONE."""
        numbers = (self.rival_drive if rival else self.drive)[frames]
        times = self.times(frames)
        pedals = np.zeros((len(frames), 3), np.int64)
        for number in np.unique(numbers[numbers >= 0]):
            pedals[numbers == number] = ONE * self.drives[number].controls_at(times[numbers == number])
        return pedals

    def shots(self, camera: Camera, frames: Ints, later_s: float = 0.0) -> Shots:
        bodies = self.bodies(frames, later_s=later_s)
        shots, features = _shots(camera, self.trails(frames, later_s), bodies, self.seat[frames])
        return Shots(camera, bodies, shots, features / ONE)

    def interest(self) -> Floats:
        """How much each frame adds to the one before it. A standing car shows nothing new."""
        moved = (self.bodies(self.all) - self.bodies(self.all, later_s=-0.1)) / _BODY_UNITS * 10
        return np.minimum(0.05 + np.linalg.norm(moved[:, :2], axis=1) / 15 + abs(moved[:, YAW]), 1)
