"""Follow mode, on the host: sending each confirmed tick's patch until the guest has confirmed it too."""

from ..core.ledger import Ledger
from .wire import Patch

WINDOW_TICKS = 24  # patches on their way at once


def patches(ledger: Ledger, match: int, epoch: int, after: int, through: int) -> list[Patch]:
    ticks = range(after + 1, through + 1)
    return [Patch(match, epoch, tick, ledger.patches[tick]) for tick in ticks if tick in ledger.patches]


class Dictation:
    """For one epoch, since a repair may change the ticks that were sent."""

    def __init__(self, ledger: Ledger, epoch: int) -> None:
        self._ledger, self.epoch = ledger, epoch
        self._held = self._sent = ledger.agreed
        self._moved_at = float("-inf")

    def heard(self, held: int, now: float) -> None:
        if held > self._held:
            self._held, self._sent, self._moved_at = held, max(self._sent, held), now

    @property
    def _through(self) -> int:
        return min(self._ledger.confirmed, self._held + WINDOW_TICKS)

    @property
    def pending(self) -> bool:
        return self._sent < self._through

    def poll(self, match: int, now: float, patience_s: float, guests_agreed: int) -> list[Patch]:
        if self._sent == self._held and self.pending:
            self._moved_at = now
        elif now - self._moved_at > patience_s:
            # After a repair the guest may be behind where we took it to be.
            self._held = min(self._held, guests_agreed)
            self._sent, self._moved_at = self._held, now
        after, self._sent = self._sent, max(self._sent, self._through)
        return patches(self._ledger, match, self.epoch, after, self._sent)
