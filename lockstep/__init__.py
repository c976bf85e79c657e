"""Deterministic lockstep with rollback, repair and replays, for any two-player simulation.

docs/lockstep.md builds a small game on it.
"""

from .core.errors import LockstepError, plain, plain_name
from .core.replay import Replay, ReplayWriter, read_replay
from .core.simulation import Followable, Referee, Simulation, Terms
from .core.synctest import SyncError, sync_test
from .core.timeline import Tamper, Timeline
from .protocol.guest import Caller, Guest
from .protocol.host import Host
from .protocol.pacing import MAX_DELAY_TICKS, PREDICTION_TICKS, bearable_rate
from .protocol.session import Ending, Flag, Session, Setup
from .protocol.spectator import Spectator
from .transport.address import Address, invite_secret, new_invite, parse_address
from .transport.link import Link
from .transport.zeromq import LANES, Dialler, Listener

__all__ = [
    "LANES",
    "MAX_DELAY_TICKS",
    "PREDICTION_TICKS",
    "Address",
    "Caller",
    "Dialler",
    "Ending",
    "Flag",
    "Followable",
    "Guest",
    "Host",
    "Link",
    "Listener",
    "LockstepError",
    "Referee",
    "Replay",
    "ReplayWriter",
    "Session",
    "Setup",
    "Simulation",
    "Spectator",
    "SyncError",
    "Tamper",
    "Terms",
    "Timeline",
    "bearable_rate",
    "invite_secret",
    "new_invite",
    "parse_address",
    "plain",
    "plain_name",
    "read_replay",
    "sync_test",
]
