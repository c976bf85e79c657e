import contextlib
import io
import struct
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy import Faulty, Floaty, Toy

from lockstep import Event, EventKind, ReplayWriter, Terms, Timeline, read_replay
from lockstep.core.errors import ReplayError
from lockstep.core.replay import _parse

RELEASED = Path(__file__).parent / "released"  # written by version 0.1


def record(path, ticks, name="toy", seats=2, document=b""):
    timeline = Timeline(Toy(), Terms(3, seats=seats, document=document))
    writer = ReplayWriter(path.open("wb"), Toy(), timeline.terms, {"name": name})
    for tick in range(1, ticks + 1):
        timeline.advance([struct.pack("<H", tick)] * seats, [b"rain"] if tick == 20 else [], "Ada")
        writer.update(timeline.ledger)
    writer.close(timeline.ledger, {"winner": 1})
    return timeline.agreed_state


def chunk(kind, payload):
    data = kind + struct.pack("<I", len(payload)) + payload
    return data + struct.pack("<I", zlib.crc32(data))


@pytest.fixture
def path(tmp_path):
    record(tmp_path / "r", 50)
    return tmp_path / "r"


def test_three_minutes_fit_in_50_kb_and_play_back(path):
    final = record(path, 5400)
    replay = read_replay(path)
    assert path.stat().st_size <= 50_000
    assert (replay.ticks, replay.outcome["winner"]) == (5400, 1)
    assert list(replay.states(Toy()))[-1] == final


def test_a_different_step_is_caught_at_its_tick(path):
    with pytest.raises(ReplayError, match="differs at tick 17"):
        list(read_replay(path).states(Faulty({17})))


def test_a_file_cut_anywhere_plays_its_whole_chunks(path):
    data, lengths = path.read_bytes(), []
    for size in range(data.index(b"TICK"), len(data)):
        path.write_bytes(data[:size])
        replay = read_replay(path)
        assert replay.outcome is None
        lengths.append(len(list(replay.states(Toy()))) - 1)
    assert sorted(set(lengths)) == [0, 15, 30, 45, 50]


def flips(data, through):
    for bit in range(8 * through):
        yield data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :]


@pytest.mark.parametrize("version", [1, 2])
def test_no_flipped_bit_is_called_good(path, version):
    data = (RELEASED / "toy.replay" if version == 1 else path).read_bytes()
    for damaged in flips(data, len(data)):
        with pytest.raises((ReplayError, ValueError)):
            _parse(io.BytesIO(damaged))


def test_a_wrong_length_is_found_in_a_file_that_was_also_cut_short(path):
    data = path.read_bytes()
    last = data.rindex(b"TICK")
    for size in (200, 5000):
        path.write_bytes(data[: last + 4] + struct.pack("<I", size) + data[last + 8 : -9])
        with pytest.raises(ReplayError, match=f"the chunk at byte {last} has a wrong length"):
            read_replay(path)


def test_seats_the_document_and_events_are_kept(path):
    final = record(path, 40, seats=5, document=b"a map")
    replay = read_replay(path)
    assert (replay.seats, replay.terms.document) == (5, b"a map")
    assert replay.events == {20: [Event(20, EventKind.INPUT, None, "Ada", b"rain")]}
    assert list(replay.states(Toy()))[-1] == final
    path.write_bytes(path.read_bytes().partition(b"a map")[0])
    with pytest.raises(ReplayError, match="cut short inside its header"):
        read_replay(path)


@pytest.mark.parametrize(("name", "game", "late"), [("toy", Toy(), False), ("followed", Floaty(7), True)])
def test_a_version_1_replay_opens_whole(name, game, late):
    replay = read_replay(RELEASED / f"{name}.replay")
    assert (replay.first > 0, replay.about, replay.outcome) == (late, {"name": name}, {"ticks": 100, "winner": 1})
    assert list(replay.states(game))[-1][0] == 100


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"GIF89a and so on", "is not a replay"),
        (b"LOCKSTEP\3\0", "format version 3"),
        (b"LOCKSTEP\1\0HEAD\xff\xff\xff\xff", "claims 4294967295 bytes"),
        (b"LOCKSTEP\1\0" + chunk(b"HEAD", b"[]"), "damaged"),
    ],
)
def test_bad_files_name_their_fault(path, data, cause):
    path.write_bytes(data)
    with pytest.raises(ReplayError, match=cause):
        read_replay(path)


def test_an_optional_chunk_is_skipped_and_a_needed_one_is_not(path):
    head, rest = path.read_bytes().split(b"TICK", 1)
    path.write_bytes(head + chunk(b"note", b"hello") + b"TICK" + rest)
    assert read_replay(path).ticks == 50
    path.write_bytes(head + chunk(b"NOTE", b"hello") + b"TICK" + rest)
    with pytest.raises(ReplayError, match="NOTE"):
        read_replay(path)


def test_text_in_a_replay_cannot_steer_the_terminal(path):
    record(path, 1, name="\x1b[2Jx")
    assert read_replay(path).about["name"] == "?[2Jx"


values = st.sampled_from(["0", "2", "-1", "1e999", "null", '"x"', "[]", "{}", '{"a": []}', "[[1, 2]]", "true"])


@given(
    st.lists(values, min_size=5, max_size=5),
    st.lists(st.tuples(st.sampled_from([b"TICK", b"ENDS", b"HEAD", b"EVNT", b"DOCU"]), st.binary(max_size=16))),
)
def test_well_framed_nonsense_is_a_replay_or_a_replay_error(path, fields, chunks):
    head = '{{"seats": {}, "input_size": {}, "seed": {}, "options": {}, "about": {}}}'.format(*fields)
    path.write_bytes(b"LOCKSTEP\1\0" + chunk(b"HEAD", head.encode()) + b"".join(chunk(*parts) for parts in chunks))
    with contextlib.suppress(ReplayError):
        assert read_replay(path).ticks <= sum(len(payload) for _, payload in chunks)
