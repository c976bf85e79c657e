"""Named training recipes. A run saves its recipe, and the exported world carries it."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    episodes: int = 1000
    episode_ticks: int = 150
    dynamics_steps: int = 40_000
    dynamics_races: int = 1500  # for each of its rounds
    atlas_frames: int = 150_000  # seen while the atlas is fitted alone
    width: int = 32
    batch: int = 8
    streams: int = 256
    steps: int = 72_000
    rounding_from: float = 0.75  # share of the steps after which activations are rounded
    fixing: tuple[float, float] = (0.82, 0.95)  # between these shares, the layers' weights go onto the grid in turn
    horizons: tuple[tuple[float, int], ...] = ((0.0, 1), (0.03, 4), (0.1, 16), (0.3, 64))  # (share, ticks)
    rival_weight: float = 3.0  # extra loss on the rival's pixels
    barrier_weight: float = 1.0  # and on the barriers'
    detail_frames: int = 14_000  # sharp frames that the upsampler's map is fitted to
    upsampler_steps: int = 9000


@dataclass(frozen=True)
class FramesRecipe:
    seed: int = 0
    width: int = 24
    batch: int = 8  # over all processes
    streams: int = 16  # rollouts that take turns in each place of the batch
    steps: int = 10_000
    rounding_from: float = 0.75
    fixing: tuple[float, float] = (0.82, 0.95)
    pages: tuple[tuple[float, int], ...] = ((0.0, 1), (0.35, 3), (0.55, 8))  # (share of the steps, pages of 8 ticks)


_SMOKE = Recipe(
    episodes=4,
    episode_ticks=30,
    dynamics_steps=40,
    dynamics_races=4,
    atlas_frames=200,
    width=8,
    batch=2,
    streams=4,
    steps=16,
    detail_frames=4,
    upsampler_steps=3,
)
DEFAULT_FOOTAGE_PRESET = "frames-cpu"
PRESETS: dict[str, Recipe | FramesRecipe] = {
    "circuit": Recipe(),
    "quick": replace(
        Recipe(),
        episodes=150,
        dynamics_steps=10_000,
        atlas_frames=40_000,
        steps=3000,
        detail_frames=2000,
        upsampler_steps=1000,
    ),
    "smoke": _SMOKE,
    "frames-smoke": FramesRecipe(width=8, batch=4, streams=1, steps=24, pages=((0.0, 1), (0.5, 2))),
    DEFAULT_FOOTAGE_PRESET: FramesRecipe(),
    "frames-long": FramesRecipe(width=32, batch=16, steps=100_000, pages=((0.0, 1), (0.3, 4), (0.5, 16))),
    "frames-gpu": FramesRecipe(width=96, batch=64, streams=8, steps=300_000, pages=((0.0, 1), (0.3, 10), (0.5, 50))),
}
