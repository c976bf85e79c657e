"""The host's side of a match. Its log is the truth: it relays every input, agrees each tick, and gives the verdict."""

import math
from collections.abc import Mapping

from ...core.errors import WireError
from ...core.events import EventKind
from ...core.simulation import S
from ...core.timeline import PREDICTION_TICKS, Timeline
from .. import wire
from ..codec import pack_log
from ..line import Line
from ..pacing import MAX_DELAY_TICKS, input_delay, step_budget
from ..setup import Setup
from ..views import Ending, Outcome
from ..wire import Copy, Fixture, MatchMessage, Pulse, Receipt, Reply, Verdict, Want
from . import endings, lineage
from .attendee import Attendee
from .base import RESUME_S, Match, Parcel, ReadInput, parting_patience_s
from .endings import Departure, Rival
from .follow import follows_from_the_start
from .guest import Replica
from .ladder import Impasse, Ladder
from .presence import Presence
from .quorum import Quorum
from .scribe import MakeBot, Scribe
from .tempo import Tempo

_MOST_LOG_TICKS = 64  # in one pulse
_MOST_LOG_BYTES = 16_000
_WATCHING_GAP_S = 0.09  # between the pulses to one who is not playing
_LINGER_S = 5


class HostMatch(Match[S]):
    def __init__(
        self,
        setup: Setup[S],
        fixture: Fixture,
        timeline: Timeline[S],
        make_bot: MakeBot[S] | None,
        now: float,
        quorum: Quorum | None = None,
    ) -> None:
        super().__init__(setup, fixture, timeline, now)
        self._attendees: dict[int, Attendee] = {}
        self._scribe = Scribe(timeline, make_bot)
        self._ladder = Ladder(timeline, self.repairs, self._attendees.values())
        self._quorum = quorum or Quorum()
        self._presence = Presence(timeline, self._scribe, self._ladder, self._attendees.values(), self._quorum, now)
        self._tempo = Tempo(fixture.full_rate)
        self._precedents: dict[int, int] = {}  # the checksums, by tick, that players had agreed under an earlier host
        self._verdict: Verdict | None = None
        self._ended_at = math.inf
        self._countdowns = 0
        self._easing = False  # running at half speed, so that a returning player can catch up
        self._log_ticks = min(_MOST_LOG_TICKS, _MOST_LOG_BYTES // (len(self.occupants) * self.ledger.input_size))
        self._outbox: list[Parcel] = []
        for seat, occupant in enumerate(self.occupants):
            if occupant.member is None:
                self._scribe.seat_bot(seat)

    @property
    def round_trip_s(self) -> float:
        return max((other.line.round_trip_s for other in self._attendees.values() if other.seat is not None), default=0)

    def silence_s(self, now: float) -> float:
        return max((attendee.line.silence_s(now) for attendee in self._presence.awaited()), default=0)

    @property
    def due(self) -> float:
        if self._outbox or (self.timeline.followable and self._has_patches_to_send()):
            return -math.inf
        return self._pacer.due

    def _has_patches_to_send(self) -> bool:
        return any(attendee.awaits_patches(self.ledger) for attendee in self._attendees.values())

    # Who is there

    def attendee(self, member: int) -> Attendee | None:
        return self._attendees.get(member)

    @property
    def awaited(self) -> set[int]:
        """The members that the match cannot go on without."""
        return {attendee.member for attendee in self._presence.awaited()}

    def seat_of(self, member: int) -> int | None:
        """A seat stays its player's through a silence or a crash, but not once the player has left it."""
        attendee = self._attendees.get(member)
        if attendee and (attendee.verdict is None or attendee.verdict is self._verdict):
            return attendee.seat
        return None

    def is_benched(self, member: int) -> bool:
        return self._tempo.is_benched(self.seat_of(member))

    def attach(self, member: int, name: str, seat: int | None, line: Line, like_signatures: bool) -> None:
        """A player at the start, a spectator at any time, or a player that has come back as a new process."""
        earlier = self._attendees.get(member)
        following = bool(self.timeline.followable) and follows_from_the_start(seat, like_signatures)
        attendee = Attendee(member, name, seat, line, following)
        self._attendees[member] = attendee
        attendee.verdict = self._verdict
        if self.ledger.agreed > self.timeline.tick_rate:
            self._ladder.offer_snapshot(attendee)
        if seat is not None:
            self._presence.restart(attendee)
            self.follow_mode |= following
            if earlier is None:
                attendee.handed = 0

    def detach(self, member: int, ending: Ending, now: float) -> None:
        """It is no longer in the room."""
        attendee = self._attendees.get(member)
        if attendee:
            self._part(attendee, ending, now)
            del self._attendees[member]

    def _part(self, attendee: Attendee, ending: Ending, now: float) -> None:
        """A guest takes no more part. The match goes on without it, if it can."""
        if attendee.verdict:
            return
        if attendee.seat is not None:
            departure = Departure(
                attendee.seat,
                ending,
                chosen=attendee.says(wire.LEAVING),
                in_touch=attendee.says(wire.FORFEITS) and attendee.line.silence_s(now) <= self.interrupted_s,
                last_rival=self._presence.awaited() == [attendee],
            )
            if outcome := endings.after_departure(departure, len(self.occupants), self.ledger.agreed):
                self._end(outcome, now)
                return
            self._presence.take_seat(attendee, EventKind.LEFT)
        tick = min(attendee.verified, self.ledger.agreed)
        leaver = attendee.seat if ending is Ending.LEFT else None
        attendee.verdict = Verdict(self.number, Outcome(ending, tick, leaver), self._digest(tick))

    def send_event(self, seat: int | None, name: str, data: bytes) -> bool:
        return self._verdict is None and self._scribe.add_input(seat, name, data)

    # Taking over from an earlier host

    @property
    def held(self) -> int:
        return max(self.ledger.complete, self.ledger.agreed)

    def take_over(self, earlier: Replica[S], reign: int, lines: Mapping[int, Line], now: float) -> None:
        """Go on from the end of our copy. `lines` are those of the members, who are yet to come."""
        ledger = self.ledger
        earlier.turn_to(earlier.eras)
        self.inherit(earlier)
        self.eras = lineage.continued(earlier.copy, reign)
        absences = self._absences(ledger.sealed)
        for seat, occupant in enumerate(self.occupants):
            if occupant.member is not None and seat != self.seat:
                self._keep_seat(seat, occupant.member, lines.get(occupant.member), absences.get(seat))
        if self.outcome:
            self._end(self.outcome, now)
            return
        if earlier.paused:
            self._count_down()
        if self.seat in absences:
            self._scribe.seat_bot(self.seat)
            self._scribe.hand_back(self.seat, self.names[self.seat], 0)
        elif self.seat is not None:
            ledger.extend(self.seat, *earlier.draft)
        self.tick = min(max(self.tick, ledger.sealed - self.delay), ledger.sealed + self.timeline.window)
        if self.tick:
            self.hold = self.hold if earlier.paused else 0
            self._write(self.tick + self.delay, lambda: ledger.latest(self.seat or 0))

    def _keep_seat(self, seat: int, member: int, line: Line | None, absence: EventKind | None) -> None:
        if absence:
            self._scribe.seat_bot(seat)
        if absence is EventKind.LEFT:
            return
        if line is None:
            self._scribe.take_over(seat, EventKind.LEFT, self.names[seat])
            return
        if absence is EventKind.SLOW:
            self._tempo.keep_benched(seat)
        attendee = Attendee(member, self.names[seat], seat, line, following=False)
        attendee.handed = None if absence else self.ledger.sealed
        self._attendees[member] = attendee
        self._presence.restart(attendee)

    def take_stock(self, pledges: Mapping[int, Copy], old_host: int, now: float) -> None:
        """Nobody need wait for the host that was lost, or for a voter who has given the match up."""
        for member, copy in pledges.items():
            if copy.match == self.number and copy.over:
                self._excuse(member, copy)
        attendee = self._attendees.get(old_host)
        if attendee and attendee.playing and attendee.driving and old_host not in pledges:
            self._presence.take_seat(attendee, EventKind.AWAY)

    def _excuse(self, member: int, copy: Copy) -> None:
        attendee = self._attendees.pop(member, None)
        if attendee and attendee.playing:
            self._note_precedent(copy)
            self._presence.take_seat(attendee, EventKind.LEFT)

    def _note_precedent(self, copy: Copy) -> None:
        if self.ledger.agreed < copy.agreed <= self.inherited_ticks:
            self._precedents[copy.agreed] = copy.checksum

    def resume(self, member: int, name: str, line: Line, copy: Copy, now: float) -> bool:
        """A guest comes with its copy of this match. Returns whether it goes on with it."""
        earlier = self._attendees.get(member)
        held = lineage.shared_ticks(copy, self.eras)
        if copy.over or copy.seat != self.seat_of(member) or not copy.agreed <= held <= self.ledger.sealed:
            self._excuse(member, copy)
            return False
        attendee = Attendee(member, name, copy.seat, line, following=False)
        self._attendees[member] = attendee
        attendee.verdict = self._verdict
        attendee.held = held
        attendee.verified = attendee.came_with = copy.agreed
        if copy.seat is not None:
            self._note_precedent(copy)
            self._presence.restart(attendee)
            if earlier and earlier.reply is None:
                attendee.handed = earlier.handed
        return True

    def _honour_precedents(self, now: float) -> None:
        """What any player has agreed is agreed. If our own state differs there, the fault is ours."""
        ledger = self.ledger
        for tick in sorted(tick for tick in self._precedents if tick <= ledger.confirmed):
            checksum = self._precedents.pop(tick)
            if tick <= ledger.agreed or ledger.checksums[tick] == checksum:
                self.timeline.agree(tick)
                continue
            self.repairs.count(tick)
            state, checksums = self.timeline.referee(tick)
            if checksums[-1] != checksum:
                self.repairs.diagnose(self.timeline, tick, checksum)
                self._end(Outcome(Ending.DESYNC, ledger.agreed), now, tick)
                return
            for attendee in self._attendees.values():
                attendee.doubt(ledger.agreed)
            self.timeline.adopt(state, checksums)
            return

    # Endings

    def leave(self, now: float) -> None:
        """This ends the match for everyone."""
        if self._verdict:
            return
        self._left_at = now
        rivals_present = bool(self._presence.awaited())
        self._end(endings.after_hosts_leaving(self.seat, rivals_present, len(self.occupants), self.ledger.agreed), now)

    def _end(self, outcome: Outcome, now: float, suspect: int = 0) -> None:
        checksum = self.ledger.checksums[suspect]
        self._verdict = Verdict(self.number, outcome, self._digest(outcome.tick), suspect, checksum)
        self._ended_at = now
        self.paused = False
        for attendee in self._attendees.values():
            attendee.verdict = attendee.verdict or self._verdict
        if not (self.leaving and outcome.forfeit_winner is not None):
            self.outcome = outcome

    def _await_forfeit(self, now: float) -> None:
        if self.outcome is None and self._verdict:
            offered = self._verdict.outcome
            self.outcome = endings.hosts_forfeit(offered, self._rival(offered.forfeit_winner, now))

    def _rival(self, seat: int | None, now: float) -> Rival:
        rival = next((other for other in self._attendees.values() if other.seat == seat), None)
        if rival is None or rival.says(wire.LEAVING):
            return Rival.GONE
        if rival.says(wire.TOLD):
            return Rival.TOLD
        return Rival.GONE if now - self._ended_at > parting_patience_s(rival.line.round_trip_s) else Rival.UNHEARD

    def settled(self, now: float) -> bool:
        if self.outcome is None:
            return False
        return now - self._ended_at > _LINGER_S or all(
            attendee.says(wire.TOLD | wire.ENDED) or attendee.line.silence_s(now) > _LINGER_S
            for attendee in self._attendees.values()
        )

    def _break_impasse(self, impasse: Impasse, now: float) -> None:
        attendee = impasse.attendee
        seats = len(self.occupants)
        if ending := endings.after_impasse(attendee.playing, impasse.guest_at_fault, seats, self.ledger.agreed):
            self.repairs.diagnose(self.timeline, impasse.tick, impasse.claim)
            self._end(ending, now, impasse.tick)
            return
        if attendee.playing:
            self._presence.take_seat(attendee, EventKind.LEFT)
        attendee.rewind(self.ledger.agreed)
        outcome = Outcome(Ending.DESYNC, attendee.verified)
        checksum = self.ledger.checksums[impasse.tick]
        attendee.verdict = Verdict(self.number, outcome, self._digest(outcome.tick), impasse.tick, checksum)

    # Messages

    def receive(self, member: int, message: MatchMessage, now: float) -> None:
        attendee = self._attendees[member]
        if isinstance(message, Reply):
            self._take_reply(attendee, message, now)
            self._await_forfeit(now)
        elif isinstance(message, Receipt):
            attendee.take_receipt(message, now)
        elif isinstance(message, Want) and (chunks := attendee.chunks(message, now)):
            self._outbox += [Parcel(member, chunk) for chunk in chunks]
            self._presence.excuse(attendee)

    def _take_reply(self, attendee: Attendee, reply: Reply, now: float) -> None:
        ledger = self.ledger
        if reply.held > ledger.sealed:
            raise WireError("a reply from the future")
        inputs = attendee.take(reply, now)
        if inputs is None or attendee.verdict:
            return
        if reply.flags & (wire.LEAVING | wire.ENDED):
            self._part(attendee, Ending.LEFT if reply.flags & wire.LEAVING else Ending.LOST, now)
        elif attendee.seat is not None and attendee.handed is not None and reply.inputs_after >= attendee.handed:
            last = reply.inputs_after + len(inputs) // ledger.input_size
            furthest = max(ledger.sealed + self.timeline.window + MAX_DELAY_TICKS, attendee.handed)
            if len(inputs) % ledger.input_size or last > furthest:
                raise WireError("inputs that are broken, or from the future")
            ledger.extend(attendee.seat, reply.inputs_after, inputs)
            if reply.countdowns == self._countdowns:
                attendee.skew.heard(self.tick - self.hold + self._pacer.phase(now) - reply.clock, reply.advantage)

    def poll(self, now: float, read_input: ReadInput) -> list[Parcel]:
        parcels = self._outbox
        self._outbox = []
        if self.timeline.followable:
            for attendee in self._attendees.values():
                patches = attendee.patches(self.number, self.ledger, 1 / self.timeline.tick_rate, now)
                parcels += [Parcel(attendee.member, patch) for patch in patches]
        if now >= self._pacer.due:
            self._frame(now, read_input)
            parcels[:0] = [parcel for attendee in self._attendees.values() for parcel in self._news(attendee, now)]
        return parcels

    def _frame(self, now: float, read_input: ReadInput) -> None:
        driving = [attendee for attendee in self._attendees.values() if attendee.driving]
        lead_ticks = max((attendee.skew.lead for attendee in driving), default=0)
        self._pacer.begin_frame(now, math.inf if self._easing and not self._verdict else lead_ticks)
        self._frame_due = True
        if self._verdict is None:
            self._review_pause()
            self._review_seats(now)
        if self._verdict is None and self.fixture.full_rate:
            self._review_tempo(now)
        if self._verdict or self.paused:
            self._pacer.owed = 0
            return
        if self.tick == 0:
            self._advise_delay(driving)
        self._take_ticks(read_input)

    def _write(self, through: int, read_input: ReadInput) -> None:
        super()._write(through, read_input)
        self._scribe.write(through)

    def _review_seats(self, now: float) -> None:
        if not self._presence.review(now, not (self.paused or self.hold), self.interrupted_s, self.setup.give_up_s):
            self._end(Outcome(Ending.LOST, self.ledger.agreed), now)
            return
        self._easing = False
        for attendee in self._attendees.values():
            if attendee.playing and not attendee.driving and attendee.line.silence_s(now) <= self.interrupted_s:
                if self._tempo.is_benched(attendee.seat):
                    continue
                all_were_waiting = not self._scribe.speaks_for(attendee.seat)
                if self._presence.hand_back(attendee) and all_were_waiting:
                    self._count_down()
                self._easing |= self._presence.should_ease(attendee)

    @property
    def steps_s(self) -> dict[int, float]:
        """What a step last cost each guest that has a seat, by member."""
        return {
            attendee.member: attendee.reply.step_cost * wire.STEP_COST_S
            for attendee in self._attendees.values()
            if attendee.seat is not None and attendee.reply
        }

    def _review_tempo(self, now: float) -> None:
        costs_s = self.steps_s
        players = {other.seat: other for other in self._attendees.values() if other.seat is not None and other.playing}
        steps_s = {seat: costs_s[other.member] for seat, other in players.items() if other.member in costs_s}
        present = sum(
            self._tempo.is_benched(seat) or other.line.silence_s(now) <= self.interrupted_s
            for seat, other in players.items()
        )
        if self._quorum.present:
            unreported = players.keys() - steps_s.keys()
            for seat in self._tempo.bench(self.step_s, steps_s, unreported, present + (self.seat is not None), now):
                self._presence.take_seat(players[seat], EventKind.SLOW)
        awaited: dict[int | None, float] = {self.seat: self.step_s}
        for seat, step_s in steps_s.items():
            is_heard = players[seat].line.silence_s(now) <= self.interrupted_s
            if not self._tempo.is_benched(seat) and (is_heard or not self._scribe.speaks_for(seat)):
                awaited[seat] = step_s
        rate = self._tempo.review(self.timeline.tick_rate, awaited, now)
        self.slowest_seat = self._tempo.slowest
        if not (self.hold or self.paused):  # a countdown is in frames
            self._change_rate(rate)

    def _review_pause(self) -> None:
        players = self._presence.awaited()
        wishes = {
            player.seat
            for player in players
            if player.reply and player.says(wire.WANTS_PAUSE) and player.reply.countdowns == self._countdowns
        }
        if self.wants_pause:
            wishes.add(self.seat)
        self.pause_wishes = frozenset(seat for seat in wishes if seat is not None)
        everyone = bool(wishes) and len(wishes) == len(players) + (self.seat is not None)
        if self.paused and not everyone:
            self._count_down()
        self.paused = everyone

    def _count_down(self) -> None:
        self._countdowns = (self._countdowns + 1) % 256
        self.hold = max(self.hold, RESUME_S * self.timeline.tick_rate)
        self.wants_pause = False
        self.pause_wishes = frozenset()

    def _advise_delay(self, players: list[Attendee]) -> None:
        """The longest way that an input goes is from one guest to another, with a wait for our frame between."""
        rate = self.timeline.tick_rate
        # A follower's own input must come back to it, in a patch.
        trips = [player.line.round_trip_s for player in players for _ in range(1 + player.following)]
        longest_s = sum(sorted(trips)[-2:]) + (2 / rate if len(players) > 1 else 0)
        budget = PREDICTION_TICKS if self.timeline.predicts_cheaply else step_budget(self.slowest_step_s, rate)
        self._advised_delay = input_delay(longest_s, budget, rate)

    def _news(self, attendee: Attendee, now: float) -> list[Parcel]:
        gear = attendee.line.gear(self.interrupted_s, now)
        urgent = attendee.playing and attendee.driving
        gap_s = gear.gap_s if attendee.playing else max(gear.gap_s, _WATCHING_GAP_S)
        if attendee.says(wire.ENDED) or now - attendee.pulsed_at < gap_s:
            return []
        attendee.pulsed_at = now
        parcels = [Parcel(attendee.member, self._pulse(attendee, now), urgent and gear.lanes)]
        if attendee.verdict:
            parcels.append(Parcel(attendee.member, attendee.verdict))
        return parcels

    def _pulse(self, attendee: Attendee, now: float) -> Pulse:
        after = attendee.held
        through = after + self._log_ticks
        if attendee.snapshot and not attendee.driving:
            through = after
        elif not attendee.playing:
            through = max(after, min(through, self.ledger.agreed))
        flags = wire.PAUSED if self.paused else 0
        if attendee.snapshot:
            flags |= wire.SNAPSHOT
        if attendee.following:
            flags |= wire.FOLLOW
        if self._tempo.is_benched(attendee.seat):
            flags |= wire.BENCHED
        return Pulse(
            *attendee.line.stamp(now),
            match=self.number,
            tick=self.tick,
            hold=self.hold,
            countdowns=self._countdowns,
            pause_wishes=sum(1 << seat for seat in self.pause_wishes),
            advantage=attendee.skew.quarter_ticks,
            delay=self._advised_delay,
            tick_rate=self.timeline.tick_rate,
            slowest=-1 if self.slowest_seat is None else self.slowest_seat,
            flags=flags,
            epoch=attendee.epoch,
            desyncs=attendee.desyncs % 256,
            suspect=attendee.suspects[-1] if attendee.suspects else 0,
            handed=-1 if attendee.handed is None else attendee.handed,
            verified=attendee.verified,
            agreed=self.ledger.agreed,
            after=after,
            body=pack_log(self.ledger, after, through),
        )

    # Steps

    def _work(self, now: float) -> None:
        ledger = self.ledger
        if self._verdict is None:
            self.timeline.simulate(self.tick, self.budget)
        if self._precedents and self._verdict is None:
            self._honour_precedents(now)
        self._await_forfeit(now)
        if impasse := self._ladder.compare():
            self._break_impasse(impasse, now)
        if self._verdict:
            return
        self.follow_mode |= any(attendee.following and attendee.playing for attendee in self._attendees.values())
        self.timeline.agree(min([self._held_by_quorum(), *(checker.verified for checker in self._checkers())]))
        self.repairs.agreed(ledger.agreed)
        if self.timeline.finished:
            self._end(Outcome(Ending.FINISHED, ledger.agreed), now)

    def _held_by_quorum(self) -> int:
        """The last confirmed tick that an heir would be sure to find. A copy counts once it reaches into our era."""
        tick = self.ledger.confirmed
        holders: set[int] = set()
        for attendee in sorted(self._attendees.values(), key=lambda attendee: -attendee.held):
            if self._quorum.is_met_by(holders):
                break
            if attendee.reply and attendee.held >= self.inherited_ticks:
                holders.add(attendee.member)
                tick = min(tick, attendee.held)
        return tick if self._quorum.is_met_by(holders) else 0

    def _checkers(self) -> list[Attendee]:
        """Those whose checksums a tick needs. One that is fetching a snapshot is waited for only if it is the last."""
        awaited = self._presence.awaited()
        return [attendee for attendee in awaited if not attendee.snapshot] or awaited
