"""A tiny game in which every input and event of every tick changes all later states."""

import copy
import struct
import zlib

import xxhash

_STATE = struct.Struct("<2Q")


class Toy:
    seats = 2
    input_size = 2
    tick_rate = 30
    document = b""
    ballast = b""  # makes a snapshot large

    def for_terms(self, terms):
        game = copy.copy(self)
        game.seats = terms.seats or self.seats
        game.document = terms.document
        return game

    def start(self, seed, options):
        if options:
            raise ValueError(f"no option is called '{next(iter(options))}'")
        return 0, seed ^ zlib.crc32(self.document)

    def step(self, state, inputs):
        data = _STATE.pack(*state) + b"".join(inputs)
        if inputs.events:
            data += repr(inputs.events).encode()
        return state[0] + 1, xxhash.xxh3_64_intdigest(data)

    def checksum(self, state):
        return xxhash.xxh3_64_intdigest(_STATE.pack(*state))

    def finished(self, state):
        return False

    def save(self, state):
        return _STATE.pack(*state) + self.ballast

    def load(self, data):
        if len(data) != _STATE.size + len(self.ballast):
            raise ValueError("not a state")
        return _STATE.unpack_from(data)

    def describe(self, state):
        return {"tick": str(state[0]), "value": str(state[1])}


class Faulty(Toy):
    """Always wrong on some ticks, like a bad kernel. Its referee is right."""

    def __init__(self, bad_ticks=()):
        self.bad_ticks = bad_ticks

    def step(self, state, inputs):
        tick, value = Toy.step(self, state, inputs)
        return tick, value ^ (tick in self.bad_ticks)

    def referee_step(self, state, inputs):
        return Toy.step(self, state, inputs)


class Cheap(Faulty):
    """Its predictions have no value, so hashing, saving or stepping one raises."""

    def predict(self, state, inputs):
        return state[0] + 1, None


class Floaty(Toy):
    """Like a float world: its step depends on the machine from some tick on, and may never repeat itself."""

    def __init__(self, machine=0, since=1, jittery=False):
        self.machine = machine
        self.since = since
        self.jittery = jittery
        self.calls = 0

    def step(self, state, inputs):
        self.calls += 1
        tick, value = super().step(state, inputs)
        if tick >= self.since:
            value ^= self.machine + (self.calls if self.jittery else 0)
        return tick, value

    def patch(self, before, after):
        return struct.pack("<Q", after[1] ^ before[1])

    def patched(self, before, inputs, patch):
        if len(patch) != 8:
            raise ValueError("a broken patch")
        return before[0] + 1, before[1] ^ struct.unpack("<Q", patch)[0]


def flip_once(*ticks):
    due = set(ticks)

    def tamper(tick, state):
        if tick not in due:
            return state
        due.remove(tick)
        return state[0], state[1] ^ 1

    return tamper


def straight_run(timeline):
    """The state of each agreed tick that a timeline's log gives, with no network and no rollback."""
    game = Toy().for_terms(timeline.terms)
    states = [game.start(timeline.terms.seed, {})]
    for tick in range(1, timeline.ledger.agreed + 1):
        states.append(game.step(states[-1], timeline.ledger.at(tick)))
    return states
