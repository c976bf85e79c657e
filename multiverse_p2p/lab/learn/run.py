"""`learn`: from a folder of videos and logs to a world's folder, within a budget of time."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import xxhash
from tqdm import tqdm

from ...system.errors import MultiverseError
from ...system.files import check_new_folder, new_folder
from ...system.fixed import ONE, Array, Floats
from ...ui.video import FORMATS, write_video
from ...worlds.bundle import Bundle, layer_entries, save_bundle
from ...worlds.checking import Arrays
from ...worlds.learned.camera import BACK, CONSTANT, UP, ZOOM, Camera
from ...worlds.learned.memory.placing import ROWS
from ...worlds.learned.memory.tensors import MOST_GROUND_CELLS
from ...worlds.learned.sampler import Sampler
from ...worlds.learned.terrain import terrain_of
from ...worlds.learned.world import LearnedWorld
from ...worlds.loading import load_world, program_of, proven
from ...worlds.registry import LEARNED
from ..training.diffusion.denoising import noise_levels
from ..training.diffusion.finishing import save_decoders
from ..training.diffusion.networks import Networks
from .coverage import Coverage
from .drives import held_out
from .filming import NETWORK, SCORES, Filming
from .footage import Footage, LogHints, find_recordings, holding_out, store
from .footage.finding import LEAST_SECONDS
from .handling import advise, find_course, fit_driving, score_driving, within
from .locating import located_footage
from .memory.margins import find_margins
from .memory.packing import camera_tensors, memory_tensors
from .memory.site import Site
from .scores import check_same_track, find_delays, frame_scores, picture_figures, side_by_side
from .stages import Stages
from .terrain import fit_terrain, wheel_places
from .workspace import Budget, Workspace, shares_of

STEP_VERSION = 3
MAP, COMPARISON = "coverage.png", "comparison.mp4"
_COMPARISON_S = (1, 20)  # the least and the most
_LEAST_SCORED, _MOST_SCORED = 3, 400
# The timed stages, with each one's share of the budget and its most seconds.
_TIMED = {
    "The memory of the place": (0.55, np.inf),
    "The handling": (0.07, 360),
    "The network": (0.3, np.inf),
    "The decoders": (0.04, 240),
    "The scores": (0.04, 90),
}
_STAGES = ("The frames", "The camera", *_TIMED)


@dataclass(frozen=True)
class Request:
    footage: Path
    out: Path
    minutes: float
    threads: int
    hints: LogHints = field(default_factory=LogHints)
    earlier: LearnedWorld | None = None  # to go on from
    licence: str = "not stated"
    credit: str = ""
    least_seconds: float = LEAST_SECONDS
    lap_m: float | None = None  # the true scale, for videos with no log of poses
    held_out: tuple[str, ...] = ()  # names of videos that give the scores, in place of stretches of every video


def learned_world(name: str) -> LearnedWorld:
    world = load_world(name, "cpu")
    if not isinstance(world, LearnedWorld):
        raise MultiverseError(f"--from takes a world that `learn` made, and '{world.bundle.name}' is not one")
    return world


def _title(stage: int) -> str:
    return f"{stage + 1}/{len(_STAGES)} {_STAGES[stage]}"


def _seconds(budget: Budget, stage: int, done: float = 0.0) -> float:
    """For the rest of this stage: its part of the time that is left."""
    wishes = [min(share * budget.seconds, most_s) for share, most_s in map(_TIMED.__getitem__, _STAGES[stage:])]
    wishes[0] *= 1 - done
    return budget.left_s * wishes[0] / sum(wishes)


def _stamp(footage: Footage, request: Request) -> str:
    """It changes with any video or log that is used, and with no other file, such as a report beside them."""
    videos = [(one.name, one.video.stat().st_size, one.given_offset_s) for one in footage.recordings]
    logs = [xxhash.xxh64_hexdigest(np.c_[one.times, one.poses, one.controls].tobytes()) for one in footage.drives]
    controls = [np.array([*one.controls.values.values()]) for one in footage.recordings if one.controls]
    logs += [xxhash.xxh64_hexdigest(values.tobytes()) for values in controls]
    scale = [request.lap_m] if request.lap_m else []
    held = [one.name for one in footage.recordings if one.is_held_out]
    return ascii((videos, logs + scale + held, request.earlier and request.earlier.bundle.identity))


def _workspace(footage: Footage, request: Request, began: float) -> tuple[Workspace, Budget]:
    workspace = Workspace(request.out, _stamp(footage, request))
    budget = Budget(60 * request.minutes, workspace, began)
    if workspace.was_stale:
        print("The footage or the flags have changed since the last run, so learning starts again.")
    elif budget.spent_before_s:
        print(f"Going on from {workspace.folder}, after {tqdm.format_interval(budget.spent_before_s)}.")
    return workspace, budget


def _print_notes(footage: Footage) -> None:
    for note in footage.notes:
        print(f"  {note}")


def filming_of(footage: Footage, folder: Path, threads: int) -> Filming:
    """Decodes the videos into the folder, and prints what it finds."""
    with ThreadPoolExecutor(threads) as pool:
        stored = pool.map(lambda recording: store(recording, folder, footage.per_second), footage.recordings)
        clips = list(tqdm(stored, "videos", len(footage.recordings), leave=False, disable=None))
    for note in itertools.chain.from_iterable(clip.notes for clip in clips):
        print(f"  {note}")
    return Filming(clips, footage.drives)


def _camera_figures(camera: Camera) -> dict[str, float]:
    back, up, zoom = camera.weights[[BACK, UP, ZOOM], CONSTANT] / ONE
    figures = {
        "vertical_degrees": np.degrees(2 * np.arctan(ROWS / 2 / (256 * zoom))),
        "metres_behind": back,
        "metres_up": up,
        "sky_zoom": camera.sky_zoom / ONE,
    }
    return {name: round(float(value), 2) for name, value in figures.items()}


def _export(tensors: dict[str, Array], networks: Networks, request: Request, folder: Path) -> LearnedWorld:
    """The NumPy reference makes the signature."""
    layers, wiring = layer_entries(networks.unet.integer_layers())
    bundle = Bundle(
        request.out.name,
        tensors | layers,
        wiring,
        kind=LEARNED,
        step_version=STEP_VERSION,
        folder=folder,
        files=save_decoders(networks, folder),
        licence=request.licence,
        credit=request.credit,
    )
    bundle = replace(bundle, signature=LearnedWorld(bundle, program_of(bundle).numpy()).signature())
    save_bundle(bundle, folder, {"minutes": request.minutes, "threads": request.threads})
    return LearnedWorld(bundle, proven(bundle, program_of(bundle), "cpu").backend)


def _held_out_runs(filming: Filming, seconds: float) -> list[Array]:
    """Unbroken runs of held-out frames, the fastest first, that last about so long in all."""
    frames = np.flatnonzero(filming.use == SCORES)
    runs = np.split(frames, np.flatnonzero((np.diff(frames) > 1) | (np.diff(filming.drive[frames]) != 0)) + 1)
    interest = filming.interest()
    runs = sorted((run for run in runs if len(run) > 1), key=lambda run: -interest[run].sum())
    lengths_s: Floats = np.cumsum([np.ptp(filming.times(run)) for run in runs])
    return runs[: lengths_s.searchsorted(seconds) + 1]


def _judge(world: LearnedWorld, filming: Filming, seconds: float, report: dict[str, Any]) -> list[str]:
    """Fills in the scores, and writes the map and the video. Gives advice."""
    folder = world.bundle.folder
    runs = _held_out_runs(filming, float(np.clip(seconds / 3, *_COMPARISON_S)))
    write_video(
        folder / COMPARISON, FORMATS[".mp4"], (both for run in runs for both in side_by_side(world, filming, run))
    )
    timed = zip(shares_of(seconds / 2, 0, _LEAST_SCORED), range(_MOST_SCORED), strict=False)
    scored = frame_scores(world, filming, np.flatnonzero(filming.use == SCORES))
    scores = [score for _, score in zip(timed, scored, strict=False)]
    report["picture"] = picture_figures(scores)
    coverage = Coverage(world.driving.outline.centre_line, filming, scores)
    (folder / MAP).write_bytes(cv2.imencode(".png", coverage.picture()[..., ::-1])[1].tobytes())
    return coverage.advice()


def learn(request: Request, report: dict[str, Any]) -> None:
    """What can be refused from the logs alone is refused before any video is decoded."""
    began = time.monotonic()
    check_new_folder(request.out)
    footage = holding_out(find_recordings(request.footage, request.hints, request.least_seconds), request.held_out)
    held_races = {one.race for one in footage.recordings if one.is_held_out}
    _print_notes(footage)
    earlier = request.earlier
    if earlier:
        check_same_track(earlier, footage.drives)
    cv2.setNumThreads(1)
    opened = camera_weights = None
    if not footage.drives:
        workspace, budget = opened = _workspace(footage, request, began)
        budget.announce("Where the car was, from the video alone")
        footage, camera_weights = located_footage(footage, request.lap_m, workspace, budget, request.threads)
        _print_notes(footage)
    elif request.lap_m:
        raise MultiverseError("--lap-length is for videos with no log of poses; these logs give the scale themselves")
    taught = [drive for drive in footage.drives if drive.race not in held_races]
    filmed = [drive for one in footage.recordings if not one.is_held_out for drive in one.drives]
    course = find_course(filmed)
    learned_drives, held_out_drives = held_out(footage.drives, held_races)
    tensors = Arrays("", earlier.bundle.tensors).hand_over("terrain.") if earlier else fit_terrain(taught)
    site = Site(terrain_of(tensors), wheel_places(filmed), course)
    if site.drawn.sum() > MOST_GROUND_CELLS:
        raise MultiverseError(f"the cars drove over more ground than a world's {4 * MOST_GROUND_CELLS:,} square metres")

    workspace, budget = opened or _workspace(footage, request, began)
    budget.announce(_title(0))
    filming = filming_of(footage, workspace.frames, request.threads)
    if not {NETWORK, SCORES} <= set(filming.use.tolist()):
        raise MultiverseError("too little of the video shows driving to keep any of it for the scores; film more laps")
    stages = Stages(filming, site, workspace, budget, request.threads)
    place = stages.first_place(_title(1), earlier, camera_weights)
    stages.learn_place(_title(2), place, _seconds(budget, 2, place.done))

    driving = workspace.load("driving")
    if not driving:
        budget.announce(_title(3))
        if opened:
            course = within(find_margins(place.memory, site, place.camera, course), course, filmed)
        torch.set_num_threads(1)
        driving = fit_driving(course, learned_drives, tensors, _seconds(budget, 3))
        budget.save("driving", driving)
    tensors |= driving | camera_tensors(place.camera, site) | {"sampler.noise": noise_levels()}
    tensors |= memory_tensors(place.memory, site, set(filming.seat.tolist()))

    torch.set_num_threads(request.threads)
    networks = stages.learn_networks(
        (_title(4), _title(5)), Sampler(tensors), earlier, lambda stage, done: _seconds(budget, 4 + stage, done)
    )
    budget.announce(_title(6))
    judging_s = budget.left_s  # the export and the laps may use it up, and the scores still need their share
    with new_folder(request.out) as folder:
        world = _export(tensors, networks, request, folder)
        report |= {"world": world.bundle.identity, "camera": _camera_figures(place.camera)}
        find_delays(world, filming, only_held_out=True)
        report["offsets_s"] = filming.offsets_s()
        report["driving"] = score_driving(world.driving, [one for one in held_out_drives if one.has_controls])
        report["advice"] = _judge(world, filming, judging_s, report) + advise(course, taught)
    report["minutes"] = round(budget.spent_s / 60, 1)
    workspace.remove()
