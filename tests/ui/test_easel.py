import contextlib
import queue
from dataclasses import replace

import pytest

from multiverse_p2p import Controls
from multiverse_p2p.matches.facts.view import Pace, RaceView
from multiverse_p2p.system.errors import WorldError
from multiverse_p2p.ui import easel
from multiverse_p2p.ui.easel import Easel, frames_in_a_tick
from multiverse_p2p.ui.pictures import Governor, Pictures, Quality


@pytest.mark.parametrize(
    ("tick_ms", "frame_ms", "display", "cores", "frames"),
    [
        (33, 6, 60, 2, 2),
        (32, 6, 59, 2, 2),
        (33, 4, 144, 8, 5),
        (33, 14, 60, 2, 1),
        (33, 8, 60, 1, 1),
        (33, 90, 60, 2, 1),
        (100, 6, 60, 2, 6),
    ],
)
def test_a_tick_has_as_many_frames_as_the_display_and_the_machine_allow(tick_ms, frame_ms, display, cores, frames):
    assert frames_in_a_tick(tick_ms / 1000, frame_ms / 1000, display, cores) == frames


def test_frames_between_ticks_come_before_the_sharp_picture_and_after_the_plain_one():
    for costs_ms, settled in (((2, 5, 9), Quality.SHARP), ((2, 9, 18), Quality.PLAIN), ((9, 20, 40), Quality.PLAIN)):
        governor = Governor()
        for frame in range(900):
            governor.took(costs_ms[governor.quality] / 1000, frame / 30, frames_wanted=2)
        assert governor.quality is settled


def test_the_easel_paints_its_way_to_a_tick_and_hands_on_an_error(tour, monkeypatch):
    monkeypatch.setattr(easel, "frames_in_a_tick", lambda *_: 2)
    pictures = Pictures(tour, "plain")
    news = queue.SimpleQueue()
    state = tour.start()
    for _ in range(30):
        state = tour.predict(state, [Controls(10)] * 2)
    first = RaceView(tour, state, (0,), moving=True)
    second = replace(first, state=tour.predict(state, [Controls(10)] * 2))
    with contextlib.closing(Easel(pictures, 60, lambda: news.put(made._newest))) as made:
        places = []
        for view in (first, second):
            made.offer(view)
            places += [news.get(timeout=60).view.state.cars[0].x for _ in range(2)]
        start, end = first.state.cars[0].x, second.state.cars[0].x
        assert start != end and places == pytest.approx([start, start, (start + end) / 2, end], abs=1e-4)
        assert made.offer(replace(second, countdown_s=0)).view.countdown_s == 0 and news.empty()

        third = replace(second, state=tour.predict(second.state, [Controls(10)] * 2), pace=Pace(20, slow_here=True))
        made.offer(third)  # a machine that holds the race back paints nothing between ticks
        assert news.get(timeout=60).view.state.cars[0].x == pytest.approx(third.state.cars[0].x, abs=1e-4)

        def fail(*_):
            raise WorldError("no picture")

        monkeypatch.setattr(pictures.painter, "paint", fail)
        made.offer(first)
        news.get(timeout=60)
        with pytest.raises(WorldError, match="no picture"):
            made.offer(first)
