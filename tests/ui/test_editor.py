"""The track editor, worked by the events of a mouse, a keyboard and a gamepad."""

import time

import numpy as np
import pygame
import pytest

from multiverse_p2p import MultiverseError, load_track, load_world
from multiverse_p2p.tracks import library
from multiverse_p2p.tracks.document import Track
from multiverse_p2p.ui.editor.draft import points_m
from multiverse_p2p.ui.editor.page import EditorPage, Wish
from multiverse_p2p.ui.text import RED, forget_fonts

SIZE = (896, 672)
RING_DM = tuple((round(1500 * np.cos(turn)), round(1500 * np.sin(turn))) for turn in np.arange(12) * np.pi / 6)


def no_world():
    raise MultiverseError("no world is wanted here")


class Hands:
    def __init__(self, open_world=no_world, track=None):
        self.screen = pygame.display.set_mode(SIZE)
        self.page = EditorPage(SIZE, open_world, track)

    @property
    def track(self):
        return self.page.draft.track

    def send(self, kind, **details):
        self.page.handle(pygame.Event(kind, details))

    def pixel(self, place):
        return tuple(self.page.view.pixels(np.array(place)).tolist())

    def point(self, index):
        return self.pixel(points_m(self.track)[index])

    def slide(self, pixel):
        self.send(pygame.MOUSEMOTION, pos=pixel, rel=(0, 0), buttons=(1, 0, 0))

    def click(self, pixel, *slides, button=pygame.BUTTON_LEFT):
        self.send(pygame.MOUSEBUTTONDOWN, pos=pixel, button=button)
        for slide in slides:
            self.slide(slide)
        self.send(pygame.MOUSEBUTTONUP, pos=pixel, button=button)

    def use(self, label):
        self.click(
            next(rect.center for row in self.page.sidebar().rows for button, rect in row if button.label == label)
        )

    def key(self, key, mod=0):
        self.send(pygame.KEYDOWN, key=key, mod=mod)

    def tap(self, *names):
        for name in names:
            self.send(pygame.CONTROLLERBUTTONDOWN, button=getattr(pygame, f"CONTROLLER_BUTTON_{name}"))
            self.send(pygame.CONTROLLERBUTTONUP, button=getattr(pygame, f"CONTROLLER_BUTTON_{name}"))

    def lean(self, axis, value, seconds):
        self.send(pygame.CONTROLLERAXISMOTION, axis=axis, value=value)
        self.page.update(seconds)
        self.send(pygame.CONTROLLERAXISMOTION, axis=axis, value=0)

    def draw_until(self, condition):
        deadline = time.monotonic() + 300
        self.page.draw(self.screen)
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)
            self.page.draw(self.screen)


@pytest.fixture
def hands(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()
    pygame.font.init()
    hands = Hands()
    yield hands
    hands.page.close()
    forget_fonts()
    pygame.quit()


def test_the_mouse_adds_drags_and_deletes_and_each_is_one_undo(hands):
    versions = [hands.track]
    hands.click(hands.pixel((50, 20)), hands.pixel((50, 30)), hands.pixel((50, 40)))
    assert hands.track.points == (versions[0].points[0], (500, 400), *versions[0].points[1:])
    versions.append(hands.track)
    x, y = hands.point(3)
    hands.click((x + 4, y), (x + 5, y + 1))  # a shaky click only chooses
    assert (hands.track, hands.page.draft.chosen) == (versions[-1], 3)
    hands.click((x, y), hands.pixel((170, 50)), hands.pixel((180, 40)))
    assert hands.track.points[3] == (1800, 400)
    versions.append(hands.track)
    hands.click(hands.point(5), button=pygame.BUTTON_RIGHT)
    assert hands.track.points == versions[-1].points[:5] + versions[-1].points[6:]
    last = hands.track
    for version in reversed(versions):
        hands.key(pygame.K_z, pygame.KMOD_CTRL)
        assert hands.track == version
    for _ in range(5):
        hands.use("Redo")
    assert hands.track == last


def test_the_gamepad_does_the_same_and_reaches_every_button(hands):
    oval = hands.track
    hands.tap("DPAD_RIGHT", "DPAD_RIGHT")
    hands.send(pygame.CONTROLLERBUTTONDOWN, button=pygame.CONTROLLER_BUTTON_A)
    hands.lean(pygame.CONTROLLER_AXIS_LEFTX, 32767, 0.05)
    hands.send(pygame.CONTROLLERBUTTONUP, button=pygame.CONTROLLER_BUTTON_A)
    assert hands.track.points[2][0] > oval.points[2][0] + 100 and hands.track.points[2][1] == oval.points[2][1]
    hands.tap("X")
    assert hands.track.points == oval.points[:2] + oval.points[3:]
    hands.tap("A")
    assert len(hands.track.points) == len(oval.points)
    hands.tap(*["LEFTSHOULDER"] * 3)
    assert hands.track == oval

    hints = set()
    for _ in hands.page.sidebar().rows:
        for step in ("DPAD_DOWN", "DPAD_RIGHT", "DPAD_RIGHT"):
            hands.tap(step)
            hints.add(hands.page.status()[0])
    assert hints == {button.hint for row in hands.page.sidebar().rows for button, _ in row}
    hands.tap("B", "Y")
    assert hands.page.wish is Wish.TEST_DRIVE


def longest_straight_m(track):
    """Of road that keeps within half a metre of a ruler."""
    line = track.centre_line @ [1, 1j]
    line = np.concatenate([line, line])

    def is_straight(part):
        chord = part[-1] - part[0]
        return np.abs(((part - part[0]) * chord.conjugate()).imag).max() < 0.5 * abs(chord)

    start = longest = 0
    for end in range(2, len(line)):
        while not is_straight(line[start : end + 1]):
            start += 1
        longest = max(longest, abs(line[end] - line[start]))
    return longest


def test_a_straight_runs_to_a_point_or_to_any_place_and_is_one_undo(hands):
    hands.page.draft.open(ring := Track("Ring", RING_DM))
    hands.use("Fit")
    assert longest_straight_m(ring) < 40
    hands.click(hands.point(5))
    hands.key(pygame.K_l)
    hands.key(pygame.K_ESCAPE)
    assert hands.page.wish is None and hands.track == ring
    hands.use("Straight")
    hands.page.draw(hands.screen)
    hands.click(hands.point(1))
    assert 260 - 2 * 22 < longest_straight_m(hands.track) < 260 and hands.track.points[0] == ring.points[0]
    first = hands.track
    hands.key(pygame.K_l)
    hands.click(hands.pixel((130, -170)))  # past the start line, which moves onto the straight
    assert longest_straight_m(hands.track) > 210 and hands.track.centre_line[0] == pytest.approx((128, -50), abs=5)
    assert points_m(hands.track)[hands.page.draft.chosen] == pytest.approx((130, -170), abs=12)
    hands.key(pygame.K_z, pygame.KMOD_CTRL)
    assert hands.track == first


def test_open_has_the_tracks_and_goes_through_folders_to_a_file(hands, tmp_path):
    library.keep(load_track("random", seed=1))
    hands.use("Open")
    hands.tap("DPAD_DOWN", "DPAD_DOWN")
    hands.page.draw(hands.screen)
    hands.tap("A")
    assert hands.track == load_track("Clover Park")

    (tmp_path / "laps" / "May").mkdir(parents=True)
    (tmp_path / "laps" / "notes.txt").touch()
    (tmp_path / "laps" / "May" / "a.gpx").write_text("<gpx/>")
    (tmp_path / "laps" / "May" / "Quay.CSV").write_text("0,0\n200,0\n200,100\n0,100\n")
    hands.page._tools.folder = tmp_path
    hands.key(pygame.K_o, pygame.KMOD_CTRL)
    hands.tap("A", "DPAD_UP", "DPAD_UP")
    hands.send(pygame.TEXTINPUT, text=f'"{tmp_path / "laps"}"')
    hands.key(pygame.K_RETURN)
    hands.tap("A", "A")
    hands.page.draw(hands.screen)
    assert "no track or route" in hands.page._pages.top.problem
    hands.tap("DPAD_DOWN", "A")
    assert hands.track.name == "Quay" and hands.page.status()[0].startswith("Opened Quay")


def test_start_direction_theme_width_and_name(hands):
    points = hands.track.points
    hands.click(hands.point(2))
    for label in ("Start here", "Reverse", "Meadow", "12 m wide", "My track"):
        hands.use(label)
    hands.send(pygame.TEXTINPUT, text="../Süd r")
    for key in (pygame.K_r, pygame.K_BACKSPACE, pygame.K_RETURN):
        hands.key(key)
    assert hands.track.points == points[2::-1] + points[:2:-1]
    assert (hands.track.theme, hands.track.width_dm, hands.track.name) == ("desert", 130, "../Süd")


def test_a_crossing_is_marked_during_the_drag_and_cannot_be_raced(hands):
    hands.send(pygame.MOUSEBUTTONDOWN, pos=hands.point(4), button=pygame.BUTTON_LEFT)
    hands.slide(hands.pixel((0, -50)))
    hands.draw_until(lambda: "crosses itself" in hands.page.status()[0])
    hands.page.draw(hands.screen)
    with pytest.raises(MultiverseError) as fault:
        hands.track.checked()
    red = np.argwhere((pygame.surfarray.array3d(hands.screen.subsurface(hands.page.view.area)) == RED).all(axis=2))
    assert red.mean(axis=0) == pytest.approx(hands.pixel(fault.value.place), abs=2)
    for label in ("Test drive", "Race it", "Save"):
        hands.use(label)
    assert hands.page.wish is None and library.kept_tracks() == []

    hands.page.update(0)
    assert Hands().track == hands.track  # as after a crash


def test_the_view_is_the_models_own_from_the_chosen_point(hands):
    world = load_world("tour", backend="cpu")
    hands = Hands(lambda: world)
    hands.click(hands.point(2))
    station = np.linalg.norm(hands.track.centre_line - (160, 60), axis=1).argmin()
    state = world.parked(hands.track, int(station))
    assert (state.cars[0].x, state.cars[0].y, state.cars[0].heading) == pytest.approx((160, 60, np.pi / 2), abs=1)
    area = hands.page.sidebar().picture_area
    wanted = pygame.surfarray.make_surface(world.decode(state.latents[0]).swapaxes(0, 1))
    wanted = pygame.surfarray.array3d(pygame.transform.smoothscale(wanted, area.size))
    hands.draw_until(lambda: (pygame.surfarray.array3d(hands.screen.subsurface(area)) == wanted).all())


def test_an_edit_past_a_limit_says_so_and_changes_nothing(hands):
    for _ in range(8):
        hands.key(pygame.K_DELETE)
    assert len(hands.track.points) == 3 and "A track has 3 to" in hands.page.status()[0]


def test_saving_replaces_only_its_own_earlier_version(hands):
    for label in ("Save", "Meadow", "Save", "New", "Save"):
        hands.use(label)
    hands.page.draft.open(load_track("Mirage"))
    hands.use("Reverse")
    hands.use("Race it")
    kept = sorted((track.name, track.theme) for track in library.kept_tracks())
    assert kept == [("Mirage 2", "desert"), ("My track", "desert"), ("My track 2", "meadow")]
    assert hands.page.wish is Wish.RACE and load_track("mirage 2") == hands.track


def test_the_code_goes_through_the_clipboard(hands):
    hands.use("Random")
    track = hands.track
    hands.use("Copy code")
    assert pygame.scrap.get_text() == track.code
    hands.use("New")
    hands.key(pygame.K_v, pygame.KMOD_CTRL)
    assert hands.track == track


def test_a_dropped_file_opens_even_if_it_must_be_mended(hands, tmp_path):
    (tmp_path / "eight.csv").write_text("0,0\n200,100\n200,0\n0,100\n")
    (tmp_path / "empty.gpx").write_text("<gpx/>")
    hands.send(pygame.DROPFILE, file=str(tmp_path / "eight.csv"))
    hands.draw_until(lambda: "crosses itself" in hands.page.status()[0])
    hands.send(pygame.DROPFILE, file=str(tmp_path / "empty.gpx"))
    assert hands.track.name == "eight" and "no track or route" in hands.page.status()[0]


@pytest.mark.parametrize("size", [(1, 1), (40, 900), (1280, 100)])
def test_any_window_can_be_drawn_in(hands, size):
    hands.page.draw(screen := pygame.Surface(size))
    assert pygame.surfarray.array3d(screen).any()
