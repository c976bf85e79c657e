"""The reference racer, data sets, and a miniature of the whole training run."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from processes import ROOT

from multiverse_p2p import Controls, MultiverseError, load_world
from multiverse_p2p.cli import main
from multiverse_p2p.lab.circuit.reference import physics
from multiverse_p2p.lab.circuit.reference.circuit import BARRIER_M, KERB_M, circuit
from multiverse_p2p.lab.circuit.reference.dataset import read_dataset, write_dataset
from multiverse_p2p.lab.circuit.reference.drivers import drive
from multiverse_p2p.lab.circuit.reference.render import render, rival_box
from multiverse_p2p.system.fixed import to_float
from multiverse_p2p.worlds.bundle import load_bundle
from multiverse_p2p.worlds.circuit.sampler import action_indices


def needs_torch():
    return pytest.importorskip("torch", reason="training needs the train extra")


def test_the_drivers_do_what_players_do_and_the_barriers_hold():
    cars = drive(1, 100, 300).cars
    index, left = circuit().locate(cars[..., 0], cars[..., 1])
    along = (cars[..., 3:5] * circuit().tangents[index]).sum(-1)
    gap = np.hypot(*(cars[:, :, 0, :2] - cars[:, :, 1, :2]).T)
    seen = {
        "grass": abs(left) > KERB_M,
        "wall": abs(left) > 9.5,
        "contact": gap < 2.5,
        "wrong way": along < -5,
        "rest": abs(along) < 0.1,
    }
    assert {name for name, happens in seen.items() if happens.mean() < 0.003} == set()
    assert abs(left).max() < BARRIER_M


def test_a_larger_render_is_the_same_picture_and_the_box_holds_the_rival():
    cars, brakes = physics.placed(np.array([40, 55]), np.array([-2.0, 2.0])), np.zeros(2)
    small, large = render(cars, brakes), render(cars, brakes, 192, 256, 1)
    assert abs(large.reshape(6, 48, 4, 64, 4).mean((2, 4)) - small).max() <= 1
    alone = render(physics.placed(np.array([40, 0]), np.array([-2.0, 2.0])), brakes)
    changed = abs(small[:3].astype(int) - alone[:3]).max(0) > 30
    assert changed[rival_box(cars, 0)].sum() >= 0.95 * changed.sum() > 20
    assert rival_box(cars, 1) is None


def test_a_data_set_is_aligned_resumes_and_is_never_replaced(tmp_path):
    write_dataset(tmp_path, 7, 0, 6)  # as an attempt that failed before its first shard leaves it
    assert main(["dataset", "--out", str(tmp_path), "--episodes", "2", "--ticks", "6"]) == 0
    controls, cars, frames = (np.array(part) for part in vars(read_dataset(tmp_path)[1]).values())
    assert np.allclose(physics.advance(cars[:-1], controls[1:, :, :3]), cars[1:])
    assert (render(cars[5], controls[5, :, 1]) == frames[5]).all()
    (tmp_path / "00000.frames.npy").unlink()
    with pytest.raises(MultiverseError, match=r"00000\.frames\.npy is missing"):
        read_dataset(tmp_path)
    write_dataset(tmp_path, 0, 2, 6)
    assert (read_dataset(tmp_path)[1].frames == frames).all()
    with pytest.raises(MultiverseError, match="different data set"):
        write_dataset(tmp_path, 1, 2, 6)


def test_training_resumes_after_an_interruption_and_exports_an_exact_world(tmp_path, monkeypatch, capsys):
    needs_torch()
    from multiverse_p2p.lab.circuit.training.picture import PictureTrainer

    monkeypatch.chdir(tmp_path)
    learn, steps = PictureTrainer._learn, []

    def interrupted(self, *arguments):
        steps.append(self.step)
        if len(steps) == 6:
            raise KeyboardInterrupt
        return learn(self, *arguments)

    monkeypatch.setattr(PictureTrainer, "_learn", interrupted)
    assert main(["train", "--preset", "smoke"]) == 1
    assert "resumes" in capsys.readouterr().err
    assert main(["train", "--preset", "smoke"]) == 0
    assert steps == [*range(6), *range(5, 16)]
    first = load_world("runs/smoke/world", "cpu").bundle
    assert first.identity != load_world().bundle.identity
    assert main(["pack", "runs/smoke/world"]) == 0
    assert main(["train", "--preset", "smoke", "--out", "runs/smoke/world"]) == 1

    # Training on keeps the earlier world for its replays, and fits the upsampler to the new one.
    assert main(["train", "--preset", "smoke", "--steps", "17"]) == 0
    earlier, newer = (load_bundle(Path("runs/smoke", name)) for name in ("world-earlier", "world"))
    assert (earlier.identity, earlier.files) == (first.identity, first.files)
    assert newer.identity != first.identity and newer.files != first.files


def test_a_checkpoint_loses_its_dynamics_when_the_physics_is_edited(monkeypatch, capsys):
    needs_torch()
    from multiverse_p2p.lab.circuit.training.checkpoint import load_checkpoint

    monkeypatch.setattr("multiverse_p2p.lab.circuit.reference.physics._AXLE_M", 1.2)
    assert load_checkpoint(ROOT / "weights" / "circuit.checkpoint.npz")[1] == {}
    assert "fitted again" in capsys.readouterr().out


def test_the_float_checkpoint_computes_what_the_shipped_world_does(world):
    torch = needs_torch()
    from multiverse_p2p.lab.circuit.training.checkpoint import load_checkpoint

    picture, dynamics = load_checkpoint(ROOT / "weights" / "circuit.checkpoint.npz")
    assert all((world.bundle.tensors[name] == tensor).all() for name, tensor in dynamics.items()) and dynamics
    before = replace(world.start(), tick=9)
    after = world.step(before, (Controls(10, 0, 2), Controls(0, 10)))
    guide = picture.atlas.sample(picture._taps(to_float(after.poses)), rounding=True).reshape(1, 48, 64, -1)
    assert (guide[0] * 64 + 128 == world.guide(after.poses)[..., :48]).all()
    noisy, context = world.sampler.noise(0, 10) / 32 * 80, world.context(before) / 128 - 1
    inputs = [torch.tensor(x, dtype=torch.float32) for x in (guide, noisy[None], context[None])]
    guide, noisy, context = inputs
    others = torch.tensor(action_indices(after.controls))[None], torch.zeros(1, dtype=torch.long)
    planes = world.guide(after.poses)
    world.sampler.frame(world.backend, planes, world.context(before), after.controls, world.sampler.noise(0, 10))
    planes = torch.tensor(planes).permute(2, 0, 1)[None] / 64 - 2
    assert abs(picture.denoiser.planes(guide, noisy, *others) - planes).max() <= 1 / 64
    # One input that is rounded the other way changes the grain everywhere, so from here both get the same.
    picture.denoiser.planes = lambda *_: planes
    denoised = picture.denoiser(guide, noisy, context, *others)[0].detach().numpy()
    assert abs((denoised * 128 + 128).clip(0, 255) - after.frame).max() < 0.6
