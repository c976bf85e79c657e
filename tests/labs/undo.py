"""Undoes one fix at a time, in a copy of the source, and shows that a test or the simulation then fails.

python tests/labs/undo.py            # or some of the faults' numbers
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
MATCH = "lockstep/protocol/match"
ROOM = "lockstep/protocol/room"
HEIRS = "lockstep/protocol/succession"


class Undoing(NamedTuple):
    fault: str
    path: str
    fixed: str
    undone: str
    test: str  # a file under tests/, then the words that pick its tests; or one of netsim's stories


UNDOINGS = (
    Undoing(
        "a frozen host wins by forfeit",
        f"{MATCH}/host.py",
        "attendee.says(wire.FORFEITS) and attendee.line.silence_s(now) <= self.interrupted_s",
        "True",
        "the_host_freezes_for_too_long",
    ),
    Undoing(
        "a host that was frozen races on alone",
        f"{MATCH}/presence.py",
        "witnessed = len(heard) > (attendee in heard)",
        "witnessed = len(self._ledger.inputs) > 2",
        "the_host_is_cut_off_one_way",
    ),
    Undoing(
        "a link that is dead one way hangs",
        "lockstep/protocol/line.py",
        "return now - self._born - self._echoed_ms / 1000 - self.round_trip_s",
        "return now - self._their_at",
        "lockstep/test_match.py dead_one_way",
    ),
    Undoing(
        "both leave, and each names the other",
        f"{MATCH}/guest.py",
        "self.outcome = self._reach_verdict() or self._give_up(now)",
        "self.outcome = Outcome(Ending.LEFT, ledger.agreed, self.seat, 0) if self.leaving else self._reach_verdict()",
        "lockstep/test_match.py both_leave",
    ),
    Undoing(
        "a redial cuts each handshake short",
        "lockstep/protocol/line.py",
        "<= patience_s * min(1 + self._failures / 8, 2):",
        "<= (patience_s if round_trip_s is None else 1.5):",
        "an_outage_on_a_long_link",
    ),
    Undoing("a narrow link fills", "lockstep/protocol/line.py", "self._shift(1, now)", "pass", "a_narrow_link"),
    Undoing(
        "a lost Welcome burns the seat",
        f"{ROOM}/door.py",
        "visitor = roster.invite(sender, hello, now)",
        "roster.admit(visitor := roster.invite(sender, hello, now))",
        "lockstep/test_room.py never_hears",
    ),
    Undoing(
        "a guest who gave up is told that the race is full",
        f"{ROOM}/door.py",
        "rival.line.silence_s(now) > _DOUBTFUL_S",
        "False",
        "a_caller_gives_up_and_comes_again",
    ),
    Undoing(
        "spectators who have left keep their places",
        f"{ROOM}/host.py",
        "if wishes.gone:",
        "if wishes.gone and wishes.wants_seat:",
        "lockstep/test_room.py keeps_no_place",
    ),
    Undoing(
        "a spectator restarts a finished race",
        f"{ROOM}/host.py",
        "guest.match != match.number and self._shows_to_newcomers(match) and schedule.is_free(guest):",
        "self._shows_to_newcomers(match) and schedule.is_free(guest):\n"
        "                if match.outcome and not guest.wishes.wants_seat:\n"
        "                    match.fixture = replace(match.fixture, match=9)\n"
        "                    schedule._matches = {9: match}\n"
        "                    match.number = 9",
        "lockstep/test_two_seats.py does_not_restart",
    ),
    Undoing(
        "a rematch that crosses a leave starts",
        f"{ROOM}/schedule.py",
        "if len(willing) < len(players) or not",
        "if not",
        "a_start_crosses_a_leave",
    ),
    Undoing(
        "an error in the guest forfeits",
        "multiverse_p2p/matches/loops/online.py",
        "self._failed = True\n            raise",
        "raise",
        "matches/test_online.py an_error",
    ),
    Undoing(
        "an input of the wrong length shifts the log",
        "lockstep/core/simulation.py",
        " or len(data) != size:",
        ":",
        "lockstep/test_mistakes.py wrong_shape",
    ),
    Undoing(
        "a negative or text option is taken",
        "lockstep/core/terms.py",
        "check_whole(f\"the option '{name}'\", value, 0, 2**64 - 1)",
        "pass",
        "lockstep/test_mistakes.py laps",
    ),
    Undoing(
        "input_delay=20 is taken",
        "lockstep/protocol/setup.py",
        "if self.input_delay is not None:",
        "if False:",
        "lockstep/test_mistakes.py input_delay",
    ),
    Undoing(
        "a negative checksum passes the sync test",
        "lockstep/core/synctest.py",
        "checksum_of(simulation, state)",
        "simulation.checksum(state)",
        "lockstep/test_mistakes.py must and return",
    ),
    Undoing(
        "an unknown race option is ignored",
        "multiverse_p2p/worlds/race.py",
        "if name not in _OPTIONS + _RULE_OPTIONS]",
        "if False]",
        "matches/test_online.py unknown",
    ),
    Undoing(
        "a flipped length passes for a cut",
        "lockstep/core/chunks.py",
        "if _has_wrong_length(kind, size, rest, kinds):",
        "if False:",
        "lockstep/test_replay.py no_flipped_bit",
    ),
    Undoing(
        "events beyond four are dropped",
        f"{MATCH}/scribe.py",
        "len(self._inputs) >= _MOST_INPUTS_QUEUED",
        "len(self._inputs) >= 4",
        "lockstep/test_events.py seven",
    ),
    Undoing(
        "an event is lost in silence",
        f"{ROOM}/sent_events.py",
        "        return lost\n",
        "        return []\n",
        "lockstep/test_events.py too_late",
    ),
    Undoing(
        "a damaged state becomes the anchor",
        "lockstep/core/anchor.py",
        "self._simulation.checksum(self._simulation.load(self._newest.data)) == self._newest.checksum",
        "True",
        "lockstep/test_anchor.py damaged",
    ),
    Undoing(
        "a guest takes its own freeze for the host's silence",
        "lockstep/protocol/line.py",
        " if until > since)",
        " if False)",
        "lockstep/test_match.py frozen_for_33",
    ),
    Undoing(
        "a guest who dies at the finish holds it up for ever",
        f"{MATCH}/presence.py",
        " or owes_last_checksums)",
        ")",
        "lockstep/test_match.py last_input",
    ),
    Undoing(
        "half can elect an heir",
        f"{HEIRS}/electorate.py",
        "2 * len(voters & members) > len(members)",
        "2 * len(voters & members) >= len(members)",
        "lockstep/test_heirs.py other_half",
    ),
    Undoing(
        "a host goes on with a minority",
        f"{HEIRS}/electorate.py",
        "*self._departed}) >= len(members)",
        "*self._departed}) >= 0",
        "lockstep/test_heirs.py minority",
    ),
    Undoing(
        "a host agrees ticks that no quorum holds",
        f"{MATCH}/host.py",
        "return tick if self._quorum.is_met_by(holders) else 0",
        "return self.ledger.confirmed",
        "lockstep/test_heirs.py nothing_alone",
    ),
    Undoing(
        "a player stops counting before a quorum knows",
        f"{HEIRS}/electorate.py",
        "if self.is_met_by(guests) and self._has_half",
        "if self._has_half",
        "lockstep/test_heirs.py stops_counting",
    ),
    Undoing(
        "an heir goes on from its own log",
        f"{HEIRS}/election.py",
        "if carries and not self._collect(will, pledges):",
        "if False:",
        "lockstep/test_heirs.py collects",
    ),
    Undoing(
        "a guest keeps what only the old host logged",
        f"{MATCH}/lineage.py",
        "if its != other:",
        "if False:",
        "the_room_is_split_and_heals",
    ),
    Undoing(
        "an heir's damaged state overrules what was agreed",
        f"{MATCH}/host.py",
        "tick <= ledger.agreed or ledger.checksums[tick] == checksum",
        "True",
        "lockstep/test_heirs.py state_is_damaged",
    ),
    Undoing(
        "a host that wakes stays a host",
        f"{HEIRS}/roommate.py",
        "proclamation.reign > self._role.reign and not self._closing",
        "False",
        "lockstep/test_heirs.py wakes_becomes",
    ),
    Undoing(
        "anyone may proclaim itself",
        f"{HEIRS}/roommate.py",
        "proclamation.proof != token_hash(self.token) or ",
        "",
        "lockstep/test_heirs.py stranger",
    ),
    Undoing(
        "a spectator may make the host resign",
        f"{HEIRS}/host.py",
        " and has_secret_of(self.will, ballot)",
        "",
        "lockstep/test_heirs.py spectator_cannot",
    ),
    Undoing(
        "a host closes a room whose heir it is still calling",
        f"{HEIRS}/roommate.py",
        " or (is_late and self.doors_are_sure)",
        "",
        "lockstep/test_heirs.py got_through",
    ),
    Undoing(
        "a handout is sent before the host allows it",
        "lockstep/protocol/handout/giving.py",
        "if self.allowed and asker",
        "if asker",
        "lockstep/test_handout.py allows",
    ),
    Undoing(
        "a handout queues in front of a player",
        "lockstep/protocol/handout/flow.py",
        "_ALLOWANCE_IN_A_MATCH_S if playing else _ALLOWANCE_S",
        "_ALLOWANCE_S",
        "lockstep/test_handout.py hardly_waits",
    ),
    Undoing(
        "an event is logged by both hosts",
        f"{ROOM}/sent_events.py",
        "self._not_among(inherited, match.seat, name)",
        "self._waiting",
        "lockstep/test_heirs.py logged_once",
    ),
    Undoing(
        "a spectator is left behind",
        f"{HEIRS}/roommate.py",
        "self._proclaim(host, route, stray.token_hash)",
        "pass",
        "lockstep/test_heirs.py never_told",
    ),
    Undoing(
        "a host that wakes to a newcomer forgets where its heirs are",
        f"{HEIRS}/host.py",
        "self._owes_floor = True",
        "self.will = replace(self.will, people=())",
        "lockstep/test_heirs.py waking_to_a_newcomer",
    ),
    Undoing(
        "an old host calls a later will's heirs, and not its host",
        f"{HEIRS}/roommate.py",
        "(self._ever_heirs | {will.host})",
        "self._ever_heirs",
        "lockstep/test_heirs.py later_will_calls",
    ),
    Undoing(
        "a host that is cut off stops asking the heirs whom it no longer hears",
        f"{HEIRS}/roommate.py",
        "self._ever_heirs.update(role.will.heirs if role.will else ())",
        "pass",
        "lockstep/test_heirs.py struck_off_heir",
    ),
)


def pytest_command(test):
    file, _, words = test.partition(" ")
    plain = ["--noconftest"] if file.startswith("lockstep") else []
    return ["-m", "pytest", "-n", "0", "-x", "-q", "--tb=line", *plain, f"tests/{file}", "-k", words]


def is_caught(undoing, copy, signs=("FAILED", "seed ")):
    """`signs` are how the lines that show a failure begin."""
    path = copy / undoing.path
    source = path.read_text()
    assert source.count(undoing.fixed) == 1, f"{undoing.path} has changed"
    if " " in undoing.test:
        command = pytest_command(undoing.test)
    else:
        command = ["tests/labs/netsim.py", "12", "--story", undoing.test]
        subprocess.run([sys.executable, *command], cwd=copy, capture_output=True, check=True)  # with the fix, it passes
    path.write_text(source.replace(undoing.fixed, undoing.undone))
    run = subprocess.run([sys.executable, *command], cwd=copy, capture_output=True, text=True)
    path.write_text(source)
    evidence = [line for line in run.stdout.splitlines() if line.startswith(signs)]
    print(f"{'caught' if evidence else 'MISSED'}: {undoing.fault}", *evidence[:1], sep="\n    ", flush=True)
    return bool(evidence)


@contextlib.contextmanager
def source_copy():
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for name in ("lockstep", "multiverse_p2p", "tests", "weights"):
            shutil.copytree(ROOT / name, copy / name)
        for name in ("launcher.py", "pyproject.toml"):
            shutil.copy(ROOT / name, copy)
        yield copy


def chosen(faults):
    return [faults[int(number)] for number in sys.argv[1:]] or faults


def main():
    with source_copy() as copy:
        caught = [is_caught(undoing, copy) for undoing in chosen(UNDOINGS)]
    return 0 if all(caught) else 1


if __name__ == "__main__":
    sys.exit(main())
