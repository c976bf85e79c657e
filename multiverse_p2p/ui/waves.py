"""Every sound's wave, synthesised. Each is stereo, and peaks at 1. A loop holds whole cycles, so it has no click."""

import math
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

import numpy as np

from ..system.fixed import Array, Floats

RATE = 24_000  # a whole number of samples to a tick
LOWEST_ENGINE_HZ = 41
ENGINE_NOTES = 30  # semitones
KERB_RATES_HZ = (6, 9, 13, 18, 24, 32)  # of its ridges passing under a wheel
_LOOP_S = 2


class Kind(Enum):
    ENGINE = auto()
    SQUEAL = auto()
    KERB = auto()
    GRASS = auto()
    RAIN = auto()
    BUMP = auto()
    COUNT = auto()
    GO = auto()
    LAP = auto()
    RECORD = auto()
    FINISH = auto()


class Sound(NamedTuple):
    kind: Kind
    pitch: int = 0  # an engine's note, or a kerb's rate


LOOPS = frozenset({Kind.ENGINE, Kind.SQUEAL, Kind.KERB, Kind.GRASS, Kind.RAIN})
# Each note's pitch in Hz, and when it begins in seconds.
_TUNES = {
    Kind.COUNT: ((440, 0),),
    Kind.GO: ((880, 0),),
    Kind.LAP: ((1175, 0), (1568, 0.12)),
    Kind.RECORD: ((1175, 0), (1568, 0.09), (1976, 0.18), (2349, 0.27), (3136, 0.4)),
    Kind.FINISH: ((523, 0), (659, 0.14), (784, 0.28), (1047, 0.42), (784, 0.62), (1047, 0.76), (1319, 0.76)),
}
_NOTE_S = 0.45


def _times(seconds: float) -> Floats:
    return np.arange(round(seconds * RATE)) / RATE


def _noise(seed: int, middle_hz: float, octaves: float) -> Floats:
    """A band of it, of power 1. It is made from its spectrum, so it loops."""
    hertz = np.fft.rfftfreq(_LOOP_S * RATE, 1 / RATE) + 1e-3
    phases = np.random.default_rng(seed).uniform(0, math.tau, len(hertz))
    wave = np.fft.irfft(np.exp(1j * phases - (np.log2(hertz / middle_hz) / octaves) ** 2))
    return wave / wave.std()


def _fade(times: Floats, decay_s: float) -> Floats:
    return np.exp(-times / decay_s) * np.minimum(1, np.minimum(times, times[-1] - times) / 0.004)


def _engine(note: int) -> Floats:
    """The half harmonics are an engine's uneven beat."""
    hertz = LOWEST_ENGINE_HZ * 2 ** (note / 12)
    phase = np.linspace(0, 16 * math.tau, round(16 * RATE / hertz), endpoint=False)
    harmonics = np.arange(1, 25)[:, None] / 2
    loudness = np.where(harmonics % 1, 0.35, 1) / (1 + harmonics)
    return np.asarray((np.sin(harmonics * phase + harmonics**2) * loudness).sum(0))


def _squeal() -> Floats:
    """Rubber that sticks and slips: a tone that wavers, with its overtones, over a hiss."""
    phase = math.tau * (1400 * _times(_LOOP_S) + np.cumsum(45 * _noise(1, 12, 1)) / RATE)
    return np.sin(phase) + 0.45 * np.sin(2 * phase) + 0.15 * np.sin(3 * phase) + 0.15 * _noise(2, 2000, 0.6)


def _kerb(rate: int) -> Floats:
    since_ridge_s = _times(_LOOP_S) % (1 / KERB_RATES_HZ[rate])
    knock = np.sin(math.tau * 150 * since_ridge_s) + 0.6 * _noise(3, 1700, 1)
    return np.tanh(1.5 * knock) * np.exp(-since_ridge_s / 0.018)


def _grass() -> Floats:
    return np.tanh(0.5 * _noise(4, 90, 1) + 0.35 * _noise(5, 2800, 0.6) * (1 + 0.5 * _noise(6, 14, 1)))


def _rain(seed: int) -> Floats:
    drops = np.maximum(_noise(seed + 1, 150, 1) - 1.5, 0)
    return np.tanh(0.4 * _noise(seed, 6500, 0.6) * (1 + 2 * drops))


def _bump() -> Floats:
    times = _times(0.35)
    rattle = _noise(7, 700, 2)[: len(times)]
    return np.tanh(rattle + 2 * np.sin(math.tau * 70 * times * (1 - times))) * _fade(times, 0.08)


def _tune(notes: tuple[tuple[int, float], ...]) -> Floats:
    times = _times(_NOTE_S)
    starts = [round(start_s * RATE) for _, start_s in notes]
    wave = np.zeros(starts[-1] + len(times))
    for (hertz, _), start in zip(notes, starts, strict=True):
        tone = np.sin(math.tau * hertz * times) + 0.25 * np.sin(2 * math.tau * hertz * times)
        wave[start : start + len(times)] += tone * _fade(times, 0.18)
    return wave


def _channels(sound: Sound) -> list[Floats]:
    match sound.kind:
        case Kind.ENGINE:
            return [_engine(sound.pitch)] * 2
        case Kind.SQUEAL:
            return [_squeal()] * 2
        case Kind.KERB:
            return [_kerb(sound.pitch)] * 2
        case Kind.GRASS:
            return [_grass()] * 2
        case Kind.RAIN:
            return [_rain(10), _rain(20)]  # so that it falls all round
        case Kind.BUMP:
            return [_bump()] * 2
    return [_tune(_TUNES[sound.kind])] * 2


@cache
def wave_of(sound: Sound) -> Array:
    """float32 (samples, 2)."""
    wave = np.stack(_channels(sound), 1)
    return np.asarray(wave / abs(wave).max(), np.float32)


def all_sounds() -> list[Sound]:
    pitches = {Kind.ENGINE: ENGINE_NOTES, Kind.KERB: len(KERB_RATES_HZ)}
    return [Sound(kind, pitch) for kind in Kind for pitch in range(pitches.get(kind, 1))]
