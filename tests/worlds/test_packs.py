"""A world, or a replay with its world, as one file from a stranger."""

import contextlib
import io
import json
import os
import shutil
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from damage import Forgery, trial, write_frames_world
from hypothesis import given
from hypothesis import strategies as st
from processes import DEMO

from multiverse_p2p import Controls, load_replay, load_world, save_replay
from multiverse_p2p.backends.network import Layer, Port, Size
from multiverse_p2p.system.errors import WorldError
from multiverse_p2p.system.files import MB, data_folder, read_npz
from multiverse_p2p.worlds import packs
from multiverse_p2p.worlds.bundle import TENSORS, find_identity, find_world, layer_entries
from multiverse_p2p.worlds.checking import Arrays, Contents
from multiverse_p2p.worlds.circuit.painter import UPSAMPLER
from multiverse_p2p.worlds.packs import pack, unpack, unzipped, zipped

TERMS = "Free to all.\r\n\r\nBut \x1b[2Jsay who made it."


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    folder = write_frames_world(tmp_path_factory.mktemp("sender") / "My Track")
    (folder / "License.txt").write_bytes(TERMS.encode("utf-8-sig"))
    (folder / "notes.py").write_text("private")
    return folder


@pytest.fixture(scope="module")
def packed(mine):
    return pack(mine)


@pytest.fixture(scope="module")
def raced(mine):
    world = load_world(mine, "cpu")
    save_replay(path := mine.parent / "lap.mvr", world, world.start(), [[Controls(10)] * 2] * 5)
    return path


def kept():
    return [path for path in data_folder().rglob("*") if path.is_file()]


def test_a_friend_opens_a_packed_world_and_finds_it_by_name_or_identity(run, mine, raced, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("pack", mine)[0] == 0
    assert set(zipfile.ZipFile("My Track.mvpack").namelist()) == {"pack.json", "world.json", TENSORS, "LICENSE.txt"}
    assert "not installed" in run("verify", raced)[2]

    status, out, _ = run("--solo", "--headless", "--ticks", 2, "--world", "My Track.mvpack", "--record", os.devnull)
    (folder,) = (data_folder() / "received").iterdir()
    assert status == 0 and "Licence: MIT" in out and str(folder / "LICENSE.txt") in out
    assert run("verify", raced)[0] == 0
    assert find_world("My Track") == find_world(folder.name) == folder
    assert load_world("My Track.mvpack", "cpu").bundle.folder == folder
    assert pack(folder) == (tmp_path / "My Track.mvpack").read_bytes()
    assert unpack(pack(folder)).licence_text() == "Free to all.\n\nBut ?[2Jsay who made it."
    with pytest.raises(WorldError, match="no world or folder"):
        find_world("my-track-0123456789ab")

    assert "already exists" in run("pack", mine)[2] and run("pack", mine, "--overwrite")[0] == 0
    assert "holds a world and no replay" in run("--replay", "My Track.mvpack", "--headless")[2]


def test_a_packed_replay_plays_where_its_world_was_never_seen_and_is_kept_once(run, mine, raced, tmp_path):
    assert run("pack", raced, "--world", mine, "--out", tmp_path / "lap")[0] == 0
    assert run("--replay", tmp_path / "lap.mvpack", "--headless")[0] == 0
    assert "Verified: all 5" in run("verify", tmp_path / "lap.mvpack")[1]
    assert len(list(load_replay(tmp_path / "lap.mvpack").states())) == 6
    assert [path.read_bytes() for path in kept() if path.suffix == ".mvr"] == [raced.read_bytes()]
    assert "raced in another world" in run("pack", DEMO, "--world", mine, "--out", tmp_path / "other")[2]


def test_a_world_that_is_here_is_not_copied_and_a_strangers_copy_never_hides_it(tour):
    packed = pack(tour.bundle.folder)
    assert unpack(packed).folder == tour.bundle.folder and kept() == []
    forgery = Forgery(packed)
    forgery.set("decoder.npz", "decoder.base.bias", np.zeros(48, np.float32))
    forgery.seal()
    other = forgery.unpack()
    assert other.bundle.identity == tour.bundle.identity and other.folder.parent.name == "received"
    assert find_identity(tour.bundle.identity) == find_world("tour") == tour.bundle.folder


def test_opening_a_pack_again_mends_a_damaged_copy(packed):
    folder = unpack(packed).folder
    os.truncate(folder / TENSORS, 100)
    assert load_world(unpack(packed).folder, "cpu").bundle.folder == folder


def test_an_imported_world_and_one_with_no_checks_neither_leave_nor_arrive(ring, mine, packed, tmp_path):
    with pytest.raises(WorldError, match="does not travel"):
        pack(ring.bundle.folder)
    forgery = Forgery(packed)
    forgery.manifest["kind"] = "imported"
    with pytest.raises(WorldError, match="'imported' does not travel"):
        forgery.unpack()
    copy = shutil.copytree(mine, tmp_path / "copy")
    forgery.manifest |= {"kind": "frames-only", "files": {TENSORS: "", "../secret": ""}}
    (copy / "world.json").write_text(json.dumps(forgery.manifest))
    with pytest.raises(WorldError, match="no part of this kind"):
        pack(copy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda it: it.files.update({"run.py": b""}), "'run.py', which is no part of its world"),
        (lambda it: it.files.update({"race.mvr": b"junk"}), "its replay is"),
        (lambda it: it.files.update({"race.mvr": DEMO.read_bytes()}), "raced in another world"),
        (lambda it: it.files.update({"LICENSE": bytes(MB + 1)}), "LICENSE is larger than 1 MB"),
        (lambda it: it.files.update({"LICENSE": b"PK\1\2" * 5000}), "too many files"),
        (lambda it: it.manifest.update(signature="0"), "does not give its own known answer"),
        (lambda it: it.manifest.update(step_version=9), "update Multiverse P2P"),
        (lambda it: it.set(TENSORS, "more", np.zeros(1)), "has 'more', which is no part"),
        (lambda it: it.set(TENSORS, "start.controls", np.full((1, 20, 2, 4), 99, np.int8)), "no driver can press"),
    ],
)
def test_a_refusal_names_its_cause_and_keeps_nothing(packed, change, cause):
    forgery = Forgery(packed)
    change(forgery)
    forgery.seal()
    with pytest.raises(WorldError, match=cause):
        unpack(forgery.packed())
    assert kept() == []


def test_every_file_has_a_hash_even_the_licence(packed):
    name, files = unzipped(packed)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("pack.json", zipfile.ZipFile(io.BytesIO(zipped(name, files))).read("pack.json"))
        for file, content in (files | {"LICENSE.txt": b"other terms"}).items():
            archive.writestr(file, content)
    with pytest.raises(WorldError, match="its files are not those"):
        unpack(buffer.getvalue())


def test_a_large_file_is_refused_unread_and_arrays_by_their_unpacked_size(run, packed, tmp_path, monkeypatch):
    with (tmp_path / "huge.mvpack").open("wb") as file:
        file.truncate(1 << 36 if os.name == "posix" else packs.MOST_PACK_BYTES + 1)
    assert "larger than 64 MB" in run("--solo", "--headless", "--world", tmp_path / "huge.mvpack")[2]
    monkeypatch.setattr(packs, "MOST_UNPACKED_BYTES", 100_000)
    with pytest.raises(WorldError, match="unpacks to more than"):
        unpack(packed)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_an_array_that_understates_its_size_is_not_unpacked(method):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        archive.writestr("a.npy", bytes(8 * MB))
    lie = buffer.getvalue().replace(struct.pack("<I", 8 * MB), struct.pack("<I", 100))
    with contextlib.ExitStack() as stack:
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        with pytest.raises((ValueError, zipfile.BadZipFile)):
            read_npz(lie)
        assert tracemalloc.get_traced_memory()[1] < MB


@given(st.integers(-600, 600), st.binary(min_size=1, max_size=4), st.booleans())
def test_a_damaged_pack_gives_its_files_whole_or_a_refusal(at, junk, cut):
    files = {"a": b"one", "b": b"two" * 20}
    whole = zipped("name", files)
    with contextlib.suppress(WorldError):
        assert unzipped(whole[:at] + junk + whole[at:][len(whole) if cut else len(junk) :]) == ("name", files)


def test_a_network_is_refused_for_its_cost_or_its_memory():
    def take(*sides, inputs=("in",)):
        layers = []
        for number, side in enumerate(sides):
            weight = np.zeros((64, 64, side, side), np.int8)
            layers.append(Layer(f"l{number}", inputs, 1, True, weight, np.ones(64, np.int32), np.full(64, 2, np.int8)))
        tensors, wiring = layer_entries(layers)
        port = Port("in", Size(128, 128), 64)
        return Contents(Arrays("", tensors), wiring, {}).take_network([port], port)

    assert take(3, 3, 3).multiply_adds == 3 * 128 * 128 * 64 * 64 * 9
    with pytest.raises(WorldError, match="2,415,919,104 multiply-adds, over 2,000,000,000"):
        take(3, 3, 3, 3)
    for greedy in (lambda: take(7), lambda: take(*[1] * 40)):
        with pytest.raises(WorldError, match="too much memory"):
            greedy()
    with pytest.raises(WorldError, match=r"gives \(256, 256, 64\), not \(128"):
        take(1, inputs=("^in",))


def test_each_index_of_a_circuit_is_checked(world):
    upsampler = read_npz(world.bundle.checked_path(UPSAMPLER).read_bytes())

    def check(name=None, where=..., value=0):
        tensors, others = dict(world.bundle.tensors), dict(upsampler)
        for arrays in (tensors, others):
            if name in arrays:
                arrays[name] = arrays[name].copy()
                arrays[name][where] = value
        contents = Contents(Arrays("", tensors), world.bundle.wiring, {UPSAMPLER: Arrays("", others)})
        world.check_contents(contents)
        for arrays in (contents.tensors, contents.file(UPSAMPLER)):
            arrays.require_all_taken()

    check()
    faults = {
        "three layers": ("track.panels", (0, 6), 3),
        "runs backwards": ("track.panels", (0, 4), 2_000_000),
        "place in its picture": ("track.panels", (0, 4), -1),
        "atlas does not fit": ("track.size_m", 0, 1000),
        "spacing": ("track.gates", ..., 0),
        "place on the grid": ("start.poses", (0, 0, 0), 1 << 60),
        "detail map does not fit": ("lap_m", ..., 8000),
        "lap_m is not within": ("lap_m", ..., np.nan),
    }
    for cause, fault in faults.items():
        with pytest.raises(WorldError, match=cause):
            check(*fault)


def test_seeded_damage_gives_a_refusal_or_a_race(packed, tour):
    """tests/labs/damage.py runs many more, with the kernels' indices checked."""
    outcomes = [trial(packed, seed, ticks=2) for seed in range(15)]
    assert 0 < outcomes.count("raced") < len(outcomes)
    packed = pack(tour.bundle.folder)
    assert [trial(packed, seed, ticks=51) == "raced" for seed in range(1, 4)].count(True) > 0
