"""Bots race behind the menu, on the track and in the conditions that it has chosen."""

import time
from typing import NamedTuple

import pygame

from ..drivers.bots import Driver, make_bot
from ..matches.facts.view import View
from ..tracks.document import Track
from ..worlds.conditions import Conditions
from ..worlds.state import State
from ..worlds.world import MAX_LAPS, AnyWorld
from .editor.background import Latest
from .pictures import Pictures

_RUN_UP_TICKS = 60


class _Race(NamedTuple):
    start: State
    bots: list[Driver]


class Backdrop:
    def __init__(self, world: AnyWorld, picture: str) -> None:
        self.pictures = Pictures(world, picture)
        self._world = world
        self._races = Latest(self._new_race)
        self._race = self._new_race(None)
        self._state = self._race.start
        world.compile_in_background(picture=True)
        self.pictures.load_in_background()

    def _new_race(self, track: Track | None) -> _Race:
        """Building a track's scenery and racing line is too slow for the window's own thread."""
        world = self._world
        state = world.start(1, MAX_LAPS, world.abilities.most_seats, track)
        bots = [make_bot(world, seat) for seat in range(state.seats)]
        for _ in range(_RUN_UP_TICKS):
            state = world.predict(state, [bot(state) for bot in bots])
        return _Race(state, bots)

    def draw(self, screen: pygame.Surface, track: Track | None, conditions: Conditions | None) -> None:
        """It fills the window, and is cropped to do so."""
        began = time.perf_counter()
        world = self._world
        race = self._races.ask(track if world.abilities.tracks else None)
        if race and race is not self._race:
            self._race = race
            self._state = race.start
        advance = world.predict if world.abilities.predicts else world.step
        controls = [bot(self._state) for bot in self._race.bots]
        self._state = advance(self._state, controls, conditions if world.abilities.conditions else None)
        self.pictures.cover(screen, View(world, self._state, seats=(self._state.seats - 1,)))
        self.pictures.took(time.perf_counter() - began, began)

    def close(self) -> None:
        self._races.close()
        self.pictures.close()
