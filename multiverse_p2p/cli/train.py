"""`train`: start or resume a run, and export its world."""

import filecmp
import os
import shutil
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..lab.circuit.training.presets import DEFAULT_FOOTAGE_PRESET, FramesRecipe, Recipe
from ..lab.presets import PRESETS
from ..lab.tour.training.recipe import TourRecipe
from ..system.errors import MultiverseError, UsageError
from ..system.files import check_writable, partial_beside, real_path
from ..system.shell import quoted
from ..worlds.bundle import CIRCUIT_WORLD, MANIFEST, Bundle
from .outputs import make_room
from .tables import print_table

R = TypeVar("R", Recipe, FramesRecipe, TourRecipe)


def _with_flags(recipe: R, args: Namespace, source: Path | None, done: int) -> R:
    if source:
        print(f"Going on from {source}, at denoiser step {done}", flush=True)
    if args.steps and args.steps < done:
        raise MultiverseError(f"--steps {args.steps} is fewer than the {done} already done")
    return replace(recipe, steps=args.steps or recipe.steps, batch=args.batch or recipe.batch)


def _train_guided(args: Namespace, recipe: Recipe, source: Path | None, checkpoint: Path, out: Path) -> Bundle:
    from ..lab.circuit.training.checkpoint import load_checkpoint
    from ..lab.circuit.training.picture import PictureTrainer
    from ..lab.circuit.training.run import train

    picture, dynamics = load_checkpoint(source) if source else (PictureTrainer(recipe), {})
    picture.recipe = _with_flags(picture.recipe, args, source, picture.step)
    if picture.recipe.batch > picture.recipe.streams:
        raise MultiverseError(f"--batch can be {picture.recipe.streams} at most with this preset")
    if args.refit_dynamics:
        dynamics = {}
    return train(picture, dynamics, args.data or Path("data", args.preset), checkpoint, out, args.save_every)


def _train_tour(args: Namespace, recipe: TourRecipe, source: Path | None, checkpoint: Path, out: Path) -> Bundle:
    from ..lab.tour.training.checkpoint import load_checkpoint
    from ..lab.tour.training.run import train
    from ..lab.tour.training.trainer import PictureTrainer

    trainer, dynamics = load_checkpoint(source) if source else (PictureTrainer(recipe), {})
    trainer.recipe = _with_flags(trainer.recipe, args, source, trainer.step)
    if args.refit_dynamics:
        dynamics = {}
    return train(trainer, dynamics, args.data or Path("data", args.preset), checkpoint, out, args.save_every)


def _train_frames_only(
    args: Namespace, recipe: FramesRecipe, source: Path | None, checkpoint: Path, out: Path
) -> Bundle | None:
    from ..lab.footage.run import train_frames
    from ..lab.footage.trainer import FramesTrainer, process_group

    trainer = FramesTrainer.load(source) if source else FramesTrainer(recipe)
    trainer.recipe = _with_flags(trainer.recipe, args, source, trainer.step)
    with process_group() as device:
        result = train_frames(trainer, args.data, checkpoint, out, device, args.save_every)
    if result is None:  # of several processes, only the first exports
        return None
    footage = "held-out footage" if result.held_out else "the clip that it trained on"
    print_table(f"How long the world follows {footage}, in dB", result.scores)
    if not result.held_out:
        print("\nNothing was held out, so these scores flatter it. A second clip would give true ones.")
    print(f"\nThe loss curve and sample rollouts are in {checkpoint.parent}")
    return result.bundle


def _move_in(fresh: Path, out: Path) -> None:
    """Another world that is there steps aside whole, since its replays need it."""
    if (out / MANIFEST).exists() and not filecmp.cmp(fresh / MANIFEST, out / MANIFEST, shallow=False):
        make_room(out)
    out.mkdir(exist_ok=True)
    for file in sorted(fresh.iterdir(), key=lambda file: file.name == MANIFEST):  # it is a world once it has that
        target = out / file.name
        if not (target.exists() and filecmp.cmp(file, target, shallow=False)):
            make_room(target)
            shutil.move(file, target)


def run(args: Namespace, report: dict[str, Any]) -> None:
    torch.set_num_threads(args.threads)
    args.preset = args.preset or (DEFAULT_FOOTAGE_PRESET if args.data else CIRCUIT_WORLD)
    recipe = PRESETS[args.preset]
    run_name = args.preset
    if isinstance(recipe, FramesRecipe):
        if args.refit_dynamics:
            raise UsageError("--refit-dynamics needs a world with cars, and a frames-only world has none")
        run_name = f"{real_path(args.data).name}-{args.preset}"  # so that other footage does not resume this run
    elif int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise MultiverseError("torchrun spreads only the training of a frames-only world; give --data")
    folder = args.run or Path("runs", run_name)
    checkpoint = folder / "checkpoint.npz"
    out = args.out or folder / "world"
    if args.out and (out / MANIFEST).exists():
        raise MultiverseError(f"{out} already holds a world, which its replays need; choose another --out")
    # The trial makes an empty file for a moment, which another of torchrun's processes must not take for a checkpoint.
    check_writable(checkpoint if checkpoint.exists() else folder / "checkpoint.probe", "the checkpoint")
    if out.exists() and not out.is_dir():
        raise MultiverseError(f"{out} is a file, and a world is a folder; choose another --out")
    check_writable(real_path(out).parent / "world.probe", "the world")
    source = checkpoint if checkpoint.exists() else args.start
    if args.start and source != args.start:
        print(f"{folder} has a checkpoint already, so --from is not read; another --run would begin from it")
    torch.set_flush_denormal(True)
    try:
        with partial_beside(real_path(out)) as fresh:
            if isinstance(recipe, FramesRecipe):
                bundle = _train_frames_only(args, recipe, source, checkpoint, fresh)
            elif isinstance(recipe, TourRecipe):
                bundle = _train_tour(args, recipe, source, checkpoint, fresh)
            else:
                bundle = _train_guided(args, recipe, source, checkpoint, fresh)
            if bundle:
                _move_in(fresh, out)
    except KeyboardInterrupt:
        raise MultiverseError(f"training was interrupted; the same command resumes it from {folder}") from None
    finally:
        torch.set_flush_denormal(False)
    if bundle:
        print(f"The world {bundle.identity} is in {out}; race it with --world {quoted(out)}")
