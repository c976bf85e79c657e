"""What the host decides about a match."""

from dataclasses import dataclass, field

from .errors import UsageError, check_whole

MAX_SEATS = 8
MAX_DOCUMENT_BYTES = 16_384
MAX_TICK_RATE = 1000
_MOST_OPTIONS = 64
_LONGEST_OPTION_NAME = 64


@dataclass(frozen=True)
class Terms:
    seed: int = 0
    options: dict[str, int] = field(default_factory=dict)
    tick_limit: int = 0  # 0 plays until the simulation finishes
    countdown_ticks: int = 0
    tick_rate: int = 0  # 0 is the simulation's own
    seats: int = 0  # 0 is the simulation's own
    document: bytes = b""  # whatever does not fit in integers, such as a map

    def __post_init__(self) -> None:
        check_whole("the seed", self.seed, 0, 2**64 - 1)
        check_whole("tick_limit", self.tick_limit, 0, 2**64 - 1)
        check_whole("countdown_ticks", self.countdown_ticks, 0, 2**16 - 1)
        check_whole("tick_rate", self.tick_rate, 0, MAX_TICK_RATE)
        check_whole("seats", self.seats, 0, MAX_SEATS)
        if not isinstance(self.options, dict) or len(self.options) > _MOST_OPTIONS:
            raise UsageError(f"options must be a dict of at most {_MOST_OPTIONS} whole numbers")
        for name, value in self.options.items():
            if not isinstance(name, str) or len(name) > _LONGEST_OPTION_NAME:
                raise UsageError(f"an option's name must be text of at most {_LONGEST_OPTION_NAME} letters: {name!r}")
            check_whole(f"the option '{name}'", value, 0, 2**64 - 1)
        if not isinstance(self.document, bytes) or len(self.document) > MAX_DOCUMENT_BYTES:
            raise UsageError(f"the document must be bytes, and at most {MAX_DOCUMENT_BYTES} of them")
