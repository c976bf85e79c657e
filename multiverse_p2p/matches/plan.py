"""What the flags or the menu ask for."""

from dataclasses import dataclass
from pathlib import Path

from lockstep import Address

from ..worlds.world import DEFAULT_LAPS, DEFAULT_SEATS
from .lobby import DEFAULT_PORT

_EVERYWHERE = Address("*", DEFAULT_PORT)


@dataclass(frozen=True)
class Plan:
    """The fields are the flags of the same names."""

    mode: str = "menu"
    world: str | None = None
    backend: str = "auto"
    seed: int | None = None
    laps: int = DEFAULT_LAPS
    seats: int = DEFAULT_SEATS
    bots: int = 0
    track: str | None = None
    weather: str | None = None
    time: str | None = None
    races: int = 1
    ticks: int | None = None
    driver: str = "human"
    bot: str = "medium"
    ghost: str | None = None
    name: str = ""
    second_name: str = ""
    headless: bool = False
    record: Path | None = None
    replay: Path | None = None
    address: Address = _EVERYWHERE
    invite: str | None = None
    wait: int | None = None
    lanes: int | None = None
    input_delay: int | None = None
    corrupt_at: int | None = None
