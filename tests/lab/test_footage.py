"""From HDF5 files to a race in a frames-only world."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from processes import HOST, ROOT, assert_agree, wait_for

from multiverse_p2p import MultiverseError, load_world
from multiverse_p2p.backends.integer_graphs import float_graph
from multiverse_p2p.backends.onnx_runtime import OnnxBackend
from multiverse_p2p.cli import main
from multiverse_p2p.lab.checks import exactness
from multiverse_p2p.lab.circuit.reference.dataset import write_dataset

pytest.importorskip("torch", reason="needs the train extra")
h5py = pytest.importorskip("h5py", reason="needs the train extra")
from multiverse_p2p.lab.footage.footage import open_footage, read  # noqa: E402
from multiverse_p2p.lab.footage.streams import Streams  # noqa: E402

TRAIN = (ROOT / "launcher.py", "train", "--preset", "frames-smoke")
# torchrun's rendezvous listens on every interface, so it gets a network of its own, with only loopback in it.
ALONE = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
# Rounding onto the grid turns a last-bit difference into a whole level, so weights are compared just before it.
KEEPING_FLOATS = """
import sys, numpy, torch
from multiverse_p2p.cli import main
from multiverse_p2p.lab.footage import trainer
follow, kept = trainer.follow_schedule, []
def keeping(denoiser, *others):
    if not denoiser.unet.rounding and trainer.rank_and_size()[0] == 0:
        kept.append(torch.cat([x.detach().flatten() for x in denoiser.parameters()]).numpy())
        numpy.save(sys.argv[-1] + "/floats.npy", [kept[0], kept[-1]])
    return follow(denoiser, *others)
trainer.follow_schedule = keeping
sys.exit(main())
"""


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage") / "clips"
    assert main(["dataset", "--hdf5", "--out", str(folder), "--episodes", "3", "--ticks", "48"]) == 0
    return folder


def test_hdf5_holds_multiverses_order_and_reads_back_as_our_own_data(footage, tmp_path):
    write_dataset(tmp_path, 0, 3, 48)
    (ours, *_), (theirs, *_) = open_footage(tmp_path)[1], open_footage(footage)[1]
    assert (read(ours, 0, 48) == read(theirs, 0, 48)).all() and (
        ours.controls[1:, :, :3] == theirs.controls[1:, :, :3]
    ).all()
    with h5py.File(footage / "circuit_0.hdf5") as file:
        assert (file["frame_7_x"][..., 5] == read(ours, 7, 8)[0, 0]).all()
        throttle, brake, steer, _ = ours.controls[8, 0]
        assert np.flatnonzero(file["frame_7_y"][33:]).tolist() == [throttle, 11 + brake, 27 + steer]


def test_larger_footage_is_averaged_down(tmp_path):
    for name, scale in (("small", "1"), ("large", "2")):
        assert (
            main(
                [
                    "dataset",
                    "--hdf5",
                    "--out",
                    str(tmp_path / name),
                    "--episodes",
                    "1",
                    "--ticks",
                    "21",
                    "--scale",
                    scale,
                ]
            )
            == 0
        )
    small, large = (read(open_footage(tmp_path / name)[0][0], 3, 5) for name in ("small", "large"))
    assert abs(small.astype(int) - large).max() <= 2


def test_a_rollout_runs_for_its_pages_and_reads_one_at_a_time(footage):
    clip, reads, rng = open_footage(footage)[0][0], [], np.random.default_rng(0)
    frames, clip.frames = clip.frames, lambda start, stop: reads.append(stop - start) or frames(start, stop)
    for pages in (1, 2):
        streams, ages = Streams([clip], 1), []
        for step in range(150):
            stream = streams.at(step, 0, pages, rng)
            ages.append(stream.age)
            stream.feed(stream.example()[0])
        assert max(ages) == 8 * pages - 1
    assert max(reads) == 28 and 8 in reads


def test_from_hdf5_files_to_a_two_peer_race(footage, tmp_path, run, launch):
    status, out, _ = run(*TRAIN[1:], "--data", footage, "--run", tmp_path / "run", "--out", tmp_path / "mine")
    assert status == 0 and "after 0.50 s" in out and "held-out" in out
    assert all(np.ptp(Image.open(tmp_path / "run" / name)) > 200 for name in ("loss.png", "rollouts.png"))
    world = load_world(tmp_path / "mine")
    assert run("pack", tmp_path / "mine", "--out", tmp_path / "mine")[0] == 0
    assert (
        world.abilities.exact and world.start().cars == () and set(exactness.measure(world, 1, 0.01).values()) == {30}
    )
    for form in ("int8", "rounded"):
        engine = OnnxBackend(float_graph(world.network(world.bundle), form), optimised=False)
        assert type(world)(world.bundle, engine).fault() is None
    host = launch("host", *HOST, "--world", tmp_path / "mine", "--ticks", 60, "--driver", "random")
    guest = launch("guest", *host.join_flags(), "--headless", "--backend", "numpy", "--corrupt-at", 20)
    for report in assert_agree(host, guest, flags=("--world", tmp_path / "mine")):
        assert (report["ticks"], report["repairs"], report["follow_mode"]) == (60, 1, False)


def checkpoint(folder):
    with np.load(folder / "checkpoint.npz") as arrays:
        return dict(arrays)


def test_a_lone_clips_scores_are_not_called_held_out(footage, tmp_path, run, monkeypatch):
    monkeypatch.setattr("multiverse_p2p.lab.footage.run.draw_rollouts", lambda *_, **__: {"at once": {"model": 1.0}})
    shutil.copy(next(footage.glob("*.hdf5")), tmp_path)
    status, out, _ = run(*TRAIN[1:], "--data", tmp_path, "--run", tmp_path / "run", "--steps", 4)
    assert status == 0 and "the clip that it trained on" in out and "held-out" not in out


def test_killed_training_resumes(footage, tmp_path, run):
    flags = "--data", footage, "--run", tmp_path, "--steps", 60
    with subprocess.Popen(
        list(map(str, (sys.executable, *TRAIN, *flags, "--save-every", 0))), stderr=subprocess.DEVNULL
    ) as process:
        wait_for(
            lambda: (tmp_path / "checkpoint.npz").exists() and len(checkpoint(tmp_path)["losses"]) > 2, "a checkpoint"
        )
        process.kill()
    before = checkpoint(tmp_path)["losses"]
    status, out, _ = run(*TRAIN[1:], *flags)
    after = checkpoint(tmp_path)["losses"]
    assert status == 0 and f"at denoiser step {len(before)}" in out
    assert len(before) < len(after) == 60 and (after[: len(before)] == before).all()


def test_two_torchrun_processes_give_the_weights_of_one(footage, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ALONE, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs unshare and ip, to keep torchrun's port off the network")
    (tmp_path / "launcher.py").write_text(KEEPING_FLOATS)
    train = tmp_path / "launcher.py", *TRAIN[1:], "--data", footage, "--run"
    torchrun = "-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--"
    for name, command in (("one", train), ("two", (*torchrun, *train))):
        words = *ALONE, "env", "GLOO_SOCKET_IFNAME=lo", f"PYTHONPATH={ROOT}", sys.executable, *command, tmp_path / name
        done = subprocess.run(list(map(str, words)), check=False, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stderr
    (start, one), (_, two) = (np.load(tmp_path / name / "floats.npy") for name in ("one", "two"))
    assert np.linalg.norm(two - one) < 0.01 * np.linalg.norm(one - start)
    np.testing.assert_allclose(*(checkpoint(tmp_path / name)["losses"] for name in ("two", "one")), rtol=0.01)
    assert load_world(tmp_path / "two" / "world").abilities.exact


def test_another_process_never_sees_an_empty_checkpoint(tmp_path, run, monkeypatch):
    tried = []
    monkeypatch.setattr("multiverse_p2p.cli.train.check_writable", lambda path, what: tried.append(path))
    run("train", "--data", tmp_path, "--run", tmp_path / "run")
    assert tmp_path / "run" in {path.parent for path in tried}
    assert tmp_path / "run" / "checkpoint.npz" not in tried


def replace(file, key, value):
    del file[key]
    if value is not None:
        file[key] = value


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("frame_30_x", None, "frame_30_x is missing"),
        ("frame_47_y", None, "frame_47_y is missing"),
        ("frame_9_x", np.zeros((48, 64, 3), np.uint8), "frame_9_x is uint8 (48, 64, 3)"),
        ("frame_9_x", np.zeros((48, 60, 6), np.uint8), "frame_9_x has the shape (48, 60, 6)"),
        ("frame_0_x", np.zeros((48, 64, 6)), "frame_0_x is float64"),
        ("frame_2_y", np.zeros(33), "frame_2_y has the shape (33,)"),
        ("frame_2_y", np.zeros(66), "frame_2_y is not six one-hot"),
    ],
)
def test_a_bad_data_file_is_named_and_leaves_no_world(footage, tmp_path, run, key, value, cause):
    data = shutil.copytree(footage, tmp_path / "data")
    with h5py.File(data / "circuit_1.hdf5", "r+") as file:
        replace(file, key, value)
    status, _, err = run("train", "--data", data, "--run", tmp_path / "run", "--out", tmp_path / "mine")
    assert (status, err.count("\n")) == (1, 1) and "circuit_1.hdf5" in err and cause in err
    assert not (tmp_path / "mine").exists()


@settings(max_examples=25)
@given(st.integers(0, 999))
def test_a_data_file_cut_anywhere_is_named(footage, tmp_path, share):
    data = (footage / "circuit_0.hdf5").read_bytes()
    (tmp_path / "cut_0.hdf5").write_bytes(data[: len(data) * share // 1000])
    with pytest.raises(MultiverseError, match=r"cut_0\.hdf5 is cut short"):
        open_footage(tmp_path)
