"""Every engine that runs on a CPU gives the reference's bits, and the right one is chosen."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import DEMO, ROOT, SOLO, verified, wait_for

from lockstep import read_replay
from multiverse_p2p import Controls, MultiverseError, load_world
from multiverse_p2p.backends import choice, programs
from multiverse_p2p.backends.failover import Failover
from multiverse_p2p.backends.integer_graphs import float_graph
from multiverse_p2p.backends.numpy_reference import NumpyBackend
from multiverse_p2p.backends.onnx_runtime import CudaBackend, OnnxBackend
from multiverse_p2p.lab.checks import exactness
from multiverse_p2p.system.fixed import ONE, TURN
from multiverse_p2p.system.libraries import install_command
from multiverse_p2p.worlds import loading
from multiverse_p2p.worlds.circuit import compiled
from multiverse_p2p.worlds.circuit.kernels import CompiledGuide
from multiverse_p2p.worlds.circuit.world import GuidedWorld
from multiverse_p2p.worlds.loading import race_in
from multiverse_p2p.worlds.world import extreme_inputs

no_gpu = pytest.mark.skipif(choice.contenders() != ["cpu"], reason="this machine has a GPU")


@pytest.fixture(scope="module")
def reference():
    return load_world(backend="numpy")


def test_the_demo_replay_verifies_on_every_engine(world, reference):
    replay = read_replay(DEMO)
    assert world.compiled and not reference.compiled
    others = [GuidedWorld(world.bundle, engine, compiled=True) for engine in exactness.engines(world).values()]
    finals = set()
    for each in (reference, *others):
        for state in replay.states(race_in(each)):  # which checks every tick
            last = state
        finals.add((last.tick, last.checksum()))
    assert len(finals) == 1 and last.tick == replay.ticks > 3000 and len(others) >= 4


def test_extreme_inputs_agree_on_every_engine_and_in_both_gpu_exports(world, reference):
    """The GPU exports run on ONNX Runtime's CPU here. That proves the graphs, and says nothing of any GPU."""
    network, rng = world.network(world.bundle), np.random.default_rng(0)
    shapes = [x.shape for x in world.network_inputs(world.start())]
    cases = [*extreme_inputs(shapes), world.network_inputs(world.start()), [np.zeros(s, np.uint8) for s in shapes]]
    cases += [[rng.integers(0, 256, shape, np.uint8) for shape in shapes] for _ in range(4)]
    engines = exactness.engines(world)
    engines |= {form: OnnxBackend(float_graph(network, form), optimised=False) for form in ("int8", "rounded")}
    for inputs in cases:
        expected = reference.backend(*inputs)
        assert [name for name, engine in engines.items() if (engine(*inputs) != expected).any()] == []


def fixed(low, high):
    return st.integers(int(low * ONE), int(high * ONE))


motion = st.tuples(st.integers(0, TURN - 1), fixed(-60, 60), fixed(-60, 60), fixed(-6, 6))


@given(st.integers(0, 255), st.lists(fixed(-14, 14), min_size=4, max_size=4), motion, motion, st.booleans(), st.data())
def test_the_compiled_step_gives_numpys_bits_for_any_cars(world, reference, gate, offsets, first, second, lost, data):
    poses = np.column_stack(
        [world.track.gates[gate, :2] + np.reshape(offsets, (2, 2)) * (40 if lost else 1), [first, second]]
    )
    controls = data.draw(
        st.lists(
            st.builds(Controls, st.integers(0, 10), st.integers(0, 10), st.integers(-5, 5)), min_size=2, max_size=2
        )
    )
    history = world.history(world.start(), controls)
    assert (world.guide(poses) == reference.guide(poses)).all()
    assert (world.dynamics.tick(poses, history[-1]) == reference.dynamics.tick(poses, history[-1])).all()


def test_a_compiled_step_that_is_off_gives_way_to_numpy(monkeypatch, caplog):
    monkeypatch.setattr(CompiledGuide, "__call__", lambda self, poses: np.zeros((48, 64, 64), np.uint8))
    assert not load_world().compiled and "compiled step is not exact" in caplog.text


class Pretend(NumpyBackend):
    """Stands in for a GPU back end, to test the choosing and the failover. It runs on the CPU."""

    def __init__(self, world, name, wrong=False, delay_s=0, dies_after=None):
        self.engine, self.name, self.wrong, self.delay_s, self.calls_left = (
            world.backend,
            name,
            wrong,
            delay_s,
            dies_after,
        )

    def __call__(self, *inputs):
        if self.calls_left == 0:
            raise RuntimeError("the card fell off the bus\nand more")
        self.calls_left = self.calls_left and self.calls_left - 1
        time.sleep(self.delay_s)
        return self.engine(*inputs) ^ np.uint8(self.wrong)


@pytest.fixture
def pretend(monkeypatch, tmp_path):
    fakes, built, real = {}, [], programs._unproven
    monkeypatch.setattr(
        programs, "_unproven", lambda program, name: built.append(name) or fakes.get(name) or real(program, name)
    )
    monkeypatch.setattr(choice, "contenders", lambda: [name for name in ("cuda", "torch") if name in fakes] + ["cpu"])
    monkeypatch.setenv("MULTIVERSE_P2P_CACHE", str(tmp_path))
    return fakes, built


def test_auto_takes_the_fastest_exact_back_end_says_why_and_remembers(world, pretend, monkeypatch, caplog):
    fakes, built = pretend
    fakes |= {"cuda": Pretend(world, "cuda", wrong=True), "torch": Pretend(world, "torch")}
    monkeypatch.setattr(loading, "network_s", lambda loaded: {"torch": 0.001, "cpu": 0.002}[loaded.backend.name])
    chosen = load_world()
    assert chosen.backend.name == "torch" and "cuda cannot run, torch 1.00 ms, cpu 2.00 ms" in chosen.why
    assert "cuda back end cannot run: it does not reproduce" in caplog.text
    built.clear()
    assert (load_world().why, built) == (chosen.why, ["torch"])
    fakes["torch"].wrong = True
    assert load_world().backend.name == "cpu"


def test_a_named_back_end_never_falls_back_but_auto_does(world, pretend):
    pretend[0]["cpu"] = Pretend(world, "cpu", wrong=True)
    with pytest.raises(MultiverseError, match="cpu back end cannot run: it does not reproduce"):
        load_world(backend="cpu")
    assert load_world().backend.name == "numpy"


def test_a_gpu_that_fails_in_mid_race_hands_over_to_the_cpu(world, pretend, run, tmp_path, caplog):
    pretend[0]["cuda"] = Pretend(world, "cuda", dies_after=40)
    flags = *SOLO, "--ticks", 90, "--backend", "cuda", "--record", tmp_path / "r.mvr"
    status, out, _ = run(*flags, "--report", tmp_path / "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert (status, report["ticks"], report["backend"]) == (0, 90, "cpu") and "back end is cuda" in out
    assert caplog.text.count("fell off the bus; carrying on with the cpu back end") == 1
    assert verified(tmp_path / "r.mvr", "--backend", "numpy")["checksum"] == report["checksum"]


@pytest.mark.parametrize("second_fails", ["while the spare is made", "after it is made"])
def test_two_threads_that_see_the_gpu_fail_share_one_spare(second_fails, caplog):
    both_calling = threading.Barrier(2)
    second_may_fail = threading.Event()
    spares = []

    def gpu(number):
        both_calling.wait(30)
        if number == 2:
            second_may_fail.wait(30)
        raise RuntimeError("the card fell off the bus")

    def make_spare():
        spares.append(mock.Mock(side_effect=lambda number: -number))
        spares[-1].name = "cpu"
        if second_fails == "while the spare is made":
            second_may_fail.set()
            time.sleep(0.1)
        return spares[-1]

    gpu.name = "cuda"
    backend = Failover(gpu, make_spare)
    with ThreadPoolExecutor(2) as pool:
        first, second = (pool.submit(backend, number) for number in (1, 2))
        first.add_done_callback(lambda _: second_may_fail.set())
        assert (first.result(), second.result()) == (-1, -2)
    assert len(spares) == 1 and caplog.text.count("the cuda back end failed") == 1
    spares[0].side_effect = MemoryError
    with pytest.raises(MultiverseError, match="the cpu back end failed"):
        backend(3)


def test_every_engine_gives_two_threads_their_own_answers_and_leaves_torchs_flags_alone(tour):
    engines = [loading.program_of(tour.bundle).numpy(), *exactness.engines(tour).values()]
    cases = extreme_inputs([x.shape for x in tour.network_inputs(tour.start())])
    expected = [tour.backend(*inputs) for inputs in cases]
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        if torch := sys.modules.get("torch"):  # on the CPU it takes no lock, so they would be restored out of turn
            stack.enter_context(mock.patch.object(torch.backends.cudnn, "flags", side_effect=AssertionError))
        for engine in engines:
            answers = [pool.submit(engine, *inputs) for inputs in cases * 2]
            assert np.array_equal([answer.result() for answer in answers], expected * 2)


def test_auto_remembers_by_the_packages_versions_wherever_they_lie(monkeypatch, tmp_path):
    """uv makes a new folder for each launch."""

    def memo(launch, *packages):
        folder = tmp_path / launch / "site-packages"
        for package in packages:
            (folder / f"{package}.dist-info").mkdir(parents=True)
        with mock.patch.object(sys, "path", ["", str(folder), str(tmp_path / "absent.zip")]):
            return choice._memo("world", ["cuda", "cpu"])

    assert memo("first", "torch-2.6") == memo("second", "torch-2.6")
    assert len({memo("a", "torch-2.6"), memo("b", "torch-2.7"), memo("c", "torch-2.6", "nvidia_cudnn_cu13-9.1")}) == 3


def test_under_uv_the_hints_give_uvs_line_and_not_pips(monkeypatch):
    monkeypatch.delenv("UV", raising=False)
    assert install_command("torch") == 'pip install -e ".[torch]"'
    monkeypatch.setenv("UV", "uv")
    assert install_command("torch").endswith(' --with-editable ".[torch]" launcher.py')
    assert install_command(package="a[b]").endswith(' --with-editable . --with "a[b]" launcher.py')
    hinting = [path.name for path in (ROOT / "multiverse_p2p").rglob("*.py") if b"pip install" in path.read_bytes()]
    assert hinting == ["libraries.py"]


@no_gpu
@pytest.mark.parametrize("name", ["cuda", "tensorrt"])
def test_a_gpu_back_end_with_no_gpu_is_one_message(run, name):
    status, _, err = run(*SOLO, "--backend", name)
    assert (status, err.count("\n")) == (1, 1) and f"the {name} back end cannot run: there is no NVIDIA GPU" in err


@no_gpu
def test_onnx_runtimes_quiet_fall_back_to_the_cpu_is_caught(world):
    with pytest.raises(Exception, match="CUDA"):
        CudaBackend(float_graph(world.network(world.bundle), "rounded"), None, 1 << 30)


def test_doctor_names_each_back_end_and_what_to_install(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "multiverse_p2p.backends.torch_integer", None)
    status, out, _ = run("doctor", "--world", "circuit", "--report", tmp_path / "d.json")
    rows = json.loads((tmp_path / "d.json").read_text())["backends"]
    assert status == 0 and set(rows) == set(loading.BACKEND_NAMES[1:]) and "Gamepads" in out
    assert rows["cpu"]["exact"] and rows["cpu"]["network_ms"] > 0
    assert not rows["torch"]["available"] and '".[torch]"' in rows["torch"]["install"]


@pytest.mark.parametrize(("library", "error"), [("onnxruntime", "ImportError"), ("numba", "OSError")])
def test_doctor_names_a_library_that_does_not_load(tmp_path, library, error):
    """As on a Windows with no Visual C++ runtime."""
    (tmp_path / f"{library}.py").write_text(f"raise {error}('DLL load failed')")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, ROOT / "launcher.py", "doctor"], env=env, capture_output=True, text=True)
    assert done.returncode == 1 and f"{library:14}does not load" in done.stdout
    assert done.stderr.count("\n") == 1 and "(DLL load failed); install" in done.stderr


def test_doctor_names_a_damaged_file_that_only_the_picture_needs(run, world, tmp_path):
    copy = shutil.copytree(world.bundle.folder, tmp_path / "copy")
    os.truncate(copy / "upsampler.npz", 1000)
    status, _, err = run("doctor", "--world", copy)
    assert status == 1 and "upsampler.npz is damaged" in err


def test_two_threads_never_use_torchs_gpu_at_once(world, monkeypatch):
    """The CPU stands in for it."""
    pytest.importorskip("torch", reason="needs the torch extra")
    from multiverse_p2p.backends import torch_integer

    engines = [loading.program_of(world.bundle).torch() for _ in range(2)]
    callers = []
    real_turn_on = torch_integer.turn_on
    real_rearrange = torch_integer.rearrange

    def rearrange(*arguments):
        callers.append(threading.get_ident())
        time.sleep(0.001)
        return real_rearrange(*arguments)

    monkeypatch.setattr(torch_integer, "turn_on", lambda _: real_turn_on(torch_integer.torch.device("mps")))
    monkeypatch.setattr(torch_integer, "rearrange", rearrange)
    inputs = world.network_inputs(world.start())
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda engine: engine(*inputs), engines))
    assert len(callers) > 10 and len(list(itertools.groupby(callers))) <= 2


@no_gpu
def test_doctor_passes_no_gpu_check_that_it_did_not_run(run):
    status, out, _ = run("doctor", "--world", "circuit", "--gpu")
    assert status == 0 and out.count(" not run:") == 4 and "pass:" not in out and out.count("```") == 2


def test_bench_has_every_part_and_ratio(run, tmp_path):
    assert run("bench", "--world", "circuit", "--ticks", 48, "--report", tmp_path / "b.json")[0] == 0
    report = json.loads((tmp_path / "b.json").read_text())
    parts = {
        "dynamics and rules",
        "guide",
        "noise",
        "network",
        "checksum",
        "upsampler, one view",
        "rollback of 8 ticks",
    }
    assert parts <= report["times"].keys() and all(
        0 < row["p50_ms"] <= row["p99_ms"] for row in report["times"].values()
    )
    assert {"whole step / network", "float ONNX Runtime / network", "network's share of the peak"} <= report[
        "ratios"
    ].keys()


def test_bench_follows_the_default_world_and_times_its_online_frame(run, tour, tmp_path):
    assert run("bench", "--ticks", 4, "--report", tmp_path / "b.json")[0] == 0
    report = json.loads((tmp_path / "b.json").read_text())
    assert report["world"] == tour.bundle.identity
    assert {"backend", "compiled", "ticks", "times", "yardsticks", "ratios"} <= report.keys()
    assert {"four-seat online frame / tick", "a pair's step / the circuit's step"} <= report["ratios"].keys()


def test_a_first_launch_races_at_once_and_leaves_the_kernels_for_the_next(tmp_path, monkeypatch):
    monkeypatch.setenv("MULTIVERSE_P2P_CACHE", str(tmp_path / "cache"))
    code = "import sys; from multiverse_p2p.cli import main; main(sys.argv[1:]); print('numba' in sys.modules)"
    command = [sys.executable, "-c", code, *SOLO, "--ticks", "3"]

    def used_numba():
        return subprocess.check_output(command, cwd=ROOT, text=True).split()[-1] == "True"

    assert not used_numba()
    wait_for(lambda: list(tmp_path.glob(f"cache/kernels/{compiled.STEP}-*.ready")), "the background compile", 240)
    assert used_numba()
