"""The list of tracks, with the player's best laps and medals: to pick one, or to make a playlist."""

import datetime
from collections.abc import Callable
from functools import cache, partial

from ...matches.facts.playlist import Playlist
from ...matches.facts.view import Medals, Placing
from ...matches.saved.medals import known_medals
from ...matches.saved.records import Course, table
from ...tracks.built_in import BUILT_IN, built_in
from ...tracks.document import Track
from ...tracks.faults import TrackError
from ...tracks.library import keep, kept_tracks
from ...tracks.loading import daily, load_track
from .. import boards, words
from ..text import MEDAL_COLOURS
from .items import Button, Item
from .menu import Page, Pages, clipboard

_daily = cache(daily)


def listed_tracks() -> list[Track]:
    today = datetime.datetime.now(datetime.UTC).date()
    return [*map(built_in, BUILT_IN), *kept_tracks(), _daily(today)]


def _own_best(placings: list[Placing]) -> int:
    return min((placing.lap for placing in placings if placing.own), default=0)


class _ListPage(Page):
    """A track's item has its number as its key."""

    def __init__(self, pages: Pages, course: Course, tracks: list[Track]) -> None:
        """`course` has the world and the conditions whose laps are shown."""
        super().__init__(pages)
        self._course = course
        self._tracks = tracks
        self._laps = cache(self._read_laps)

    def _read_laps(self, number: int) -> tuple[list[Placing], Medals | None]:
        course = self._course._replace(track=self._tracks[number].identity)
        return [Placing(record.name, record.lap, record.own) for record in table(course)], known_medals(course)

    def draw_side(self, column: boards.Column) -> None:
        if not (key := self.chosen.key):
            return
        track = self._tracks[int(key)]
        placings, medals = self._laps(int(key))
        try:
            caption = f"{track.theme}, {words.laps(track.default_laps)}"
            boards.track_card(column, track, caption, most=30 if placings else 50)
        except TrackError as error:
            column.note(words.sentence(str(error)))
        if placings and medals:
            boards.medal_row(column, medals, _own_best(placings))
        boards.lap_table(column, placings, medals)


class TracksPage(_ListPage):
    title = "Tracks"

    def __init__(
        self, pages: Pages, course: Course, current: Track | None, pick: Callable[[Track | None], object]
    ) -> None:
        """None is a random one."""
        super().__init__(pages, course, listed_tracks())
        self.subtitle = f"With your best laps: {words.sky(course.conditions)}"
        self._pick = pick
        self.point_at(str(self._tracks.index(current)) if current in self._tracks else "" if current else "Random")

    def _take(self, track: Track | None) -> None:
        self._pick(track)
        self.back()

    def _paste(self) -> None:
        if not clipboard():
            raise TrackError("copy a track's share code first")
        track = load_track(clipboard())
        keep(track)
        self._take(track)

    def _item(self, number: int, track: Track) -> Button:
        placings, medals = self._laps(number)
        best = _own_best(placings)
        medal = medals.earned_by(best) if medals else None
        time = words.clock(best) if best else ""
        return Button(track.name, partial(self._take, track), time, MEDAL_COLOURS.get(medal or ""), key=str(number))

    def items(self) -> list[Item]:
        hint = "From the clipboard. A CSV, GeoJSON or GPX file can be dropped on the window."
        return [
            *(self._item(number, track) for number, track in enumerate(self._tracks)),
            Button("Random", partial(self._take, None), hint="A new track for each race"),
            Button("Paste a share code", self._paste, hint=hint),
        ]


class PlaylistPage(_ListPage):
    title = "Playlist"
    subtitle = "Choose the tracks in the order that you want them"

    def __init__(self, pages: Pages, course: Course, playlist: Playlist, change: Callable[[Playlist], object]) -> None:
        super().__init__(pages, course, list(dict.fromkeys([*listed_tracks(), *playlist])))
        self._playlist = playlist
        self._change = change

    def _set(self, playlist: Playlist) -> None:
        self._change(playlist)  # which may refuse it
        self._playlist = playlist

    def _item(self, number: int, track: Track) -> Button:
        playlist = self._playlist
        places = ", ".join(f"No. {place}" for place, one in enumerate(playlist, 1) if one == track)
        toggled = tuple(one for one in playlist if one != track) if places else (*playlist, track)
        hint = "Takes it off the playlist" if places else "Puts it last"
        return Button(track.name, partial(self._set, toggled), places, key=str(number), hint=hint)

    def items(self) -> list[Item]:
        return [
            *(self._item(number, track) for number, track in enumerate(self._tracks)),
            Button("Clear", partial(self._set, ())),
            Button("Done", self.back),
        ]
