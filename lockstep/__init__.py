"""Deterministic lockstep with rollback, repair and replays, for a room of up to eight players.

docs/lockstep.md builds a small game on it.
"""

from .core.errors import LockstepError, UsageError, plain, plain_name
from .core.events import Event, EventKind, Inputs
from .core.replay import Replay, ReplayWriter, read_replay
from .core.simulation import Configurable, Followable, Predictor, Referee, Simulation
from .core.synctest import SyncError, sync_test
from .core.terms import MAX_SEATS, Terms
from .core.timeline import CHEAP_PREDICTION_TICKS, PREDICTION_TICKS, Tamper, Timeline
from .protocol.handout.fetching import Fetcher
from .protocol.handout.giving import Handout, Taker
from .protocol.match.base import Match
from .protocol.match.guest import GuestMatch, SpectatorMatch
from .protocol.match.host import HostMatch
from .protocol.pacing import MAX_DELAY_TICKS, bearable_rate
from .protocol.room.caller import Caller, Enquirer
from .protocol.room.chat import LONGEST_REMARK, Allowance, plain_remark
from .protocol.room.guest import RoomGuest
from .protocol.room.host import RoomHost
from .protocol.room.peer import InRoom
from .protocol.setup import Setup
from .protocol.succession.roommate import Roommate
from .protocol.two_seats import Flag, Guest, Host, Session, Spectator
from .protocol.views import HOST_ID, Ending, Member, Occupant, Outcome, Parting, Remark, Room, Senders
from .protocol.wire import Offer
from .transport.address import Address, invite_secret, new_invite, parse_address
from .transport.codes import RoomCode, find_room_code, parse_relay, refuse_broken_code, relay_name
from .transport.discovery import Announcement, Browser, Listing
from .transport.link import Link
from .transport.switchboard import Switchboard
from .transport.tunnel.child import check_tunnel
from .transport.tunnel.transports import OnlineDialler, OnlineListener, Tunnel, survey
from .transport.zeromq import LANES, Dialler, Listener

__all__ = [
    "CHEAP_PREDICTION_TICKS",
    "HOST_ID",
    "LANES",
    "LONGEST_REMARK",
    "MAX_DELAY_TICKS",
    "MAX_SEATS",
    "PREDICTION_TICKS",
    "Address",
    "Allowance",
    "Announcement",
    "Browser",
    "Caller",
    "Configurable",
    "Dialler",
    "Ending",
    "Enquirer",
    "Event",
    "EventKind",
    "Fetcher",
    "Flag",
    "Followable",
    "Guest",
    "GuestMatch",
    "Handout",
    "Host",
    "HostMatch",
    "InRoom",
    "Inputs",
    "Link",
    "Listener",
    "Listing",
    "LockstepError",
    "Match",
    "Member",
    "Occupant",
    "Offer",
    "OnlineDialler",
    "OnlineListener",
    "Outcome",
    "Parting",
    "Predictor",
    "Referee",
    "Remark",
    "Replay",
    "ReplayWriter",
    "Room",
    "RoomCode",
    "RoomGuest",
    "RoomHost",
    "Roommate",
    "Senders",
    "Session",
    "Setup",
    "Simulation",
    "Spectator",
    "SpectatorMatch",
    "Switchboard",
    "SyncError",
    "Taker",
    "Tamper",
    "Terms",
    "Timeline",
    "Tunnel",
    "UsageError",
    "bearable_rate",
    "check_tunnel",
    "find_room_code",
    "invite_secret",
    "new_invite",
    "parse_address",
    "parse_relay",
    "plain",
    "plain_name",
    "plain_remark",
    "read_replay",
    "refuse_broken_code",
    "relay_name",
    "survey",
    "sync_test",
]
