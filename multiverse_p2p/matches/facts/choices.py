"""What can be chosen about a race. The flags, the menu and a room's host all fill in this one class."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from lockstep import Terms

from ...drivers.bots import STRENGTHS
from ...system.fixed import TICK_RATE
from ...tracks.built_in import BUILT_IN, built_in
from ...tracks.document import Track
from ...tracks.faults import TrackError
from ...tracks.loading import load_track
from ...worlds.changes import Change, conditions_after, pack_changes, sets_the_sky, unpack_changes
from ...worlds.conditions import Conditions
from ...worlds.in_force import in_force_at
from ...worlds.race import race_terms
from ...worlds.world import DEFAULT_LAPS, DEFAULT_SEATS, Abilities
from .playlist import MOST_TRACKS, Playlist, after_racing, built_in_from, checked_playlist, entry_of, track_of
from .speech import SPEAKERS

COUNTDOWN_TICKS = 3 * TICK_RATE


@dataclass(frozen=True)
class Choices:
    """A field that has a flag has its name. None is "not chosen", or that the world has no such thing."""

    laps: int | None = None
    seats: int | None = None
    bots: int = 0  # they have the last seats
    bot: str = "medium"  # their strength
    track: Track | None = None
    random_tracks: bool = False  # each race has a new one, from its seed
    next_tracks: bool = False  # each race has the next built-in one
    weather: str | None = None
    time: str | None = None
    races: int = 1
    grid: tuple[int, ...] = ()  # every seat, pole position first; otherwise they line up in order
    rules: tuple[Change, ...] = ()  # that it starts with
    speakers: str = "host"
    playlist: Playlist = ()  # each race's track goes to its back, and the next comes from its front
    vote: bool = False  # in a room: on which of the playlist's first few is next

    @property
    def race_laps(self) -> int:
        return self.laps or (self.track.default_laps if self.track else DEFAULT_LAPS)

    @property
    def race_seats(self) -> int:
        return self.seats or DEFAULT_SEATS

    @property
    def people(self) -> int:
        return self.race_seats - self.bots

    @property
    def conditions(self) -> Conditions | None:
        if self.weather is None and self.time is None:
            return None
        return Conditions(self.weather or Conditions.weather, self.time or Conditions.time)

    def with_conditions(self, conditions: Conditions | None) -> Self:
        if conditions is None:
            return replace(self, weather=None, time=None)
        return replace(self, weather=conditions.weather, time=conditions.time)

    def with_changes(self, changes: Sequence[Change]) -> Self:
        """On top of its rules. A sky with no end becomes its conditions."""
        rules = tuple(ruling.change for ruling in in_force_at(1, (), [*self.rules, *changes]))
        conditions = self.conditions
        if any(map(sets_the_sky, changes)):
            conditions = conditions_after(conditions or Conditions(), changes)
        return replace(self.with_conditions(conditions), rules=rules)

    @property
    def race_rules(self) -> tuple[Change, ...]:
        """Without a sky that has since been chosen otherwise."""
        sky = self.weather, self.time
        return tuple(rule for rule in self.rules if not sets_the_sky(rule) or rule.to in sky)

    def with_playlist(self, tracks: Sequence[Track], vote: bool = False) -> Self:
        """Its first is the next race's. A vote with no tracks is among the built-in ones. Raises TrackError."""
        playlist = built_in_from(self.track) if vote and not tracks else checked_playlist(tracks)
        if not playlist:
            return replace(self, playlist=(), vote=False)
        return replace(self, playlist=playlist, vote=vote, track=playlist[0], random_tracks=False, next_tracks=False)

    def suited_to(self, abilities: Abilities, seed: int) -> Self:
        """With the track and conditions filled in, or left out in a world that has none."""
        track = None
        if abilities.tracks and self.track and not self.random_tracks:
            track = self.track.checked()
        elif abilities.tracks:
            track = load_track("random" if self.random_tracks else None, seed)
        return replace(
            self.with_conditions((self.conditions or Conditions()) if abilities.conditions else None),
            track=track,
            random_tracks=self.random_tracks and abilities.tracks,
            playlist=self.playlist if abilities.tracks else (),
            vote=self.vote and abilities.tracks,
            rules=tuple(rule for rule in self.rules if rule.what in abilities.changes),
            grid=self.grid if abilities.grid else (),
        )

    def terms(self, seed: int, tick_limit: int) -> Terms:
        track = load_track("random", seed) if self.random_tracks else self.track
        laps = replace(self, track=track).race_laps
        grid = self.grid if len(self.grid) == self.race_seats else ()
        return race_terms(
            seed, laps, self.race_seats, track, self.conditions, tick_limit, COUNTDOWN_TICKS, grid, self.race_rules
        )

    def to_note(self) -> str:
        """For an heir. The track is in the room's terms."""
        noted = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "track"}
        return json.dumps(
            noted | {"playlist": list(map(entry_of, self.playlist)), "rules": pack_changes(self.rules).hex()}
        )

    @classmethod
    def from_note(cls, note: str, track: Track | None) -> Self | None:
        """None for a note that does not give a race."""
        try:
            noted: dict[str, Any] = {
                name: tuple(value) if type(value) is list else value for name, value in json.loads(note).items()
            }
            noted["playlist"] = tuple(map(track_of, noted.get("playlist", ())[:MOST_TRACKS]))
            noted["rules"] = unpack_changes(bytes.fromhex(noted.get("rules", "")))
            choices = cls(**noted, track=track)
            replace(choices, random_tracks=False).terms(0, 0)
            is_sound = choices.bot in STRENGTHS and choices.bots in range(choices.race_seats) and choices.races > 0
            is_sound &= choices.speakers in SPEAKERS
        except (ValueError, TypeError, AttributeError, RecursionError, TrackError):
            return None
        return choices if is_sound else None

    def after_race(self, order: Sequence[int], abilities: Abilities) -> Self:
        """The winner starts the next one last."""
        track = self.track
        playlist = after_racing(self.playlist, track)
        if playlist:
            track = playlist[0]
        elif self.next_tracks and track:
            number = BUILT_IN.index(track.name) + 1 if track.name in BUILT_IN else 0
            track = built_in(BUILT_IN[number % len(BUILT_IN)])
        return replace(self, track=track, playlist=playlist, grid=tuple(reversed(order)) if abilities.grid else ())
