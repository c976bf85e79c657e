"""The HUD, sound and menus, and a real window with real key presses."""

import os
import shutil
import subprocess
import threading
import time
from dataclasses import replace

import numpy as np
import pygame
import pytest
from processes import DEMO, HOST, Launch, wait_for

from lockstep import Address, Terms, Timeline, read_replay
from multiverse_p2p import Controls, make_bot
from multiverse_p2p.matches.facts.choices import Choices
from multiverse_p2p.matches.facts.events import unheard
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.facts.room import Invitation
from multiverse_p2p.matches.facts.telemetry import Contacts, Trail, gaps_between, wrong_way
from multiverse_p2p.matches.facts.view import (
    Connection,
    Gap,
    Playback,
    RaceView,
    Result,
    ResultsView,
    Sequel,
    Wish,
)
from multiverse_p2p.matches.loops.local import LocalMatch
from multiverse_p2p.matches.loops.offline import Players
from multiverse_p2p.matches.saved.recording import Recorder
from multiverse_p2p.matches.setup.plan import Plan
from multiverse_p2p.matches.setup.settings import Settings
from multiverse_p2p.system.fixed import HEADING, ONE, TURN, VX, X
from multiverse_p2p.ui import app, hud, sound, stage, text, words
from multiverse_p2p.ui.pictures import Governor, Pictures, Quality
from multiverse_p2p.worlds.loading import race_in
from multiverse_p2p.worlds.painter import GhostCar


@pytest.fixture(autouse=True)
def fonts(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.font.init()
    yield
    text.forget_fonts()
    pygame.quit()


def pictures(world, setting="sharp"):
    made = Pictures(world, setting)
    made.painter.load_sharp()
    return made


@pytest.mark.parametrize("size", [(896, 672), (300, 900), (1281, 333), (2560, 1440), (20, 20), (1, 1)])
@pytest.mark.parametrize("quality", ["sharp", "plain", "blocks"])
def test_each_seat_sees_its_own_car_at_any_window_size(world, size, quality):
    screen, state, source = pygame.Surface(size), world.start(), pictures(world, quality)
    for seats in ((0,), (1,), (0, 1)):
        source.show_inner = False
        hud.draw(screen, source, RaceView(world, state, seats))
        picture = hud.picture_area(screen, RaceView(world, state, seats))
        for column, seat in enumerate(seats if min(size) > 100 else ()):
            x = picture.left + picture.width * (column + 0.5) / len(seats)
            red, _, blue, _ = screen.get_at((int(x), int(picture.top + picture.height * 0.87)))
            assert (red > blue) == (seat == 0)
        source.show_inner, names = True, ("\u0301", "😀" * 16)
        crowded = ResultsView(
            world,
            state,
            seats,
            names,
            result=Result(state, names, 1, "forfeit"),
            sequel=Sequel.FAILED,
            error="x " * 99,
            ghost=GhostCar(state, 1),
            playback=Playback(0, 0, 0, 1),
        )
        hud.draw(screen, source, crowded, "a hint")


def test_the_hud_and_the_speakers_take_any_world_and_four_seats(ring):
    names, choices = ["Ann", "", "Bo", "Bo"], Choices(seats=4)
    players = Players(names, lambda seed, seat: make_bot(ring, seat), Recorder(ring, None, unheard), False, False)
    match = LocalMatch(race_in(ring, seats=4), MatchReport(), unheard, players, choices, choices.terms(0, 0))
    for _ in range(150):
        match.pump()
    match.close()
    view = replace(match.view, seats=(2,))
    assert view.names == ("Ann", "Blue", "Bo (Green)", "Bo (Pink)")
    assert [(gap.rival, words.gap_figure(gap)) for gap in view.gaps] == [
        (1, "+0.25 s"),
        (2, "+0.22 s"),
        (3, "+0.20 s"),
        (2, "-0.20 s"),
    ]
    screen = pygame.Surface((896, 672))
    hud.draw(screen, Pictures(ring, "auto"), view)
    minimap = pygame.surfarray.array3d(screen)[:170, -170:]
    assert all((minimap == colour).all(2).any() for colour in text.SEAT_COLOURS)
    sound.Speakers(0.5).play(view)
    assert all(pygame.mixer.Channel(5 * seat).get_busy() for seat in range(4))


@pytest.mark.parametrize(
    ("facts", "headline", "last_line"),
    [
        ({"countdown_s": 2}, "2", ""),
        ({"countdown_s": 0}, "GO!", ""),
        ({"paused": True, "racing": True, "connection": Connection(pause_wish=Wish.OURS)}, "Paused", "P: go on"),
        ({"connection": Connection(pause_wish=Wish.THEIRS)}, "", "A rival asks for a pause: P to agree"),
        (
            {"connection": Connection(giving_up_in_s=11.8, rejoining=True)},
            "",
            "Connection interrupted; waiting 12 s more",
        ),
        ({"paused": True}, "Paused", "The players have paused the race"),
    ],
)
def test_a_views_facts_become_words(world, facts, headline, last_line):
    view = RaceView(world, world.start(), (0,), **facts)
    assert (words.headline(view), words.lines(view)[-1]) == (headline, last_line)


def test_an_invitation_is_a_command_and_no_gap_is_minus_zero():
    invitation = Invitation((Address("::1", 9),), "code", "my world")
    assert words.join_lines(invitation) == ["multiverse-p2p --join '[::1]:9' --invite code --world 'my world'"]
    assert [words.gap_figure(Gap(1, -0.1, gap_s)) for gap_s in (-0.004, -0.006, None)] == ["0.00 s", "-0.01 s", "0 m"]


def test_a_ghost_shows_where_it_is_and_nowhere_else(world):
    state, shots = world.start(), []
    ahead = state.poses[0] + (15 * ONE, 0, 0, 0, 0, 0)
    others = replace(state, poses=np.array([ahead, ahead - (40 * ONE, 0, 0, 0, 0, 0)]))
    for ghost in (None, GhostCar(others, 0), GhostCar(others, 1)):
        hud.draw(
            screen := pygame.Surface((256, 192)),
            pictures(world),
            RaceView(world, state, (0,), ghost=ghost),
            figures=False,
        )
        shots.append(pygame.surfarray.array3d(screen).astype(int))
    columns, rows = np.nonzero(abs(shots[1] - shots[0]).max(2) > 20)
    assert len(rows) > 80 and abs(columns.mean() - 128) < 3 and 75 < rows.mean() < 100 and (shots[2] == shots[0]).all()


def test_a_slow_machine_drops_quality_and_does_not_keep_switching():
    for costs, settled in (((2, 5, 12), Quality.SHARP), ((2, 5, 40), Quality.PLAIN), ((9, 30, 90), Quality.BLOCKS)):
        governor, qualities = Governor(), []
        for frame in range(30 * 120):
            governor.took(costs[governor.quality] / 1000, frame / 30)
            qualities.append(governor.quality)
        assert qualities[90] == qualities[-1] == settled and qualities.count(settled) > 0.95 * len(qualities)


def test_the_gap_and_the_wrong_way_warning(world):
    state, trails = world.start(), [Trail(world, 0), Trail(world, 1)]
    for tick in range(120):
        state = world.step(state, [Controls(10), Controls(10 * (tick >= 30))])
        for trail in trails:
            trail.record(state)
    assert [words.gap_figure(gap) for gap in gaps_between(trails)] == ["-1.00 s", "+1.00 s"]
    warned = []
    for heading, speed in ((0, 9), (0, -9), (TURN // 2, -9)):
        poses = state.poses.copy()
        poses[0, HEADING], poses[0, VX] = heading, speed * ONE
        warned.append(wrong_way(world, replace(state, poses=poses), 0))
    assert warned == [False, False, True]


def test_a_bump_sounds_once_however_often_a_rollback_runs_it(world):
    race, start = race_in(world), world.start()
    poses = np.array([start.poses[0]] * 2)
    poses[0, X], poses[0, VX] = poses[0, X] - 12 * ONE, 15 * ONE
    race.start = lambda *_: replace(start, poses=poses)
    timeline, contacts, runs = Timeline(race, Terms()), Contacts(world), 0
    for tick in range(1, 31):
        timeline.ledger.fill(0, tick, Controls().to_bytes())
        timeline.ledger.seal(tick)
        if tick > 6:  # the rival's inputs come late, and are never as predicted
            timeline.ledger.fill(1, tick - 6, Controls(throttle=tick % 2 * 10).to_bytes())
        timeline.simulate(tick, 12)
        timeline.agree(timeline.ledger.confirmed)
        states = [timeline.state_at(at) for at in range(timeline.ledger.agreed, tick + 1)]
        contacts.hear(states, (0,))
        (fresh := Contacts(world)).hear(states, (0,))
        runs += fresh.bumps.so_far
    assert contacts.bumps.so_far == 1 and runs >= 4 and contacts.bumps.strength > 0.2


def key(code):
    return pygame.Event(pygame.KEYDOWN, key=code, mod=0)


def windowed(monkeypatch, plan, script):
    """Runs the program's window here, calling `script(stage)` after each frame of a match until it returns True."""
    stop, report, draw = threading.Event(), MatchReport(), stage.Stage._draw
    monkeypatch.setattr(stage.Stage, "_draw", lambda self: (draw(self), script(self) and stop.set()))
    (timer := threading.Timer(90, stop.set)).start()
    try:
        app.run_window(plan, Settings("picture = plain"), report, stop)
    finally:
        timer.cancel()
    return report


def test_a_replay_that_is_dropped_on_the_menu_plays_and_a_bad_one_is_explained(monkeypatch, tmp_path):
    (tmp_path / "empty.mvr").touch()
    drops, problems, choose = [tmp_path / "empty.mvr", DEMO], [], app.App._choose

    def dropping(self, home, backdrop):
        problems.append(home.pages.top.problem)
        pygame.event.post(pygame.Event(pygame.DROPFILE, file=str(drops.pop(0))))
        return choose(self, home, backdrop)

    monkeypatch.setattr(app.App, "_choose", dropping)
    report = windowed(monkeypatch, Plan(world="circuit"), lambda shown: shown._match.view.state.tick > 5)
    assert report.ticks > 5 and problems[0] == "" and problems[1].endswith("empty.mvr is empty")


def test_online_a_key_shows_after_the_input_delay_and_a_drag_or_the_menu_drops_nothing(monkeypatch, launch):
    host = launch("host", *HOST, "--ticks", 200)
    address, seen = host.join_flags()[1].split(":"), {}

    def script(shown):
        state = shown._match.view.state
        if shown._pages.top and isinstance(shown._match.view, RaceView) and "shown" in seen:
            seen["menu"] = True
        if state.tick >= 10 and "pressed" not in seen:
            shown._window.devices.handle(key(pygame.K_UP))
            seen["pressed"] = shown._match._play.tick
        elif state.controls[-1, 1, 0] and "shown" not in seen:
            seen["shown"] = state.tick + 1 - int(np.count_nonzero(state.controls[:, 1, 0]))
            time.sleep(2.5)  # as the event loop stands still during a drag on Windows
            seen["dragged"] = shown._match.view.state.tick - state.tick
            pygame.event.post(key(pygame.K_ESCAPE))
        return shown._match.done

    report = windowed(monkeypatch, Plan("join", address=Address(address[0], int(address[1])), input_delay=2), script)
    assert seen["shown"] - seen["pressed"] <= 2 + 1 and seen["dragged"] > 8 and seen["menu"]
    assert (report.ticks, report.checksum) == (200, host.finish()["checksum"])


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
def test_real_keys_go_from_the_menu_to_a_race_and_out(tmp_path):
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "900x700x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        env = os.environ | {"DISPLAY": f":{int(server.stdout.readline())}", "SDL_VIDEODRIVER": "x11"}
        game = Launch(tmp_path, "game", "--world", "circuit", env=env, record=False)

        def xdotool(order):
            return (
                subprocess.run(["xdotool", *order.split()], env=env, capture_output=True, check=False).returncode == 0
            )

        def driven():
            replays = [read_replay(path) for path in tmp_path.glob("home/replays/*.mvr") if path.stat().st_size]
            return any(r.inputs(t)[0] == Controls(10, 0, -5).to_bytes() for r in replays for t in range(1, r.ticks + 1))

        try:
            wait_for(lambda: xdotool(f"search --onlyvisible --pid {game.process.pid}"), "the window")
            while not list(tmp_path.glob("home/replays/*.mvr")):  # a press while the world loads does nothing
                assert xdotool("mousemove 20 20 key Return sleep 0.5") and game.process.poll() is None
            xdotool("keydown Up keydown Left")
            wait_for(driven, "the keys to reach the replay", 30)
            xdotool("keyup Up keyup Left key Escape Up Return")
            wait_for(lambda: "Race ended" in game.out, "the race's end")
            xdotool("sleep 0.5 key Escape Escape Return")
            assert game.finish()["end_reason"] == "left" and game.err == ""
        finally:
            game.kill()
            server.terminate()
