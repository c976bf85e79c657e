"""A match's facts, in words."""

import shlex
import sys
from pathlib import Path

from lockstep import EventKind

from ..matches.lobby import DEFAULT_PORT
from ..matches.room import Happening, Invitation
from ..matches.series import Series
from ..matches.view import BestLap, Calling, Gap, NetworkFigures, Outcome, Pace, Results, Sequel, View, Wish
from ..system.fixed import TICK_RATE
from ..worlds.bundle import GAME_WORLD
from ..worlds.state import SUBTICKS, anyone_finished

PLACES = ("1st", "2nd", "3rd", "4th")
CUT_SHORT = "The replay was cut short here"
_PAUSE_WISHES = {
    Wish.NOBODY: "",
    Wish.OURS: "You asked for a pause (P takes it back)",
    Wish.THEIRS: "Your rival asks for a pause: P to agree",
}
_REMATCH_WISHES = {
    Wish.NOBODY: "Enter: rematch",
    Wish.OURS: "Waiting for your rival to agree to a rematch",
    Wish.THEIRS: "Your rival wants a rematch: Enter to agree",
}


def sentence(message: str) -> str:
    """An error's text, with a capital."""
    return message[:1].upper() + message[1:]


def clock(subticks: int, decimals: int = 3) -> str:
    """Cut off, as a stopwatch does, and never rounded up."""
    minutes, milliseconds = divmod(subticks * 1000 // (SUBTICKS * TICK_RATE), 60_000)
    seconds, thousandths = divmod(milliseconds, 1000)
    fraction = f"{thousandths:03}"[:decimals]
    return f"{minutes}:{seconds:02}.{fraction}"


def gap_figure(gap: Gap) -> str:
    sign = "+" if gap.gap_m > 0 else "-"
    if gap.gap_s is None:
        return f"{sign}{abs(gap.gap_m):.0f} m"
    return f"{sign}{abs(gap.gap_s):.2f} s"


def join_lines(invitation: Invitation) -> list[str]:
    program = "python launcher.py" if Path(sys.argv[0]).name == "launcher.py" else "multiverse-p2p"
    flags = ""
    if invitation.code:
        flags += f" --invite {invitation.code}"
    if invitation.world and invitation.world != GAME_WORLD:
        flags += f" --world {shlex.quote(invitation.world)}"
    return [
        f"{program} --join {address.host if address.port == DEFAULT_PORT else address}{flags}"
        for address in invitation.addresses
    ]


def calling_line(calling: Calling) -> str:
    return f"Waiting: {calling.excuse}" if calling.excuse else f"Waiting for the host at {calling.address}"


def happening_line(happening: Happening) -> str:
    name = happening.name or "A spectator"
    if happening.conditions:
        return f"{name} changed the conditions to {happening.conditions.weather}, {happening.conditions.time}"
    if happening.kind is EventKind.BACK:
        return f"{name} is driving again"
    return f"{name} has {'left' if happening.kind is EventKind.LEFT else 'lost touch'}; a bot is driving"


def series_line(series: Series) -> str:
    points = ", ".join(f"{entry.name} {entry.points}" for entry in series.table)
    return f"After {series.scored} of {series.races} races: {points}"


def pace_notice(pace: Pace) -> str:
    lines = []
    if pace.tick_rate is not None:
        machine = "This" if pace.slow_here else "The other"
        result = ", so the race runs at" if pace.online else "; it manages about"
        lines.append(f"{machine} machine is too slow for {TICK_RATE} ticks a second{result} {pace.tick_rate}")
    if pace.follow_mode:
        lines.append("Follow mode: the machines' arithmetic differs, so the guest follows the host's frames")
    return "\n".join(lines)


def network_line(figures: NetworkFigures) -> str:
    return (
        f"ping {figures.round_trip_s * 1000:.0f} ms    delay {figures.delay_ticks}    rollbacks {figures.rollbacks}"
        f"    agreed tick {figures.agreed_tick}    repairs {figures.repairs}"
    )


def best_lap_message(best: BestLap) -> str:
    return f"A new best lap for {best.name}: {clock(best.subticks)}"


def verdict(outcome: Outcome) -> str:
    state = outcome.state
    if state.seats == 1:
        return "Finished" if anyone_finished(state) else "Run ended"
    if outcome.winner is not None:
        name = outcome.names[outcome.winner]
        return f"{name} wins by forfeit" if state.winner is None else f"{name} wins"
    if anyone_finished(state):
        return "Dead heat"
    if outcome.end_reason == "lost":
        return "Connection lost"
    if outcome.end_reason == "desync":
        return "Out of sync"
    return "Race ended" if state.standings else "Drive ended"


def headline(view: View) -> str:
    if view.results:
        return verdict(view.results.outcome)
    if view.invitation or view.calling:
        return "Ready"
    if view.paused:
        return "Paused"
    if view.countdown_s is None:
        return ""
    return str(view.countdown_s) if view.countdown_s else "GO!"


def _sequel_lines(results: Results) -> list[str]:
    match results.sequel:
        case Sequel.NOTHING:
            return []
        case Sequel.CUT_SHORT:
            return [CUT_SHORT]
        case Sequel.RACE_AGAIN:
            return ["Enter: race again      Esc: menu"]
        case Sequel.REMATCH:
            return [_REMATCH_WISHES[results.rematch], "Esc: menu"]
        case Sequel.RIVAL_LEFT:
            return ["Your rival has left", "Esc: menu"]
        case Sequel.FAILED:
            return [sentence(results.error or ""), "Esc: menu"]


def _race_status(view: View) -> str:
    if view.giving_up_in_s is not None:
        return f"Connection interrupted; waiting {view.giving_up_in_s:.0f} s more"
    if view.rejoining:
        return "Rejoining the race"
    if view.paused:
        return "P: go on"
    return _PAUSE_WISHES[view.pause_wish]


def lines(view: View) -> list[str]:
    """What stands under the headline. Some may be empty."""
    if view.invitation:
        return ["Your friend types:", *join_lines(view.invitation), *map(sentence, view.notices)]
    if view.calling:
        return [calling_line(view.calling)]
    if view.results:
        best = view.results.best_lap
        return [best_lap_message(best) if best else "", *_sequel_lines(view.results)]
    won = "" if view.winner is None else f"{view.names[view.winner]} wins"
    return [won, _race_status(view)]
