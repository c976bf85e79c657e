"""What the flags or the menu ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from lockstep import Address, RoomCode

from ...tracks.loading import load_track, name_key
from ..facts.choices import Choices
from ..facts.names import SEAT_NAMES, bot_name, shown_names
from ..facts.speech import Cue
from ..facts.travel import WorldOffer
from .hearing import starting_rules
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
    say: Sequence[Cue] = ()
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


def _with_rules(choices: Choices, text: str, plan: Plan) -> Choices:
    people = choices.people if plan.mode == "local" else 1
    seats = len(SEAT_NAMES) if plan.mode == "menu" else choices.race_seats
    names = [*(plan.name, *plan.other_names)[:people], *[""] * seats][:seats]
    if plan.mode == "solo":
        names[1:] = map(bot_name, range(1, seats))
    rules = starting_rules(text, shown_names(names))
    return replace(choices.with_changes(rules), rules=rules)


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
    rules = chosen.pop("rules") if isinstance(chosen.get("rules"), str) else None
    choices = Choices(**chosen)
    if rules is not None and not plan.is_guest:
        choices = _with_rules(choices, rules, plan)
    if not plan.is_guest:
        choices = choices.with_playlist([load_track(name) for name in names], choices.vote)
    return replace(plan, choices=replace(choices, races=chosen.get("races", len(names) or 1)))


FLAGS = frozenset(field.name for field in (*fields(Plan), *fields(Choices)))
