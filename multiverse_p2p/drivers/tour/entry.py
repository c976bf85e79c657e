"""The tour's bots, as its abilities name them."""

from ...worlds.tour.world import TourWorld
from ..bots import Driver
from .bot import SKILLS, TourBot


def make_bot(world: TourWorld, seat: int, strength: str | None, seed: int) -> Driver:
    TourBot(0).drive(world.start().field)  # a first launch compiles here, and not once the race has begun
    return TourBot(seat, SKILLS[strength or "hard"], seed)
