"""Races in which the world draws the first pair of seats from its own past, with the reference beside it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count, islice, product
from typing import NamedTuple

import numpy as np

from ....drivers.tour.bot import SKILLS, TourBot
from ....system.fixed import Array, Bytes
from ....tracks.document import THEMES, Track
from ....tracks.generator import generate
from ....worlds.conditions import TIMES, Conditions
from ....worlds.parts.latents import MEMORY_TICKS, PAIR, no_memories, remember
from ....worlds.tour.field import Field
from ....worlds.tour.sampler import Moment, moment_of
from ....worlds.tour.sky import aimed_sky
from ....worlds.tour.white_box import Traffic, white_box
from ....worlds.tour.world import TourWorld
from ....worlds.world import MAX_LAPS
from ..dataset import FIRST_TRACK_SEED, traffic_at
from ..driving.episodes import drive
from ..renderer.render import Rendered, render
from ..renderer.smoke import LIFE_TICKS
from ..rivals import near_rivals

ALL_CONDITIONS = [Conditions(weather, time) for time, weather in product(TIMES, ("clear", "rain", "fog"))]
SEATS = 4
_LINGERING = 0.1  # of a pixel hidden by smoke or spray


class Shot(NamedTuple):
    """One seat's view at one tick."""

    moment: Moment
    seat: int
    latent: Bytes
    reference: Rendered


class Score:
    """Squared errors, pooled over whole frames, over near rivals, and where smoke or spray hangs."""

    def __init__(self) -> None:
        self._sums = {part: np.zeros(2) for part in ("frame", "rival", "smoke")}

    def add(self, shot: Shot, picture: Array) -> None:
        """The picture may be of either of the reference's sizes."""
        reference = shot.reference
        scale = len(picture) // len(reference.picture)
        errors = np.square(picture.astype(np.float32) - (reference.sharp if scale == 2 else reference.picture))
        errors = errors.reshape(len(reference.picture), scale, -1, 3 * scale).mean((1, 3))
        rivals = near_rivals(shot.moment.traffic, white_box(shot.moment.traffic, shot.seat))
        regions = {"frame": errors, "rival": errors[rivals], "smoke": errors[reference.smoke > _LINGERING]}
        for part, region in regions.items():
            self._sums[part] += region.sum(), region.size

    def decibels(self) -> dict[str, float | None]:
        return {
            part: 10 * math.log10(255**2 * pixels / total) if total else None
            for part, (total, pixels) in self._sums.items()
        }


def unseen_tracks(seed: int) -> Iterator[Track]:
    """Each theme in turn."""
    tracks = (generate(number % FIRST_TRACK_SEED) for number in count(1000 * seed))
    for number in count():
        yield next(track for track in tracks if track.theme == THEMES[number % len(THEMES)])


def racing(world: TourWorld, track: Track, seed: int, schedule: Iterable[Conditions]) -> Iterator[Field]:
    """Four bots. `schedule` has the conditions for the start, and then for each tick."""
    conditions = iter(schedule)
    field = world.driving.start(seed, MAX_LAPS, SEATS, track, next(conditions))
    bots = [TourBot(seat, SKILLS["hard"], seed) for seat in range(SEATS)]
    for aim in conditions:
        field = world.driving.advance(field, [bot.drive(field) for bot in bots], aim)
        yield field


def unruly(track: Track, seed: int, conditions: Conditions, ticks: int) -> Iterator[Moment]:
    """The data set's moody drivers, who crowd, slide and crash."""
    sky = aimed_sky(conditions, seed, 0)
    for tick, (poses, controls) in enumerate(zip(*drive(track, SEATS, ticks, seed, sky.rain), strict=True)):
        yield Moment(traffic_at(track, poses, controls), controls, sky, seed, tick)


def latents_of(world: TourWorld, moments: Iterable[Moment], forgetful: bool = False) -> Iterator[tuple[Moment, Bytes]]:
    """The first pair's, which are just what `step` gives: no pair reads another's."""
    memories = deque(no_memories(PAIR), MEMORY_TICKS)
    for moment in moments:
        latents = world.draw_pair(moment, range(PAIR), memories)
        if not forgetful:
            memories.append(remember(latents))
        yield moment, latents


def shots(drawn: Iterable[tuple[Moment, Bytes]], ticks: Iterable[int]) -> Iterator[Shot]:
    """At those of the run's ticks, counted from 0, and of the two seats by turns."""
    wanted = set(ticks)
    history: deque[Traffic] = deque(maxlen=LIFE_TICKS)
    seats = (number % PAIR for number in count())
    for tick, (moment, latents) in enumerate(drawn):
        history.append(moment.traffic)
        if tick in wanted:
            seat = next(seats)
            yield Shot(moment, seat, latents[seat], render(list(history), seat, moment.sky))


def survey(
    world: TourWorld, seed: int, share: float, wild: bool = False, forgetful: bool = False
) -> Iterator[tuple[Conditions, Shot]]:
    """A short run under each of the nine conditions on each theme, from somewhere in a race's first half minute."""
    runs = max(round(len(ALL_CONDITIONS) * len(THEMES) * share), 1)
    scored = range(LIFE_TICKS, LIFE_TICKS + 72, 12)
    for number, track in enumerate(islice(unseen_tracks(seed), runs)):
        conditions = ALL_CONDITIONS[number * 4 % len(ALL_CONDITIONS)]
        skipped = 60 + number * 211 % 800
        moments: Iterator[Moment]
        if wild:
            moments = unruly(track, seed + number, conditions, scored[-1] + 1)
        else:
            fields = racing(world, track, seed + number, [conditions] * (skipped + scored[-1] + 2))
            moments = map(moment_of, islice(fields, skipped, None))
        for shot in shots(latents_of(world, moments, forgetful), scored):
            yield conditions, shot
