"""Choosing the next host, among guests that have lost theirs.

1. Each sends a Ballot to every heir, again and again. That binds it to nothing: if the host is heard, it goes back.
2. An heir that hears a majority waits for its turn, and then answers with a Canvass for the next reign.
3. A guest pledges each reign to one heir, and from then on takes nothing from an earlier reign.
4. With a majority's pledges the heir pledges too, takes the newest will and the best log among them, and wins.

So whatever a quorum had acknowledged to the old host is in the new host's hands.
"""

import math
import secrets
from collections.abc import Iterable
from typing import Generic, NamedTuple

from ...core.errors import WireError
from ...core.simulation import S
from ..codec import pack_log
from ..match import lineage
from ..wire import MOST_REIGNS, Ballot, Canvass, Copy, Edition, Will
from .electorate import elects
from .guest import VotingGuest

_FRESH_S = 1  # an older ballot does not count
_TURN_S = 0.5  # beyond two round trips; each heir waits this long for each one before it
_CANVASS_EVERY_S = 0.1
_STANDS_FOR_S = 4  # beyond ten round trips
_MOST_LOG_BYTES = 8000  # in one ballot
_MOST_LOG_TICKS = 200
_MOST_BALLOTS = 32


class Letter(NamedTuple):
    to: bytes
    message: Ballot | Canvass


class _Heard(NamedTuple):
    route: bytes
    ballot: Ballot
    at: float


class Mandate(NamedTuple):
    pledges: dict[int, Copy]  # by member
    routes: dict[bytes, str]  # of every guest that is looking for a host, with its token
    carries: bool  # the winner's match goes on


class Election(Generic[S]):
    def __init__(self, guest: VotingGuest[S]) -> None:
        self.letters: list[Letter] = []  # for the caller to send and clear
        self._guest = guest
        self._ballots: dict[int, _Heard] = {}
        self._canvasses: dict[bytes, Canvass] = {}  # the last from each heir
        self._standing = 0  # the reign that we stand for
        self._stood_at = 0.0
        self._canvassed_at = -math.inf
        self._turns_from = math.inf  # when the first heir's turn came
        self._rival_until = -math.inf  # another heir is standing

    @property
    def _turn_s(self) -> float:
        return _TURN_S + 2 * self._guest.round_trip_s

    # As a voter

    def ballot_for(self, route: bytes) -> Ballot:
        """With whatever that heir's last canvass shows it to lack."""
        guest = self._guest
        assert guest.member is not None
        will = guest.will
        canvass = self._canvasses.get(route)
        after = 0
        log = b""
        if canvass and (canvass.reign, canvass.heir) == (guest.promised, guest.pledged_to):
            after, log = self._log_beyond(canvass.copy)
        return Ballot(
            member=guest.member,
            token=guest.token,
            reign=guest.reign,
            promised=guest.promised,
            secret=will.secret if will else "",
            adrift=True,
            pledged_to=guest.pledged_to,
            edition=will.edition if will else Edition(),
            will=will if will and canvass and canvass.edition < will.edition else None,
            copy=guest.copy,
            after=after,
            log=log,
        )

    def _log_beyond(self, theirs: Copy) -> tuple[int, bytes]:
        match = self._guest.match
        if match is None or theirs.match != match.number or lineage.rank_of(theirs) >= lineage.rank_of(match.copy):
            return 0, b""
        ledger = match.ledger
        after = min(lineage.shared_ticks(theirs, match.eras), match.held)
        ticks = min(_MOST_LOG_TICKS, _MOST_LOG_BYTES // (len(ledger.inputs) * ledger.input_size))
        return after, pack_log(ledger, after, min(match.held, after + ticks))

    def take_canvass(self, route: bytes, canvass: Canvass, now: float) -> None:
        """Only from a door that we have called."""
        guest = self._guest
        if guest.will is None or not guest.is_adrift(now):
            return
        if canvass.reign >= MOST_REIGNS:
            raise WireError("a canvass for an impossible reign")
        self._canvasses[route] = canvass
        if canvass.will:
            guest.learn(canvass.will)
        if canvass.reign > guest.promised and not self._outranks(guest.will, canvass):
            guest.promise(canvass.reign, canvass.heir)
        is_ours = (canvass.reign, canvass.heir) == (guest.promised, guest.pledged_to)
        if is_ours:
            self._rival_until = now + 2 * self._turn_s
        if is_ours or canvass.edition < guest.will.edition:
            self.letters.append(Letter(route, self.ballot_for(route)))

    def _outranks(self, will: Will, canvass: Canvass) -> bool:
        """Of two heirs that stand for one reign, the later gives way."""
        return canvass.reign == self._standing and _place(will, self._guest.member) < _place(will, canvass.heir)

    # As an heir

    def take_ballot(self, route: bytes, ballot: Ballot, now: float) -> None:
        guest = self._guest
        will = guest.will
        if will is None or not ballot.adrift or ballot.member == guest.member or not has_secret_of(will, ballot):
            return
        if ballot.promised >= MOST_REIGNS - 1:
            raise WireError("a ballot for an impossible reign")
        if (ballot.member, ballot.reign, ballot.promised) == (will.host, guest.promised, will.reign):
            guest.let_go()  # our own host has resigned
        if not guest.is_adrift(now):
            return
        if ballot.will:
            guest.learn(ballot.will)
        self._ballots = self._fresh(now)
        last = self._ballots.get(ballot.member)
        if last and ballot.promised < last.ballot.promised:
            return
        if last and ballot.promised > last.ballot.promised and ballot.pledged_to != guest.member:
            self._rival_until = now + 2 * self._turn_s
        if last or len(self._ballots) < _MOST_BALLOTS:
            self._ballots[ballot.member] = _Heard(route, ballot, now)
        if not self._standing and (ballot.will or ballot.edition != will.edition):
            self._canvass([_Heard(route, ballot, now)])

    def _fresh(self, now: float) -> dict[int, _Heard]:
        return {member: heard for member, heard in self._ballots.items() if now - heard.at < _FRESH_S}

    def _canvass(self, voters: Iterable[_Heard]) -> None:
        guest = self._guest
        will = guest.will
        assert will and guest.member is not None
        for route, ballot, _ in voters:
            newer = will if ballot.edition < will.edition else None
            self.letters.append(Letter(route, Canvass(guest.member, self._standing, will.edition, newer, guest.copy)))

    def review(self, willing: bool, now: float) -> Mandate | None:
        """Call on every poll. Returns the mandate once we have won."""
        guest = self._guest
        will = guest.will
        voters = self._fresh(now)
        if will is None or not (guest.is_adrift(now) and self._may_stand(will, willing, voters, now)):
            self._standing = 0
            self._turns_from = math.inf
            return None
        self._turns_from = min(self._turns_from, now)
        highest = max([guest.promised, *(heard.ballot.promised for heard in voters.values())])
        if self._standing:
            self._reconsider(will, highest, now)
        my_turn_at = max(self._turns_from, self._rival_until) + _place(will, guest.member) * self._turn_s
        if not self._standing and now >= my_turn_at:
            self._standing = highest + 1
            self._stood_at = now
            self._canvassed_at = -math.inf
        if not self._standing:
            return None
        mandate = self._count(will, voters)
        if mandate is None and now - self._canvassed_at >= _CANVASS_EVERY_S:
            self._canvassed_at = now
            self._canvass(voters.values())
        return mandate

    def _may_stand(self, will: Will, willing: bool, voters: dict[int, _Heard], now: float) -> bool:
        guest = self._guest
        is_heir = (willing and guest.member in will.heirs) or guest.member == will.host
        if (
            guest.member is None
            or guest.leaving
            or not is_heir
            or not elects({guest.member, *voters}, will.electorates)
        ):
            return False
        playing = [heard.ballot.copy.match for heard in voters.values() if not heard.ballot.copy.over]
        latest = max(playing, default=0)
        guest.begin_if_accepted(latest, now)
        match = guest.match
        if match is None:
            return not latest
        return latest < match.number or (latest == match.number and not (match.given_up and match.can_change_host))

    def _reconsider(self, will: Will, highest: int, now: float) -> None:
        guest = self._guest
        gave_way = guest.promised == self._standing and guest.pledged_to != guest.member
        if gave_way or highest > self._standing:
            self._standing = 0
            self._rival_until = now + 2 * self._turn_s
        elif now - self._stood_at > _STANDS_FOR_S + 10 * guest.round_trip_s:
            self._standing = 0
            self._rival_until = now + (len(will.heirs) + 2) * self._turn_s

    def _count(self, will: Will, voters: dict[int, _Heard]) -> Mandate | None:
        guest = self._guest
        assert guest.member is not None
        ours = self._standing, guest.member
        pledges = [one.ballot for one in voters.values() if (one.ballot.promised, one.ballot.pledged_to) == ours]
        if not elects({guest.member, *(ballot.member for ballot in pledges)}, will.electorates):
            return None
        guest.promise(*ours)
        if any(ballot.edition > will.edition for ballot in pledges):
            return None
        match = guest.match
        latest = max([will.floor.match, *(ballot.copy.match for ballot in pledges)])
        carries = match is not None and match.number >= latest and match.can_change_host and not match.given_up
        if carries and not self._collect(will, pledges):
            return None
        routes = {heard.route: heard.ballot.token for heard in voters.values()}
        return Mandate({ballot.member: ballot.copy for ballot in pledges}, routes, carries)

    def _collect(self, will: Will, pledges: list[Ballot]) -> bool:
        """Take what has come of the best log. Returns whether we now have all of it."""
        match = self._guest.match
        assert match
        best = max(pledges, key=lambda ballot: lineage.rank_of(ballot.copy), default=None)
        if best and lineage.rank_of(best.copy) > lineage.rank_of(match.copy):
            if best.log and match.take_log(best.copy.eras, best.after, best.log):
                self._canvassed_at = -math.inf
            if lineage.rank_of(best.copy) > lineage.rank_of(match.copy):
                return False
        return lineage.rank_of(match.copy) >= will.floor  # if not, those who held it have crashed and forgotten


def _place(will: Will, member: int | None) -> int:
    """The old host comes after its heirs."""
    return will.heirs.index(member) if member in will.heirs else len(will.heirs)


def has_secret_of(will: Will, ballot: Ballot) -> bool:
    return secrets.compare_digest(ballot.secret.encode(errors="replace"), will.secret.encode(errors="replace"))
