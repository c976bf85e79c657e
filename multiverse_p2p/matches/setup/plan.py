"""What the flags or the menu ask for."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from lockstep import Address, RoomCode

from ...tracks.loading import load_track, name_key
from ..facts.choices import Choices
from ..facts.travel import WorldOffer
from .lobby import DEFAULT_PORT

_EVERYWHERE = Address("*", DEFAULT_PORT)
_NO_CHOICES = Choices()


@dataclass(frozen=True)
class Plan:
    """The fields are the flags of the same names. None leaves the choice to the host, the replay or the ghost."""

    mode: str = "menu"
    world: str | None = None
    backend: str = "auto"
    seed: int | None = None
    choices: Choices = _NO_CHOICES
    ticks: int | None = None
    driver: str = "human"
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
    no_heir: bool = False  # we open no port as a guest, and never take a room over
    accept_world: bool = False  # a guest takes whichever world the host offers
    accepted: WorldOffer | None = None  # or this one, which the player has been asked about
    from_menu: bool = False  # so that no message speaks of flags
    test_drive: bool = False  # from the editor: it leaves no replay and no record

    @property
    def attended(self) -> bool:
        """Whether a person is there to say when to start and when to leave."""
        return self.driver == "human" and not self.ticks and not self.headless

    @property
    def is_guest(self) -> bool:
        return self.mode in ("join", "watch")


def plan_of(**flags: Any) -> Plan:
    """Each flag goes to the field of its name, in the plan or in its choices. A track may be as --track takes it."""
    chosen = {field.name: flags.pop(field.name) for field in fields(Choices) if field.name in flags}
    plan = Plan(**flags)
    if isinstance(chosen.get("track"), str):
        track = chosen.pop("track")
        if name_key(track) == "random":
            chosen["random_tracks"] = True
        elif not plan.is_guest:  # a guest may repeat the host's flags without having its file
            chosen["track"] = load_track(track)
    names = chosen.pop("playlist", ())
    choices = Choices(**chosen)
    if not plan.is_guest:
        choices = choices.with_playlist([load_track(name) for name in names], choices.vote)
    return replace(plan, choices=replace(choices, races=chosen.get("races", len(names) or 1)))


FLAGS = frozenset(field.name for field in (*fields(Plan), *fields(Choices)))
