"""The tour's bots, as its abilities name them."""

from functools import partial

from ...worlds.controls import Controls
from ...worlds.tour.state import TourState
from ...worlds.tour.world import TourWorld
from ..bots import Driver
from .bot import SKILLS, TourBot


def _drive(bot: TourBot, state: TourState) -> Controls:
    return bot.drive(state.field)


def make_bot(world: TourWorld, seat: int, strength: str | None, seed: int) -> Driver:
    TourBot(0).drive(world.start().field)  # a first launch compiles here, and not once the race has begun
    return partial(_drive, TourBot(seat, SKILLS[strength or "hard"], seed))  # unlike a closure, it can be pickled
