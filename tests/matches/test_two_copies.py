"""Two copies of the game that save at the same moment."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

from multiverse_p2p.matches.saved import records
from multiverse_p2p.matches.setup import settings


def overtaken(monkeypatch, module, slow, quick):
    """`quick` runs when `slow` has read the file and is about to write it, unless it is made to wait."""
    replacing = module.replacing
    done = threading.Event()
    others = []

    @contextlib.contextmanager
    def late(path):
        if not others:
            others.append(None)
            others[0] = pool.submit(quick)
            others[0].add_done_callback(lambda _: done.set())
            done.wait(0.3)
        with replacing(path) as file:
            yield file

    monkeypatch.setattr(module, "replacing", late)
    with ThreadPoolExecutor(1) as pool:
        slow()
    others[0].result()


def test_the_faster_lap_stays(monkeypatch):
    course = records.Course("world")
    slow, quick = (lambda lap=lap: records.submit(course, records.Record("Ada", lap, 0, None)) for lap in (900, 800))
    overtaken(monkeypatch, records, slow, quick)
    assert records.own_best(course).lap == 800


def test_both_settings_stay(monkeypatch):
    one, other = settings.Settings(), settings.Settings()
    overtaken(monkeypatch, settings, lambda: one.change({"name": "Ada"}), lambda: other.change({"volume": "5"}))
    saved = settings.read_settings()
    assert (saved["name"], saved["volume"]) == ("Ada", 5)
