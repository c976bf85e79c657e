"""A world on its way from a host to a guest, as each of them sees it."""

from dataclasses import dataclass
from typing import Self

from lockstep import Offer, Taker

from ...system.errors import WorldError
from ...system.files import MB
from ...worlds.bundle import portable_name


@dataclass(frozen=True)
class WorldOffer:
    """In the host's words, which are not yet checked."""

    name: str
    size: int  # of its pack, in bytes
    digest: int
    licence: str

    @classmethod
    def of(cls, offer: Offer) -> Self:
        return cls(portable_name(offer.about.get("name", "")), offer.size, offer.digest, offer.about.get("licence", ""))

    @property
    def megabytes(self) -> str:
        return f"{max(self.size / MB, 0.1):.1f} MB"


class WorldOffered(WorldError):
    """A caller that can ask the player does so, and on a yes opens the match again with `Plan.accepted`."""

    def __init__(self, offer: WorldOffer) -> None:
        super().__init__(
            f"the host's world '{offer.name}' ({offer.megabytes}) is not installed here; "
            "--accept-world takes it from the host, or give its folder with --world"
        )
        self.offer = offer


@dataclass(frozen=True)
class WorldComing:
    offer: WorldOffer
    percent: int


@dataclass(frozen=True)
class WorldWanted:
    """Of the host."""

    offer: WorldOffer
    takers: tuple[Taker, ...]
    allowed: bool  # if not, the host's player is to say
