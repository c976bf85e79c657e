"""Seeking in replays, ghosts, best laps, names, and videos."""

import contextlib
import json
import random
import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from processes import DEMO, SOLO

from lockstep import LockstepError, read_replay
from multiverse_p2p import MultiverseError
from multiverse_p2p.drivers.bots import STRENGTHS
from multiverse_p2p.drivers.circuit import Bot
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.loops.match import Command
from multiverse_p2p.matches.loops.viewer import ReplayMatch
from multiverse_p2p.matches.opening import open_match
from multiverse_p2p.matches.saved import tape as tapes
from multiverse_p2p.matches.saved.records import Course, Record, own_best, submit
from multiverse_p2p.matches.setup.plan import plan_of
from multiverse_p2p.worlds.loading import race_in


def test_a_seek_gives_the_checksum_of_playing_there_with_bounded_work_and_memory(world, monkeypatch):
    monkeypatch.setattr(tapes, "MOST_KEYFRAMES", 9)
    race, demo, rng, steps = race_in(world), read_replay(DEMO), random.Random(1), []
    replay = replace(demo, records=demo.records[: 500 * len(demo.records) // demo.ticks])  # so they are 63 ticks apart
    played, tape, step = (
        [state.checksum() for state in replay.states(race)],
        tapes.KeyframeTape(race, replay),
        race.step,
    )
    assert tape.wind(replay.ticks).checksum() == played[-1] and len(tape.keyframes) <= 9
    race.step = lambda *arguments: steps.append(1) or step(*arguments)
    for tick in (0, 1, replay.ticks, *rng.sample(range(replay.ticks), 25)):
        steps.clear()
        assert tape.wind(tick).checksum() == played[tick] and len(steps) <= replay.ticks / 8


def test_pause_step_speed_seek_and_either_seat(world):
    match = ReplayMatch(race_in(world), MatchReport(), read_replay(DEMO), paced=True)

    def after(*order, pumps=1):
        match.tell(*order)
        for _ in range(pumps):
            match.pump()
        while match._seeking:
            match.pump()
        return match.view.state.tick

    assert after(Command.PAUSE, pumps=3) == 0
    assert [after(Command.STEP, way) for way in (-1, 1, 1, -1)] == [0, 1, 2, 1]
    assert after(Command.SKIP, 150) == 151 and after(Command.SEEK, 0.1) == round(0.1 * match.view.playback.last)
    start = after(Command.SPEED, -2)
    assert after(Command.PAUSE, pumps=8) == start + 2
    assert [(after(Command.SWITCH_SEAT), match.view.seats)[1] for _ in range(3)] == [(1,), (0, 1), (0,)]


def race(world, **choices):
    """A bot sits at the player's controls."""
    report, views = MatchReport(), []
    plan = plan_of(**{"mode": "solo", "world": "circuit", "laps": 1, "seed": 4, "headless": True} | choices)
    with contextlib.closing(
        open_match(plan, report, lambda seat: Bot(world.track, 0, 0.9), load=lambda *_: world)
    ) as match:
        while not match.done:
            match.pump()
            view = match.view
            views.append((view.state.poses[0], view.ghost, view.ghost_gap, view.state.standings))
    return report, views


def test_a_best_lap_is_kept_and_its_ghost_retraces_it_without_touching_the_race(world):
    first, views = race(world)
    record = own_best(Course(world.bundle.identity))
    assert record.replay.read_bytes() == Path(first.replay).read_bytes() and 35 * 30_000 < record.lap < 50 * 30_000
    haunted, again = race(world, ghost="best")
    assert haunted.checksum == first.checksum and own_best(Course(world.bundle.identity)) == record
    assert all(
        standings[0].finished or (ghost.state.poses[ghost.seat] == pose).all()
        for (pose, *_), (_, ghost, _, standings) in zip(views, again, strict=True)
    )
    assert race(world, ghost=str(DEMO), driver="random", ticks=200)[1][-1][2].gap_m > 0


def test_only_a_better_lap_replaces_a_record_and_a_damaged_file_is_none(tmp_path):
    assert [submit(Course("w"), Record("Ann", lap, 0, None)) for lap in (0, 50, 60, 50, 40)] == [
        False,
        True,
        False,
        False,
        True,
    ]
    for damage in ("", "[]", '{"lap": "x", "seat": 0}', '{"lap": 1}'):
        next(Course("w").folder.glob("*.json")).write_text(damage)
        assert own_best(Course("w")) is None


def test_the_bots_strengths_are_seconds_apart_and_a_bots_lap_is_no_record(world, monkeypatch):
    monkeypatch.setattr(type(world), "step", type(world).predict)  # the same cars, with no picture
    finals = [race(world, driver="bot", bot=strength)[1][-1][-1] for strength in STRENGTHS]
    laps = [standings[1].best_lap / 30_000 for standings in finals]
    assert laps[0] - 2 > laps[1] > laps[2] + 2 and own_best(Course(world.bundle.identity)) is None


@pytest.mark.parametrize(
    "name", ["../../x/\\:*?", "\x1b]0;owned\x07\n\u202eA", "CON", "\u0301\u0301", "😀" * 300, "\0", "\udcff"]
)
def test_a_name_stays_plain_text(run, ring, tmp_path, name):
    status, out, _ = run(*SOLO, "--world", "ring", "--ticks", 3, "--name", name)
    (saved,) = (path for path in tmp_path.rglob("*") if path.is_file() and path.parent != ring.bundle.folder)
    assert status == 0 and saved.parent.name == "replays" and saved.stem.replace("-", "").replace("_", "").isalnum()
    assert saved.name.isascii() and saved.name.startswith("race-") and out.replace("\n", "").isprintable()
    assert read_replay(saved).about["name_0"].isprintable() and len(read_replay(saved).about["name_0"]) <= 16


def test_a_replay_that_was_cut_short_says_so_and_one_for_another_world_names_it(run, tmp_path):
    (tmp_path / "cut.mvr").write_bytes(DEMO.read_bytes()[:1000])
    status, out, _ = run("--replay", tmp_path / "cut.mvr", "--headless")
    assert status == 0 and "cut short" in out and f"after {read_replay(tmp_path / 'cut.mvr').ticks} ticks" in out
    (tmp_path / "other.mvr").write_bytes(with_head({"about": {"world": "feed", "world_name": "moon"}}))
    for words in (("verify", tmp_path / "other.mvr"), (*SOLO, "--ghost", tmp_path / "other.mvr")):
        status, _, err = run(*words)
        assert (status, err.count("\n")) == (1, 1) and "'moon' (feed)" in err


def chunk(kind, payload):
    body = kind + struct.pack("<I", len(payload)) + payload
    return body + struct.pack("<I", zlib.crc32(body))


def with_head(changes, rest=b""):
    data = DEMO.read_bytes()
    head = json.loads(data[18 : data.index(b"TICK") - 4]) | changes
    return data[:10] + chunk(b"HEAD", json.dumps(head).encode()) + rest


def test_a_huge_claimed_length_is_refused_at_once(run, tmp_path):
    (tmp_path / "r.mvr").write_bytes(with_head({}, chunk(b"ENDS", b'{"ticks": 1000000000000}')))
    assert "claims 1000000000000 ticks and holds 0" in run("verify", tmp_path / "r.mvr")[2]


odd = st.sampled_from([None, -1, 0, 2, 10**30, 1.5, "x", [], [[]], {}, {"laps": 10**30}, {"laps": 0}, True])


@settings(max_examples=300)
@given(
    st.dictionaries(st.sampled_from(["seed", "options", "seats", "input_size", "tick_rate"]), odd, max_size=1),
    st.lists(st.tuples(st.sampled_from([b"TICK", b"DIFF", b"FROM", b"note"]), st.binary(max_size=17)), max_size=3),
    st.none() | st.fixed_dictionaries({"ticks": odd, "end_reason": odd | st.just("left"), "winner": odd}),
)
def test_a_fuzzed_replay_plays_to_its_end_or_gives_one_message(world, tmp_path, head, chunks, ending):
    chunks += [(b"ENDS", json.dumps(ending).encode())] * bool(ending)
    (tmp_path / "r.mvr").write_bytes(with_head(head, b"".join(chunk(*parts) for parts in chunks)))
    with contextlib.suppress(LockstepError, MultiverseError):
        match = ReplayMatch(race_in(world), MatchReport(), read_replay(tmp_path / "r.mvr"), paced=False)
        for _ in range(9):
            match.pump()
        assert match.done and match.report.winner in (None, 0, 1)


@pytest.mark.parametrize(
    ("name", "flags", "frames", "size"), [("a.mp4", (), 16, (576, 768)), ("a.GIF", ("--seat", "both"), 8, (288, 768))]
)
def test_export_writes_a_video_that_moves_and_never_over_a_file(run, tmp_path, name, flags, frames, size):
    av = pytest.importorskip("av", reason="needs the video extra")
    words = "export", DEMO, tmp_path / name, "--from", 3, "--to", "0:03.5", *flags
    assert run(*words)[0] == 0
    with av.open(tmp_path / name) as video:
        film = np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)], int)
    assert film.shape == (frames, *size, 3) and abs(film[-1] - film[0]).mean() > 3
    red, _, blue = film[0, size[0] * 87 // 100, size[0] * 2 // 3]
    assert red > blue + 80, "seat 0's car is orange"
    before = (tmp_path / name).read_bytes()
    assert "already exists" in run(*words)[2] and (tmp_path / name).read_bytes() == before
    assert "lasts" in run(*words, "--overwrite", "--from", 9999)[2] and [p.name for p in tmp_path.iterdir()] == [name]
