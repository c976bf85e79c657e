import numpy as np
import pytest
from processes import ROOT

from multiverse_p2p import Controls, load_world
from multiverse_p2p.worlds.conditions import Conditions
from multiverse_p2p.worlds.tour.embedding import FIRST_MIRRORED, LEARNED_CHANNELS
from multiverse_p2p.worlds.tour.sampler import PLANES, moment_of
from multiverse_p2p.worlds.tour.white_box import white_box

torch = pytest.importorskip("torch")

from multiverse_p2p.lab.tour.driving import forces  # noqa: E402
from multiverse_p2p.lab.tour.driving.situations import LESSONS  # noqa: E402
from multiverse_p2p.lab.tour.training import run as training  # noqa: E402
from multiverse_p2p.lab.tour.training.checkpoint import load_checkpoint  # noqa: E402
from multiverse_p2p.lab.training.diffusion.networks import denoiser, from_bytes, from_cells, to_bytes  # noqa: E402

CHECKPOINT = ROOT / "weights" / "tour.checkpoint.npz"


@torch.no_grad()
def test_the_shipped_checkpoint_is_the_shipped_world(tour):
    trainer, dynamics = load_checkpoint(CHECKPOINT)
    model = trainer.model
    assert dynamics and all((tour.bundle.tensors[name] == tensor).all() for name, tensor in dynamics.items())
    state = tour.start(conditions=Conditions("rain", "dusk"))
    for _ in range(60):
        state = tour.predict(state, [Controls(10, 0, 1)] * 2, Conditions("fog", "night"))
    planes, context = tour.network_inputs(state)

    moment = moment_of(state.field)
    (learned,) = model.tables([white_box(moment.traffic, 1)], moment.sky)
    gap = abs((128 * learned + 128).clamp(0, 255).numpy() - planes[1, ..., :LEARNED_CHANNELS])
    assert gap.mean() < 0.8
    assert gap[..., :FIRST_MIRRORED].max() < 4  # the engine holds the mirror in range a row at a time

    latents = tour.backend(planes, context)
    assert (to_bytes(model.unet(from_bytes(planes), from_bytes(context))) == latents).all()
    picture = from_cells(model.decoder(from_bytes(latents)))[:1].clamp(0, 1)
    assert abs(255 * picture[0].numpy() - tour.decoder(latents[0])).max() < 0.6
    padded = torch.nn.functional.pad(picture.permute(0, 3, 1, 2), (2,) * 4, "replicate")
    sharp = from_cells(model.sharpener(padded))[0].clamp(0, 1)
    assert abs(255 * sharp.numpy() - tour.decoder(latents[0], sharp=True)).max() < 0.6


@torch.no_grad()
def test_balancing_the_channels_leaves_the_output_alone(tour):
    torch.manual_seed(0)
    unet = denoiser(PLANES)
    inputs = [from_bytes(array) for array in tour.network_inputs(tour.start())]
    before, stem = unet(*inputs), unet.convs["stem"].weight.clone()
    unet.balance_channels(*inputs)
    assert not torch.allclose(unet.convs["stem"].weight, stem)
    assert torch.allclose(unet(*inputs), before, atol=1e-4)


def test_a_data_set_trains_into_a_world_that_races_and_the_run_goes_on(run, tmp_path):
    data = tmp_path / "data"
    assert run("dataset", "--world", "tour", "--episodes", 2, "--out", data)[0] == 0
    flags = "train", "--preset", "tour-smoke", "--data", data, "--run", tmp_path / "run"
    assert run(*flags)[0] == 0
    world = load_world(tmp_path / "run" / "world", "cpu")
    assert run("pack", world.bundle.folder, "--out", tmp_path / "trained")[0] == 0
    assert np.ptp(world.step(world.start(), [Controls(10)] * 2).frame) > 0

    status, output, _ = run(*flags, "--steps", 10, "--out", tmp_path / "further")
    assert status == 0
    assert "at denoiser step 8" in output
    assert load_world(tmp_path / "further", "cpu").bundle.identity != world.bundle.identity

    (data / "clip-000001.npz").write_bytes(b"junk")
    status, _, errors = run(*flags, "--steps", 12)
    assert status == 1
    assert "clip-000001.npz" in errors


@pytest.mark.parametrize("edited", [False, True])
def test_edited_physics_is_fitted_again_with_no_data_set(run, tmp_path, monkeypatch, edited):
    def slicker(*situation):
        forward, left, spin = forces.tyres(*situation)
        return forward, 0.99 * left, spin

    if edited:
        monkeypatch.setitem(LESSONS, "tyres", LESSONS["tyres"]._replace(law=slicker))
    exported = {}
    monkeypatch.setattr(training, "fit_dynamics", lambda recipe: {"dynamics.new": np.zeros(1)})
    monkeypatch.setattr(training, "export", lambda trainer, dynamics, out: exported.update(dynamics))
    monkeypatch.chdir(tmp_path)
    status, output, _ = run("train", "--preset", "tour", "--from", CHECKPOINT)
    assert status == 0 and not (tmp_path / "data").exists()
    assert ("fitted again" in output) == ("dynamics.new" in exported) == edited
    assert "fitted again" not in run("train", "--preset", "tour", "--from", CHECKPOINT)[1]


def test_the_data_set_refuses_flags_and_folders_that_are_not_its_own(run, tmp_path):
    status, _, errors = run("dataset", "--world", "tour", "--hdf5")
    assert status == 2
    assert "--hdf5" in errors
    (tmp_path / "notes.txt").touch()
    status, _, errors = run("dataset", "--world", "tour", "--out", tmp_path)
    assert status == 1
    assert "holds other files" in errors
