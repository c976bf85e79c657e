"""What the pages before a match share: the choices so far, and what the player has asked for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...matches.facts.room import Choices
from ...matches.setup.plan import Plan
from ...matches.setup.settling import choices_of
from ...tracks.document import Track
from ...worlds.bundle import GAME_WORLD, find_world, installed, load_bundle
from ...worlds.loading import class_of
from ...worlds.world import DEFAULT_SEATS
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


class Home:
    def __init__(self, window: Window, worlds: Worlds, wait: Wait, base: Plan) -> None:
        """`base` has the flags that hold for every match."""
        self.window = window
        self.worlds = worlds
        self.wait = wait
        self.base = base
        self.pages = Pages()
        self.wish: Plan | Edit | Quit | None = None
        self._world_names = list(dict.fromkeys([base.world or GAME_WORLD, *(folder.name for folder in installed())]))
        self.set_world(self._world_names[0])

    def set_world(self, name: str) -> None:
        bundle = load_bundle(find_world(name))
        abilities = class_of(bundle).abilities
        seats = abilities.most_seats if self.base.seats == DEFAULT_SEATS else min(self.base.seats, abilities.most_seats)
        plan = replace(self.base, mode="solo", seats=seats, next_tracks=abilities.tracks)
        self.choices: Choices = choices_of(plan, abilities, self.base.seed or 0)
        self.world = name
        self.identity = bundle.identity
        self.abilities = abilities

    def choose(self, choices: Choices) -> None:
        if choices.bot != self.choices.bot:
            self.window.change({"bot": choices.bot})
        self.choices = choices

    def world_items(self) -> list[Item]:
        if len(self._world_names) == 1:
            return []
        return [choice("World", self.world, self._world_names, self.set_world, lambda name: Path(name).name)]

    def plan(self, mode: str, **changes: Any) -> Plan:
        """With the names as they now are, and no choices."""
        names = self.window.settings.names
        name = self.base.name or names[0]
        base = replace(self.base, track=None, weather=None, time=None, next_tracks=False, seats=DEFAULT_SEATS, races=1)
        return replace(base, mode=mode, name=name, other_names=names[1:], from_menu=True, **changes)

    def start(self, mode: str, **changes: Any) -> None:
        """A race as it has been chosen."""
        choices = self.choices
        conditions = choices.conditions
        people = choices.seats - choices.bots
        plan = self.plan(
            mode,
            world=self.world,
            laps=choices.laps,
            track="random" if choices.random_tracks else choices.track,
            weather=conditions.weather if conditions else None,
            time=conditions.time if conditions else None,
        )
        if mode != "trial":
            plan = replace(
                plan,
                seats=choices.seats,
                bots=choices.bots,
                bot=choices.bot,
                races=choices.races,
                next_tracks=choices.next_tracks and choices.races > 1,
                grid=(*range(people, choices.seats), *range(people)),  # behind the bots
            )
        self.wish = replace(plan, **changes)

    def watch(self, path: Path) -> None:
        self.wish = self.plan("replay", replay=path)
