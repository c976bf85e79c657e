"""What is heard and felt, and that it cannot clip."""

import math
from dataclasses import replace
from types import SimpleNamespace

import av
import numpy as np
import pygame
import pytest
from staging import home_of, key, staged, until, window

from multiverse_p2p import Controls, load_world, make_bot
from multiverse_p2p.matches.facts.view import Bumps, RaceView, ResultsView
from multiverse_p2p.system.files import data_folder
from multiverse_p2p.system.fixed import HEADING, ONE, TURN, VX, VY, X, Y
from multiverse_p2p.ui.hearing import LOUDEST, SIGNAL_CHANNEL, Ears
from multiverse_p2p.ui.rumble import Rumble
from multiverse_p2p.ui.sound import Speakers
from multiverse_p2p.ui.soundtrack import Soundtrack
from multiverse_p2p.ui.waves import LOOPS, Kind, all_sounds, wave_of
from multiverse_p2p.worlds.angles import Angle

__all__ = ["window"]


@pytest.fixture(scope="module")
def placed(tour):
    """A view of cars that are each (metres ahead, metres left, m/s ahead, m/s left) of the tightest bend's middle."""
    start = tour.start(seats=4)
    geometry = start.track.geometry
    station = int(abs(geometry.curvature).argmax())
    middle = complex(geometry.x[station], geometry.y[station])
    way = complex(geometry.cos[station], geometry.sin[station])

    def view(*cars, rain=0, **facts):
        poses = np.zeros((4, 6), np.int64)
        for pose, (ahead, left, forward, leftward) in zip(poses, [*cars, *[(900, 0, 0, 0)] * 3], strict=False):
            place, velocity = middle + way * complex(ahead, left), way * complex(forward, leftward)
            pose[[X, Y, VX, VY]] = place.real, place.imag, velocity.real, velocity.imag
            pose[HEADING] = math.atan2(way.imag, way.real) / math.tau % 1 * TURN
        standings = tuple(standing._replace(gate=station) for standing in start.standings)
        field = replace(start.field, poses=poses, standings=standings, sky=start.field.sky._replace(rain=rain))
        return RaceView(tour, replace(start, field=field), **{"seats": (0,), "moving": True} | facts)

    view.road_m = geometry.road[station] / ONE
    return view


def kinds(view):
    return {voice.sound.kind for voice in Ears().hear(view).values()} - {Kind.ENGINE}


def test_tyres_and_rain_sound_only_where_they_belong(placed):
    assert kinds(placed((0, 0, 30, 1))) == kinds(placed((0, placed.road_m, 0, 0))) == set()
    assert kinds(placed((0, 0, 30, 8))) == {Kind.SQUEAL}
    assert kinds(placed((0, placed.road_m, 30, 0))) == {Kind.KERB}
    assert kinds(placed((0, placed.road_m + 3, 30, 8))) == {Kind.GRASS}
    assert kinds(placed((0, 0, 30, 0), rain=256)) == {Kind.RAIN}
    assert Ears().hear(placed((0, 0, 30, 8), moving=False)) == {}


def test_the_circuits_grass_is_heard_too(world):
    state, heard = world.start(), set()
    for _ in range(150):
        state = world.predict(state, [Controls(10), Controls(10, 0, 1)])
        heard |= {world.feel(state, 1)}
    assert world.feel(world.start(), 1).off_road == 0 and any(feel.off_road == 1 for feel in heard)


def test_a_learned_worlds_grass_begins_beyond_a_racing_line_and_a_car_has_a_spot():
    speedway = load_world("speedway", backend="cpu")
    state = speedway.start(1)
    bot = make_bot(speedway, 0, "hard")
    grass = []
    for tick in range(620):
        state = speedway.predict(state, [bot(state) if tick < 560 else Controls(10, 0, 5), Controls()])
        grass.append(speedway.feel(state, 0).off_road)
    assert np.mean(grass[:560]) < 0.02 and max(grass) == 1
    own = next(spot for spot in speedway.spots(state, 1, Angle.CHASE) if spot.seat == 1)
    assert abs(own.across - 0.5) < 0.05 and 0.2 < own.down < 0.6


def rivals_engine(view):
    return max((voice for channel, voice in Ears().hear(view).items() if channel in (5, 6)), key=lambda one: one[1:])


def test_a_rival_is_heard_on_its_side_quieter_from_afar_and_higher_as_it_comes(placed):
    still = 0, 0, 0, 0
    left, far = (rivals_engine(placed(still, (0, left_m, 0, 0))) for left_m in (4, 60))
    turned = rivals_engine(placed(still, (0, 4, 0, 0), angles={0: Angle.BACK}))
    assert left.left > 3 * left.right and left.left > 3 * far.left and turned.right > 1.5 * turned.left
    coming, going = (rivals_engine(placed(still, (ahead_m, 0, 40, 0))) for ahead_m in (-20, 20))
    assert coming.sound.pitch - going.sound.pitch == 4


def test_the_loudest_moment_does_not_clip(placed):
    cars = [(0, placed.road_m + 0.8, 30, 12)] * 4
    soundtrack = Soundtrack()
    for tick in range(20):
        facts = {"seats": (0, 1, 2, 3), "bumps": Bumps(tick // 3, 1), "countdown_s": tick // 3}
        view = placed(*cars, rain=256, **facts)
        soundtrack.hear(view)
        mix = soundtrack._ears.hear(replace(view, bumps=Bumps(99, 1), countdown_s=99))
        assert sum(voice.left for voice in mix.values()) < 0.95 and max(max(one[1:]) for one in mix.values()) <= LOUDEST
    assert 0.3 < abs(np.vstack(soundtrack.take())).max() < 0.95


def test_a_loop_has_no_click_and_anything_else_ends_in_silence():
    for sound in all_sounds():
        wave = wave_of(sound)
        seam = abs(wave[0] - wave[-1]).max()
        assert seam <= abs(np.diff(wave, axis=0)).max() * 1.1 if sound.kind in LOOPS else not wave[-1].any()


def test_each_lap_is_signalled_once_through_rollbacks_and_none_for_a_seek(tour):
    start, ears = tour.start(), Ears()

    def signal(tick, lap, last_lap=0, best_lap=0, finished=0):
        times = start.standings[0]._replace(lap=lap, last_lap=last_lap, best_lap=best_lap, finished=finished)
        state = replace(start, field=replace(start.field, tick=tick, standings=(times, start.standings[1])))
        voice = ears.hear(RaceView(tour, state, (0,), record=40)).get(SIGNAL_CHANNEL)
        return voice and voice.sound.kind

    moments = [
        (1, 0),
        (2, 1, 50, 50),
        (1, 0),
        (3, 1, 50, 50),
        (4, 2, 45, 45),
        (5, 3, 39, 39),
        (900, 4),
        (901, 5, 9, 9, 9),
    ]
    heard = [None, Kind.LAP, None, None, Kind.LAP, Kind.RECORD, None, Kind.FINISH]
    assert [signal(*moment) for moment in moments] == heard


def test_the_speakers_stop_in_a_pause_and_no_audio_device_is_no_error(placed, monkeypatch, capfd):
    speakers = Speakers(0.5)
    speakers.play(placed((0, 0, 30, 8)))
    assert pygame.mixer.Channel(2).get_busy() and not pygame.mixer.Channel(3).get_busy()
    speakers.play(placed((0, 0, 30, 8), moving=False))
    assert not pygame.mixer.get_busy()
    pygame.mixer.quit()
    monkeypatch.setenv("SDL_AUDIODRIVER", "none such")
    Speakers(0.5).play(placed((0, 0, 30, 8), countdown_s=0))
    assert pygame.mixer.get_init() is None and capfd.readouterr().err == ""


def test_each_pad_feels_its_own_car_and_a_spectators_none(placed):
    felt = []
    devices = SimpleNamespace(settings={"rumble": 50}, rumble=lambda *motors: felt.append(motors))
    view = placed((0, placed.road_m, 30, 0), (0, 0, 30, 0), seats=(0, 1), bumps=Bumps(1, 1, (1,)))
    Rumble(devices).follow(view)
    assert felt == []
    Rumble(devices).follow(replace(view, racing=True))
    assert felt == [(0, 0, 0.35), (1, 0.5, 0)]


def test_a_clip_that_is_marked_while_watching_is_exported_with_sound(window, ring):
    player = match, _, _ = staged(window, ring, mode="solo", laps=2)
    until(lambda: isinstance(match.view, ResultsView), player)
    match.close()
    (path,) = data_folder().glob("replays/*.mvr")
    replay, stage, _ = staged(window, ring, mode="replay", replay=path)
    for tick in (55, 35):
        replay.seek(tick)
        stage._handle(key(pygame.K_m))
    _, pad = home_of(window, world="ring")
    pad.on("Replays")
    pad.press("A")
    pad.on("Export a video")
    pad.on("Export")
    (video,) = data_folder().glob("videos/*.mp4")
    with av.open(video) as film:
        sound = np.hstack([frame.to_ndarray() for frame in film.decode(audio=0)])
        assert film.streams.video[0].frames == 31 and 1 < sound.shape[1] / 24_000 < 2.5
    assert len(sound) == 2 and 0.05 < abs(sound).max() < 1
