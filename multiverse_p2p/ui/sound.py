"""Engines, bumps and the starting signal, synthesised. With no audio device, it is all silently left out."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pygame

from ..matches.facts.names import SEAT_NAMES
from ..matches.facts.view import RaceView, View
from ..system.fixed import Array
from ..worlds.protocols import with_cars

_RATE = 22_050
_NOTES = 46 * 2 ** (np.arange(24) / 12)  # of an engine, in Hz
_GEAR_TOPS_M_PER_S = (12, 21, 31, 42, 70)
_ENGINE_CHANNELS = 2 * len(SEAT_NAMES)
_EFFECT_CHANNELS = 4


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


def _sound(wave: Array) -> pygame.mixer.Sound:
    return pygame.mixer.Sound(buffer=(wave / abs(wave).max() * 26_000).astype(np.int16).tobytes())


def _engine(hertz: float) -> pygame.mixer.Sound:
    """Whole cycles, so that it loops without a click. The half harmonics are an engine's uneven beat."""
    phase = np.linspace(0, 16 * math.tau, round(16 * _RATE / hertz), endpoint=False)
    harmonics = np.arange(1, 25)[:, None] / 2
    loudness = np.where(harmonics % 1, 0.35, 1) / (1 + harmonics)
    return _sound((np.sin(harmonics * phase + harmonics**2) * loudness).sum(0))


def _fading(seconds: float, decay_s: float) -> tuple[Array, Array]:
    time = np.arange(int(seconds * _RATE)) / _RATE
    return time, np.exp(-time / decay_s) * np.minimum(1, np.minimum(time, seconds - time) / 0.004)


def engine_note(speed: float, throttle: int) -> float:
    """A position among the notes. It climbs through each gear and drops at the change."""
    top = next((top for top in _GEAR_TOPS_M_PER_S if speed < top), speed)
    return min(12 * math.log2(1 + 2.5 * speed / top + 0.025 * throttle), len(_NOTES) - 1.001)


class Speakers:
    def __init__(self, volume: float) -> None:
        self._volume = volume
        self._bumps_heard = 0
        self._countdown_s: int | None = None
        try:
            if volume:
                with _hushed():
                    pygame.mixer.init(_RATE, -16, 1, 512, allowedchanges=0)
        except (pygame.error, NotImplementedError):
            self._volume = 0
        if not self._volume:
            return
        pygame.mixer.set_num_channels(_ENGINE_CHANNELS + _EFFECT_CHANNELS)
        pygame.mixer.set_reserved(_ENGINE_CHANNELS)
        self._notes = [_engine(hertz) for hertz in _NOTES]
        time, fade = _fading(0.35, 0.07)
        rattle = np.convolve(np.random.default_rng(0).normal(size=len(time)), np.ones(8) / 8, "same")
        self._bump = _sound((1.5 * rattle + np.sin(math.tau * 70 * time * (1 - time))) * fade)
        time, fade = _fading(0.3, 0.25)
        self._count_beep = _sound(np.sin(math.tau * 440 * time) * fade)
        self._start_beep = _sound(np.sin(math.tau * 880 * time) * fade)

    def at_volume(self, volume: float) -> "Speakers":
        """These speakers or, if they were silent and so have no sounds, new ones."""
        if not (self._volume and volume):
            self.silence()
            return Speakers(volume)
        self._volume = volume
        return self

    def beep(self) -> None:
        if self._volume:
            self._play_once(self._count_beep, 0.4)

    def _play_once(self, sound: pygame.mixer.Sound, loudness: float) -> None:
        sound.set_volume(loudness * self._volume)
        sound.play()

    def _run_engine(self, seat: int, note: float, loudness: float) -> None:
        """The mixer cannot bend a pitch, so two channels fade between neighbouring notes."""
        for index in (int(note), int(note) + 1):
            channel = pygame.mixer.Channel(2 * seat + index % 2)
            if channel.get_sound() is not self._notes[index]:
                channel.play(self._notes[index], -1, fade_ms=0)
            channel.set_volume(loudness * self._volume * math.sqrt(1 - abs(note - index)))

    def _run_engines(self, view: View) -> None:
        cars = view.state.cars
        listener = cars[view.seats[0]]
        for seat, car in enumerate(cars):
            throttle = with_cars(view.world).motion(view.state, seat).controls.throttle
            apart_m = math.hypot(car.x - listener.x, car.y - listener.y)
            nearness = 1 if seat in view.seats else 0.7 / (1 + apart_m / 10)
            self._run_engine(seat, engine_note(car.speed, throttle), nearness * (0.16 + 0.014 * throttle))

    def _stop_engines(self) -> None:
        for number in range(_ENGINE_CHANNELS):
            pygame.mixer.Channel(number).stop()

    def play(self, view: View) -> None:
        if not self._volume:
            return
        if not isinstance(view, RaceView):
            self._stop_engines()
            self._countdown_s = None
            return
        if view.moving and view.world.abilities.cars:
            self._run_engines(view)
            if view.bumps.so_far > self._bumps_heard:
                self._play_once(self._bump, 0.3 + 0.7 * view.bumps.strength)
        else:
            self._stop_engines()
        if view.countdown_s not in (None, self._countdown_s):
            self._play_once(self._count_beep if view.countdown_s else self._start_beep, 0.4)
        self._bumps_heard = view.bumps.so_far
        self._countdown_s = view.countdown_s

    def silence(self) -> None:
        """At the end of a match."""
        if self._volume:
            self._stop_engines()
        self._bumps_heard = 0
        self._countdown_s = None
