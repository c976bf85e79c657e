"""A guided world's whole training run. It can be stopped and resumed, though the dynamics then start again.

1. The atlas is fitted alone, as layers of colour and opacity, which is far cheaper than going through the U-Net. Two
   frames in five are posed, since driving rarely shows some sides of a car.
2. The U-Net and the atlas train together, under Muon, on 256 rollouts that feed on the model's own frames for 1, then
   4, 16 and 64 ticks. Four in five start from pure noise, as play does. The rival's box weighs up to four times as
   much, since a whole-frame loss hides a smeared car, and the barriers weigh double.
3. For the last quarter, activations and the guide are rounded as the engine rounds them. The weights go onto their 64
   levels a layer at a time, with GPTQ's error feedback, and are held there while the rest adapts. Training through
   rounded weights instead leaves them flipping between levels, which costs about 2 dB.
4. Dynamics. Half of the examples are staged accidents. In three of four rounds the drivers race in the model itself,
   and the reference physics labels where it ends up.
5. Export. The model draws its own first frames, and the NumPy reference makes the signature.
6. The detail map is fitted to sharp frames of posed cars, one ray a pixel.
7. The upsampler trains on the integer world's own frames, to learn its faults, and again if the denoiser trains on.
"""

from functools import partial
from pathlib import Path

import numpy as np

from ....system.errors import MultiverseError
from ....system.files import read_npz_file
from ....system.fixed import Array
from ....worlds.bundle import CIRCUIT_WORLD, Bundle, find_world, load_bundle
from ....worlds.circuit.camera import FRAME_SHAPE
from ....worlds.circuit.painter import UPSAMPLER
from ....worlds.circuit.world import GuidedWorld
from ....worlds.loading import program_of, proven
from ...training.progress import follow
from ..reference.dataset import Episode, complete_dataset, read_dataset
from .checkpoint import save_checkpoint
from .dynamics import fit_dynamics
from .export import guided_bundle, save_guided
from .picture import PictureTrainer
from .upsampler import UpsamplerTrainer


def _episodes_for(picture: PictureTrainer, folder: Path) -> list[Episode]:
    """The data set in `folder`, or the recipe's own if there is none yet."""
    recipe = picture.recipe
    complete_dataset(folder, recipe.seed, recipe.episodes, recipe.episode_ticks)
    episodes = read_dataset(folder)
    if (shape := episodes[0].frames.shape[1:]) != FRAME_SHAPE:
        raise MultiverseError(f"{folder} has frames of {shape}; training needs {FRAME_SHAPE}, which is --scale 1")
    return episodes


def _shipped_upsampler_for(bundle: Bundle) -> dict[str, Array] | None:
    """It still fits a world whose picture is the shipped one's, whatever its dynamics."""
    shipped = load_bundle(find_world(CIRCUIT_WORLD))
    names = [name for name in shipped.tensors if not name.startswith(("dynamics.", "start."))]
    if all(name in bundle.tensors and np.array_equal(bundle.tensors[name], shipped.tensors[name]) for name in names):
        return read_npz_file(shipped.checked_path(UPSAMPLER))
    return None


def train(
    picture: PictureTrainer, dynamics: dict[str, Array], data: Path, checkpoint: Path, out: Path, save_every_s: float
) -> Bundle:
    """Finish whichever stages are unfinished, and export the world."""
    recipe, save = picture.recipe, partial(save_checkpoint, checkpoint, picture, dynamics)
    upsampler = UpsamplerTrainer(recipe)
    its_checkpoint = checkpoint.with_name("upsampler.checkpoint.npz")
    if its_checkpoint.exists():
        upsampler.load(its_checkpoint)
    if picture.step < recipe.steps:
        episodes = _episodes_for(picture, data)
        if upsampler.step:  # it has learnt the faults of a world that is about to change
            upsampler.step = 0
            upsampler.save(its_checkpoint)
        follow(picture.fit_atlas(episodes), "atlas", picture.atlas_frames, recipe.atlas_frames, save, save_every_s)
        follow(picture.fit_denoiser(episodes), "denoiser", picture.step, recipe.steps, save, save_every_s)
    if not dynamics:
        dynamics |= fit_dynamics(recipe)
    save()
    bundle = guided_bundle(picture, dynamics)
    if not upsampler.step and (shipped := _shipped_upsampler_for(bundle)):
        save_guided(bundle, shipped, out, recipe)
        return bundle

    save = partial(upsampler.save, its_checkpoint)
    world = proven(bundle, program_of(bundle), "cpu", GuidedWorld.load_kernels(patient=True))
    assert isinstance(world, GuidedWorld)
    follow(upsampler.fit_map(), "detail map", upsampler.frames, recipe.detail_frames, save, save_every_s)
    follow(upsampler.fit_network(world), "upsampler", upsampler.step, recipe.upsampler_steps, save, save_every_s)
    save_guided(bundle, upsampler.tensors(), out, recipe)
    return bundle
