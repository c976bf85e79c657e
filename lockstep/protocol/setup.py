"""What each peer chooses for itself."""

import math
from dataclasses import dataclass
from typing import Generic

from ..core.errors import UsageError, check_whole
from ..core.simulation import S, Simulation
from ..core.timeline import Tamper
from .pacing import MAX_DELAY_TICKS

_MOST_FACT_LETTERS = 3000


@dataclass(frozen=True)
class Setup(Generic[S]):
    simulation: Simulation[S]
    facts: dict[str, str]  # must equal the host's
    step_s: float = 0.0  # what a step costs here, until a match has measured it
    input_delay: int | None = None  # None takes the host's advice
    give_up_s: float = 30.0
    tamper: Tamper[S] | None = None
    name: str = ""
    signature: str = ""  # of this machine's arithmetic; if a Followable's differ, the guest follows the host
    adapts_rate: bool = False  # on the host: the tick rate follows what the slowest player can keep up

    def __post_init__(self) -> None:
        check_texts("facts", self.facts, _MOST_FACT_LETTERS)
        if self.input_delay is not None:
            check_whole("input_delay", self.input_delay, 0, MAX_DELAY_TICKS)
        if not isinstance(self.step_s, int | float) or not 0 <= self.step_s < math.inf:
            raise UsageError(f"step_s must be a time in seconds, not {self.step_s!r}")
        if not isinstance(self.give_up_s, int | float) or not self.give_up_s > 0:
            raise UsageError(f"give_up_s must be a time in seconds, above 0, not {self.give_up_s!r}")
        check_texts("the signature", {"": self.signature}, _MOST_FACT_LETTERS)


def check_texts(what: str, texts: object, most_letters: int) -> None:
    if not isinstance(texts, dict) or not all(isinstance(text, str) for pair in texts.items() for text in pair):
        raise UsageError(f"{what} must hold only text, not {texts!r}")
    if len(ascii(texts)) > most_letters:
        raise UsageError(f"{what} must fit in {most_letters} letters")
