"""`train`: start or resume a run, and export its world."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ..errors import MultiverseError
from ..files import check_writable
from ..training.checkpoint import load_checkpoint
from ..training.export import export
from ..training.picture import PictureTrainer
from ..training.presets import PRESETS
from ..training.run import episodes_for, train
from ..world.bundle import DEFAULT_WORLD, MANIFEST


def run(args: Namespace, report: dict[str, Any]) -> None:
    torch.set_num_threads(args.threads)
    preset = args.preset or DEFAULT_WORLD
    folder = args.run or Path("runs", preset)
    checkpoint, out = folder / "checkpoint.npz", args.out or folder / "world"
    if args.out and (out / MANIFEST).exists():
        raise MultiverseError(f"{out} already holds a world, which its replays need; choose another --out")
    check_writable(checkpoint, "the checkpoint")
    check_writable(out / MANIFEST, "the world")
    if checkpoint.exists() or args.start:
        source = checkpoint if checkpoint.exists() else args.start
        picture, dynamics = load_checkpoint(source)
        print(f"Going on from {source}, at denoiser step {picture.step}", flush=True)
    else:
        picture, dynamics = PictureTrainer(PRESETS[preset]), {}
    if args.steps:
        if args.steps < picture.step:
            raise MultiverseError(f"--steps {args.steps} is fewer than the {picture.step} already done")
        picture.recipe = replace(picture.recipe, steps=args.steps)
    try:
        train(picture, dynamics, episodes_for(picture, args.data or Path("data", preset)), checkpoint)
    except KeyboardInterrupt:
        raise MultiverseError(f"training was interrupted; the same command resumes it from {folder}") from None
    print(f"The world {export(picture, dynamics, out).identity} is in {out}; race it with --world {out}")
