"""A match's facts, in words."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from lockstep import Address, EventKind, Listing

from ..matches.facts.names import SEAT_NAMES
from ..matches.facts.room import Happening, Invitation
from ..matches.facts.series import Series
from ..matches.facts.travel import WorldOffer, WorldWanted
from ..matches.facts.view import (
    BestLap,
    Calling,
    Gap,
    NetworkFigures,
    NewHost,
    Pace,
    RaceView,
    Result,
    ResultsView,
    Sequel,
    View,
    WaitingView,
    Wish,
)
from ..matches.setup.lobby import DEFAULT_PORT
from ..system.fixed import TICK_RATE
from ..system.shell import quoted
from ..worlds.bundle import CIRCUIT_WORLD, GAME_WORLD, Bundle
from ..worlds.conditions import Conditions
from ..worlds.state import SUBTICKS, anyone_finished
from ..worlds.world import Abilities
from .sayings import changes_words

PLACES = ("1st", "2nd", "3rd", "4th")
CUT_SHORT = "The replay was cut short here"
RELAY_SEES = "It sees your IP address, and cannot read the race."
_WORLD_TITLES = {GAME_WORLD: "Tour (any track)", CIRCUIT_WORLD: "Circuit (the first)", "speedway": "Speedway (filmed)"}
_PAUSE_WISHES = {
    Wish.NOBODY: "",
    Wish.OURS: "You asked for a pause (P takes it back)",
    Wish.THEIRS: "A rival asks for a pause: P to agree",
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


def _signed(number: float, decimals: int) -> str:
    """What rounds to nothing has no sign."""
    return f"{number:+.{decimals}f}" if round(number, decimals) else f"{0:.{decimals}f}"


def gap_figure(gap: Gap) -> str:
    return f"{_signed(gap.gap_m, 0)} m" if gap.gap_s is None else f"{_signed(gap.gap_s, 2)} s"


def loss_figure(subticks: int) -> str:
    return _signed(subticks / SUBTICKS / TICK_RATE, 3)


def sky(conditions: Conditions | None) -> str:
    return f"{conditions.weather}, {conditions.time}" if conditions else ""


def credit(bundle: Bundle) -> str:
    """Empty for a world that shows nobody else's work."""
    return f"{bundle.credit} ({bundle.licence})" if bundle.credit and bundle.licence else bundle.credit


def world_title(name: str) -> str:
    return _WORLD_TITLES.get(name, Path(name).name)


def world_hint(abilities: Abilities) -> str:
    if not abilities.cars:
        return "The neural network that you drive in. This one is a free drive, with no laps"
    tracks = "takes any track" if abilities.tracks else "has one track"
    return f"The neural network that you race in. This one {tracks}, and up to {abilities.most_seats} cars"


def licence_lines(bundle: Bundle) -> list[str]:
    """Of a world that has just been received."""
    return [f"Licence: {bundle.licence or 'none is given'}", *([f"Credit: {bundle.credit}"] if bundle.credit else [])]


def offer_question(offer: WorldOffer) -> str:
    licence = offer.licence or "none is given"
    return f"You lack the host's world '{offer.name}' ({offer.megabytes}; licence: {licence}). Fetch it?"


def world_wanted_line(wanted: WorldWanted) -> str:
    first, *others = wanted.takers
    who = (first.name or "a guest") + (f" and {len(others)} more" if others else "")
    if not wanted.allowed:
        return f"Send your world '{wanted.offer.name}' to {who}?"
    share = min(taker.share for taker in wanted.takers)
    return f"Sending the world to {who}" + (f": {share:.0%}" if share else "")


def points(count: int) -> str:
    return f"{count} pt{'s' * (count != 1)}"


def laps(count: int) -> str:
    return f"{count} lap{'s' * (count != 1)}"


def short_address(address: Address) -> str:
    return address.host if address.port == DEFAULT_PORT else str(address)


def invitation_text(invitation: Invitation) -> str:
    """What a friend pastes into Join."""
    if invitation.room_code:
        return str(invitation.room_code)
    return " ".join(filter(None, [short_address(invitation.addresses[0]), invitation.code]))


def join_lines(invitation: Invitation) -> list[str]:
    """For the terminal. Someone who came by the menu is given no command."""
    if invitation.from_menu:
        return [invitation_text(invitation)]
    program = "python launcher.py" if Path(sys.argv[0]).name == "launcher.py" else "multiverse-p2p"
    flags = ""
    if invitation.code:
        flags += f" --invite {invitation.code}"
    if invitation.world and invitation.world != GAME_WORLD:
        flags += f" --world {quoted(invitation.world)}"
    places = [str(invitation.room_code)] if invitation.room_code else map(short_address, invitation.addresses)
    return [f"{program} --join {quoted(place)}{flags}" for place in places]


def calling_line(calling: Calling) -> str:
    if calling.excuse:
        return f"Waiting: {calling.excuse}"
    return f"Waiting for the host at {calling.address}" if calling.address else "Waiting for the host of that code"


def vacancy(listing: Listing) -> str:
    if listing.playing:
        return "racing now"
    return f"{listing.free_seats} seat{'s' * (listing.free_seats != 1)} free" if listing.free_seats else "full"


def route_words(routes: tuple[str, ...] | None) -> str:
    """A room that is joined by address has no relay."""
    if routes is None:
        return "direct"
    relayed = routes.count("relay")
    if 0 < relayed < len(routes):
        return f"{len(routes) - relayed} direct, {relayed} relayed"
    return "relayed" if relayed else "direct" if routes else "none"


def happening_line(happening: Happening) -> str:
    name = happening.name or "A spectator"
    if happening.change:
        return f"{name} changed the world: {changes_words([happening.change], happening.names)}"
    if happening.kind is EventKind.BACK:
        return f"{name} is driving again"
    if happening.kind is EventKind.SLOW:
        return f"{name}'s machine is too slow for the race; a bot is driving"
    return f"{name} has {'left' if happening.kind is EventKind.LEFT else 'lost touch'}; a bot is driving"


def happening_lines(happenings: Iterable[Happening]) -> list[str]:
    """The changes that someone made at one tick share a line."""
    lines = []
    for _, group in groupby(happenings, lambda one: (one.tick, one.kind, one.name, one.seat)):
        first, *others = group
        changes = [changes_words([one.change], one.names) for one in others if one.change]
        lines.append(", ".join([happening_line(first), *changes]))
    return lines


def series_line(series: Series) -> str:
    points = ", ".join(f"{entry.name} {entry.points}" for entry in series.table)
    return f"After {series.scored} of {series.races} races: {points}"


def series_stopped_line(series: Series, host_left: bool) -> str:
    why = "The host has closed the room" if host_left else "Every rival has left"
    return f"{why}, so the series stops after {series.scored} of {series.races} races"


def new_host_line(host: NewHost) -> str:
    if host.is_us:
        return "You are the host now"
    return f"{host.name or ('Another player' if host.seat is None else SEAT_NAMES[host.seat])} is the host now"


def pace_notice(pace: Pace) -> str:
    lines = []
    if pace.benched:
        lines.append("This machine is too slow for the race, so a bot drives your car until it recovers")
    if pace.tick_rate == TICK_RATE:
        lines.append("The race is back at full speed")
    elif pace.tick_rate is not None:
        machine = "This" if pace.slow_here else f"{pace.slowest or 'The host'}'s"
        result = ", so the race runs at about" if pace.online else "; it manages about"
        lines.append(f"{machine} machine is too slow for {TICK_RATE} ticks a second{result} {pace.tick_rate}")
    if pace.follow_mode:
        lines.append("Follow mode: the machines' arithmetic differs, so the guest follows the host's frames")
    return "\n".join(lines)


def pace_news(before: Pace | None, pace: Pace | None) -> str:
    pace = pace or Pace()
    has_recovered = before and before.tick_rate and not pace.tick_rate
    return pace_notice(replace(pace, tick_rate=TICK_RATE) if has_recovered else pace)


def network_line(figures: NetworkFigures) -> str:
    return (
        f"ping {figures.round_trip_s * 1000:.0f} ms    delay {figures.delay_ticks}    rollbacks {figures.rollbacks}"
        f"    agreed tick {figures.agreed_tick}    repairs {figures.repairs}    route {route_words(figures.routes)}"
    )


def best_lap_message(best: BestLap) -> str:
    return f"A new best lap for {best.name}: {clock(best.subticks)}"


def verdict(result: Result) -> str:
    state = result.state
    if state.seats == 1:
        return "Finished" if anyone_finished(state) else "Run ended"
    if result.winner is not None:
        name = result.names[result.winner]
        return f"{name} wins by forfeit" if state.winner is None else f"{name} wins"
    if anyone_finished(state):
        return "Dead heat"
    if result.end_reason == "lost":
        return "Connection lost"
    if result.end_reason == "host_left":
        return "The host left the race"
    if result.end_reason == "desync":
        return "Out of sync"
    return "Race ended" if state.standings else "Drive ended"


def headline(view: View) -> str:
    if isinstance(view, ResultsView):
        return verdict(view.result)
    if not isinstance(view, RaceView):
        return ""
    if view.paused:
        return "Paused"
    if view.countdown_s is None:
        return ""
    return str(view.countdown_s) if view.countdown_s else "GO!"


def _race_status(view: RaceView) -> str:
    connection = view.connection
    if connection.giving_up_in_s is not None:
        if view.room and view.room.seeking:
            return f"The host is gone; looking for a new one for {connection.giving_up_in_s:.0f} s more"
        return f"Connection interrupted; waiting {connection.giving_up_in_s:.0f} s more"
    if connection.new_host:
        return new_host_line(connection.new_host)
    if connection.rejoining:
        return "Rejoining the race"
    if view.paused:
        return "P: go on" if view.racing else "The players have paused the race"
    if view.room and (wanted := view.room.world_wanted) and not wanted.allowed:
        return f"{world_wanted_line(wanted)} Esc to answer"
    return _PAUSE_WISHES[connection.pause_wish] or (connection.notice and sentence(connection.notice))


def lines(view: View) -> list[str]:
    """What stands under the headline. Some may be empty."""
    match view:
        case WaitingView() if view.calling:
            return [calling_line(view.calling)]
        case ResultsView():
            best = best_lap_message(view.best_lap) if view.best_lap else ""
            return [best, CUT_SHORT if view.sequel is Sequel.CUT_SHORT else ""]
        case RaceView():
            won = "" if view.winner is None or view.state.seats == 1 else f"{view.names[view.winner]} wins"
            return [won, _race_status(view)]
    return []
