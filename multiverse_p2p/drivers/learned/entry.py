"""What a learned world's abilities name as its bots."""

from typing import Any

from ..bots import Driver
from .bot import SKILLS, LearnedBot


def make_bot(world: Any, seat: int, strength: str | None, seed: int) -> Driver:
    driving = world.driving
    LearnedBot(driving, 0).drive(driving.start(0, 1, 1))  # a first launch compiles here, before the race
    return LearnedBot(driving, seat, SKILLS[strength or "hard"], seed)
