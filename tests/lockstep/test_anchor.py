"""A game whose states cache their checksums cannot hide a stray write."""

import pytest
from toy import Toy

from lockstep import SyncError, Terms, Timeline, sync_test


class Cached(list):
    checksum = None


class Caching(Toy):
    def start(self, seed, options):
        return Cached(super().start(seed, options))

    def step(self, state, inputs):
        return Cached(super().step(state, inputs))

    def load(self, data):
        return Cached(super().load(data))

    def checksum(self, state):
        state.checksum = state.checksum or super().checksum(state)
        return state.checksum


@pytest.mark.parametrize("tick", [1, 14, 15, 40])
def test_a_repair_does_not_start_from_a_state_that_was_damaged_after_it_was_hashed(tick):
    timeline = Timeline(Caching(), Terms(1))
    for _ in range(tick - 1):
        timeline.advance([b"ab", b"cd"])
    for seat in (0, 1):
        timeline.ledger.fill(seat, tick, b"ef")
    timeline.ledger.seal(tick)
    timeline.simulate(tick, 1)
    sound = list(timeline.shown)
    timeline.shown[1] ^= 1
    timeline.agree(tick)
    timeline.rewind()
    assert timeline.agreed_state == sound


def test_the_sync_test_names_a_step_that_writes_to_such_a_state():
    class Scribbling(Caching):
        def step(self, state, inputs):
            after = super().step(state, inputs)
            state[1] ^= 1
            return after

    with pytest.raises(SyncError, match="a later step changed the state"):
        sync_test(Scribbling(), Terms(1))
