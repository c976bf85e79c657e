"""The side that dials: asking to be let in, and playing once it is."""

from abc import abstractmethod
from collections.abc import Callable

from ..core.errors import plain, plain_name
from ..core.simulation import S, Terms
from ..core.timeline import Timeline
from .peer import PLAYER, Packet, Peer, mismatch
from .session import GUEST_SEAT, Session, Setup
from .wire import Hello, Message, Refusal, Welcome, wrapped

_HELLO_EVERY_S = 0.25


class Caller(Peer[S]):
    """Says hello until it is welcomed or refused for good."""

    role: str

    def __init__(self, setup: Setup[S], token: str = "") -> None:
        super().__init__(setup)
        self.token = token  # gets the seat back after a crash, so keep it somewhere that survives one
        self.refusal: str | None = None  # final
        self.excuse: str | None = None  # why the host has not said yes so far
        self.heard_at: float | None = None
        self.names = "", ""  # the host's and the guest's
        self._calling, self._hello_at = True, float("-inf")

    @abstractmethod
    def _begin(self, welcome: Welcome, terms: Terms, now: float) -> Timeline[S]: ...

    @abstractmethod
    def _converse(self, message: Message, now: float) -> None: ...

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        self.heard_at = now
        if isinstance(message, Refusal) and self._calling:
            self.excuse = mismatch(message.facts, self.facts) or plain(message.reason)
            if message.final:
                self.refusal, self._calling = self.excuse, False
        elif isinstance(message, Welcome) and self._calling:
            self._calling = False
            terms = Terms(
                message.seed,
                message.options,
                message.tick_limit,
                min(message.countdown_ticks, 1 << 16),
                message.tick_rate,
            )
            self.names = plain_name(message.host_name), plain_name(message.guest_name)
            try:
                ours = self._begin(message, terms, now).ledger.checksums[0]
            except ValueError as error:
                self.refusal = f"the host's terms make no sense here: {plain(error)}"
                return
            self.refusal = mismatch(
                {"seat count": str(message.seats), "start state": f"{message.start_checksum:016x}"},
                {"seat count": str(self.setup.simulation.seats), "start state": f"{ours:016x}"},
            )
        else:
            self._converse(message, now)

    def poll(self, now: float, read_input: Callable[[], bytes]) -> list[Packet]:
        if self._calling and now - self._hello_at >= _HELLO_EVERY_S:
            self._hello_at = now
            setup = self.setup
            ours = int(setup.step_s * 1e6), plain_name(setup.name), setup.signature
            self._send(b"", [Hello(self.facts, self.role, self.token, *ours)])
        return super().poll(now, read_input)


class Guest(Caller[S]):
    role = PLAYER

    def _begin(self, welcome: Welcome, terms: Terms, now: float) -> Timeline[S]:
        self.session = Session(self.setup, terms, GUEST_SEAT, wrapped(welcome.match), welcome.step_us / 1e6, now)
        self.token, self.session.recovering = welcome.token, welcome.under_way
        self.session.names = self.names
        if welcome.follow:
            self.session.enter_follow_mode()
        return self.session.timeline

    def _converse(self, message: Message, now: float) -> None:
        self._play(message, now)
