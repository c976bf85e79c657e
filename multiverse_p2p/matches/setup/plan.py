"""What the flags or the menu ask for."""

from dataclasses import dataclass
from pathlib import Path

from lockstep import Address, RoomCode

from ...tracks.document import Track
from ...worlds.world import DEFAULT_SEATS
from .lobby import DEFAULT_PORT

_EVERYWHERE = Address("*", DEFAULT_PORT)


@dataclass(frozen=True)
class Plan:
    """The fields are the flags of the same names. None leaves the choice to the world, the track or the ghost."""

    mode: str = "menu"
    world: str | None = None
    backend: str = "auto"
    seed: int | None = None
    laps: int | None = None
    seats: int = DEFAULT_SEATS
    bots: int = 0
    track: str | Track | None = None
    weather: str | None = None
    time: str | None = None
    races: int = 1
    next_tracks: bool = False
    grid: tuple[int, ...] = ()  # only the menu orders it
    ticks: int | None = None
    driver: str = "human"
    bot: str = "medium"
    ghost: str | None = None
    ghost_seat: int | None = None
    name: str = ""
    other_names: tuple[str, ...] = ()  # on a split screen
    headless: bool = False
    record: Path | None = None
    replay: Path | None = None
    address: Address = _EVERYWHERE
    invite: str | None = None
    online: bool = False
    relay: str | None = None
    code: RoomCode | None = None  # from --join or --watch, in place of the address
    wait: int | None = None
    lanes: int | None = None
    input_delay: int | None = None
    corrupt_at: int | None = None
    from_menu: bool = False  # so that no message speaks of flags
    test_drive: bool = False  # from the editor: it leaves no replay and no record

    @property
    def attended(self) -> bool:
        """Whether a person is there to say when to start and when to leave."""
        return self.driver == "human" and not self.ticks and not self.headless
