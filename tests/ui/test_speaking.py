"""The typing line and the page of rules, in a window with no screen."""

import time
from dataclasses import replace

import pygame
import pytest
from staging import home_of, key, staged, until, window
from toy_world import RingWorld

from multiverse_p2p import Change
from multiverse_p2p.matches.saved.presets import BUILT_IN, own_presets
from multiverse_p2p.ui.pages.front import SoloPage
from multiverse_p2p.worlds.changes import CAR_RULES

__all__ = ["window"]


@pytest.fixture
def racing(window, ring, monkeypatch):
    monkeypatch.setattr(RingWorld, "abilities", replace(RingWorld.abilities, changes=CAR_RULES))
    match, stage, pad = player = staged(window, ring, mode="solo", name="Ada", laps=99)
    until(lambda: match.view.state.tick, player)
    return match, stage, pad


def drawn_until(condition, draw):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        draw()
        time.sleep(0.005)


def typed(text):
    return pygame.Event(pygame.TEXTINPUT, text=text)


def test_the_line_shows_what_it_will_do_while_the_race_goes_on_and_can_be_said_again(racing):
    match, stage, pad = racing
    stage._handle(key(pygame.K_t))
    stage._handle(typed("half my grip for 5 s"))
    line = stage._pages.top
    drawn_until(lambda: line.verdict()[0] == "Change: grip 50% for Ada (5 s)", stage._draw)
    tick = match.view.state.tick
    until(lambda: match.view.state.tick > tick + 1, racing)
    assert match._helped
    stage._handle(key(pygame.K_RETURN))
    drawn_until(lambda: not stage._pages.top, stage._draw)
    pad.press("LEFTSTICK", "DPAD_UP", "A")
    drawn_until(lambda: not stage._pages.top, stage._draw)
    until(lambda: len(match.happenings) == 2, racing)
    assert {one.change for one in match.happenings} == {Change("grip", 0.5, (0,), 5)} and not match._typing


def test_a_gamepad_types_chat_and_escape_sends_nothing(racing):
    match, stage, pad = racing
    stage._handle(key(pygame.K_t))
    stage._handle(typed("more grip"))
    stage._handle(key(pygame.K_ESCAPE))
    pad.press("LEFTSTICK", "A", "A", "DPAD_UP", "DPAD_UP", "DPAD_LEFT", "A")
    drawn_until(lambda: not stage._pages.top, stage._draw)
    until(lambda: match.talk.heard, racing)
    assert [said.text for said in match.talk.heard] == ["Q"] and not match.happenings


def test_the_menu_picks_a_preset_and_saves_your_own(window):
    home, pad = home_of(window)
    home.pages.open(SoloPage(home))
    pad.on("Rules", "DPAD_RIGHT", "A")
    assert home.choices.rules == BUILT_IN["Ice"]
    pad.on("Say a change", "DPAD_LEFT")
    home.pages.handle(typed("double the power"))
    drawn_until(lambda: "power 200%" in home.pages.top.chosen.hint, pad.press)
    pad.on("Add it")
    pad.on("Preset's name", "DPAD_LEFT")
    home.pages.handle(typed("Mine"))
    pad.on("Save these rules")
    assert own_presets() == {"Mine": (*BUILT_IN["Ice"], Change("power", 2))} == {"Mine": home.choices.rules}
