"""The items that choose a race, and the list of tracks. The menu, a room and the results all use them."""

import datetime
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from ...drivers.bots import STRENGTHS
from ...matches.facts.choices import Choices
from ...tracks.built_in import BUILT_IN, built_in
from ...tracks.document import Track
from ...tracks.faults import TrackError
from ...tracks.library import keep, kept_path, kept_tracks
from ...tracks.loading import daily, load_track
from ...worlds.conditions import TIMES, WEATHERS, Conditions
from ...worlds.world import Abilities
from .. import boards, words
from .items import Button, Choice, Item, choice, switch
from .menu import Page, Pages, clipboard

Choose = Callable[[Choices], object]
_LAPS = (None, 1, 2, 3, 4, 5, 7, 10, 20)
_RACES = (1, 2, 3, 4, 5, 6, 8, 12)
_daily = cache(daily)


def _tracks() -> list[Track | None]:
    """None is a random one."""
    today = datetime.datetime.now(datetime.UTC).date()
    return [*map(built_in, BUILT_IN), *kept_tracks(), _daily(today), None]


def shown_track(choices: Choices) -> Track | None:
    return None if choices.random_tracks else choices.track


def with_track(choices: Choices, track: Track | None) -> Choices:
    return replace(choices, track=track.checked() if track else choices.track, random_tracks=track is None)


class TracksPage(Page):
    title = "Tracks"

    def __init__(self, pages: Pages, current: Track | None, pick: Callable[[Track | None], object]) -> None:
        super().__init__(pages)
        self._tracks = _tracks()
        self._pick = pick
        if current in self._tracks:
            self.point_at(str(self._tracks.index(current)))

    def _take(self, track: Track | None) -> None:
        self._pick(track)
        self.back()

    def _paste(self) -> None:
        if not clipboard():
            raise TrackError("copy a track's share code first")
        track = load_track(clipboard())
        keep(track)
        self._take(track)

    def items(self) -> list[Item]:
        items: list[Item] = [
            Button(
                track.name if track else "Random",
                partial(self._take, track),
                track.theme.title() if track else "",
                key=str(number),
            )
            for number, track in enumerate(self._tracks)
        ]
        hint = "From the clipboard. A CSV, GPX, KML or map file can be dropped on the window."
        return [*items, Button("Paste a share code", self._paste, hint=hint)]

    def draw_side(self, column: boards.Column) -> None:
        key = self.chosen.key
        if not key:
            return
        track = self._tracks[int(key)]
        try:
            boards.track_card(column, track, words.laps(track.default_laps) if track else "", most=56)
        except TrackError as error:
            column.note(words.sentence(str(error)))


def track_item(pages: Pages, choices: Choices, choose: Choose) -> Item:
    current = shown_track(choices)

    def pick(track: Track | None) -> None:
        choose(with_track(choices, track))

    def turn(way: int) -> None:
        choice("", current, _tracks(), pick, lambda _: "").turn(way)

    def open_list() -> None:
        pages.open(TracksPage(pages, current, pick))

    return Choice("Track", current.name if current else "Random", turn, open_list, hint="Choose it for the whole list")


def sky_items(conditions: Conditions, change: Callable[[Conditions], object]) -> list[Item]:
    return [
        choice(
            "Weather",
            conditions.weather,
            WEATHERS,
            lambda weather: change(replace(conditions, weather=weather)),
            hint="Rain lowers grip",
        ),
        choice("Time", conditions.time, TIMES, lambda time: change(replace(conditions, time=time))),
    ]


def race_items(pages: Pages, mode: str, abilities: Abilities, choices: Choices, choose: Choose) -> list[Item]:
    """Those that make sense in this mode and this world."""

    def setter(name: str) -> Callable[[Any], object]:
        return lambda value: choose(replace(choices, **{name: value}))

    def set_cars(seats: int) -> None:
        people = choices.people
        choose(
            replace(
                choices, seats=seats, bots=min(choices.bots, seats - 1) if mode == "host" else max(seats - people, 0)
            )
        )

    def set_players(people: int) -> None:
        seats = max(choices.race_seats, people)
        choose(replace(choices, seats=seats, bots=seats - people))

    def laps_name(laps: int | None) -> str:
        return str(
            laps
            or (
                "Auto"
                if choices.random_tracks or mode == "trial"
                else f"Auto ({replace(choices, laps=None).race_laps})"
            )
        )

    items: list[Item] = []
    many = range(2, abilities.most_seats + 1)
    if abilities.tracks:
        items.append(track_item(pages, choices, choose))
    if choices.conditions:
        items += sky_items(choices.conditions, lambda conditions: choose(choices.with_conditions(conditions)))
    if abilities.cars:
        items.append(choice("Laps", choices.laps, _LAPS, setter("laps"), laps_name, "Auto suits the track's length"))
    if mode == "trial" or not abilities.cars:
        return items
    if mode == "local" and len(many) > 1:
        items.append(choice("Players", choices.people, many, set_players))
    if len(many) > 1:
        fewest = choices.people if mode == "local" else 2
        items.append(choice("Cars", choices.race_seats, range(fewest, many.stop), set_cars))
    if mode == "host":
        items.append(
            choice("Bots", choices.bots, range(choices.race_seats), setter("bots"), hint="They take the last seats")
        )
    if choices.bots or mode == "host":
        items.append(choice("Bots' skill", choices.bot, STRENGTHS, setter("bot")))
    items.append(
        choice(
            "Races", choices.races, _RACES, setter("races"), hint="More than one is a series, with points and a podium"
        )
    )
    if choices.races > 1 and abilities.tracks:
        items.append(
            switch(
                "Next tracks",
                choices.next_tracks,
                setter("next_tracks"),
                "Each race moves on to the next built-in track",
            )
        )
    return items


def keep_items(page: Page, track: Track | None) -> list[Item]:
    """For a track that came from elsewhere."""
    if track is None or (track.name in BUILT_IN and built_in(track.name) == track) or kept_path(track).exists():
        return []

    def keep_it() -> None:
        keep(track)
        page.news = f"{track.name} is now among your tracks"

    return [Button("Keep this track", keep_it)]
