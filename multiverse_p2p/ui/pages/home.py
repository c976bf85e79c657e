"""What the pages before a match share: the choices so far, and what the player has asked for."""

import contextlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from ...matches.facts.choices import Choices
from ...matches.saved.menu import recalled, recalled_choices, remember, remember_choices
from ...matches.setup.plan import Plan
from ...system.errors import MultiverseError
from ...tracks.document import Track
from ...worlds.bundle import GAME_WORLD
from ...worlds.loading import class_of, find_bundle, world_names
from .. import words
from ..waiting import Wait
from ..window import Window
from ..worlds import Worlds
from .items import Item, choice
from .menu import Pages


@dataclass(frozen=True)
class Edit:
    track: Track | None = None
    dropped: Path | None = None


class Quit:
    pass


def _has_trials(world: str) -> bool:
    try:
        return class_of(find_bundle(world)).abilities.trials
    except (MultiverseError, ImportError):
        return False


class Home:
    def __init__(self, window: Window, worlds: Worlds, wait: Wait, base: Plan) -> None:
        """`base` has the flags that hold for every match."""
        self.window = window
        self.worlds = worlds
        self.wait = wait
        self.base = base
        self.pages = Pages()
        self.wish: Plan | Edit | Quit | None = None
        self._world_names = list(dict.fromkeys([base.world or GAME_WORLD, *world_names()]))
        self._has_trials = cache(_has_trials)
        self._remembers = base.choices == Choices(bot=base.choices.bot)  # flags that choose a race start it afresh
        self.set_world(self._world_names[0])
        if self._remembers and not base.world and (last := recalled("world")) in self._world_names[1:]:
            with contextlib.suppress(MultiverseError, ImportError):
                self.set_world(last)

    def set_world(self, name: str) -> None:
        bundle = find_bundle(name)
        abilities = class_of(bundle).abilities
        given = self.base.choices
        seats = min(given.seats or abilities.most_seats, abilities.most_seats)
        choices = replace(given, seats=seats, bots=seats - 1)
        self.choices: Choices = choices.suited_to(abilities, self.base.seed or 0)
        self.credit = words.credit(bundle)
        self.world = name
        if name not in self._world_names:
            self._world_names.append(name)
        self.identity = bundle.identity
        self.abilities = abilities
        if self._remembers:
            self.recall()

    def recall(self) -> None:
        """The choices that were last made in this world, here or in a room."""
        last = recalled_choices(self.identity)
        if last and 2 <= last.race_seats <= self.abilities.most_seats:
            self.choices = replace(last, bot=self.choices.bot, grid=()).suited_to(self.abilities, 0)

    def _choose_world(self, name: str) -> None:
        self.set_world(name)
        remember({"world": name})

    def choose(self, choices: Choices) -> None:
        if choices.bot != self.choices.bot:
            self.window.change({"bot": choices.bot})
        self.choices = choices

    def world_items(self, for_trials: bool = False) -> list[Item]:
        names = [name for name in self._world_names if not for_trials or self._has_trials(name)]
        if len(names) < 2:
            return []
        hint = words.world_hint(self.abilities)
        return [choice("World", self.world, names, self._choose_world, words.world_title, hint)]

    def plan(self, mode: str, **changes: Any) -> Plan:
        """With the names as they now are, and no choices."""
        names = self.window.settings.names
        name = self.base.name or names[0]
        plan = replace(self.base, mode=mode, choices=Choices(), name=name, other_names=names[1:], from_menu=True)
        return replace(plan, no_heir=plan.no_heir or not self.window.settings["heir"], **changes)

    def start(self, mode: str, **changes: Any) -> None:
        """A race as it has been chosen. People start behind the bots, but a room fills its own seats."""
        choices = self.choices
        remember_choices(self.identity, choices)
        if mode == "host":
            choices = replace(choices, bots=0)
        else:
            choices = replace(choices, grid=(*range(choices.people, choices.race_seats), *range(choices.people)))
        self.wish = self.plan(mode, world=self.world, choices=choices, **changes)

    def watch(self, path: Path) -> None:
        self.wish = self.plan("replay", replay=path)
