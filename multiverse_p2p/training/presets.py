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
    steps: int = 28_000
    rounding_from: float = 0.75  # share of the steps after which activations are rounded
    fixing: tuple[float, float] = (0.82, 0.95)  # between these shares, the layers' weights go onto the grid in turn
    horizons: tuple[tuple[float, int], ...] = ((0.0, 1), (0.03, 4), (0.1, 16), (0.3, 64))  # (share, ticks)
    rival_weight: float = 3.0  # extra loss on the rival's pixels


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
)
PRESETS = {
    "circuit": Recipe(),
    "quick": replace(Recipe(), episodes=150, dynamics_steps=10_000, atlas_frames=40_000, steps=3000),
    "smoke": _SMOKE,
}
