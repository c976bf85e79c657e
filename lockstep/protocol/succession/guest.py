"""A guest that can lose its host and follow another, with the same place in the room and the same match."""

import math
from dataclasses import replace

from ...core.simulation import S
from .. import wire
from ..line import Line, Resender
from ..match.base import Match
from ..match.guest import replica_for
from ..room.guest import RoomGuest, Tie
from ..setup import Setup
from ..views import Ending, Parting, Room
from ..wire import Bulletin, Copy, Dismissal, Hello, Message, Refusal, Welcome, Will, Wishes

ADRIFT_S = 2.5  # of the host's silence, before another is looked for


class VotingGuest(RoomGuest[S]):
    def __init__(self, setup: Setup[S], token: str, wants_seat: bool) -> None:
        super().__init__(setup, token, wants_seat)
        self.will: Will | None = None
        self.promised = 0  # it will follow no reign before this one
        self.pledged_to: int | None = None  # the heir who is to have that reign
        self._moved_at = -math.inf
        self._owes_events = False  # to a new host, once we know which of them its log has

    @property
    def wishes(self) -> Wishes:
        return self._wishes

    @property
    def leaving(self) -> bool:
        return self._leaving

    @property
    def round_trip_s(self) -> float:
        return self._line.round_trip_s if self._line else 0

    @property
    def copy(self) -> Copy:
        return self.match.copy if self.match else Copy()

    @property
    def follows_a_host(self) -> bool:
        return self._tie is not Tie.LOOSE

    def offer(self, contact: str, willing: bool) -> None:
        self._wish(contact=contact, willing=willing)

    def descend(self, will: Will, room: Room, wishes: Wishes, match: Match[S] | None, now: float) -> None:
        """We were the host of this will."""
        self.will = will
        self.member = will.host
        self.reign = self.promised = will.reign
        self.room = room
        self._calling = False
        self._tie = Tie.LOOSE
        self._line = Line(now)
        number = match.number if match else 0
        self._wishes = Wishes(
            1, wishes.name, wishes.wants_seat, wishes.ready, accepted=number, played=number, note=wishes.note
        )
        if match:
            self.match = replica_for(self.setup, match.fixture, match.timeline, self._line, now)
            self.match.inherit(match)

    # Losing a host

    def is_adrift(self, now: float) -> bool:
        """Whether we look for another host. Until we pledge, we still listen to the old one."""
        if self._line is None or self.parting or self._wishes.gone:
            return False
        if self._tie is Tie.LOOSE:
            return True
        if self._tie is Tie.MOVING:
            return now - self._moved_at > ADRIFT_S
        would_lose_match = self.match and not (self.match.outcome or self.match.can_change_host)
        return bool(self.room and self.room.heirs) and not would_lose_match and self._line.waited_s(now) > ADRIFT_S

    def let_go(self) -> None:
        """Take nothing more from the host, and tell it nothing more."""
        self._tie = Tie.LOOSE
        self._calling = False

    def promise(self, reign: int, heir: int | None) -> None:
        self.let_go()
        self.promised = reign
        self.pledged_to = heir

    def learn(self, will: Will) -> None:
        if self.will is None or will.edition > self.will.edition:
            self.will = will
            if will.reign > self.promised:
                self.promise(will.reign, None)

    def begin_if_accepted(self, match: int, now: float) -> None:
        """Another guest has had this match's first pulse, so it has begun."""
        if self._fixture and self._line and self._fixture[0].match == match:
            self._begin(*self._fixture, self._line, now)

    # Finding one

    def would_follow(self, reign: int, now: float) -> bool:
        is_news = reign > self.promised or self._tie is not Tie.MOVING or self.is_adrift(now)
        return self._line is not None and not self.parting and self.reign < reign >= self.promised and is_news

    def follow(self, reign: int, heir: int, now: float) -> None:
        self.promise(reign, heir)
        self._tie = Tie.MOVING
        self._calling = True
        self._hello_at = -math.inf
        self._moved_at = now
        self._redial.heard(now)

    def leave(self, now: float) -> None:
        super().leave(now)
        self._calling = self._tie is Tie.MOVING  # so that the new host hears of it

    def _hello(self, facts: dict[str, str]) -> Hello:
        return replace(super()._hello(facts), votes=True, copy=self.copy if self._tie is Tie.MOVING else None)

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        if self._tie is Tie.TIED and isinstance(message, Dismissal) and message.resigned and not self.parting:
            self.let_go()
        elif self._tie in (Tie.CALLING, Tie.TIED):
            super()._handle(sender, message, now)
        elif self._tie is Tie.MOVING and not self.parting:
            self._heard(now)
            if isinstance(message, Welcome) and message.reign == self.promised:
                self._arrive(message, now)
            elif isinstance(message, Refusal) and message.final:
                self._calling = False
                self._part(Parting.LOST, "the new host has no place for you")

    def _enter(self, welcome: Welcome, now: float) -> None:
        super()._enter(welcome, now)
        self.promised = welcome.reign

    def _arrive(self, welcome: Welcome, now: float) -> None:
        earlier = self.match
        self._enter(welcome, now)
        assert self._line
        self._fixture = None
        self._wishes_seen = self._bulletin_seen = 0
        self._wishes_resender = Resender()
        self._wish(accepted=self._wishes.played, events_sent=0, events=())
        self._owes_events = bool(earlier and welcome.eras and not earlier.copy.over)
        if earlier and self._owes_events:
            earlier.turn_to(welcome.eras)
            self.match = replica_for(self.setup, earlier.fixture, earlier.timeline, self._line, now)
            self.match.inherit(earlier)
            self._match_reign = self.reign
        elif earlier:
            earlier.cut_off(Ending.LEFT if earlier.leaving else Ending.LOST)

    def _take_bulletin(self, bulletin: Bulletin) -> None:
        super()._take_bulletin(bulletin)
        if bulletin.will and bulletin.will.reign == self.reign:
            self.learn(bulletin.will)

    def _post_event(self, data: bytes) -> None:
        if not self._owes_events:
            super()._post_event(data)

    def _take_match_message(self, line: Line, message: wire.MatchMessage, now: float) -> None:
        super()._take_match_message(line, message, now)
        if self._owes_events and self.match and self.match.held >= self.match.inherited_ticks:
            self._owes_events = False
            for data in self.sent_events.missing_from(self.match, self._wishes.name):
                self._post_event(data)
