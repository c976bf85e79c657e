"""The figures of a match."""

from dataclasses import dataclass, field
from typing import Any

from ...system.fixed import TICK_RATE
from ...worlds.state import SUBTICKS, State


@dataclass
class MatchReport:
    """The keys of --report."""

    ticks: int = 0
    checksum: str | None = None
    ticks_per_s: float = 0.0
    tick_rate: int = TICK_RATE
    rollbacks: int = 0
    resimulated_ticks: int = 0
    desyncs: int = 0
    repairs: int = 0
    snapshots: int = 0
    migrations: int = 0  # how often the room's host has changed
    changes: list[dict[str, Any]] = field(default_factory=list)  # each with its tick, and who made it
    follow_mode: bool = False
    input_delay: int = 0
    bytes_sent: int = 0
    backend: str | None = None
    frames_per_s: float | None = None
    picture: str | None = None
    winner: int | None = None
    seat: int | None = None
    standings: list[int] | None = None  # every seat, the leader first
    best_laps: list[float | None] | None = None  # in seconds, by seat
    track: str | None = None  # its identity
    route: str | None = None
    end_reason: str = "left"
    replay: str | None = None
    error: str | None = None


def best_laps_s(state: State) -> list[float | None] | None:
    """Cut off at the millisecond, as the HUD shows them."""
    laps_s = [times.best_lap * 1000 // (SUBTICKS * TICK_RATE) / 1000 or None for times in state.standings]
    return laps_s or None
