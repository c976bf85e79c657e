"""A tiny game in which every input of every tick changes all later states."""

import struct

import xxhash


class Toy:
    seats, input_size, tick_rate = 2, 2, 30

    def start(self, seed, options):
        return 0, seed

    def step(self, state, inputs):
        return state[0] + 1, xxhash.xxh3_64_intdigest(self.save(state) + b"".join(inputs))

    def checksum(self, state):
        return xxhash.xxh3_64_intdigest(self.save(state))

    def finished(self, state):
        return False

    def save(self, state):
        return struct.pack("<2Q", *state)

    def load(self, data):
        if len(data) != 16:
            raise ValueError("not a state")
        return struct.unpack("<2Q", data)

    def describe(self, state):
        return {"tick": str(state[0]), "value": str(state[1])}


class Faulty(Toy):
    """Always wrong on some ticks, like a bad kernel. Its referee is right."""

    def __init__(self, bad_ticks):
        self.bad_ticks = bad_ticks

    def step(self, state, inputs):
        tick, value = super().step(state, inputs)
        return tick, value ^ (tick in self.bad_ticks)

    def referee_step(self, state, inputs):
        return super().step(state, inputs)


def flip_once(*ticks):
    due = set(ticks)

    def tamper(tick, state):
        if tick not in due:
            return state
        due.remove(tick)
        return state[0], state[1] ^ 1

    return tamper


def straight_run(seed, ledger):
    """The checksums that a ledger's inputs give with no network and no rollback."""
    game = Toy()
    state = game.start(seed, {})
    checksums = [game.checksum(state)]
    for tick in range(1, ledger.agreed + 1):
        state = game.step(state, ledger.at(tick))
        checksums.append(game.checksum(state))
    return checksums


class Floaty(Toy):
    """Like a float world: its step depends on the machine from some tick on, and may never repeat itself."""

    def __init__(self, machine=0, since=1, jittery=False):
        self.machine, self.since, self.jittery, self.calls = machine, since, jittery, 0

    def step(self, state, inputs):
        self.calls += 1
        tick, value = super().step(state, inputs)
        return tick, value ^ (tick >= self.since) * (self.machine + self.jittery * self.calls)

    def patch(self, before, after):
        return struct.pack("<Q", after[1] ^ before[1])

    def patched(self, before, inputs, patch):
        if len(patch) != 8:
            raise ValueError("a broken patch")
        return before[0] + 1, before[1] ^ struct.unpack("<Q", patch)[0]
