"""The tour as players meet it: in real processes on loopback, and in a real window. No flag here names a world."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from processes import assert_agree, wait_for

from lockstep import Terms, sync_test
from multiverse_p2p import Conditions, load_replay, load_track
from multiverse_p2p.worlds.loading import race_in

HOST = ("--host", "--bind", "127.0.0.1", "--port", 0, "--headless")
SCREEN_ROWS, SCREEN_COLUMNS = 672, 896  # the window's own size
MARGIN_ROWS = 50  # above and below the window, which leaves room for a desktop's bars

pytestmark = pytest.mark.usefixtures("tour")  # which compiles the step once, and not in each process


def test_four_seats_race_online_and_a_flipped_bit_on_each_side_is_repaired(launch):
    rules = ("--track", "old harbour", "--weather", "rain", "--time", "night", "--seats", 4, "--bots", 2)
    host = launch("host", *HOST, *rules, "--ticks", 75, "--corrupt-at", 15)
    guest = launch("guest", *host.join_flags(), "--headless", "--driver", "random", "--corrupt-at", 50)
    for report in assert_agree(host, guest):
        assert (report["ticks"], report["desyncs"], report["repairs"]) == (75, 2, 2)
    replay = load_replay(guest.replay)
    assert (replay.seats, replay.track.name, replay.conditions) == (4, "Old Harbour", Conditions("rain", "night"))
    *_, last = replay.states(pictures=False)
    assert last.cars[0].speed > 5


@pytest.fixture
def screen(tmp_path):
    """An X server's environment, and what gives its pixels as RGB."""
    size = f"{SCREEN_COLUMNS}x{SCREEN_ROWS + 2 * MARGIN_ROWS}x24"
    command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", size, "-fbdir", tmp_path]

    def pixels():
        dump = np.memmap(tmp_path / "Xvfb_screen0", mode="r")  # a header, and then four bytes a pixel, blue first
        rows = dump[-4 * (SCREEN_ROWS + MARGIN_ROWS) * SCREEN_COLUMNS :].reshape(-1, SCREEN_COLUMNS, 4)
        return rows[:SCREEN_ROWS, :, 2::-1]

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield os.environ | {"DISPLAY": f":{int(server.stdout.readline())}", "SDL_VIDEODRIVER": "x11"}, pixels
        server.terminate()


def is_showing(pixels, picture):
    """At any size, and within a few levels at most places, which leaves room for the HUD and a rival."""
    scale = len(pixels) / len(picture)
    rows, columns = (((np.arange(length) + 0.5) * scale).astype(int) for length in picture.shape[:2])
    return np.median(abs(pixels[np.ix_(rows, columns)].astype(int) - picture).max(2)) < 10


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_a_guests_window_shows_its_own_view_of_the_hosts_track(tour, screen, launch):
    env, pixels = screen
    grid = tour.start(track=load_track("mirage"), conditions=Conditions("clear", "dusk"))
    hosts_view, guests_view = map(tour.decode, grid.latents)
    assert not is_showing(hosts_view, guests_view)
    host = launch("host", *HOST, "--track", "mirage", "--time", "dusk", "--ticks", 30)
    guest = launch("guest", *host.join_flags(), "--ticks", 30, env=env)  # no key is pressed, so it stays on the grid

    def shown():
        assert guest.process.poll() is None, f"the window closed without the picture: {guest.err}"
        return is_showing(pixels(), guests_view)

    wait_for(shown, "the picture")
    reports = assert_agree(host, guest)
    assert [(report["ticks"], report["desyncs"]) for report in reports] == [(30, 0)] * 2
    assert reports[1]["frames_per_s"] > 0
    assert guest.err == ""


def test_the_tour_is_fit_for_rollback(tour):
    """Three seats make a pair of views and a lone one."""
    terms = Terms(3, {"laps": 1}, seats=3, document=load_track("switchback").to_bytes())
    rain_at_night, fog_at_dusk = bytes([1, 2]), bytes([2, 1])
    assert sync_test(race_in(tour), terms, ticks=30, events=[rain_at_night, fog_at_dusk]) is None
