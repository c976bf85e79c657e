"""Importing Multiverse's checkpoint, and racing in the result."""

import contextlib
import hashlib
import http.server
import itertools
import json
import os
import threading

import numpy as np
import pytest
from engines import TARGETS
from hypothesis import given
from hypothesis import strategies as st
from multiverse_files import FULL, checkpoint_shapes, random_checkpoint, write_spawn
from processes import HOST, ROOT, assert_agree

from lockstep import read_replay
from lockstep.core.simulation import MAX_PATCH_BYTES
from multiverse_p2p import Controls, MultiverseError, load_world
from multiverse_p2p.backends.onnx_runtime import OnnxBackend
from multiverse_p2p.backends.tensorrt_build import build_engine
from multiverse_p2p.cli import main
from multiverse_p2p.lab.importer.spawns import read_spawns
from multiverse_p2p.worlds.frame_codec import decode_frame, encode_frame
from multiverse_p2p.worlds.imported.networks import MultiverseProgram
from multiverse_p2p.worlds.imported.upsampler import ImportedUpsampler
from multiverse_p2p.worlds.loading import program_of

torch = pytest.importorskip("torch", reason="needs the import extra")
pytest.importorskip("safetensors", reason="needs the import extra")
KNOWN = ROOT.parent / "shared" / "multiverse"
known = pytest.mark.skipif(not KNOWN.exists(), reason="Multiverse's known answers and start states are not here")


def imported(checkpoint, spawns, out):
    assert main(["import", "--checkpoint", str(checkpoint), "--spawns", str(spawns), "--out", str(out)]) == 0
    return out


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multiverse")
    torch.save(random_checkpoint(), folder / "agent.pt")
    for number in (1, 2):
        write_spawn(folder / "spawn" / str(number), number)
    return folder


@pytest.fixture(scope="module")
def tiny(files):
    return imported(files / "agent.pt", files / "spawn", files / "tiny wörld мир")


@known
@pytest.mark.parametrize("backend", ["torch", "cpu", "numpy"])
def test_the_known_answers(tmp_path, backend):
    expected = np.load(KNOWN / "small" / "expected.npz")
    world = load_world(imported(KNOWN / "small" / "agent.pt", KNOWN / "spawn" / "1", tmp_path / "w"), backend)
    random, state = np.random.RandomState(expected["seed"]), world.start()

    def noise(*shape):
        return random.standard_normal(shape).astype(np.float32)

    def assert_close(ours, theirs, share):
        error = abs(ours.astype(int) - theirs)
        assert error.max() <= 1 and (error == 0).mean() >= share

    world.noise = lambda *_: (noise(6, 48, 64), noise(48, 48, 64))
    for levels, frame in zip(expected["levels"].tolist(), expected["frames"], strict=True):
        state = world.step(state, [Controls(go, stop, steer - 5) for go, stop, steer in (levels[3:], levels[:3])])
        assert_close(state.frame, frame, 0.995)
    if backend != "numpy":
        sharp = ImportedUpsampler(world.bundle, world.backend.name).upsample(
            frame, noise(6, 350, 530) + 4.5 * noise(6, 350, 530)
        )
        assert_close(sharp[:, ::5, ::5], expected["upsampled_every_5th"], 0.99)


@known
def test_our_full_size_is_the_published_one():
    rows = [line.split("\t") for line in (KNOWN / "tensors.tsv").read_text().splitlines()[1:]]
    assert checkpoint_shapes(FULL) == {name: tuple(map(int, shape.split("x"))) for name, shape in rows}


@known
def test_a_published_frame_takes_at_most_10_kb():
    clips = read_spawns(KNOWN / "spawn")["start.frames"]
    assert max(len(encode_frame(*pair)) for clip in clips for pair in itertools.pairwise(clip)) <= 10_000


@given(st.integers(0, 2**32), st.sampled_from([1, 9, 256]), st.integers(0, 30), st.binary(max_size=30))
def test_the_codec_is_lossless_bounded_and_safe_on_damage(seed, spread, at, damage):
    before, change = (
        np.random.default_rng(seed).integers(0, [[[[[256]]]], [[[[spread]]]]], (2, 1, 6, 48, 64))[:, 0].astype(np.uint8)
    )
    data = encode_frame(before, before + change)
    assert len(data) <= MAX_PATCH_BYTES and (decode_frame(before, data) == before + change).all()
    with contextlib.suppress(ValueError):
        assert decode_frame(before, data[:at] + damage).shape == before.shape


def test_seat_0_drives_the_second_half_and_the_new_action_replaces_the_last(files, tiny):
    world, seen = load_world(tiny, "numpy"), []
    network, world.backend = world.backend, lambda image, actions: seen.append(actions) or network(image, actions)
    for seed in (0, 1):
        state = world.step(world.start(seed), [Controls(10, 1, -5), Controls(2, 3, 4)])
        assert np.flatnonzero(seen[-1][-1]).tolist() == [2, 11 + 3, 22 + 9, 33 + 10, 44 + 1, 55 + 0]
        assert (seen[-1][:-1] == np.load(files / f"spawn/{seed + 1}/act.npy")[[0, 4, 8, 12, 16, 17, 18]]).all()
    assert state.cars == () and not state.over
    assert (world.start(2).frame == world.start(0).frame).all()
    assert (
        world.step(world.start(2), [Controls()] * 2).frame != world.step(world.start(0), [Controls()] * 2).frame
    ).any()


def test_the_tensorrt_export_is_close_in_fp16_and_builds_for_the_rtx_20_series(tiny):
    """That series is the one that lacks operators. tests/labs/engines.py builds for all."""
    trt, world = pytest.importorskip("tensorrt_rtx", reason="needs the tensorrt extra"), load_world(tiny, "cpu")
    model, inputs = program_of(world.bundle).onnx("tensorrt"), world.network_inputs(world.start())
    assert abs(OnnxBackend(model, tiny, optimised=False)(*inputs) - world.backend(*inputs)).max() < 0.03
    for file in world.bundle.files:
        model = MultiverseProgram(world.bundle, file).onnx("tensorrt")
        assert len(build_engine(trt, model, tiny, TARGETS["RTX 20"])) > 100_000


def test_unlike_back_ends_race_in_follow_mode_and_the_replay_plays_on_a_third(launch, tiny):
    host = launch("host", *HOST, "--world", tiny, "--ticks", 90, "--backend", "cpu", "--driver", "random")
    guest = launch("guest", *host.join_flags(), "--headless", "--backend", "torch", "--driver", "random")
    reports = assert_agree(host, guest, flags=("--world", tiny, "--backend", "numpy"))
    assert [(r["follow_mode"], r["desyncs"], r["winner"]) for r in reports] == [(True, 0, None)] * 2
    assert "Follow mode" in host.out and "Follow mode" in guest.out and "a free drive" in guest.out
    replay, world = read_replay(guest.replay), load_world(tiny, "cpu")
    state = world.start(replay.terms.seed)
    for tick in range(1, 91):
        state = world.step(state, [Controls.from_bytes(data) for data in replay.inputs(tick)])
    assert f"{world.checksum(state):016x}" == reports[1]["checksum"]


def test_like_back_ends_exchange_inputs_only(launch, tiny):
    host = launch("host", *HOST, "--world", tiny, "--ticks", 45, "--corrupt-at", 20)
    reports = assert_agree(host, launch("guest", *host.join_flags(), "--headless"), flags=("--world", tiny))
    assert (reports[0]["follow_mode"], reports[0]["repairs"]) == (False, 1) and reports[0]["bytes_sent"] < 60_000


class RunsCode:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return os.mkdir, (str(self.marker),)


BLOCK = "denoiser.inner_model.unet.d_blocks.1.resblocks.0."


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d, folder: d.update(x=RunsCode(folder / "ran")), "holds code"),
        (lambda d, _: d.pop(BLOCK + "conv1.bias"), f"lacks the tensor {BLOCK}conv1.bias"),
        (lambda d, _: d.pop(BLOCK + "attn.qkv_proj.weight"), f"lacks the tensor {BLOCK}attn.qkv_proj.weight"),
        (
            lambda d, _: d.pop("upsampler.inner_model.conv_in.weight"),
            "lacks the tensor upsampler.inner_model.conv_in.weight",
        ),
        (
            lambda d, _: d.update({BLOCK + "conv2.weight": torch.zeros(64, 63, 3, 3)}),
            f"wrong shape at or just before {BLOCK}conv2",
        ),
        (lambda d, _: d[BLOCK + "conv2.bias"].fill_(float("nan")), "not finite"),
        (lambda d, _: d.update({BLOCK + "conv3.bias": torch.zeros(1)}), "has no place for"),
        (lambda d, _: d.clear(), "not a Multiverse checkpoint"),
    ],
)
def test_a_bad_checkpoint_is_named_and_leaves_nothing(run, files, tmp_path, change, cause):
    change(tensors := random_checkpoint(), tmp_path)
    torch.save(tensors, tmp_path / "bad.pt")
    status, _, err = run(
        "import", "--checkpoint", tmp_path / "bad.pt", "--spawns", files / "spawn", "--out", tmp_path / "w"
    )
    assert (status, err.count("\n")) == (1, 1) and "bad.pt" in err and cause in err
    assert [path.name for path in tmp_path.iterdir()] == ["bad.pt"]


@pytest.mark.parametrize(
    ("share", "cause"), [(0, "is empty"), (0.001, "cut short"), (0.5, "cut short"), (0.9999, "cut short")]
)
def test_a_checkpoint_that_is_cut_short_is_named(run, files, tmp_path, share, cause):
    data = (files / "agent.pt").read_bytes()
    (tmp_path / "cut.pt").write_bytes(data[: int(len(data) * share)])
    status, _, err = run("import", "--checkpoint", tmp_path / "cut.pt", "--spawns", files / "spawn")
    assert status == 1 and "cut.pt" in err and cause in err and not list((tmp_path / "home" / "worlds").iterdir())


@given(st.sampled_from(["act.npy", "low_res.npy"]), st.integers(0, 200), st.binary(max_size=8), st.booleans())
def test_a_damaged_start_state_is_named_or_still_sound(tmp_path_factory, name, at, damage, cut):
    path = write_spawn(tmp_path_factory.mktemp("spawn") / "1") / name
    data = path.read_bytes()
    path.write_bytes(data[:at] + damage + (b"" if cut else data[at + len(damage) :]))
    try:
        starts = read_spawns(path.parent)
        assert starts["start.frames"].shape == (1, 20, 6, 48, 64) and abs(starts["start.controls"]).max() <= 10
    except MultiverseError as error:
        assert name in str(error)
    path.unlink()


def test_a_world_is_never_replaced_and_its_damaged_weights_are_named(run, files, tiny, tmp_path):
    status, _, err = run("import", "--checkpoint", files / "agent.pt", "--spawns", files / "spawn", "--out", tiny)
    assert status == 1 and "already exists" in err
    again = imported(files / "agent.pt", files / "spawn", tmp_path / "again")
    assert load_world(again).bundle.identity == load_world(tiny).bundle.identity
    os.truncate(again / "denoiser.safetensors", 1000)
    with pytest.raises(MultiverseError, match=r"denoiser\.safetensors is damaged"):
        load_world(again)


def test_import_downloads_from_a_local_server(run, files, tiny, tmp_path, monkeypatch):
    import huggingface_hub.constants

    from multiverse_p2p.lab.importer import download

    names = [f"{number}/{name}" for number in (1, 2) for name in ("act.npy", "low_res.npy")]
    served = {f"/spawn/{name}": (files / "spawn" / name).read_bytes() for name in names}
    hashes = {name: hashlib.sha256(served[f"/spawn/{name}"]).hexdigest() for name in names}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            data = served.get(self.path, b"")
            self.send_response(200 if data else 404)
            headers = {
                "Content-Length": len(data),
                "ETag": f'"{hashlib.sha256(data).hexdigest()}"',
                "X-Repo-Commit": "a" * 40,
            }
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(served.get(self.path, b""))

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        for name, value in {"HUB": base, "SPAWNS_URL": f"{base}/spawn", "SPAWN_HASHES": hashes}.items():
            monkeypatch.setattr(download, name, value)
        monkeypatch.setenv("MULTIVERSE_P2P_CACHE", str(files / "agent.pt" / "no folder can be made here"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        whole, served["/spawn/2/act.npy"] = served["/spawn/2/act.npy"], b"a login page"
        failures = [run("import")]
        served["/spawn/2/act.npy"] = whole
        failures.append(run("import"))
        served["/Enigma-AI/multiverse/resolve/main/agent.pt"] = (files / "agent.pt").read_bytes()
        served[f"/Enigma-AI/multiverse/resolve/{'a' * 40}/agent.pt"] = (files / "agent.pt").read_bytes()
        status, out, _ = run("import")
        server.shutdown()
    assert [failure[0] for failure in failures] == [1, 1] and status == 0 and "--world multiverse" in out
    assert "not the published file" in failures[0][2] and "cannot download agent.pt" in failures[1][2]
    assert load_world("multiverse").bundle.identity == json.loads((tiny / "world.json").read_text())["identity"]


def test_an_imported_world_is_an_environment_too(tiny):
    api = pytest.importorskip("pettingzoo.test", reason="needs the agents extra")
    from multiverse_p2p.agents import parallel_env

    api.parallel_api_test(parallel_env(tiny, max_cycles=5), num_cycles=10)
