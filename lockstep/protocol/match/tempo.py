"""On the host: the tick rate that the players' machines can keep up, and which of them is too slow to wait for."""

from collections.abc import Mapping, Set

from ..pacing import bearable_rate

_FALL_AFTER_S = 1
_RISE_AFTER_S = 2
_SLACK = 0.88  # a machine that bears this share of the rate still has time for its steps
_FAR_TOO_SLOW = 1 / 3  # of the full rate
_RECOVERED = 1 / 2
_FEWEST_TO_BENCH = 3  # players; in a duel there would be nobody left to race


class Tempo:
    """A seat of None is a host that does not play."""

    def __init__(self, full_rate: int) -> None:
        self.slowest: int | None = None
        self._full_rate = full_rate
        self._way = 0  # that the rate should go
        self._since = 0.0
        self._too_slow_since: dict[int, float] = {}
        self._benched: set[int] = set()

    def is_benched(self, seat: int | None) -> bool:
        return seat in self._benched

    def keep_benched(self, seat: int) -> None:
        """An earlier host benched it."""
        self._benched.add(seat)

    def bench(
        self, own_step_s: float, steps_s: Mapping[int, float], unreported: Set[int], players: int, now: float
    ) -> list[int]:
        """Returns the seats that it benches now. One is benched only if the rest gain a lot by it.

        `steps_s` is by seat, for the guests that have said. The others are `unreported`, and stay as they are.
        """
        rates = {seat: bearable_rate(step_s, self._full_rate) for seat, step_s in steps_s.items()}
        own_rate = bearable_rate(own_step_s, self._full_rate)
        self._benched &= {seat for seat, rate in rates.items() if rate < _RECOVERED * self._full_rate}.union(unreported)
        if players - len(self._benched) < _FEWEST_TO_BENCH - 1:
            self._benched.clear()
        too_slow = {}
        for seat in rates.keys() - self._benched:
            others = [rate for other, rate in rates.items() if other != seat and other not in self._benched]
            if rates[seat] < _FAR_TOO_SLOW * self._full_rate and 2 * rates[seat] <= min([own_rate, *others]):
                too_slow[seat] = self._too_slow_since.get(seat, now)
        self._too_slow_since = too_slow
        if players - len(self._benched) < _FEWEST_TO_BENCH:
            return []
        newly_benched = [seat for seat, since in too_slow.items() if now - since > _RISE_AFTER_S]
        self._benched.update(newly_benched)
        return newly_benched

    def review(self, rate: int, steps_s: Mapping[int | None, float], now: float) -> int:
        """The rate to run at from now on. `steps_s` is by seat, for the machines that the match waits for."""
        slowest = max(steps_s, key=steps_s.__getitem__)
        bearable = bearable_rate(steps_s[slowest], self._full_rate)
        has_room = bearable > rate and (bearable == self._full_rate or _SLACK * bearable > rate)
        way = -1 if bearable < _SLACK * rate else int(has_room)
        if way != self._way:
            self._way = way
            self._since = now
        if not has_room:
            self.slowest = slowest
        if way == 0 or now - self._since < (_RISE_AFTER_S if has_room else _FALL_AFTER_S):
            return rate
        self._way = 0
        self.slowest = slowest
        return bearable
