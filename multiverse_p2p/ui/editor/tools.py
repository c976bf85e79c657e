"""What the editor's buttons and keys do to the draft. A tool that cannot be used raises MultiverseError."""

import secrets
from pathlib import Path

import pygame

from ...system.errors import MultiverseError
from ...tracks.document import LONGEST_NAME, NARROWEST_DM, PER_METRE, THEMES, WIDEST_DM, Track
from ...tracks.generator import generate
from ...tracks.importing import read_file, tidy_name
from ...tracks.loading import load_track
from ..keys import text_input
from .chart import Viewport
from .draft import Draft, blank, drawn_line


class Tools:
    def __init__(self, draft: Draft, view: Viewport) -> None:
        self._draft = draft
        self._view = view
        self.news = ""  # of the last tool that had any
        self.typed: str | None = None  # the name so far, while it is being typed
        self.folder: Path | None = None  # of the last file that was opened

    def fit(self) -> None:
        self._view.fit(drawn_line(self._draft.track)[0])

    def open(self, track: Track) -> None:
        self._draft.open(track)
        self.fit()
        more = f"The import {'; '.join(track.notes)}" if track.notes else "Undo brings back what was here"
        self.news = f"Opened {track.name}. {more}."

    def open_file(self, path: Path) -> None:
        """A track that crosses itself opens too, so that it can be mended."""
        self.folder = path.parent
        try:
            self.open(read_file(path))
        except MultiverseError:
            self.open(read_file(path, check=False))

    def open_new(self) -> None:
        self.open(blank())

    def open_random(self) -> None:
        self.open(generate(secrets.randbits(63)))

    def turn_theme(self, way: int) -> None:
        self._draft.change(theme=THEMES[(THEMES.index(self._draft.track.theme) + way) % len(THEMES)])

    def widen(self, way: int) -> None:
        width_dm = self._draft.track.width_dm + way * PER_METRE
        self._draft.change(width_dm=min(max(width_dm, NARROWEST_DM), WIDEST_DM))

    def begin_name(self) -> None:
        self.typed = ""
        text_input.want(True)

    def type_name(self, event: pygame.Event) -> None:
        typed = self.typed or ""
        if event.type == pygame.TEXTINPUT:
            self.typed = (typed + event.text)[:LONGEST_NAME]
        elif event.key == pygame.K_BACKSPACE:
            self.typed = typed[:-1]
        elif event.key == pygame.K_ESCAPE:
            self.typed = None
        elif event.key in (pygame.K_RETURN, pygame.K_KP_ENTER):
            self.end_name()

    def end_name(self) -> None:
        name = tidy_name(self.typed or "")
        self.typed = None
        if name:
            self._draft.change(name=name)

    def save(self) -> None:
        path = self._draft.save()
        self.news = f"Saved as {self._draft.track.name}, in {path}"

    def copy_code(self) -> None:
        code = self._draft.track.checked().code
        try:
            pygame.scrap.put_text(code)
        except pygame.error as error:
            raise MultiverseError("there is no clipboard here; save, and the track command prints the code") from error
        self.news = f"Copied the share code, {len(code):,} characters. Paste it to a friend."

    def paste_code(self) -> None:
        try:
            pasted = pygame.scrap.get_text()
        except pygame.error as error:
            raise MultiverseError("there is no clipboard here") from error
        if not pasted.strip():
            raise MultiverseError("copy a track's share code first")
        self.open(load_track(pasted))
