"""The commands and their flags."""

from pathlib import Path

from ...lab.circuit.training.presets import DEFAULT_FOOTAGE_PRESET, PRESETS, Recipe
from ...worlds.bundle import DEFAULT_WORLD
from .common import Parser, add_world, file_path, seconds, video_path, whole

COMMANDS = {
    "verify": "run a replay again and compare its checksums",
    "export": "make an .mp4 or a .gif of a replay",
    "doctor": "check the back ends and gamepads",
    "bench": "time the step and its parts",
    "evaluate": "score a world against the reference racer",
    "dataset": "record the reference racer",
    "train": "train a world",
    "import": "make a world of Enigma Labs' Multiverse model",
}


def command_parser(command: str) -> Parser:
    parser = Parser(f"multiverse-p2p {command}", description=COMMANDS[command], allow_abbrev=False)
    add = parser.add_argument
    if command in ("verify", "bench", "evaluate", "doctor", "export"):
        add_world(parser)
    if command == "verify":
        add("file", type=file_path)
    elif command == "export":
        add("file", type=file_path)
        add("video", type=video_path, help="ends in .mp4 or .gif")
        add("--seat", choices=("0", "1", "both"), default="0", help="whose view; default: %(default)s")
        add("--from", type=seconds, default=0, dest="start", metavar="SECONDS")
        add("--to", type=seconds, dest="end", metavar="SECONDS")
        add("--height", type=whole(48, 2160), metavar="PIXELS", help="default: 576 for .mp4, 288 for .gif")
        add("--no-hud", action="store_true", help="the picture alone")
        add("--plain", action="store_true", help="bicubic in place of the upsampler")
        add("--overwrite", action="store_true", help="replace the video if it exists")
    elif command == "doctor":
        add("--gpu", action="store_true", help="run every GPU check, and print a block for a bug report")
    elif command == "import":
        add("--checkpoint", type=file_path, metavar="FILE", help="agent.pt; default: download it")
        add("--spawns", type=file_path, metavar="FOLDER", help="start states; default: download them")
        add("--out", type=file_path, metavar="FOLDER", help="default: worlds/multiverse in your data folder")
    elif command == "bench":
        add("--ticks", type=whole(1), metavar="N", help="ticks to time; default: 1200, or 3 in an imported world")
    elif command == "evaluate":
        add("--seed", type=whole(0), default=2026, metavar="N", help="default: %(default)s")
        add("--quick", action="store_true", help="shorter runs, a tenth of the time")
    elif command == "dataset":
        recipe = Recipe()
        add("--out", type=file_path, default=Path("data", DEFAULT_WORLD), metavar="FOLDER", help="default: %(default)s")
        add("--seed", type=whole(0), default=recipe.seed, metavar="N")
        add("--episodes", type=whole(1), default=recipe.episodes, metavar="N", help="default: %(default)s")
        add("--ticks", type=whole(2), default=recipe.episode_ticks, metavar="N", help="in each; default: %(default)s")
        add("--scale", type=whole(1, 16), default=1, metavar="N", help="frames of 48N x 64N")
        add("--hdf5", action="store_true", help="write Multiverse's layout, which has frames and controls only")
    elif command == "train":
        add("--preset", choices=PRESETS, help=f"default: {DEFAULT_FOOTAGE_PRESET} with --data, else {DEFAULT_WORLD}")
        add(
            "--run",
            type=file_path,
            metavar="FOLDER",
            help="holds the checkpoint, and resumes from it; default: in runs/",
        )
        add("--data", type=file_path, metavar="FOLDER", help="footage: .hdf5 files, or a data set of ours")
        add("--out", type=file_path, metavar="FOLDER", help="where the world goes; default: RUN/world")
        add("--from", type=file_path, dest="start", metavar="CHECKPOINT", help="begin a new run from these weights")
        add("--steps", type=whole(1), metavar="N", help="denoiser steps in all, in place of the preset's")
        add("--batch", type=whole(1, 65536), metavar="N", help="examples a step, over all processes")
        add("--save-every", type=whole(0), default=240, metavar="SECONDS", help="default: %(default)s")
        add("--threads", type=whole(1, 256), default=1, metavar="N", help="default: %(default)s")
    return parser
