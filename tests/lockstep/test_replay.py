import contextlib
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy import Faulty, Toy

from lockstep import ReplayWriter, Terms, read_replay
from lockstep.core.errors import ReplayError
from lockstep.core.timeline import Timeline


def record(path, ticks, name="toy"):
    timeline = Timeline(Toy(), Terms(3))
    writer = ReplayWriter(path.open("wb"), Toy(), timeline.terms, {"name": name})
    for tick in range(1, ticks + 1):
        for inputs in timeline.ledger.inputs:
            inputs += struct.pack("<H", tick)
        timeline.simulate(tick, 1)
        timeline.agree(tick)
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


def test_no_flipped_byte_passes_for_a_whole_replay(path):
    data = path.read_bytes()
    for at in range(len(data)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        with contextlib.suppress(ReplayError):
            assert read_replay(path).outcome is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"GIF89a and so on", "is not a replay"),
        (b"LOCKSTEP\2\0", "format version 2"),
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
    st.lists(st.tuples(st.sampled_from([b"TICK", b"ENDS", b"HEAD"]), st.binary(max_size=16))),
)
def test_well_framed_nonsense_is_a_replay_or_a_replay_error(path, fields, chunks):
    head = '{{"seats": {}, "input_size": {}, "seed": {}, "options": {}, "about": {}}}'.format(*fields)
    path.write_bytes(b"LOCKSTEP\1\0" + chunk(b"HEAD", head.encode()) + b"".join(chunk(*parts) for parts in chunks))
    with contextlib.suppress(ReplayError):
        assert read_replay(path).ticks <= sum(len(payload) for _, payload in chunks)
