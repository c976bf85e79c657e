"""The side that listens: it admits one guest and some spectators, and refuses everyone else."""

import secrets
from dataclasses import dataclass, replace
from typing import Generic

from ..core.errors import plain_name
from ..core.simulation import S, Terms
from .dictation import patches
from .pacing import bearable_rate
from .peer import PLAYER, SPECTATOR, Peer, mismatch
from .session import HOST_SEAT, Session, Setup
from .snapshot import Snapshot
from .wire import Feed, Follow, Hello, Message, Refusal, Want, Welcome, pack_checksums, wrapped

MAX_SPECTATORS = 8
_SPECTATOR_SILENCE_S = 30
_REQUESTS_PER_S = 20  # for each spectator
_FEED_TICKS, _FEED_PATCHES = 256, 16
_SNAPSHOT_AGE_S = 20  # spectators share a snapshot for this long, so joining cannot be used to stall the host


@dataclass
class _Audience(Generic[S]):
    session: Session[S]  # a spectator sees its match out, even after a rematch has begun
    match: int
    heard_at: float
    free_at: float
    snapshot: Snapshot | None = None
    told_the_end: bool = False


class Host(Peer[S]):
    def __init__(self, setup: Setup[S], terms: Terms) -> None:
        super().__init__(setup)
        self._terms, self._token = terms, secrets.token_hex(16)
        self._welcome: Welcome | None = None
        self._spectators: dict[bytes, _Audience[S]] = {}
        self._shared: tuple[Session[S], Snapshot] | None = None
        self._past_guests: list[bytes] = []
        self._explained: set[str] = set()

    def knows(self, sender: bytes) -> bool:
        return sender == self._rival or sender in self._spectators

    def settled(self, now: float) -> bool:
        waiting = any(not seat.told_the_end and now - seat.heard_at < 1 for seat in self._spectators.values())
        return super().settled(now) and not waiting

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        if isinstance(message, Hello):
            if sender not in self._past_guests:
                self._send(sender, [self._answer(sender, message, now)])
        elif sender == self._rival:
            self._play(message, now)
        elif (audience := self._spectators.get(sender)) and audience.free_at < now + 1:
            audience.heard_at, audience.free_at = now, max(audience.free_at, now) + 1 / _REQUESTS_PER_S
            if isinstance(message, Follow) and message.match == audience.match:
                ledger, held = audience.session.ledger, int.from_bytes(message.body[:4], "little")
                self._send(sender, [self._feed(audience, message.after)])
                if message.body:
                    self._send(
                        sender, patches(ledger, audience.match, 0, held, min(held + _FEED_PATCHES, ledger.agreed))
                    )
                    audience.told_the_end &= held >= ledger.agreed
            elif isinstance(message, Want) and message.match == audience.match:
                audience.snapshot = audience.snapshot or self._snapshot(audience.session)
                self._send(sender, audience.snapshot.answer(message))

    def _refuse(self, reason: str, final: bool = True) -> Refusal:
        return Refusal(reason, self.facts, final)

    def _answer(self, sender: bytes, hello: Hello, now: float) -> Welcome | Refusal:
        if difference := mismatch(self.facts, hello.facts):
            if difference not in self._explained and len(self._explained) < 20:
                self._explained.add(difference)
                self.notices.append(f"turned a guest away, because {difference}")
            return self._refuse(difference)
        if hello.role == SPECTATOR:
            return self._seat_spectator(sender, now)
        if hello.role != PLAYER:
            return self._refuse("that role is not known here")
        if sender == self._rival and self._welcome:
            return self._welcome
        session = self.session
        if session is None:
            step_s = max(self.setup.step_s, hello.step_us / 1e6)
            terms, rate = self._terms, self._terms.tick_rate or self.setup.simulation.tick_rate
            if self.setup.adapts_rate and bearable_rate(step_s, rate) < rate:
                terms = replace(terms, tick_rate=bearable_rate(step_s, rate))
            self.session = Session(self.setup, terms, HOST_SEAT, 0, step_s, now)
            self.session.names = plain_name(self.setup.name), plain_name(hello.name)
        elif not secrets.compare_digest(hello.token.encode(errors="replace"), self._token.encode()):
            return self._refuse("the race already has two players")
        elif session.ending:
            return self._refuse("the race is over")
        elif now - session.heard_at < session.interrupted_s:
            return self._refuse("the race already has two players", final=False)
        else:
            self._past_guests = [*self._past_guests[-15:], self._rival]
            session.readmit(wrapped(session.match + 2), now)
            self.notices.append("the guest is back")
        assert self.session
        if hello.signature != self.setup.signature:
            self.session.enter_follow_mode()
        self._rival, self._welcome = (
            sender,
            self._terms_of(self.session, self.session.match, self._token, bool(session)),
        )
        return self._welcome

    @staticmethod
    def _terms_of(session: Session[S], match: int, token: str, under_way: bool) -> Welcome:
        return Welcome(
            match=match,
            seats=session.setup.simulation.seats,
            **vars(session.timeline.terms),
            start_checksum=session.ledger.checksums[0],
            step_us=min(int(session.step_s * 1e6), 10**9),
            token=token,
            under_way=under_way,
            follow=session.follow_mode,
            host_name=session.names[0],
            guest_name=session.names[1],
        )

    def _seat_spectator(self, sender: bytes, now: float) -> Welcome | Refusal:
        if self.session is None:
            return self._refuse("the host is waiting for a guest", final=False)
        self._spectators = {
            who: seat for who, seat in self._spectators.items() if now - seat.heard_at < _SPECTATOR_SILENCE_S
        }
        audience = self._spectators.get(sender)
        if audience is None and len(self._spectators) >= MAX_SPECTATORS:
            return self._refuse(f"the race already has {MAX_SPECTATORS} spectators")
        if audience is None or audience.session is not self.session:
            audience = self._spectators[sender] = _Audience(self.session, self.session.match, now, now)
        under_way = self.session.ledger.agreed > self.setup.simulation.tick_rate
        return self._terms_of(self.session, audience.match, "", under_way)

    def _snapshot(self, session: Session[S]) -> Snapshot:
        oldest = session.ledger.agreed - _SNAPSHOT_AGE_S * self.setup.simulation.tick_rate
        if not self._shared or self._shared[0] is not session or self._shared[1].tick < oldest:
            agreed = session.ledger.agreed
            self._shared = session, Snapshot(session.timeline, agreed, session.timeline.referee(agreed)[0])
        return self._shared[1]

    @staticmethod
    def _feed(audience: _Audience[S], after: int) -> Feed:
        session, ledger = audience.session, audience.session.ledger
        after = min(after, ledger.agreed)
        through = min(after + _FEED_TICKS, ledger.agreed)
        inputs = (ledger.span(seat, after, through) for seat in range(len(ledger.inputs)))
        body = pack_checksums(ledger.checksums[after + 1 : through + 1]) + b"".join(inputs)
        ending = (session.ending or 0) if through == ledger.agreed else 0
        audience.told_the_end = bool(ending)
        return Feed(
            audience.match, after, through - after, ending, -1 if session.leaver is None else session.leaver, body
        )
