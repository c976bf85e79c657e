"""What the window adds to a race: cameras, watching the others, names, and notices that hide nothing."""

from dataclasses import replace

import pygame
import pytest
from staging import key, staged, until, window

from lockstep import EventKind
from multiverse_p2p import Controls
from multiverse_p2p.matches.facts.names import is_a_bots, shown_names
from multiverse_p2p.matches.facts.room import Happening
from multiverse_p2p.matches.facts.series import Entry, Series
from multiverse_p2p.matches.facts.view import Playback, RaceView, ResultsView
from multiverse_p2p.ui import boards, gauges, hud, tags, text
from multiverse_p2p.ui.director import Director
from multiverse_p2p.worlds.angles import Angle

__all__ = ["window"]


class NoPictures:
    show_inner = False

    def draw(self, *_):
        pass


def drawn(draw):
    screen = pygame.Surface((896, 672))
    screen.fill((90, 90, 90))
    draw(screen)
    return pygame.surfarray.array3d(screen)


def test_a_driver_looks_back_while_a_key_is_held_and_only_a_watcher_changes_camera(window, tour):
    director = Director(window.devices)
    split = RaceView(tour, tour.start(), (0, 1), racing=True)
    window.devices.handle(key(pygame.K_SLASH))
    assert not director.handle(key(pygame.K_c), split)
    assert director.framed(split).angles == {0: Angle.CHASE, 1: Angle.BACK}
    assert director.framed(replace(split, seats=(0,))).angles == {0: Angle.BACK}
    window.change({"respawn": "place /"})
    assert director.framed(split).angles[1] is Angle.CHASE
    watching = replace(split, racing=False)
    assert director.handle(key(pygame.K_c), watching)
    assert set(director.framed(watching).angles.values()) == {Angle.TRACKSIDE}


def test_whoever_has_finished_watches_each_car_that_has_not(window, ring):
    player = match, stage, _ = staged(window, ring, mode="local", seats=3, bots=0)
    until(lambda: match.view.state.tick == 5, player)
    stage._handle(key(pygame.K_TAB))
    assert stage._director.framed(match.view).seats == (0, 1, 2)
    until(lambda: match.view.state.standings[0].finished, player)
    seen = []
    for _ in range(3):
        stage._handle(key(pygame.K_TAB))
        seen.append(stage._director.framed(match.view).seats)
    assert seen == [(1, 1, 2), (2, 1, 2), (0, 1, 2)]
    match.close()


def test_a_rival_has_its_name_and_an_untouchable_car_a_bubble(window, tour):
    def tagged(state, seat):
        return drawn(lambda screen: tags.draw(screen, screen.get_rect(), RaceView(tour, state, (seat,)), seat)) != 90

    state = tour.start(seats=2)
    (leader,) = (spot for spot in tour.spots(state, 1, Angle.CHASE) if spot.seat == 0)
    columns, rows, _ = tagged(state, 1).nonzero()
    assert abs(columns.mean() - 896 * leader.across) < 3 and 0 < 672 * leader.down - rows.max() < 10
    assert not tagged(state, 0).any()
    assert tagged(tour.predict(state, [Controls(respawn=True), Controls()]), 0)[448, 430].all()


@pytest.mark.parametrize("seats", [(0,), (0, 1), (0, 1, 2), (0, 1, 2, 3)])
def test_notices_and_the_replays_clock_cover_no_figure_and_no_arrow(window, tour, monkeypatch, seats):
    monkeypatch.setattr(tags, "draw", lambda *_: None)
    monkeypatch.setattr(hud, "_draw_seek_bar", lambda *_: None)
    view = RaceView(tour, tour.predict(tour.start(seats=4), [Controls()] * 4), seats, moving=True)
    assert gauges.neighbours(view.state, 0)
    bare = drawn(lambda screen: hud.draw(screen, NoPictures(), view, figures=False))
    figures = drawn(lambda screen: hud.draw(screen, NoPictures(), view))
    busy = replace(view, playback=Playback(0, 9999, 0, 1), happenings=(Happening(1, EventKind.LEFT, "Ada", 1),))
    noted = drawn(lambda screen: hud.draw(screen, NoPictures(), busy, "A note"))
    covered = (noted != figures).any(2)
    assert covered.any() and not (covered & (figures != bare).any(2)).any()


def test_long_namesakes_keep_their_names_and_the_released_bots_are_still_bots():
    names = shown_names(["Maximiliane Fürs"] * 2)
    series = Series(2).after([Entry(str(seat), name) for seat, name in enumerate(names)])
    assert Series.from_note(series.to_note()) == series
    assert [is_a_bots(name) for name in ("Medium bot", "Green bot", "Green")] == [True, True, False]


def test_the_results_mark_a_bots_driving_and_the_podium_leaves_nobody_out(window, ring, monkeypatch):
    player = match, _, _ = staged(window, ring, mode="solo", seats=4)
    until(lambda: isinstance(match.view, ResultsView), player)
    match.close()
    ticks = match.view.state.standings[0].finished // 1000
    away = Happening(ticks // 4, EventKind.AWAY, "Ada", 0)
    series = Series(2, 2, tuple(Entry(name, name, 9 - place) for place, name in enumerate("WXYZ")))
    written = []
    monkeypatch.setattr(boards, "write", lambda *given, **how: written.append(given[1]) or text.write(*given, **how))
    column = boards.Column(pygame.Surface((63, 71)), pygame.Rect(0, 0, 63, 71), 1)
    boards.results(column, replace(match.view, happenings=(away,), series=series))
    assert "4  Z" in written and [line[:13] for line in written if "drove" in line] == ["a bot drove 7"]
    assert sum(line.startswith("4  ") for line in written) == 2
