"""What the tour's U-Net and its past latents are worth, against models that are trained to do without them.

    python launcher.py dataset --world tour
    python tests/labs/baselines.py pixel data/tour
    python tests/labs/baselines.py past data/tour

`pixel` trains an MLP on one pixel's inputs. `past` fine-tunes the checkpoint twice, for as many steps with its past
latents as without. Every model is scored on the races that `evaluate` scores.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))

import numpy as np  # noqa: E402
import torch  # noqa: E402
from tqdm import tqdm  # noqa: E402

from multiverse_p2p import load_world  # noqa: E402
from multiverse_p2p.cli.tables import print_table  # noqa: E402
from multiverse_p2p.lab.tour.dataset import clip_paths  # noqa: E402
from multiverse_p2p.lab.tour.evaluation.runs import Score, survey  # noqa: E402
from multiverse_p2p.lab.tour.training.checkpoint import load_checkpoint  # noqa: E402
from multiverse_p2p.lab.tour.training.export import export  # noqa: E402
from multiverse_p2p.lab.tour.training.one_pixel import fit_one_pixel  # noqa: E402
from multiverse_p2p.lab.tour.training.streams import Streams  # noqa: E402

SEED = 2026


def pixel(args):
    world = load_world(args.world, "cpu")
    model = fit_one_pixel(world.sampler, clip_paths(args.data), args.steps or 10_000)
    scores = {"the world": Score(), "an MLP on one pixel's inputs": Score()}
    ours, theirs = scores.values()
    for _, shot in survey(world, SEED, 1):
        ours.add(shot, world.decoder(shot.latent))
        theirs.add(shot, model.picture(world.sampler, shot.moment, shot.seat))
    return scores


def fine_tuned(args, with_past, folder):
    """It runs the last three tenths of a schedule: floats, then rounding, then the grid."""
    steps = args.steps or 1500
    trainer, dynamics = load_checkpoint(args.checkpoint)
    trainer.recipe = replace(
        trainer.recipe, steps=steps * 10 // 3, past=with_past, rounding_from=0.9, fixing=(0.91, 0.97)
    )
    trainer.step = trainer.recipe.steps - steps
    streams = Streams(clip_paths(args.data), trainer.recipe.streams, np.random.default_rng(0))
    for _ in tqdm(trainer.fit(streams), "fine-tuning", steps, mininterval=2):
        pass
    export(trainer, dynamics, folder)
    return load_world(folder, "cpu")


def past(args):
    scores = {"with past latents": Score(), "with none": Score()}
    for with_past, score in zip((True, False), scores.values(), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            world = fine_tuned(args, with_past, Path(folder))
            for _, shot in survey(world, SEED, 1, forgetful=not with_past):
                score.add(shot, world.decoder(shot.latent))
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trial", choices=("pixel", "past"))
    parser.add_argument("data", type=Path)
    parser.add_argument("--world", default="tour")
    parser.add_argument("--checkpoint", type=Path, default=ROOT / "weights" / "tour.checkpoint.npz")
    parser.add_argument("--steps", type=int)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    scores = {"pixel": pixel, "past": past}[args.trial](args)
    print_table("dB against the reference renderer", {name: score.decibels() for name, score in scores.items()})
