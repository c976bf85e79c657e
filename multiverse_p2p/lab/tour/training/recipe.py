"""How long each stage of the tour's training runs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TourRecipe:
    seed: int = 0
    clips: int = 2400
    table_steps: int = 2000
    steps: int = 90_000
    batch: int = 2  # pairs
    streams: int = 48
    rounding_from: float = 0.95  # of the steps
    fixing: tuple[float, float] = (0.957, 0.985)  # layers go on the grid one by one, between these
    polish_steps: int = 10_000
    sharp_steps: int = 8000
    dynamics: str = "full"
    past: bool = True  # False hides the past latents, to measure what they are worth


PRESETS = {
    "tour": TourRecipe(),
    "tour-quick": TourRecipe(
        clips=150,
        table_steps=800,
        steps=2500,
        rounding_from=0.89,
        fixing=(0.91, 0.965),
        polish_steps=500,
        sharp_steps=1000,
    ),
    "tour-smoke": TourRecipe(
        clips=2, table_steps=2, steps=8, batch=1, streams=2, polish_steps=2, sharp_steps=2, dynamics="smoke"
    ),
}
