"""Bots race behind the menu, in the world, on the track and in the conditions that it has chosen."""

import time
from collections.abc import Callable
from typing import NamedTuple

import pygame

from ..drivers.bots import Driver, make_bot
from ..matches.facts.view import View
from ..system.errors import MultiverseError
from ..tracks.document import Track
from ..worlds.conditions import Conditions
from ..worlds.state import State
from ..worlds.world import MAX_LAPS, AnyWorld
from .editor.background import Latest
from .pictures import Pictures

_RUN_UP_TICKS = 60


class Venue(NamedTuple):
    world: str
    track: Track | None = None


class _Race(NamedTuple):
    world: AnyWorld
    start: State
    bots: list[Driver]


class Backdrop:
    def __init__(self, name: str, world: AnyWorld, load: Callable[[str], AnyWorld], picture: str) -> None:
        """It begins in this world, and loads any other when it is chosen."""
        self._load = load
        self._worlds = {name: world}
        self._races = Latest(self._race_if_sound)
        self._race = self._new_race(Venue(name))
        self._state = self._shown = self._race.start
        self._share = 1.0  # of the way to that state
        self._pictures = self._new_pictures(picture)

    def _new_pictures(self, picture: str) -> Pictures:
        pictures = Pictures(self._race.world, picture)
        self._race.world.compile_in_background(picture=True)
        pictures.load_in_background()
        self._glide = pictures.painter.glide()
        return pictures

    def _new_race(self, venue: Venue) -> _Race:
        """Loading a world, and building a track's scenery and racing line, are too slow for the window's thread."""
        if venue.world not in self._worlds:
            self._worlds[venue.world] = self._load(venue.world)
        world = self._worlds[venue.world]
        state = world.start(1, MAX_LAPS, world.abilities.most_seats, venue.track)
        bots = [make_bot(world, seat) for seat in range(state.seats)]
        for _ in range(_RUN_UP_TICKS):
            state = world.predict(state, [bot(state) for bot in bots])
        return _Race(world, state, bots)

    def _race_if_sound(self, venue: Venue) -> _Race | None:
        try:
            return self._new_race(venue)
        except MultiverseError:  # the player is told of it on starting a race there
            return None

    def follow(self, venue: Venue, picture: str) -> None:
        """The race that is shown goes on until the new one is ready."""
        self._pictures.follow(picture)
        race = self._races.ask(venue)
        if race is None or race is self._race:
            return
        self._race = race
        self._state = self._shown = race.start
        self._share = 1.0
        if race.world is not self._pictures.world:
            self._pictures.close()
            self._pictures = self._new_pictures(picture)

    def draw(self, screen: pygame.Surface, conditions: Conditions | None, speed: float = 1) -> None:
        """It fills the window, and is cropped to do so. `speed` is in ticks, from 0 to 1."""
        began = time.perf_counter()
        world = self._race.world
        self._share = 2.0 if speed == 1 else self._share + speed
        if self._share > 1:
            self._share -= 1
            advance = world.predict if world.abilities.predicts else world.step
            controls = [bot(self._state) for bot in self._race.bots]
            self._state = advance(self._state, controls, conditions if world.abilities.conditions else None)
            if self._glide:
                self._glide.aim(self._state, ())
        if speed:
            self._shown = self._glide.at(self._share) if self._glide else self._state
        self._pictures.cover(screen, View(world, self._shown, seats=(self._state.seats - 1,)))
        if speed:
            self._pictures.took(time.perf_counter() - began, began)

    def close(self) -> None:
        self._races.close()
        self._pictures.close()
