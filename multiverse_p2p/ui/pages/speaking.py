"""The line that a player types: what it is understood to ask for, and sending it."""

import pygame

from lockstep import LONGEST_REMARK, plain

from ...matches.facts.speech import Line, Voice
from ...matches.loops.match import MatchLoop
from ...matches.saved.presets import BUILT_IN
from ...worlds.changes import CAR_RULES
from .. import feed, sayings, words
from ..keys import Key, meanings, place
from ..listener import Listener
from ..text import DARK, DIM, GOLD, GREEN, GREY, RED, WHITE, Colour, fitting_end, plate, scale_of, write
from .items import Button, Field, Item
from .menu import KeyboardPage, Page, Pages, clipboard
from .moves import Move, is_shortcut

_KEYS = (Key(pygame.K_t), place("t"))
_BUTTON = pygame.CONTROLLER_BUTTON_LEFTSTICK
_EXAMPLE = "half the leader's grip for ten seconds"
_MOST_RECENT = 9
_CHAT_LINES = 5
_recent: list[str] = []  # the newest first, for as long as the program runs


def opens_the_line(event: pygame.Event) -> bool:
    if event.type == pygame.KEYDOWN:
        return any(key in _KEYS for key in meanings(event))
    return event.type == pygame.CONTROLLERBUTTONDOWN and event.button == _BUTTON


def _offer(voice: Voice) -> str:
    """What could be asked for."""
    whats = [what for what in voice.takes if what not in ("conditions", "rules")]
    if not (whats and voice.may_change):
        return ""
    return f"Words can change {', '.join(whats)}"


def verdict(line: Line, voice: Voice) -> tuple[str, Colour]:
    """What sending the line would do."""
    if line.changes:
        return (
            f"{'Change' if voice.in_race else 'Next race'}: {sayings.changes_words(line.changes, voice.names)}",
            GREEN,
        )
    if line.objection:
        return f"Chat only: {line.objection}", RED
    return (". ".join(filter(None, ["Chat" * bool(line.text), _offer(voice)])) or "Chat"), GREY


class _PadKeyboard(KeyboardPage):
    """It shows what is understood, and its Done sends."""

    def __init__(self, page: "SpeakingPage") -> None:
        super().__init__(page.pages, Field("Say", page.text, page.set_text, limit=LONGEST_REMARK))
        self._page = page

    def _press(self, key: str) -> None:
        super()._press(key)
        if key == "Done":
            self._page.send()

    def draw(self, screen: pygame.Surface) -> None:
        self.news = self._page.verdict()[0]
        super().draw(screen)


class SpeakingPage(Page):
    """Up brings back recent lines, and Down the presets."""

    def __init__(self, pages: Pages, match: MatchLoop, voice: Voice) -> None:
        super().__init__(pages)
        self.text = ""
        self._match = match
        self._last_voice = voice
        self._listener = Listener()
        self._sending = False  # as soon as the text has been heard
        self._recalled = 0  # 1 is the newest line, and -1 the first preset
        self._box = pygame.Rect(0, 0, 1, 1)
        self.problem = words.sentence(self._listener.problem)

    @property
    def _voice(self) -> Voice:
        self._last_voice = self._match.voice or self._last_voice
        return self._last_voice

    @property
    def typing_area(self) -> pygame.Rect:
        return self._box

    def items(self) -> list[Item]:
        return [Field("Say", self.text, self.set_text)]

    def set_text(self, text: str) -> None:
        self.text = plain(text, LONGEST_REMARK)[:LONGEST_REMARK]
        self.problem = ""
        self._composing = ""
        self._sending = False

    def send(self) -> None:
        self._sending = True

    def verdict(self) -> tuple[str, Colour]:
        return verdict(self._listener.latest(self.text, self._voice), self._voice)

    def _recall(self, way: int) -> None:
        takes_rules = set(CAR_RULES) <= set(self._voice.takes)
        presets = [*list(self._listener.presets)[len(BUILT_IN) :], *BUILT_IN] if takes_rules else []
        self._recalled = min(max(self._recalled + way, -len(presets)), len(_recent))
        self.set_text(["", *_recent, *reversed(presets)][self._recalled])

    def handle(self, event: pygame.Event, move: Move | None) -> None:
        if move:
            if not (self._composing and event.type == pygame.KEYDOWN):  # the key is the input method's
                self.move(move)
        elif event.type == pygame.TEXTEDITING:
            self._composing = plain(event.text)
        elif event.type == pygame.TEXTINPUT:
            self.set_text(self.text + event.text)
        elif event.type == pygame.KEYDOWN and event.key == pygame.K_BACKSPACE:
            self.set_text("" if event.mod & pygame.KMOD_CTRL else self.text[:-1])
        elif is_shortcut(event, pygame.K_v):
            self.set_text(self.text + clipboard())
        elif event.type == pygame.CONTROLLERBUTTONDOWN and event.button == pygame.CONTROLLER_BUTTON_Y:
            self.pages.open(_PadKeyboard(self))

    def move(self, move: Move) -> None:
        if move is Move.BACK:
            self.back()
        elif move in (Move.UP, Move.DOWN):
            self._recall(1 if move is Move.UP else -1)
        elif move is Move.CHOOSE and self.pages.moves.by_pad and not self.text:
            self.pages.open(_PadKeyboard(self))
        elif move is Move.CHOOSE:
            self.send()

    def _send_if_heard(self) -> None:
        line = self._listener.heard(self.text, self._voice)
        if line is None:
            return
        self._sending = False
        if line.text and not self._match.talk.say(line):
            self.problem = "Your last lines are still waiting their turn"
            return
        if line.text:
            _recent[:] = [line.text, *(text for text in _recent if text != line.text)][:_MOST_RECENT]
        self.back()

    def _keys_hint(self) -> str:
        keys = "A: send    Y: keyboard    B: back" if self.pages.moves.by_pad else "Enter: send    Esc: back"
        recent = f"Up: {_recent[0]}" if _recent and not self._recalled else "Up: recent lines"
        return f"{keys}    Down: presets    {recent}"

    def draw(self, screen: pygame.Surface) -> None:
        if self._sending:
            self._send_if_heard()
        window = screen.get_rect()
        unit = max(scale_of(window), 1) / 100
        panel = pygame.Rect(0, 0, 130 * unit, 20 * unit)
        panel.midbottom = window.centerx, window.bottom - int(1.5 * unit)
        plate(screen, panel, 1.5 * unit, (*DARK, 240))
        feed.draw_chat(screen, self._match.talk.heard[-_CHAT_LINES:], unit, 126 * unit, panel.topleft)
        left = panel.left + 2.5 * unit
        width = panel.width - 5 * unit
        self._box = pygame.Rect(left, panel.top + unit, width, 7 * unit)
        typed = fitting_end(f"{self.text}{self._composing}_", 6 * unit, width)
        if not self.text and not self._composing and self._voice.may_change and "grip" in self._voice.takes:
            write(screen, _EXAMPLE, 5 * unit, DIM, within=width, midleft=(left + 4 * unit, self._box.centery))
        write(screen, typed, 6 * unit, WHITE if self.text else GOLD, within=width, midleft=self._box.midleft)
        meaning, colour = (self.problem, RED) if self.problem else self.verdict()
        write(screen, meaning, 4.2 * unit, colour, within=width, midleft=(left, panel.top + 11 * unit))
        write(screen, self._keys_hint(), 3.4 * unit, DIM, within=width, midleft=(left, panel.top + 16.5 * unit))


def speaking_items(pages: Pages, match: MatchLoop) -> list[Item]:
    voice = match.voice
    if voice is None:
        return []
    hint = "Chat, or change the world. T opens it anywhere, and so does a click of the left stick."
    return [Button("Say something", lambda: pages.open(SpeakingPage(pages, match, voice)), "T", hint=hint)]


def is_speaking(pages: Pages) -> bool:
    return isinstance(pages.top, SpeakingPage | _PadKeyboard)
