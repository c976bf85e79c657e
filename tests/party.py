"""Several peers of the game in one process, in the toy world."""

import threading
import time

from lockstep import Address
from multiverse_p2p.matches.facts.events import SeriesStopped
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.opening import open_match
from multiverse_p2p.matches.setup.plan import plan_of
from multiverse_p2p.worlds.controls import Controls


class Party:
    def __init__(self, stack):
        self._stack = stack
        self.matches = []
        self.stops = []

    def _hear(self, event):
        if isinstance(event, SeriesStopped):
            self.stops.append(event)

    def open(self, **flags):
        plan = plan_of(**{"world": "ring", "backend": "cpu", "driver": "bot", "headless": True, "laps": 1} | flags)
        match = open_match(plan, MatchReport(), lambda seat: lambda state: Controls(throttle=10), self._hear)
        return self.adopt(match)

    def adopt(self, match):
        self._stack.callback(match.abandon)
        self.matches.append(match)
        return match

    def host(self, **flags):
        host = self.open(**{"mode": "host", "address": Address("127.0.0.1", 0), "name": "Ada"} | flags)
        self.until(lambda: host.view.room)
        self.address = next(iter(host.view.invitation.addresses), None)
        return host

    def join(self, name, mode="join", **flags):
        guest = self.open(mode=mode, address=self.address, name=name, **flags)
        self.until(lambda: guest.view.room)
        return guest

    def leave(self, match):
        """The others go on while it says its goodbyes."""
        self.matches.remove(match)
        goodbye = threading.Thread(target=match.close)
        goodbye.start()
        self.until(lambda: not goodbye.is_alive())

    def crash(self, match):
        self.matches.remove(match)
        match.abandon()

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            for match in self.matches:
                match.pump()

    def finish(self):
        self.until(lambda: all(match.done for match in self.matches))
        return [match.report for match in self.matches]
