"""Slips of the hand, full disks, damaged files, dead terminals and odd paths: nothing is lost, and each says why."""

import contextlib
import errno
import io
import json
import os
import shutil
import signal
import struct
import sys
import threading
import time
from pathlib import Path

import pytest
import toy_world
from processes import DEMO, ROOT

from lockstep import ReplayWriter, read_replay
from multiverse_p2p.worlds.registry import REGISTRY

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
WORLD = "ring"
SOLO = ("--solo", "--headless", "--world", WORLD, "--backend", "numpy")
SHORT = (*SOLO, "--ticks", 4)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.setitem(REGISTRY, toy_world.STEP, toy_world.CODE)
    toy_world.write_ring(tmp_path / "home" / "worlds" / WORLD)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def replay(run):
    assert run(*SOLO, "--ticks", 20, "--record", "a.mvr")[0] == 0
    return Path("a.mvr")


def fails(result, cause, status=1):
    assert (result[0], result[2].count("\n")) == (status, 1) and cause in result[2], result
    assert "Errno" not in result[2] and "a bug" not in result[2], result


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and "worlds" not in path.parts}


def at_tick(monkeypatch, tick, action):
    update = ReplayWriter.update
    waiting = [action]

    def updating(self, ledger, *least):
        if waiting and ledger.agreed == tick:
            waiting.pop()()
        update(self, ledger, *least)

    monkeypatch.setattr(ReplayWriter, "update", updating)


# Nothing of the user's is overwritten


@pytest.mark.parametrize(
    "words",
    [
        "verify a.mvr --report a.mvr",
        "verify a.mvr --report new/../a.mvr",
        "verify a.mvr --report link.mvr",
        "--replay a.mvr --headless --report a.mvr",
        "--solo --headless --ticks 2 --record b.mvr --report b.mvr",
        "--solo --headless --ticks 2 --ghost a.mvr --report a.mvr",
        "--solo --headless --ticks 2 --report home/settings.ini",
        "--solo --headless --ticks 2 --record home/settings.ini",
        "--solo --headless --ticks 2 --track t.toml --report t.toml",
        "--solo --headless --ticks 2 --driver mine:drive --record mine.py",
        "export a.mvr b.gif --to 0 --report b.gif",
        "export a.mvr b.gif --to 0 --report a.mvr",
        "bench --ticks 2 --report mine/world.json",
        "doctor --backend cpu --report mine/tensors.npz",
    ],
)
def test_an_output_that_is_also_something_else_is_refused(run, replay, words):
    for name in ("home/settings.ini", "t.toml", "mine.py", "mine/world.json", "mine/tensors.npz"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("# mine")
    os.link("a.mvr", "link.mvr")
    before = files()
    result = run(*words.split(), "--world", WORLD)
    assert files() == before
    fails(result, "choose another name", status=2)


def test_a_report_replaces_a_report_and_any_other_file_steps_aside(run):
    Path("r.json").write_text('{"thesis": 1}')
    for words in (SHORT, ("verify", "none.mvr"), SHORT):
        run(*words, "--report", "r.json")
    assert json.loads(Path("r.json").read_text())["ticks"] == 4
    assert [path.read_text() for path in Path().glob("r-*")] == ['{"thesis": 1}']


def test_saving_a_track_keeps_the_file_that_was_there_and_its_neighbours(run):
    Path("t.toml.partial").write_text("mine")
    for track in ("mirage", "mirage", "t.toml"):
        status, out, _ = run("track", track, "--out", "t.toml", *["--name", "Other"] * (track == "t.toml"))
    assert status == 0 and "t-earlier.toml" in out
    kept = {path.name: content[:14] for path, content in files().items()}
    assert kept == {"t.toml": b'name = "Other"', "t-earlier.toml": b'name = "Mirage', "t.toml.partial": b"mine"}


@posix
def test_a_report_goes_through_a_link_and_into_a_pipe(run):
    Path("link.json").symlink_to("target.json")
    assert run(*SHORT, "--report", "link.json")[0] == 0 and Path("target.json").stat().st_size
    os.mkfifo("pipe")
    heard = []
    reader = threading.Thread(target=lambda: heard.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    assert run(*SHORT, "--report", "pipe")[0] == 0
    reader.join()
    assert json.loads(heard[0])["ticks"] == 4


# Damage is never called good


def test_verify_tells_a_cut_from_damage_and_from_a_whole_file(run, replay):
    data = replay.read_bytes()
    first = data.index(b"TICK")
    last = data.rindex(b"TICK")
    assert "Verified: all 20" in run("verify", replay)[1]
    replay.write_bytes(data[: last + 20])
    status, out, _ = run("verify", replay)
    assert status == 0 and "15 checksums before the cut" in out and "Verified" not in out
    cases = {
        data[: first + 20]: "nothing to verify",
        data[: first + 6] + b"\1" + data[first + 7 :]: "wrong length",
        data[:first] + b"DIFF" + struct.pack("<I", 9999) + data[first + 8 :]: "wrong length",
        data[: first + 12] + data[data.index(b"ENDS") :]: "is damaged",
        data[:last] + b"\0\1\2\3\xff\0\0\0": "no chunk at byte",
    }
    for damaged, cause in cases.items():
        replay.write_bytes(damaged)
        fails(run("verify", replay), cause)


# The race matters more than its side effects


def test_a_race_outlives_the_reader_of_its_output(run, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, contextlib.redirect_stdout(pipe), contextlib.redirect_stderr(pipe):
        assert run(*SHORT, "--record", "a.mvr")[0] == 0
    assert read_replay(Path("a.mvr")).outcome["end_reason"] == "tick_limit"


def test_a_race_does_not_wait_for_a_terminal_that_stands_still(run, monkeypatch):
    raced = threading.Event()
    waits = []

    class Frozen(io.StringIO):
        def write(self, text):
            waits.append(all(waits) and raced.wait(10))
            return super().write(text)

    at_tick(monkeypatch, 4, raced.set)
    with contextlib.redirect_stdout(Frozen()) as terminal:
        assert run(*SHORT)[0] == 0
    assert all(waits) and "Replay saved" in terminal.getvalue()


def test_with_no_streams_at_all_a_command_still_works(run):
    with contextlib.redirect_stdout(None), contextlib.redirect_stderr(None):
        assert run("dataset", "--out", "data", "--episodes", 1, "--ticks", 2)[0] == 0


@pytest.mark.parametrize("home", ["file/home", "x" * 300])
def test_a_home_that_cannot_be_used_costs_only_the_replay(run, monkeypatch, home):
    Path("file").touch()
    monkeypatch.setenv("MULTIVERSE_P2P_HOME", home)
    status, out, err = run(*SHORT, "--world", f"home/worlds/{WORLD}")
    assert status == 0 and "after 4 ticks" in out and "its replay cannot be written" in err


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"])
def test_any_request_to_stop_ends_the_race_whole_even_if_it_comes_twice(run, monkeypatch, name):
    number = getattr(signal, name, None) or pytest.skip(f"this system has no {name}")
    before = signal.signal(number, lambda *_: pytest.fail("the program did not listen"))
    at_tick(monkeypatch, 3, lambda: [signal.raise_signal(number) for _ in range(2)])
    try:
        assert run(*SOLO, "--record", "a.mvr", "--report", "r.json")[0] == 0
    finally:
        signal.signal(number, before)
    assert json.loads(Path("r.json").read_text())["end_reason"] == "left"
    assert read_replay(Path("a.mvr")).outcome["ticks"] == 3


def test_a_second_ctrl_c_stops_what_is_stuck(run, monkeypatch):
    def stuck():
        signal.raise_signal(signal.SIGINT)
        monkeypatch.setattr(time, "monotonic", lambda later=time.monotonic() + 2: later)  # noqa: B008
        signal.raise_signal(signal.SIGINT)
        pytest.fail("it went on")

    at_tick(monkeypatch, 3, stuck)
    fails(run(*SOLO, "--record", "a.mvr"), "interrupted")
    assert read_replay(Path("a.mvr")).ticks == 3


def test_a_request_that_lands_in_a_finaliser_is_not_lost(run, monkeypatch):
    class Dying:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    def work(*_):
        Dying()
        for _ in range(1000):
            time.sleep(0.01)

    monkeypatch.setattr("multiverse_p2p.cli.signals._ECHO_S", 0.01)
    monkeypatch.setattr("multiverse_p2p.cli.track.run", work)
    fails(run("track", "mirage"), "interrupted")


@posix
def test_under_nohup_a_hangup_is_ignored(run, monkeypatch):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    at_tick(monkeypatch, 2, lambda: signal.raise_signal(signal.SIGHUP))
    try:
        assert "after 4 ticks" in run(*SHORT)[1]
    finally:
        signal.signal(signal.SIGHUP, before)


def test_a_terminated_command_leaves_no_part_of_a_file(run, replay, monkeypatch):
    av = pytest.importorskip("av")
    opened = av.open
    monkeypatch.setattr(av, "open", lambda *a, **k: (signal.raise_signal(signal.SIGTERM), opened(*a, **k))[1])
    before = signal.signal(signal.SIGTERM, lambda *_: pytest.fail("the program did not listen"))
    try:
        fails(run("export", replay, "a.gif", "--plain", "--to", 0.1), "interrupted")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert list(files()) == [replay]


# Every failure has one plain message


@contextlib.contextmanager
def no_file_beyond(size):
    """As a full disk does, this fails a write half way."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@posix
@pytest.mark.parametrize(
    ("words", "needs", "name"),
    [
        ("export a.mvr out.mp4 --plain --to 0.1 --height 96", "av", "out.mp4"),
        ("export a.mvr out.gif --plain --to 0.1 --height 96", "av", "out.gif"),
        ("track mirage --out out.toml", "pygame", "out.toml"),
        ("dataset --out out --episodes 1 --ticks 2", "PIL", "00000.cars.npy"),
        ("dataset --out out --episodes 1 --ticks 2 --hdf5", "h5py", "circuit_0.hdf5"),
    ],
)
def test_a_full_disk_is_named_with_the_file(run, replay, words, needs, name):
    pytest.importorskip(needs)
    with no_file_beyond(200):
        status, _, err = run(*words.split())
    message = err.splitlines()[-1]
    assert status == 1 and os.strerror(errno.EFBIG) in message and name in message and "Traceback" not in err
    assert not [*Path().rglob("*.partial"), *Path().rglob(name)]


@posix
@pytest.mark.parametrize(("room", "ticks_kept"), [(20, []), (450, [15])])
def test_a_disk_that_fills_costs_the_rest_of_the_replay_and_not_the_race(run, room, ticks_kept):
    with no_file_beyond(room):
        status, out, err = run(*SOLO, "--ticks", 60)
    assert (status, err.count("\n")) == (0, 1) and "after 60 ticks" in out
    assert [read_replay(path).ticks for path in files()] == ticks_kept


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_result_that_could_not_be_printed_is_a_failure(run):
    with Path("/dev/full").open("w") as full, contextlib.redirect_stdout(full):
        result = run("track", "mirage")
    fails(result, "cannot write to standard output: No space left")


@posix
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("w/world.json", (*SHORT, "--world", "w")),
        ("w/tensors.npz", (*SHORT, "--world", "w")),
        ("home/settings.ini", SHORT),
        ("w/dataset.json", ("dataset", "--out", "w")),
        ("w/checkpoint.npz", ("train", "--preset", "smoke", "--run", "w")),
    ],
)
def test_a_file_of_8_gb_is_refused_at_once(run, monkeypatch, name, words):
    if "train" in words:
        pytest.importorskip("torch")
    Path("w").mkdir()
    shutil.copy(ROOT / "weights/circuit/world.json", "w")
    with Path(name).open("wb") as file:
        file.truncate(8 << 30)  # sparse
    fails(run(*words), "it is larger than")


@pytest.mark.parametrize(
    "change",
    [{"seat": 1.0}, {"lap": 10**400}, {"replay": "\0"}, {"replay": "x" * 5000}],
)
def test_an_odd_record_is_passed_over(run, change):
    identity = json.loads((ROOT / "weights/circuit/world.json").read_bytes())["identity"]
    Path("home/records").mkdir(parents=True)
    record = {"lap": 30_000, "replay": str(DEMO), "seat": 1} | change
    Path(f"home/records/{identity}.json").write_text(json.dumps(record))
    fails(run(*SHORT, "--world", "circuit", "--backend", "cpu", "--ghost", "best"), "best lap")


_TAKE_A_PATH = (
    "verify {}.mvr",
    "export a.mvr {}.gif --to 1e308 --from 1e307",
    "track {}.csv",
    "track mirage --out {}.toml",
    "verify a.mvr --report {}",
    "verify a.mvr --world {}",
    "dataset --episodes 1 --ticks 2 --out {}",
    "--solo --headless --world {world} --backend numpy --ticks 1 --record {}",
    "--solo --headless --world {world} --backend numpy --ticks 1 --ghost {}",
)


@pytest.mark.parametrize(
    "path", ["~nobody-at-all/x", "x" * 300, "a.mvr/x", "loop/x", "new\nline\x1b[2J", "\udcff", "\0"]
)
def test_an_odd_path_works_or_gives_one_line(run, replay, path):
    with contextlib.suppress(OSError):
        Path("loop").symlink_to("loop")
    for command in _TAKE_A_PATH:
        status, _, err = run(*(word.format(path, world=WORLD) for word in command.split()))
        if status:
            assert err.removesuffix("\n").isprintable() and "Errno" not in err and "a bug" not in err, (command, err)


@pytest.mark.parametrize(
    ("error", "cause"), [(MemoryError(), "not enough memory"), (ZeroDivisionError("oh"), "ZeroDivisionError: oh (")]
)
def test_what_nobody_foresaw_is_one_line_too_and_the_replay_and_report_are_kept(run, monkeypatch, error, cause):
    def fail():
        raise error

    at_tick(monkeypatch, 3, fail)
    status, _, err = run(*SHORT, "--record", "a.mvr", "--report", "r.json")
    assert status == 1 and cause in err.splitlines()[-1] and cause in json.loads(Path("r.json").read_text())["error"]
    assert read_replay(Path("a.mvr")).ticks == 3
