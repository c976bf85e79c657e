"""Plays mixes into an array, a tick at a time, as the speakers would play them."""

from dataclasses import dataclass

import numpy as np

from ..matches.facts.view import View
from ..system.fixed import TICK_RATE, Array
from .hearing import Ears, Mix, Voice
from .waves import LOOPS, RATE, wave_of

_TICK_SAMPLES = RATE // TICK_RATE
_RAMP = np.linspace(0, 1, _TICK_SAMPLES, dtype=np.float32)[:, None]
_STAGGER = 997  # samples from one channel's loop to the next's, or two cars on one note would sound as one


@dataclass
class _Playing:
    voice: Voice
    position: int


def _gains(voice: Voice) -> Array:
    return np.array([voice.left, voice.right], np.float32)


class Soundtrack:
    def __init__(self) -> None:
        self._ears = Ears()
        self._channels: dict[int, _Playing] = {}
        self._blocks: list[Array] = []

    def _advance(self, channel: int, next_voice: Voice | None) -> Array:
        """A loop glides to its next gains, or fades out."""
        playing = self._channels[channel]
        voice = playing.voice
        wave = wave_of(voice.sound)
        places = np.arange(playing.position, playing.position + _TICK_SAMPLES)
        playing.position += _TICK_SAMPLES
        if voice.sound.kind not in LOOPS:
            if playing.position >= len(wave):
                del self._channels[channel]
            return np.asarray(wave.take(places, axis=0, mode="clip") * _gains(voice))  # it ends in silence
        if next_voice and next_voice.sound == voice.sound:
            playing.voice = next_voice
            gains = _gains(voice) + _RAMP * (_gains(next_voice) - _gains(voice))
        else:
            del self._channels[channel]
            gains = _gains(voice) * (1 - _RAMP)
        return np.asarray(wave.take(places, axis=0, mode="wrap") * gains)

    def _play(self, mix: Mix) -> Array:
        """One tick: float32 (samples, 2)."""
        block = np.zeros((_TICK_SAMPLES, 2), np.float32)
        for channel in list(self._channels):
            if channel not in mix or mix[channel].sound.kind in LOOPS:
                block += self._advance(channel, mix.get(channel))
        for channel, voice in mix.items():
            if voice.sound.kind not in LOOPS:
                self._channels[channel] = _Playing(voice, 0)
            elif channel not in self._channels:
                self._channels[channel] = _Playing(Voice(voice.sound, 0, 0), channel * _STAGGER)
            else:
                continue
            block += self._advance(channel, voice)
        return block

    def hear(self, view: View) -> None:
        self._blocks.append(self._play(self._ears.hear(view)))

    def ring_out(self) -> None:
        while self._channels:
            self._blocks.append(self._play({}))

    def take(self) -> list[Array]:
        """The ticks since it was last asked."""
        blocks = self._blocks
        self._blocks = []
        return blocks
