"""Deterministic lockstep with rollback, repair and replays, for any two-player simulation.

docs/lockstep.md builds a small game on it.
"""

from .address import Address, new_invite, parse_address
from .errors import LockstepError
from .guest import Guest
from .host import Host
from .link import Link
from .replay import Replay, ReplayWriter, read_replay
from .session import Ending, Flag, Session, Setup
from .simulation import Followable, Referee, Simulation, Terms
from .spectator import Spectator
from .synctest import SyncError, sync_test
from .transport import Dialler, Listener

__all__ = [
    "Address", "Dialler", "Ending", "Flag", "Followable", "Guest", "Host", "Link", "Listener", "LockstepError",
    "Referee", "Replay", "ReplayWriter", "Session", "Setup", "Simulation", "Spectator", "SyncError", "Terms",
    "new_invite", "parse_address", "read_replay", "sync_test",
]  # fmt: skip
