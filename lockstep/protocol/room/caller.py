"""The side that dials, until it is let in."""

import math
from abc import abstractmethod

from ...core.errors import plain
from .. import wire
from ..line import Redial
from ..match.base import ReadInput
from ..wire import Hello, Message, Refusal
from .peer import Peer, is_older, mismatch

_HELLO_EVERY_S = 0.25


class Caller(Peer):
    """Says hello until it is welcomed, or refused for good."""

    def __init__(self, facts: dict[str, str]) -> None:
        super().__init__(facts)
        self.refusal: str | None = None  # final
        self.excuse: str | None = None  # why the host has not said yes so far
        self.host_facts: dict[str, str] | None = None  # known from a refusal
        self.heard_at: float | None = None
        self._calling = True
        self._hello_at = -math.inf
        self._redial = Redial()

    @abstractmethod
    def _hello(self, facts: dict[str, str]) -> Hello: ...

    def _heard(self, now: float) -> None:
        self.heard_at = now
        self._redial.heard(now)

    def _call(self, now: float) -> None:
        if self._calling and now - self._hello_at >= _HELLO_EVERY_S:
            self._hello_at = now
            hello = self._hello(self.facts)
            self._send(b"", hello, urgent=hello.copy is not None)

    def _take_refusal(self, refusal: Refusal) -> None:
        self.host_facts = {plain(item): plain(value) for item, value in refusal.facts.items()}
        self.excuse = mismatch(refusal.facts, self.facts) or plain(refusal.reason)
        if is_older(refusal.facts):
            self.excuse += "; the host must update the game"
        if refusal.facts.get("protocol") in ("1", "2"):
            # Such a host shows its player the facts that differ, and nothing else.
            advice = f"{wire.PROTOCOL_VERSION}; update the game on this machine"
            self._send(b"", self._hello(self.facts | {"protocol": advice}))
        if refusal.final:
            self.refusal = self.excuse
            self._calling = False

    def wants_redial(self, now: float) -> bool:
        return self._redial.is_due(None, now)


class Enquirer(Caller):
    """Learns `host_facts` without joining, so that a program can load what the host plays before it does."""

    def __init__(self) -> None:
        super().__init__({})

    def _hello(self, facts: dict[str, str]) -> Hello:
        return Hello(facts, wire.ENQUIRER, "", 0)

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        self._heard(now)
        if isinstance(message, Refusal) and self._calling:
            self._take_refusal(message)
            if message.facts.get("protocol") == self.facts["protocol"]:
                self.refusal = self.excuse = None

    def _speak(self, now: float, read_input: ReadInput) -> None:
        self._call(now)

    def leave(self, now: float) -> None:
        self._calling = False

    def settled(self, now: float) -> bool:
        return True
