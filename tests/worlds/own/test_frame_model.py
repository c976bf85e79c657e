"""A model of the user's, from its two methods to a race between peers."""

import contextlib
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from party import Party
from processes import ROOT, verified
from toy_onnx import write_doubler

from multiverse_p2p import Controls, FrameModel, MultiverseError, check_world, load_onnx, load_replay, load_world
from multiverse_p2p.worlds.painter import Quality

MINE = "mine:Mine"
GO = [Controls(3), Controls(10)]


@pytest.fixture
def party():
    with contextlib.ExitStack() as stack:
        yield Party(stack)


def test_the_manuals_model_is_short_and_passes_the_doctor_and_its_replay_verifies(write, run):
    pytest.importorskip("torch")
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "models.md").read_text("utf-8"), re.S)[1]
    assert example.count("\n") < 50
    write(model=example)
    status, out, _ = run("doctor", "--world", MINE)
    assert status == 0 and re.search(r"repeatable +yes", out) and "Mbit/s" in out
    assert run("--solo", "--headless", "--world", MINE, "--ticks", 4, "--record", "a.mvr")[0] == 0
    assert verified(Path("a.mvr"), "--world", "./mine.py:Mine")["ticks"] == 4


@pytest.mark.parametrize("drift", [0, 1])
def test_a_guest_follows_only_if_it_differs_even_from_the_first_frames(write, party, drift, run):
    write()
    party.host(world=MINE, ticks=8, record=Path("host.mvr"))
    write(newline="\r\n")
    load_world(MINE)
    sys.modules["mine"].Mine.drift = drift
    party.join("Bo", world=MINE, record=Path("guest.mvr"))
    host, guest = party.finish()
    assert (guest.ticks, guest.checksum, guest.desyncs, guest.follow_mode) == (8, host.checksum, 0, bool(drift))
    assert verified(Path("host.mvr"), "--world", MINE)["checksum"] == host.checksum
    if drift and pytest.importorskip("av"):
        assert run("export", "guest.mvr", "a.gif", "--world", MINE, "--height", 60)[0] == 0


@pytest.mark.parametrize(
    ("file", "named"), [("mine.py", "code"), ("helper.py", "code"), ("weights/a.bin", "weights"), ("other.py", None)]
)
def test_a_peer_and_a_replay_are_told_what_differs(write, party, run, file, named):
    Path("weights").mkdir()
    for name in ("helper.py", "weights/a.bin", "other.py"):
        Path(name).write_text("A = 1\n")
    write("    def __init__(self):\n        import helper\n        self.files = ['weights']\n")
    assert run("--solo", "--headless", "--world", MINE, "--ticks", 1, "--record", "a.mvr")[0] == 0
    party.host(world=MINE)
    Path(file).write_text(Path(file).read_text() + "B = 2\n")
    status, _, err = run("verify", "a.mvr", "--world", MINE)
    if named is None:
        assert status == 0 and party.join("Bo", world=MINE)
        return
    assert status == 1 and re.findall(r"model's (\w+) differs", err) == [named]
    with pytest.raises(MultiverseError, match=f"model's {named} differs"):
        party.join("Bo", world=MINE)


def test_no_replay_imports_the_model_that_it_names_and_a_folder_wins(write, run, ring):
    write()
    assert run("--solo", "--headless", "--world", MINE, "--ticks", 1, "--record", "a.mvr")[0] == 0
    write()
    for command in (("verify", "a.mvr"), ("--headless", "--replay", "a.mvr"), ("--solo", "--ghost", "a.mvr")):
        status, _, err = run(*command)
        assert status == 1 and "--world MODULE:NAME" in err
    with pytest.raises(MultiverseError, match="MODULE:NAME"):
        next(load_replay("a.mvr").states())
    assert "no pack holds" in run("pack", MINE)[2]
    if sys.platform != "win32":
        Path(MINE).symlink_to(ring.bundle.folder)
        assert load_world(MINE).abilities.cars
    assert "mine" not in sys.modules


def test_an_exception_is_the_models_with_its_traceback(write, run):
    write("\n    def next_frame(self, *_):\n        return broken()\n\ndef broken():\n    raise ValueError('oh')\n")
    status, _, err = run("--solo", "--headless", "--world", MINE)
    assert status == 1 and re.findall(r", in (\w+)", err) == ["next_frame", "broken"]
    assert "the model mine:Mine failed in next_frame: ValueError: oh" in err.splitlines()[-1]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("def (", "cannot load the model mine:Mine: SyntaxError.*line 14"),
        ("del Mine", "has no attribute 'Mine'"),
        ("Mine = 3", "not a subclass of FrameModel"),
        ("class Mine(FrameModel): pass", "lacks first_frames and next_frame"),
        ("    def __init__(self, size): pass", "cannot start.*'size'"),
        ("    files = ['gone.pt']", "needs the file gone.pt"),
        ("    files = 3", "a list of paths"),
        ("    first_frames = lambda *_: np.zeros((6, 4, 4), 'u1')", r"\(context, 6, rows, columns\), not uint8 \(6, 4"),
        ("    first_frames = lambda *_: np.zeros((9, 6, 720, 1280), 'u1')", "the most is 32,000,000"),
        ("    next_frame = lambda _, frames, *rest: frames[0] / 2", r"must return uint8 \(6, 48, 96\), not float64"),
        ("    next_frame = lambda *_: None", "an array of numbers, not None"),
        ("    next_frame = lambda *_: np.random.randint(9, size=(6, 48, 96), dtype='u1')", "not repeatable.*frame"),
        ("    decode = lambda _, frame: frame[:3]", r"decode must return uint8 \(6, rows, columns\)"),
    ],
)
def test_a_mistake_is_named(write, more, cause):
    write(more)
    with pytest.raises(MultiverseError, match=cause):
        check_world(MINE)


class Latent(FrameModel):
    def __init__(self):
        self.calls = []

    def first_frames(self, seed):
        return np.zeros((2, 5), np.float32)

    def next_frame(self, frames, controls, seed):
        self.calls.append((controls, seed))
        frames += controls[-1][1].throttle / 4
        return frames[-1]

    def decode(self, frame):
        return np.full((6, 2, 3), frame[0], np.uint8)

    def sharpen(self, picture):
        return picture.repeat(100, 1).repeat(100, 2) + 1


def test_a_latent_is_decoded_sharpened_and_patched():
    model = Latent()
    world = load_world(model)
    model.calls.clear()
    start = world.start(2**63)
    first = world.step(start, GO)
    second = world.step(first, GO[::-1])
    (_, seed), (controls, next_seed) = model.calls
    assert controls == (tuple(GO), tuple(GO[::-1])) and seed != next_seed and max(seed, next_seed) < 2**32
    assert (start.frame.max(), second.frame.max(), world.abilities.picture_size) == (0, 3, (2, 3))
    assert world.save(world.patched(first, GO[::-1], world.patch(first, second))) == world.save(second)
    assert world.checksum(world.corrupt(second)) != world.checksum(second)
    painter = world.painter()
    painter.load_sharp()
    (picture,) = painter.paint(second, [1], Quality.SHARP)
    assert painter.sharp_ready and picture.shape == (200, 300, 3) and picture.max() == 4


def test_weights_that_are_not_seeded_are_noticed():
    class Unseeded(Latent):
        def __init__(self):
            self.first = np.random.default_rng().random((2, 5), np.float32)
            self.calls = []

        def first_frames(self, seed):
            return self.first

    assert check_world(Latent).same_when_loaded_again and not check_world(Unseeded).same_when_loaded_again


@pytest.fixture(scope="module")
def world():
    return load_world(Latent)


@settings(max_examples=40)
@given(st.integers(0, 80), st.binary(max_size=9), st.integers(0, 1))
def test_any_bytes_are_a_state_or_a_patch_or_a_value_error(world, at, damage, tick):
    state = replace(world.start(), tick=tick)
    saved, patch = world.save(state), world.patch(state, world.step(state, GO))
    with contextlib.suppress(ValueError):
        assert world.load(saved[:at] + damage + saved[at + len(damage) :]).frames[-1].shape == (5,)
    with contextlib.suppress(ValueError):
        assert world.patched(state, GO, patch[: at % 20] + damage).frames[-1].shape == (5,)


@pytest.mark.parametrize("backend", ["cpu", "numpy"])
def test_an_onnx_file_runs_on_the_back_end_that_the_world_was_given(write, backend):
    write_doubler("net.onnx")
    write("""
    net = load_onnx("net.onnx")
    next_frame = lambda self, frames, *_: self.net(frames[-1].reshape(6, -1) // 2).reshape(6, 48, 96)
""")
    world = load_world(MINE, backend)
    start = world.start()
    assert world.backend.name == backend and (world.step(start, GO).frame == start.frame // 2 * 2).all()
    assert load_onnx("net.onnx", backend)([[1, 2]]).tolist() == [[2, 4]]
    with pytest.raises(MultiverseError, match=r"cannot read the network .*mine\.py"):
        load_onnx("mine.py")
