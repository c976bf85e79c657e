"""A whole world with cars, written with the public names alone: up to four of them on a ring."""

import math
import struct
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from multiverse_p2p import Abilities, Car, CarWorld, Controls, Motion, Outline, Size

SUBTICKS = 1000  # times are in thousandths of a tick
SIZE = Size(12, 16)
LAP = 400  # in tenths of a metre
RADIUS_M = LAP / 10 / math.tau


class Times(NamedTuple):
    last_lap: int
    best_lap: int
    finished: int


@dataclass(frozen=True)
class RingState:
    tick: int
    laps: int
    places: tuple[int, ...]
    finished: tuple[int, ...]
    view: bytes  # every seat sees the same
    seed = 0

    @property
    def seats(self):
        return len(self.places)

    @property
    def frame(self):
        return np.frombuffer(self.view * self.seats, np.uint8).reshape(-1, *SIZE)

    @property
    def cars(self):
        angles = [math.tau * place / LAP for place in self.places]
        return [Car(RADIUS_M * math.cos(a), RADIUS_M * math.sin(a), 0, 20, int(a / math.tau)) for a in angles]

    @property
    def standings(self):
        return [Times(time, time, time) for time in self.finished]

    @property
    def winner(self):
        return min(
            (seat for seat in range(self.seats) if self.finished[seat]), key=self.finished.__getitem__, default=None
        )

    @property
    def over(self):
        return all(self.finished)


class Ring(CarWorld):
    abilities = Abilities(SIZE, cars=True, fewest_seats=1, most_seats=4)

    def _start(self, start):
        return RingState(0, start.laps, (0,) * start.seats, (0,) * start.seats, bytes(range(192)) * 3)

    def _step(self, state, controls, changes):
        tick = state.tick + 1
        places = tuple(place + seat + controls[seat].throttle for seat, place in enumerate(state.places))
        finished = tuple(
            time or (tick * SUBTICKS if place >= state.laps * LAP else 0)
            for time, place in zip(state.finished, places, strict=True)
        )
        return RingState(tick, state.laps, places, finished, self.next_view(state))

    def next_view(self, state):
        return state.view[1:] + state.view[:1]

    def save(self, state):
        numbers = state.tick, state.laps, *state.places, *state.finished
        return state.view + struct.pack(f"<{len(numbers)}q", *numbers)

    def load(self, data):
        view_bytes = 3 * math.prod(SIZE)
        tick, laps, *numbers = np.frombuffer(data, "<i8", offset=view_bytes).tolist()
        seats = len(numbers) // 2
        return RingState(tick, laps, tuple(numbers[:seats]), tuple(numbers[seats:]), data[:view_bytes])

    def corrupt(self, state):
        return replace(state, places=(state.places[0] ^ 1, *state.places[1:]))

    def ranking(self, state):
        return tuple(
            sorted(range(state.seats), key=lambda seat: (state.finished[seat] or math.inf, -state.places[seat]))
        )

    def metres(self, state, seat):
        return state.places[seat] / 10

    def motion(self, state, seat):
        return Motion(20, 0, 0, Controls(7))

    def outline(self, state):
        angles = np.linspace(0, math.tau, 64, endpoint=False)
        line = RADIUS_M * np.column_stack([np.cos(angles), np.sin(angles)])
        return Outline(line, (-1.2 * RADIUS_M,) * 2, (2.4 * RADIUS_M,) * 2)
