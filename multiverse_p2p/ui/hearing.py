"""From views to what is heard: which sound is on each channel, and how loudly in each ear.

The speakers and a video's sound track both play this. Every wave peaks at 1, and the channels' gains add up to less
than that, so nothing can clip.
"""

import bisect
import cmath
import math
from typing import Any, NamedTuple

from ..matches.facts.names import SEAT_NAMES
from ..matches.facts.view import CourseView, RaceView, View
from ..system.fixed import TICK_RATE
from ..worlds.angles import Angle
from ..worlds.protocols import CarWorld
from ..worlds.state import LapTimes, State
from .waves import ENGINE_NOTES, KERB_RATES_HZ, Kind, Sound

_CAR_CHANNELS = 5  # two for the engine, and one each for a slide, a kerb and grass
RAIN_CHANNEL = _CAR_CHANNELS * len(SEAT_NAMES)
BUMP_CHANNEL = RAIN_CHANNEL + 1
SIGNAL_CHANNEL = RAIN_CHANNEL + 2
CHANNELS = RAIN_CHANNEL + 3
# Shares of full scale. What is left over is for a video's lossy coding, which overshoots.
_ALL_LOOPS = 0.52
_BUMP = 0.24
SIGNAL = 0.18
LOUDEST = 0.26  # of any one voice

_GEAR_TOPS_M_PER_S = (12, 21, 31, 42, 70)
_IDLE_NOTE = 2
_SOUND_M_PER_S = 343
_HALF_AS_LOUD_M = 14
_EARSHOT_M = 250
_LOUDEST_M_PER_S = 18  # for what the tyres roll over
_RIDGES_PER_M = 0.7
_PANE_PAN = 0.55  # on a split screen, a car is heard on its view's side


class Voice(NamedTuple):
    sound: Sound
    left: float
    right: float


Mix = dict[int, Voice]  # by channel. A loop lasts while it is in each mix; anything else begins, and runs to its end.


class Tyres(NamedTuple):
    """How much of each there is, from 0 to 1."""

    slide: float
    kerb: float
    grass: float


def tyres_of(world: CarWorld[Any], state: State, seat: int) -> Tyres:
    car = state.cars[seat]
    motion = world.motion(state, seat)
    feel = world.feel(state, seat)
    velocity = complex(motion.east_m_per_s, motion.north_m_per_s) * cmath.exp(-1j * car.heading)
    slide = min(max((abs(velocity.imag) - 0.02 * abs(velocity.real) - 1) / 6, 0), 1)
    rolling = min(car.speed / _LOUDEST_M_PER_S, 1)
    return Tyres(slide * (1 - feel.off_road) * (1 - feel.rain / 2), feel.kerb * rolling, feel.off_road * rolling)


def engine_note(speed: float, throttle: int) -> float:
    """In semitones. It climbs through each gear and drops at the change."""
    top = next((top for top in _GEAR_TOPS_M_PER_S if speed < top), speed)
    return _IDLE_NOTE + 12 * math.log2(1 + 2.5 * speed / top + 0.025 * throttle)


class _Arrival(NamedTuple):
    """How a car's sound reaches a camera."""

    loudness: float
    pan: float  # from -1 on the left to 1
    doppler: float  # in semitones


def _velocity(world: CarWorld[Any], state: State, seat: int) -> complex:
    motion = world.motion(state, seat)
    return complex(motion.east_m_per_s, motion.north_m_per_s)


def _arrivals(world: CarWorld[Any], view: View, pane: int) -> list[_Arrival]:
    """By seat."""
    state = view.state
    followed = view.seats[pane]
    angle = view.angles.get(followed, Angle.CHASE)
    place, heading = world.viewpoint(state, followed, angle)
    own_velocity = 0 if angle is Angle.TRACKSIDE else _velocity(world, state, followed)
    pane_pan = (2 * (pane % 2) - 1) * _PANE_PAN if len(view.seats) > 1 else 0
    arrivals = []
    for seat, car in enumerate(state.cars):
        offset = complex(car.x, car.y) - place
        distance_m = abs(offset)
        way = offset / max(distance_m, 2)  # it passes smoothly through the listener
        receding_m_per_s = ((_velocity(world, state, seat) - own_velocity) * way.conjugate()).real
        loudness = (1 if seat == followed else 0.8) / (1 + distance_m / _HALF_AS_LOUD_M)
        rightwards = -(way * cmath.exp(-1j * heading)).imag
        arrivals.append(
            _Arrival(
                loudness if distance_m < _EARSHOT_M else 0,
                pane_pan + (1 - abs(pane_pan)) * 0.9 * rightwards,
                -12 * math.log2(max(1 + receding_m_per_s / _SOUND_M_PER_S, 0.5)),
            )
        )
    return arrivals


def _car_voices(world: CarWorld[Any], state: State, seat: int, arrival: _Arrival) -> list[Voice]:
    """In its channels' order. A mixer cannot bend a pitch, so an engine fades between two neighbouring notes."""

    def voice(sound: Sound, loudness: float) -> Voice:
        loudness *= arrival.loudness
        return Voice(sound, loudness * min(1 - arrival.pan, 1), loudness * min(1 + arrival.pan, 1))

    speed = state.cars[seat].speed
    throttle = world.motion(state, seat).controls.throttle
    note = min(max(engine_note(speed, throttle) + arrival.doppler, 0), ENGINE_NOTES - 1.001)
    neighbours = sorted((int(note), int(note) + 1), key=lambda whole: whole % 2)  # each keeps its channel
    engine = 0.12 + 0.009 * throttle
    tyres = tyres_of(world, state, seat)
    kerb_rate = min(bisect.bisect(KERB_RATES_HZ, speed * _RIDGES_PER_M), len(KERB_RATES_HZ) - 1)
    return [
        *(voice(Sound(Kind.ENGINE, whole), engine * math.sqrt(1 - abs(note - whole))) for whole in neighbours),
        voice(Sound(Kind.SQUEAL), 0.16 * tyres.slide),
        voice(Sound(Kind.KERB, kerb_rate), LOUDEST * tyres.kerb),
        voice(Sound(Kind.GRASS), 0.2 * tyres.grass),
    ]


def _loops(world: CarWorld[Any], view: View) -> Mix:
    """Each car is heard through the camera that is nearest to it."""
    rain = 0.07 * world.feel(view.state, view.seats[0]).rain
    mix = {RAIN_CHANNEL: Voice(Sound(Kind.RAIN), rain, rain)}
    panes = [_arrivals(world, view, pane) for pane in range(len(view.seats))]
    for seat, arrivals in enumerate(zip(*panes, strict=True)):
        mix |= enumerate(_car_voices(world, view.state, seat, max(arrivals)), _CAR_CHANNELS * seat)
    total = max(sum(voice.left for voice in mix.values()), sum(voice.right for voice in mix.values()))
    scale = _ALL_LOOPS / max(total, _ALL_LOOPS)
    return {
        channel: Voice(voice.sound, voice.left * scale, voice.right * scale)
        for channel, voice in mix.items()
        if voice.left or voice.right
    }


def _signal_for(times: LapTimes, before: LapTimes, record: int) -> Kind:
    """At the end of a lap. A replay knows of no record, so there the car's own best stands for it."""
    if times.finished:
        return Kind.FINISH
    to_beat = min(filter(None, (record, before.best_lap)), default=0)
    return Kind.RECORD if times.last_lap < to_beat else Kind.LAP


class Ears:
    """Give it each view that is shown. What a rollback runs again is heard once, and what a seek skips is not heard."""

    def __init__(self) -> None:
        self._last: CourseView | None = None
        self._laps: list[int] = []  # the most that each car has been seen to complete

    def _lap_signal(self, view: CourseView, last: CourseView) -> Kind | None:
        state = view.state
        lapped = [seat for seat in view.seats if state.cars and state.cars[seat].lap > self._laps[seat]]
        self._laps = [max(laps, car.lap) for laps, car in zip(self._laps, state.cars, strict=True)]
        signals = (_signal_for(state.standings[seat], last.state.standings[seat], last.record) for seat in lapped)
        return max(signals, key=lambda kind: kind.value, default=None)

    def _happened(self, view: CourseView, last: CourseView | None) -> Mix:
        mix = {}
        signal = None
        if last and last.state.seats == view.state.seats and abs(view.state.tick - last.state.tick) <= TICK_RATE:
            signal = self._lap_signal(view, last)
        else:
            self._laps = [car.lap for car in view.state.cars]
        if isinstance(view, RaceView):
            earlier = last if isinstance(last, RaceView) else None
            if view.countdown_s not in (None, earlier and earlier.countdown_s):
                signal = Kind.COUNT if view.countdown_s else Kind.GO
            if earlier and view.moving and view.bumps.so_far > earlier.bumps.so_far:
                loudness = _BUMP * (0.4 + 0.6 * view.bumps.strength)
                mix[BUMP_CHANNEL] = Voice(Sound(Kind.BUMP), loudness, loudness)
        if signal:
            mix[SIGNAL_CHANNEL] = Voice(Sound(signal), SIGNAL, SIGNAL)
        return mix

    def hear(self, view: View) -> Mix:
        if not isinstance(view, CourseView):
            self._last = None
            return {}
        mix = self._happened(view, self._last)
        self._last = view
        if isinstance(view, RaceView) and view.moving and isinstance(view.world, CarWorld):
            mix |= _loops(view.world, view)
        return mix
