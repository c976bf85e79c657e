"""The editor's Open: a list of tracks, and the folders that hold files."""

from functools import partial
from pathlib import Path

import platformdirs

from lockstep import plain

from ...system.files import is_folder, listed, real_path, typed_path
from ...tracks.built_in import BUILT_IN, built_in
from ...tracks.document import Track
from ...tracks.faults import TrackError
from ...tracks.importing import FORMATS, READERS
from ...tracks.library import kept_tracks
from .. import boards, words
from ..pages.items import Button, Field, Item
from ..pages.menu import Page, Pages
from .tools import Tools

_LONGEST_PATH = 1000


class OpenPage(Page):
    title = "Open"

    def __init__(self, pages: Pages, tools: Tools) -> None:
        super().__init__(pages)
        self._tools = tools
        self._tracks = [*kept_tracks(), *map(built_in, BUILT_IN)]

    def _take(self, track: Track) -> None:
        self._tools.open(track)
        self.back()

    def items(self) -> list[Item]:
        tracks = [
            Button(track.name, partial(self._take, track), track.theme.title(), key=str(number))
            for number, track in enumerate(self._tracks)
        ]
        hint = "A lap timer's session, a map, or one of the game's own"
        return [Button("A file", lambda: self.pages.open(FolderPage(self.pages, self._tools)), hint=hint), *tracks]

    def draw_side(self, column: boards.Column) -> None:
        if key := self.chosen.key:
            try:
                boards.track_card(column, self._tracks[int(key)], most=56)
            except TrackError as error:
                column.note(words.sentence(str(error)))


class FolderPage(Page):
    title = "Open a file"

    def __init__(self, pages: Pages, tools: Tools) -> None:
        super().__init__(pages)
        self._tools = tools
        self._path = ""  # as it is typed
        self._entries: list[Item] = []
        downloads = platformdirs.user_downloads_path()
        self._enter(tools.folder or (downloads if is_folder(downloads) else Path.cwd()))

    def _enter(self, folder: Path) -> None:
        self._folder = real_path(folder)
        self.subtitle = plain(self._folder, _LONGEST_PATH)
        paths = sorted(listed(self._folder, "*"), key=lambda path: path.name.casefold())
        folders = [path for path in paths if is_folder(path)]
        files = [path for path in paths if path.suffix.lower() in READERS and not is_folder(path)]
        self._entries = [
            Button("Up one folder", partial(self._enter, self._folder.parent)),
            *(Button(plain(path.name), partial(self._take, path), key=str(path)) for path in files),
            *(Button(plain(path.name), partial(self._enter, path), "Folder", key=str(path)) for path in folders),
        ]
        self.point_at(self._entries[:2][-1].identity)

    def _take(self, path: Path) -> None:
        self._tools.open_file(path)
        self.pages.clear()

    def _set_path(self, text: str) -> None:
        self._path = text

    def _follow_path(self) -> None:
        path = self._folder / typed_path(self._path.strip().strip('"'))  # Windows copies a path with quotes
        if is_folder(path):
            self._path = ""
            self._enter(path)
        else:
            self._take(path)

    def items(self) -> list[Item]:
        typed = Field("Go to", self._path, self._set_path, self._follow_path, "type or paste a path", _LONGEST_PATH)
        return [typed, *self._entries]

    def draw_side(self, column: boards.Column) -> None:
        column.note(f"A track may be a {FORMATS} file. You can also drop one on the window.")
