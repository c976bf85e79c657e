"""The items that choose a race. The menu, a room and the results all use them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...drivers.bots import STRENGTHS
from ...matches.facts.choices import Choices
from ...matches.facts.playlist import Playlist, is_built_in
from ...matches.saved.menu import recalled_playlist, remember_choices, remember_playlist
from ...matches.saved.records import Course
from ...tracks.document import Track
from ...tracks.library import keep, kept_path
from ...worlds.conditions import TIMES, WEATHERS, Conditions
from ...worlds.world import Abilities
from .items import Button, Choice, Item, choice
from .menu import Page, Pages
from .rules import rules_items
from .tracks import PlaylistPage, TracksPage, listed_tracks

Choose = Callable[[Choices], object]
_LAPS = (None, 1, 2, 3, 4, 5, 7, 10, 20)
_RACES = (1, 2, 3, 4, 5, 6, 8, 12)
_SAME, _NEXT, _PLAYLIST, _VOTE = "Same track", "Next track", "Playlist", "Vote"
_SEQUENCE_HINTS = {
    _SAME: "Every race is on the track that is chosen",
    _NEXT: "Each race moves on to the next built-in track",
    _PLAYLIST: "The races go through a list of tracks that you choose",
    _VOTE: "Everyone votes among the playlist's next three tracks",
}


def shown_track(choices: Choices) -> Track | None:
    return None if choices.random_tracks else choices.track


def with_track(choices: Choices, track: Track | None) -> Choices:
    if track is None:
        return replace(choices.with_playlist(()), random_tracks=True)
    return replace(choices, track=track.checked(), random_tracks=False, vote=False)


def _track_item(pages: Pages, course: Course, choices: Choices, choose: Choose) -> Item:
    current = shown_track(choices)

    def pick(track: Track | None) -> None:
        choose(with_track(choices, track))

    def turn(way: int) -> None:
        choice("", current, [*listed_tracks(), None], pick, lambda _: "").turn(way)

    def open_list() -> None:
        pages.open(TracksPage(pages, course, current, pick))

    return Choice("Track", current.name if current else "Random", turn, open_list, hint="Choose it for the whole list")


def _sequence_of(choices: Choices, mode: str) -> str:
    if choices.playlist:
        return _VOTE if choices.vote and mode == "host" else _PLAYLIST
    return _NEXT if choices.next_tracks else _SAME


def _sequence_items(pages: Pages, mode: str, course: Course, choices: Choices, choose: Choose) -> list[Item]:
    """Where the later races' tracks come from."""

    def set_playlist(playlist: Playlist) -> None:
        is_as_long = choices.races in (1, len(choices.playlist)) and not choices.vote
        races = len(playlist) if is_as_long and playlist else choices.races
        choose(replace(choices.with_playlist(playlist, choices.vote), races=races))
        remember_playlist(playlist)

    def set_sequence(sequence: str) -> None:
        playlist = choices.playlist or recalled_playlist()
        if sequence == _VOTE:
            choose(choices.with_playlist(playlist if len(playlist) > 1 else (), vote=True))
        elif sequence == _PLAYLIST and choices.track:
            choose(choices.with_playlist(playlist or [choices.track]))
        else:
            choose(replace(choices.with_playlist(()), next_tracks=sequence == _NEXT))

    def open_list() -> None:
        pages.open(PlaylistPage(pages, course, choices.playlist, set_playlist))

    sequence = _sequence_of(choices, mode)
    sequences = [one for one in _SEQUENCE_HINTS if one != _VOTE or mode == "host"]
    items: list[Item] = [choice("After a race", sequence, sequences, set_sequence, str, _SEQUENCE_HINTS[sequence])]
    if count := len(choices.playlist):
        names = ", ".join(track.name for track in choices.playlist)
        items.append(Button("Playlist", open_list, f"{count} track{'s' * (count > 1)}", hint=names))
    return items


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


def race_items(pages: Pages, mode: str, abilities: Abilities, world: str, choices: Choices, take: Choose) -> list[Item]:
    """Those that make sense in this mode and this world, which is given by its identity."""
    course = Course(world, None, choices.conditions)

    def choose(chosen: Choices) -> None:
        take(chosen)
        remember_choices(world, chosen)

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

    def set_races(races: int) -> None:
        """A new series tours the tracks, unless they have been chosen."""
        tours = choices.races == 1 and abilities.tracks and not choices.playlist
        choose(replace(choices, races=races, next_tracks=choices.next_tracks or tours))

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
    if abilities.tracks and not (choices.vote and mode == "host"):
        items.append(_track_item(pages, course, choices, choose))
    if choices.conditions:
        items += sky_items(choices.conditions, lambda conditions: choose(choices.with_conditions(conditions)))
    items += rules_items(pages, abilities, choices, choose)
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
        choice("Races", choices.races, _RACES, set_races, hint="More than one is a series, with points and a podium")
    )
    if abilities.tracks:
        items += _sequence_items(pages, mode, course, choices, choose)
    return items


def keep_items(page: Page, track: Track | None) -> list[Item]:
    """For a track that came from elsewhere."""
    if track is None or is_built_in(track) or kept_path(track).exists():
        return []

    def keep_it() -> None:
        keep(track)
        page.news = f"{track.name} is now among your tracks"

    return [Button("Keep this track", keep_it)]
