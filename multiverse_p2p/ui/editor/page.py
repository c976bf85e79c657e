"""The editor's page: events in, a picture out, and in the end a wish to test, race or leave."""

import math
import textwrap
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from pathlib import Path

import numpy as np
import pygame

from lockstep import plain

from ...system.errors import MultiverseError, explain
from ...tracks.document import PER_METRE, Track
from ...worlds.world import AnyWorld
from ..keys import has_control, latin_key, text_input
from ..pages.menu import Pages
from ..text import GOLD, GREY, RED, SHADE, WHITE, Colour, text
from ..words import sentence
from . import chart
from .background import Latest, Photographer, Spot, Verdict, judge
from .chart import Pixel, Viewport
from .draft import Draft, points_m
from .opening import OpenPage
from .pointer import Pointer
from .sidebar import BACKGROUND, Button, Sidebar, fitted
from .tools import Tools

Action = Callable[[], object]
_MOUSE_HINT = "Click: add a point    Drag: move it    Right click: delete it    Wheel: zoom    Right drag: pan"
_PAD_HINT = (
    "A: add or drag    X: delete    Y: test drive    LB, RB: undo, redo    D-pad: points, buttons    Triggers: zoom"
)
_STATUS_LETTERS = 120  # on one line
_SLOP = 3  # pixels that a click may slide without becoming a drag


class Wish(Enum):
    TEST_DRIVE = auto()  # and then come back
    RACE = auto()
    LEAVE = auto()


def _sentence(error: Exception) -> str:
    return sentence(plain(explain(error), 400))


class EditorPage:
    def __init__(self, size: tuple[int, int], open_world: Callable[[], AnyWorld], track: Track | None = None) -> None:
        """`open_world` gives a world that takes tracks, in another thread. With no track, the last draft opens."""
        self.draft = Draft()
        self.wish: Wish | None = None
        self._screen = pygame.Rect((0, 0), size)
        self.view = Viewport(self._areas()[0])
        self._tools = Tools(self.draft, self.view)
        self._pointer = Pointer(self.view.area.center)
        self._judge = Latest(judge)
        self._camera = Latest(Photographer(open_world))
        self._problem = ""
        self._grip: Pixel | None = None  # from the pointer to the point that it holds
        self._pressed_at: Pixel | None = None  # until the pointer has moved far enough for a drag
        self._aiming = False  # the next click on the map ends a straight
        self._pages = Pages()  # over the map, while one is open
        self._remembered = self.draft.track
        if track is not None:
            self._tools.open(track)
        self._tools.fit()

    def close(self) -> None:
        self.draft.remember()
        self._judge.close()
        self._camera.close()

    def _areas(self) -> tuple[pygame.Rect, pygame.Rect, pygame.Rect]:
        """The map, the sidebar and the status line."""
        width, height = self._screen.size
        side = min(width * 33 // 100, height * 46 // 100)
        foot = height // 13
        return (
            pygame.Rect(0, 0, max(width - side, 1), max(height - foot, 1)),
            pygame.Rect(width - side, 0, side, height - foot),
            pygame.Rect(0, height - foot, width, foot),
        )

    def sidebar(self) -> Sidebar:
        draft = self.draft
        tools = self._tools
        verdict = self._judge.ask(draft.track)
        sound = verdict is None or verdict.fault is None

        def stepper(label: str, turn: Callable[[int], None], hint: str) -> list[Button]:
            onward = partial(turn, 1)
            return [Button("<", partial(turn, -1), hint), Button(label, onward, hint, 4), Button(">", onward, hint)]

        rows = [
            [Button(draft.track.name if tools.typed is None else f"{tools.typed}_", tools.begin_name, "Type a name")],
            [
                Button("Test drive", partial(self._end, Wish.TEST_DRIVE), "Drive it, and come back (T)", enabled=sound),
                Button("Race it", partial(self._end, Wish.RACE), "Save it, and choose it for a race", enabled=sound),
            ],
            stepper(draft.track.theme.title(), tools.turn_theme, "The theme"),
            stepper(f"{draft.track.width_dm / PER_METRE:g} m wide", tools.widen, "It narrows by itself where it must"),
            [
                Button("Straight", self._aim, "From the chosen point to wherever you click next (L)"),
                Button("Start here", draft.start_here, "Move the start line to the chosen point (S)"),
                Button("Reverse", draft.reverse, "Drive it the other way round (R)"),
            ],
            [
                Button("Undo", draft.undo, "Ctrl+Z"),
                Button("Redo", draft.redo, "Ctrl+Y"),
                Button("Fit", tools.fit, "Show the whole track (F)"),
            ],
            [
                Button("New", tools.open_new, "Begin again from an oval"),
                Button("Random", tools.open_random, "Begin from a generated track"),
                Button("Paste", tools.paste_code, "Open a share code (Ctrl+V)"),
            ],
            [
                Button("Open", self._choose, "One of your tracks, a built-in one, or a file (Ctrl+O)"),
                Button("Save", tools.save, "Add it to your tracks (Ctrl+S)", enabled=sound),
                Button("Copy code", tools.copy_code, "One line that holds the whole track (Ctrl+C)", enabled=sound),
            ],
            [Button("Back", self._leave, "The draft will be here when you return (Esc)")],
        ]
        return Sidebar(self._areas()[1], rows)

    # Input

    def _end(self, wish: Wish) -> None:
        if wish is Wish.RACE:
            self.draft.save()
        elif wish is Wish.TEST_DRIVE:
            self.draft.track.checked()
        self._release()
        self._pointer.let_go()
        self.wish = wish

    def _choose(self) -> None:
        self._pointer.let_go()
        self._pages.refresh()
        self._pages.open(OpenPage(self._pages, self._tools))

    def _aim(self) -> None:
        self._aiming = True
        if self._pointer.by_pad:
            self._go_to_chosen()

    def _end_straight(self) -> None:
        under = self._point_under()
        self.draft.straighten(self.draft.chosen, self.view.metres(self._pointer.place) if under is None else under)

    def _while_aiming(self, action: Action) -> Action:
        """Any other action gives the straight up, and one that would leave the map does only that."""
        self._aiming = False
        if action == self._press and self.view.area.collidepoint(self._pointer.place):
            return self._end_straight
        return (lambda: None) if action in (self._back, self._leave, self._delete_under) else action

    def _leave(self) -> None:
        self._end(Wish.LEAVE)

    def _try(self, action: Action) -> None:
        self._problem = ""
        self._tools.news = ""
        try:
            action()
        except (MultiverseError, OSError) as error:
            self._problem = _sentence(error)

    def _point_under(self) -> int | None:
        gaps = np.linalg.norm(self.view.pixels(points_m(self.draft.track)) - self._pointer.place, axis=1)
        near = gaps.min() <= self._screen.height / (35 if self._pointer.by_pad else 55)
        return int(gaps.argmin()) if near and self.view.area.collidepoint(self._pointer.place) else None

    def _chosen_pixel(self) -> Pixel:
        x, y = self.view.pixels(points_m(self.draft.track)[self.draft.chosen])
        return x, y

    def _press(self) -> None:
        place = self._pointer.place
        if button := self.sidebar().at(place):
            button.action()  # a disabled one then says why
        elif self.view.area.collidepoint(place):
            if (index := self._point_under()) is None:
                self.draft.add(self.view.metres(place))
            else:
                self.draft.chosen = index
            x, y = self._chosen_pixel()
            self._grip = x - place[0], y - place[1]
            self._pressed_at = place

    def _drag(self) -> None:
        x, y = self._pointer.place
        if self._pressed_at and math.dist((x, y), self._pressed_at) > _SLOP:
            self._pressed_at = None
        if self._grip and not self._pressed_at:
            self._try(partial(self.draft.move, self.view.metres((x + self._grip[0], y + self._grip[1]))))

    def _release(self) -> None:
        self._grip = None
        self.draft.end_gesture()

    def _delete_under(self) -> None:
        if (index := self._point_under()) is not None:
            self.draft.chosen = index
            self.draft.delete()

    def _step(self, right: int, down: int) -> None:
        """On the map, left and right go from point to point. Up and down go to the buttons."""
        if down or not self.view.area.collidepoint(self._pointer.place):
            self._pointer.place = self.sidebar().neighbour(self._pointer.place, right, down)
        else:
            self.draft.chosen = (self.draft.chosen + right) % len(self.draft.track.points)
            self._go_to_chosen()

    def _go_to_chosen(self) -> None:
        if not self.view.area.collidepoint(self._chosen_pixel()):
            self.view.centre = self.view.metres(self._chosen_pixel())
        self._pointer.place = self._chosen_pixel()

    def _back(self) -> None:
        """From the buttons to the map, and from the map out."""
        if self.view.area.collidepoint(self._pointer.place):
            self._leave()
        else:
            self._go_to_chosen()

    def _key_action(self, event: pygame.Event) -> Action | None:
        draft = self.draft
        tools = self._tools
        if has_control(event):
            return {
                pygame.K_z: draft.redo if event.mod & pygame.KMOD_SHIFT else draft.undo,
                pygame.K_y: draft.redo,
                pygame.K_o: self._choose,
                pygame.K_s: tools.save,
                pygame.K_c: tools.copy_code,
                pygame.K_v: tools.paste_code,
            }.get(latin_key(event))
        actions: dict[int, Action] = {
            pygame.K_DELETE: draft.delete,
            pygame.K_BACKSPACE: draft.delete,
            pygame.K_s: draft.start_here,
            pygame.K_r: draft.reverse,
            pygame.K_l: self._aim,
            pygame.K_f: tools.fit,
            pygame.K_t: partial(self._end, Wish.TEST_DRIVE),
            pygame.K_ESCAPE: self._leave,
            pygame.K_LEFT: partial(self._step, -1, 0),
            pygame.K_RIGHT: partial(self._step, 1, 0),
        }
        return actions.get(latin_key(event))

    def _pad_action(self, button: int) -> Action | None:
        actions: dict[int, Action] = {
            pygame.CONTROLLER_BUTTON_A: self._press,
            pygame.CONTROLLER_BUTTON_B: self._back,
            pygame.CONTROLLER_BUTTON_X: self._delete_under,
            pygame.CONTROLLER_BUTTON_Y: partial(self._end, Wish.TEST_DRIVE),
            pygame.CONTROLLER_BUTTON_LEFTSHOULDER: self.draft.undo,
            pygame.CONTROLLER_BUTTON_RIGHTSHOULDER: self.draft.redo,
            pygame.CONTROLLER_BUTTON_DPAD_LEFT: partial(self._step, -1, 0),
            pygame.CONTROLLER_BUTTON_DPAD_RIGHT: partial(self._step, 1, 0),
            pygame.CONTROLLER_BUTTON_DPAD_UP: partial(self._step, 0, -1),
            pygame.CONTROLLER_BUTTON_DPAD_DOWN: partial(self._step, 0, 1),
        }
        return actions.get(button)

    def _action(self, event: pygame.Event) -> Action | None:
        if event.type == pygame.KEYDOWN:
            return self._key_action(event)
        if event.type == pygame.CONTROLLERBUTTONDOWN:
            return self._pad_action(event.button)
        if event.type == pygame.MOUSEBUTTONDOWN:
            return {pygame.BUTTON_LEFT: self._press, pygame.BUTTON_RIGHT: self._delete_under}.get(event.button)
        if event.type == pygame.DROPFILE:
            return partial(self._tools.open_file, Path(event.file))
        return None

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.DROPFILE:
            self._pages.clear()
        if self._pages.top:
            self._pages.handle(event)
            return
        self._pointer.handle(event)
        if self._tools.typed is not None and event.type in (pygame.KEYDOWN, pygame.TEXTINPUT):
            self._tools.type_name(event)
        elif action := self._action(event):
            self._tools.end_name()
            self._release()
            self._try(self._while_aiming(action) if self._aiming else action)
        elif event.type in (pygame.MOUSEBUTTONUP, pygame.CONTROLLERBUTTONUP, pygame.WINDOWFOCUSLOST):
            self._release()
        elif event.type == pygame.MOUSEWHEEL:
            self.view.zoom(1.2**event.y, self._pointer.place)
        elif event.type == pygame.MOUSEMOTION and any(event.buttons[1:]):
            self.view.pan(-event.rel[0], -event.rel[1])
        elif event.type == pygame.MOUSEMOTION:
            self._drag()

    def update(self, seconds: float) -> None:
        if self._pointer.follow_sticks(self.view, self._screen, seconds):
            self._drag()
        if self._grip is None and self.draft.track != self._remembered:
            self._remembered = self.draft.track
            self.draft.remember()

    # Drawing

    def _draw_map(self, screen: pygame.Surface, verdict: Verdict | None) -> None:
        track = self.draft.track
        size = self._screen.height // 30
        chart.draw_ground(screen, self.view, track.theme)
        if verdict is None or verdict.fault:
            chart.draw_unbuilt(screen, self.view, track)
        else:
            chart.draw_road(screen, self.view, verdict.track)
            laps = verdict.track.default_laps
            figures = f"{verdict.track.length_m:,.0f} m    {len(track.points)} points    {laps} lap{'s' * (laps > 1)}"
            screen.blit(text(figures, size, WHITE), (size // 2, size // 2))
        if self._aiming:
            pygame.draw.aaline(screen, GOLD, self._chosen_pixel(), self._pointer.place)
        radius = self._screen.height / 130 * min(max(self.view.pixels_per_m, 0.55), 1)
        hovered = self._point_under()
        pixels = list(enumerate(self.view.pixels(points_m(track)).tolist()))
        for index, pixel in [*pixels, pixels[self.draft.chosen]]:
            large = radius + 3 * (index in (hovered, self.draft.chosen))
            pygame.draw.aacircle(screen, SHADE[:3], pixel, large + 1.5)
            pygame.draw.aacircle(screen, GOLD if index == self.draft.chosen else WHITE, pixel, large)
        chart.draw_scale(screen, self.view, size)
        if verdict and verdict.fault and verdict.fault.place:
            chart.draw_fault(screen, self.view, verdict.fault.place)

    def status(self) -> tuple[str, Colour]:
        verdict = self._judge.ask(self.draft.track)
        if self._tools.typed is not None:
            return "Type the name, then press Enter", GOLD
        if self._aiming:
            metres = math.dist(self._chosen_pixel(), self._pointer.place) / self.view.pixels_per_m
            return f"A straight of {metres:,.0f} m: choose a point or any other place for its end", GOLD
        if self._problem:
            return self._problem, RED
        if verdict and verdict.fault:
            return _sentence(verdict.fault), RED
        if self._tools.news:
            return self._tools.news, GOLD
        button = self.sidebar().at(self._pointer.place)
        return (button.hint if button else ""), WHITE

    def _draw_sidebar(self, screen: pygame.Surface, verdict: Verdict | None) -> None:
        picture = None
        caption = "Loading the model's view"
        if verdict and verdict.fault:
            caption = "Mend the marked place to see the model's view"
        elif verdict:
            answer = self._camera.ask(Spot(verdict.track, min(self.draft.chosen, len(verdict.track.points) - 1)))
            if isinstance(answer, MultiverseError):
                caption = _sentence(answer)
            else:
                picture = answer
        self.sidebar().draw(screen, self._pointer.place, picture, caption)

    def _draw_foot(self, screen: pygame.Surface, foot: pygame.Rect) -> None:
        """A long status, such as what an import chose, takes the hints' line too."""
        screen.fill(BACKGROUND, foot)
        status, colour = self.status()
        halves = textwrap.wrap(status, max(_STATUS_LETTERS, len(status) // 2 + 15), max_lines=2) or [" "]
        lines = [*((half, colour) for half in halves), (_PAD_HINT if self._pointer.by_pad else _MOUSE_HINT, GREY)]
        for index, (words, colour) in enumerate(lines[:2]):
            line = fitted(words, foot.height * 9 // 20, colour, foot.width - 16)
            screen.blit(line, line.get_rect(midleft=(8, foot.top + foot.height * (1 + 2 * index) // 4)))

    def draw(self, screen: pygame.Surface) -> None:
        self._screen = screen.get_rect()
        if self._pages.top:
            screen.fill(BACKGROUND)
            self._pages.draw(screen)
            return
        text_input.want(self._tools.typed is not None)
        self.view.area, _, foot = self._areas()
        verdict = self._judge.ask(self.draft.track)
        screen.set_clip(self.view.area)
        self._draw_map(screen, verdict)
        screen.set_clip(None)
        self._draw_sidebar(screen, verdict)
        self._draw_foot(screen, foot)
        if self._pointer.by_pad:
            pygame.draw.aacircle(screen, GOLD, self._pointer.place, self._screen.height / 50, 2)
