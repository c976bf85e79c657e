"""A match's events, as lines on the terminal."""

import sys
from typing import assert_never

from ..matches.facts import events
from ..matches.facts.names import SEAT_NAMES
from ..matches.facts.room import Happening, Invitation
from ..matches.facts.series import Series
from ..matches.facts.speech import Said
from ..matches.facts.travel import WorldComing, WorldWanted
from ..matches.facts.view import BestLap, Calling, NewHost, Pace
from ..worlds.packs import Unpacked
from . import sayings, words

_LONG_COMPILATION = 20  # functions
_PROBLEMS = (events.PeerNotice, events.ReplayNotWritten, events.RecordNotWritten)


def _race_began(event: events.RaceBegan) -> str:
    rivals = ", ".join(name for seat, name in enumerate(event.names) if seat != event.seat)
    length = "a free drive" if event.laps is None else words.laps(event.laps)
    return f"Racing as {SEAT_NAMES[event.seat]} against {rivals}, seed {event.seed}, {length}"


def _world_kept(unpacked: Unpacked) -> str:
    lines = [f"The world '{unpacked.bundle.name}' is in {unpacked.folder}", *words.licence_lines(unpacked.bundle)]
    if unpacked.licence_file:
        lines.append(f"Its whole licence is in {unpacked.licence_file}")
    return "\n  ".join(lines)


def _line(event: events.Event) -> str:
    match event:
        case events.BackendChosen():
            return f"The back end is {event.name}, since {event.why}"
        case events.Compiling() if event.functions != _LONG_COMPILATION:
            return ""
        case events.Compiling():
            return "Compiling the world for this machine, on this first launch only; it takes 10 to 30 seconds"
        case events.Progress():
            return ""
        case events.JoinedTable():
            return f"{event.name}'s lap of {words.clock(event.subticks)} joins the table"
        case Invitation():
            return "\n  ".join(["Ready. Your friend types:", *words.join_lines(event)])
        case Calling():
            return words.calling_line(event)
        case WorldWanted():
            return words.world_wanted_line(event)
        case WorldComing():
            return f"Fetching the host's world '{event.offer.name}': {event.percent}% of {event.offer.megabytes}"
        case Unpacked():
            return _world_kept(event)
        case events.PeerNotice():
            return f"multiverse-p2p: {event.text}"
        case events.RaceBegan():
            return _race_began(event)
        case Pace():
            return words.pace_notice(event)
        case events.ConnectionChanged():
            return "Connection interrupted" if event.interrupted else "Connection restored"
        case events.StatesDiffered():
            return f"The states differed at tick {event.tick}; repairing"
        case events.RaceEnded():
            result = event.result
            checksum = "" if event.checksum is None else f", checksum {event.checksum:016x}"
            return f"{words.verdict(result)} after {result.state.tick} ticks{checksum}"
        case Happening():
            return words.happening_line(event)
        case Said():
            return sayings.said_line(event)
        case Series():
            return words.series_line(event)
        case events.SeriesStopped():
            return words.series_stopped_line(event.series, event.host_left)
        case NewHost():
            return words.new_host_line(event)
        case BestLap():
            return words.best_lap_message(event)
        case events.ReplayCutShort():
            return words.CUT_SHORT
        case events.EarlierFileMoved():
            return f"The file that was at {event.was} is now {event.now}"
        case events.ReplaySaved():
            return f"Replay saved to {event.path}"
        case events.ReplayNotWritten():
            return f"The race goes on, but its replay cannot be written to {event.path}: {event.error.strerror}"
        case events.RecordNotWritten():
            return f"The best lap cannot be saved to {event.path}: {event.error.strerror}"
        case _:
            assert_never(event)


def announce(event: events.Event) -> None:
    if line := _line(event):
        print(line, file=sys.stderr if isinstance(event, _PROBLEMS) else sys.stdout, flush=True)
