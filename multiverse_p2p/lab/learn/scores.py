"""A learned world against footage: its cars are posed from the logs, and the camera is its own."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...system.errors import MultiverseError
from ...system.fixed import TICK_RATE, Bytes, Floats, Ints
from ...worlds.learned.state import LearnedState
from ...worlds.learned.world import LearnedWorld
from ...worlds.parts.latents import MEMORY_TICKS, PICTURE
from ...worlds.state import view_of
from ...worlds.world import MAX_LAPS
from .drives import Drive
from .filming import Filming

_RUN_UP_TICKS = 45  # for the camera to settle
_OUT_OF_SIGHT_M = 1000
_LAMP_LEVELS = 50  # of red, that a braking car's lamp has beyond the memory's picture of it
_OFF_TRACK_M = 20
_BRAKING = 0.05
_DELAY_FRAMES = 10
_DELAY_SEARCHES_S = (np.linspace(-0.12, 0.12, 13), np.linspace(-0.015, 0.015, 7), np.linspace(-0.004, 0.004, 9))


class FrameScore(NamedTuple):
    frame: int
    error: float  # the mean square, in levels, outside the HUD
    memory_error: float  # the same of the memory's picture, with no network
    lamp_missing: float  # the red that the memory's picture lacks at lit brake lights, summed
    lamp_given: float  # how much of that the network adds, beyond what it does with the brakes off


def decibels(errors: Floats) -> float:
    return float(10 * np.log10(255**2 / max(float(np.mean(errors)), 1e-6)))


def _logged(filming: Filming, frame: int, times: Floats) -> tuple[Floats, Floats]:
    """(times, seats, 6) poses and (times, seats, 3) controls. A rival with no log is out of sight."""
    own, rival = (filming.drives[number] for number in (filming.drive[frame], filming.rival_drive[frame]))
    cars = [own, rival if filming.rival_drive[frame] >= 0 else own]
    poses = np.stack([car.poses_at(times) for car in cars], 1)
    poses[:, 1, 2] += _OUT_OF_SIGHT_M * (filming.rival_drive[frame] < 0)
    order = [filming.seat[frame], 1 - filming.seat[frame]]
    return poses[:, order], np.stack([car.controls_at(times) for car in cars], 1)[:, order]


def _run_up(world: LearnedWorld, start: LearnedState, filming: Filming, frame: int, end_s: float) -> LearnedState:
    """A prediction, whose last tick is at that time."""
    state = start
    for poses, logged in zip(*_logged(filming, frame, end_s - np.arange(_RUN_UP_TICKS)[::-1] / TICK_RATE), strict=True):
        state = world.undrawn(state, world.driving.posed(state.field, poses, logged))
    return state


def _error(picture: Bytes, filming: Filming, frame: int) -> float:
    return float(np.square(picture.astype(np.float32) - filming.picture(frame))[~filming.hud(frame)].mean())


def _picture(state: LearnedState, seat: int) -> Bytes:
    return view_of(state.frame, seat).transpose(1, 2, 0)


def score_frame(world: LearnedWorld, start: LearnedState, filming: Filming, frame: int) -> FrameScore:
    seat = int(filming.seat[frame])
    times = filming.times(np.array([frame])) - np.arange(MEMORY_TICKS + 2)[::-1] / TICK_RATE
    state = _run_up(world, start, filming, frame, times[0])
    for poses, logged in zip(*_logged(filming, frame, times[1:]), strict=True):
        before, state = state, world.posed(state, poses, logged)
    picture, guide = _picture(state, seat), world.guide(state, seat)
    missing = given = 0.0
    if logged[seat, 1] > _BRAKING:
        lacking = filming.picture(frame).astype(np.float32) - guide
        lamps = (lacking[..., 0] - lacking[..., 1] > _LAMP_LEVELS) & (guide[..., 0] > 1.5 * guide[..., 1:].max(2))
        coasting = _picture(world.posed(before, poses, logged * (1, 0, 1)), seat)
        missing = float(lacking[lamps, 0].sum())
        given = float((picture.astype(np.float32) - coasting)[lamps, 0].sum())
    return FrameScore(frame, _error(picture, filming, frame), _error(guide, filming, frame), missing, given)


def frame_scores(world: LearnedWorld, filming: Filming, frames: Ints) -> Iterator[FrameScore]:
    """In a shuffled order, so that a caller may stop at any point."""
    start = world.start(1, MAX_LAPS)
    for frame in np.random.default_rng(0).permutation(frames).tolist():
        yield score_frame(world, start, filming, frame)


def picture_figures(scores: list[FrameScore]) -> dict[str, float | int | None]:
    _, errors, memory_errors, missing, given = np.array(scores).T
    return {
        "frames": len(scores),
        "psnr_db": round(decibels(errors), 2),
        "median_frame_db": round(decibels(np.median(errors, keepdims=True)), 2),
        "worst_tenth_db": round(decibels(errors[errors >= np.quantile(errors, 0.9)]), 2),
        "memory_alone_db": round(decibels(memory_errors), 2),
        "brake_light_share": round(float(given.sum() / missing.sum()), 2) if missing.any() else None,
    }


def check_same_track(world: LearnedWorld, drives: Sequence[Drive]) -> None:
    if not drives:
        raise MultiverseError(
            f"only videos with logs of the car's poses can be set on the map of '{world.bundle.name}'"
        )
    line = KDTree(world.driving.outline.centre_line)
    for drive in drives:
        if (distance_m := np.median(line.query(drive.poses[:, :2])[0])) > _OFF_TRACK_M:
            raise MultiverseError(
                f"{drive.name} is not on the track of the world '{world.bundle.name}': it keeps {distance_m:,.0f} m "
                "from it. Is it another track, or a log with another origin?"
            )


def find_delays(world: LearnedWorld, filming: Filming, only_held_out: bool = False) -> None:
    """For footage that `learn` never saw: each clip's offset to a millisecond, unless it was given."""
    start = world.start(1, MAX_LAPS)
    moving = filming.interest() >= np.median(filming.interest())
    for number, clip in enumerate(filming.clips):
        frames = np.flatnonzero((filming.clip == number) & moving)
        is_known = clip.recording.given_offset_s is not None or (only_held_out and not clip.recording.is_held_out)
        if is_known or not len(frames):
            continue
        frames = frames[:: len(frames) // _DELAY_FRAMES + 1]
        for delays_s in _DELAY_SEARCHES_S:
            errors = np.empty((len(delays_s), len(frames)))
            for trial, sample in np.ndindex(errors.shape):
                frame = int(frames[sample])
                state = _run_up(world, start, filming, frame, float(filming.times(frames)[sample] + delays_s[trial]))
                errors[trial, sample] = _error(world.guide(state, int(filming.seat[frame])), filming, frame)
            filming.delays_s[number] += delays_s[np.log(errors + 1).sum(1).argmin()]


def side_by_side(world: LearnedWorld, filming: Filming, frames: Ints) -> Iterator[Bytes]:
    """For a run of one drive's frames: the model on the left and the video on the right, at the world's tick rate."""
    times = filming.times(frames)
    ticks = np.arange(times[0], times[-1], 1 / TICK_RATE)
    state = _run_up(world, world.start(1, MAX_LAPS), filming, frames[0], ticks[0] - 1 / TICK_RATE)
    for time_s, poses, logged in zip(ticks, *_logged(filming, frames[0], ticks), strict=True):
        state = world.posed(state, poses, logged)
        both = np.empty((PICTURE.rows, 2 * PICTURE.columns, 3), np.uint8)
        both[:, : PICTURE.columns] = _picture(state, int(filming.seat[frames[0]]))
        both[:, PICTURE.columns :] = filming.picture(frames[abs(times - time_s).argmin()])
        yield both
