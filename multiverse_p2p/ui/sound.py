"""Plays what `Ears` hears. With no audio device, it is all silently left out.

SDL loops the waves in a thread of its own, so a slow frame leaves no gap in them.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pygame

from ..matches.facts.view import View
from .hearing import CHANNELS, LOUDEST, SIGNAL, SIGNAL_CHANNEL, Ears, Voice
from .waves import LOOPS, RATE, Kind, Sound, all_sounds, wave_of

_FADE_MS = 25


@contextmanager
def _hushed() -> Iterator[None]:
    """With no sound card, ALSA writes eight lines of its own to standard error."""
    try:
        kept = os.dup(2)
    except OSError:  # there is none, under pythonw
        yield
        return
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _loaded(sound: Sound) -> pygame.mixer.Sound:
    """It is no louder than any voice, since SDL may mix between a channel's `play` and its `set_volume`."""
    return pygame.mixer.Sound(buffer=(wave_of(sound) * LOUDEST * np.iinfo(np.int16).max).astype(np.int16).tobytes())


class Speakers:
    def __init__(self, volume: float) -> None:
        self._volume = volume
        self._ears = Ears()
        self._looping: dict[int, Sound] = {}  # by channel
        try:
            if volume:
                with _hushed():
                    pygame.mixer.init(RATE, -16, 2, 512, allowedchanges=0)
        except (pygame.error, NotImplementedError):
            self._volume = 0
        if self._volume:
            pygame.mixer.set_num_channels(CHANNELS)
            self._sounds = {sound: _loaded(sound) for sound in all_sounds()}

    def at_volume(self, volume: float) -> "Speakers":
        """These speakers or, if they were silent and so have no sounds, new ones."""
        if not (self._volume and volume):
            self.silence()
            return Speakers(volume)
        self._volume = volume
        return self

    def beep(self) -> None:
        if self._volume:
            self._voice(SIGNAL_CHANNEL, Voice(Sound(Kind.COUNT), SIGNAL, SIGNAL))

    def _voice(self, number: int, voice: Voice) -> None:
        channel = pygame.mixer.Channel(number)
        loaded = self._sounds[voice.sound]
        loaded.set_volume(self._volume)
        if voice.sound.kind not in LOOPS:
            channel.play(loaded)
        elif self._looping.get(number) != voice.sound:
            self._looping[number] = voice.sound
            channel.play(loaded, loops=-1, fade_ms=_FADE_MS)
        channel.set_volume(voice.left / LOUDEST, voice.right / LOUDEST)

    def _stop_loops(self, numbers: set[int]) -> None:
        for number in numbers:
            pygame.mixer.Channel(number).stop()
            del self._looping[number]

    def play(self, view: View) -> None:
        if not self._volume:
            return
        mix = self._ears.hear(view)
        self._stop_loops(self._looping.keys() - mix.keys())
        for number, voice in mix.items():
            self._voice(number, voice)

    def silence(self) -> None:
        """At the end of a match."""
        self._stop_loops(set(self._looping))
        self._ears = Ears()
