"""The car from the camera: poses, and a chase camera's rule that gives each frame's camera back from them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ....system.fixed import ONE, TICK_RATE, Array, Floats, Ints
from ....worlds.learned import camera as rule
from ..drives import Drive
from ..filming import bodies_of, trails_of
from ..footage import Recording
from .body import swing_s
from .cameras import BANK, HEIGHT_M, PITCH, PLACE, RISE, ROLL, YAW, turned
from .reel import CENTRE, PAUSE_S
from .survey import Survey

CAR_WIDTH_M = 1.9  # as the learned world's cars are, to a wall or a rival
_TAIL_M = 2.1  # behind a car's middle
_ROLLING_CAMERA = 0.004  # radians, as a median
_MOST_LAG_SHARE = 0.95
_UNLAGGING_ROUNDS = 60
_SHORTEST_DRIVE_S = 1.5
_PEDAL_BLUR_S = 0.15
_COASTING_M_PER_S2 = -2.0


class Chase(NamedTuple):
    focal: float  # in pixels
    back_m: float
    up_m: float
    tilt: float  # the view's slope on a level road
    tilt_by_pitch: float
    rolls: bool  # with the car
    lag_s: float  # of its heading behind the car's

    def lag(self) -> tuple[int, float]:
        """Which of the rule's smoothed headings it follows, and by what share."""
        still, turned_once = bodies_of(np.outer([0, 1], np.eye(6)[YAW]))
        kept = -rule.followed(np.zeros(rule.TRAIL, np.int64), still, turned_once, False)[: rule.HEIGHT_LAG] / ONE
        lags_s = kept / (1 - kept) / TICK_RATE
        which = int(lags_s[:-1].searchsorted(self.lag_s * _MOST_LAG_SHARE**2))
        return which, min(self.lag_s / lags_s[which], _MOST_LAG_SHARE)

    def weights(self) -> Ints:
        """A `Camera`'s."""
        weights = np.zeros((rule.SHOT, len(rule.FEATURES)))
        pitch, roll = map(rule.FEATURES.index, ("pitch", "roll"))
        constants = self.back_m, self.up_m, self.tilt, self.focal / 256
        weights[[rule.BACK, rule.UP, rule.TILT, rule.ZOOM], rule.CONSTANT] = constants
        weights[[rule.UP, rule.TILT], pitch] = -self.back_m, self.tilt_by_pitch
        weights[rule.LEAN, roll] = self.rolls
        which, share = self.lag()
        weights[rule.SWING, which] = share
        return np.rint(weights * ONE).astype(np.int64)

    def scaled(self, scale: float) -> "Chase":
        return self._replace(back_m=scale * self.back_m, up_m=scale * self.up_m)


def _tail_and_width_m(survey: Survey, pitch: float) -> Floats:
    """How far ahead of the eye the car meets the road, and how wide it is there, on the survey's scale."""
    measures = []
    for video in np.unique(survey.reel.video):
        car = survey.reel.sources[video].car
        down = (car.rows.stop - CENTRE[1]) / survey.focal
        depth = HEIGHT_M / max(down * np.cos(pitch) - np.sin(pitch), 0.05)
        measures.append(depth * np.array([np.cos(pitch) + down * np.sin(pitch), car.looks.shape[1] / survey.focal]))
    return np.median(measures, axis=0)


def find_chase(survey: Survey, kept: Array) -> tuple[Chase, Floats]:
    """With each frame's car, whose yaw is still the camera's. The scale is that of a car CAR_WIDTH_M wide."""
    cameras, reel = survey.cameras, survey.reel
    tilts, rises = np.tan(cameras[:, PITCH]), cameras[:, RISE]
    # A camera that looks at the car tilts with the road, and one that looks beyond it tilts less.
    tilt_by_pitch = float(np.clip(np.polyfit(rises[kept], tilts[kept], 1)[0], 0.5, 1))
    tilt = float(np.median((tilts - tilt_by_pitch * rises)[kept]))
    tail_m, width_m = _tail_and_width_m(survey, np.arctan(tilt))
    scale = CAR_WIDTH_M / width_m

    lag_s = swing_s(reel, kept, cameras[:, YAW], cameras[:, BANK] - cameras[:, ROLL]) * CAR_WIDTH_M / _TAIL_M
    is_rolling = bool(np.median(abs(cameras[kept, ROLL])) > _ROLLING_CAMERA)
    chase = Chase(survey.focal, scale * tail_m + _TAIL_M, scale * HEIGHT_M, tilt, tilt_by_pitch, is_rolling, lag_s)

    pitches = (tilts - tilt) / tilt_by_pitch
    booms = np.c_[np.full(len(reel), chase.back_m), np.zeros(len(reel)), chase.back_m * pitches - chase.up_m]
    places = scale * cameras[:, PLACE] + turned(booms, cameras[:, YAW])
    return chase, np.c_[places, cameras[:, YAW], pitches, cameras[:, ROLL if is_rolling else BANK]]


def _unlagged(drive: Drive, chase: Chase) -> Drive:
    """From the camera's yaws to the car's, which it trails."""
    which, share = chase.lag()
    poses = drive.poses.copy()
    for _ in range(_UNLAGGING_ROUNDS):
        swings = share * trails_of(replace(drive, poses=poses), drive.times)[:, which] / ONE
        poses[:, YAW] = drive.poses[:, YAW] - swings
    return replace(drive, poses=poses)


def _efforts(drive: Drive) -> Floats:
    """(n, 3): how hard the car speeds up, slows down and turns right."""
    blur = _PEDAL_BLUR_S / np.median(np.diff(drive.times))
    places = ndimage.gaussian_filter1d(np.c_[drive.times, drive.poses[:, :2]], blur, axis=0)
    velocities = np.gradient(places[:, 1:] @ (1, 1j), places[:, 0])
    changes = np.gradient(velocities, places[:, 0]) * np.exp(-1j * drive.poses[:, YAW])
    pushes = changes.real - _COASTING_M_PER_S2
    return np.c_[np.maximum(pushes, 0), np.maximum(-pushes, 0), -changes.imag]


def drives_of(survey: Survey, kept: Array, chase: Chase, cars: Floats, recordings: Sequence[Recording]) -> list[Drive]:
    """On each video's own clock. Their controls are guessed from their motion, which is enough for brake lights."""
    reel = survey.reel
    frames = np.flatnonzero(kept)
    breaks = reel.starts[frames[1:]] | (np.diff(frames) > 1) | (np.diff(reel.times[frames]) > PAUSE_S)
    drives = []
    for run in np.split(frames, np.flatnonzero(breaks) + 1):
        if np.ptp(reel.times[run]) >= _SHORTEST_DRIVE_S:
            one = recordings[reel.video[run[0]]]
            drive = Drive(one.name, one.race, one.player, reel.times[run], cars[run], np.zeros((len(run), 3)), False)
            drives.append(_unlagged(drive, chase))
    efforts = [_efforts(drive) for drive in drives]
    full = np.maximum(np.quantile(abs(np.concatenate(efforts)), 0.98, axis=0), 1)
    return [replace(drive, controls=(effort / full).clip(-1, 1)) for drive, effort in zip(drives, efforts, strict=True)]
