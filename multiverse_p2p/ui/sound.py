"""Engines, bumps and the starting signal, synthesised. With no audio device, it is all silently left out."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pygame

from ..matches.view import View
from ..system.fixed import Array

_RATE = 22_050
_NOTES = 46 * 2 ** (np.arange(24) / 12)  # of an engine, in Hz
_GEAR_TOPS_M_PER_S = (12, 21, 31, 42, 70)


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
    return _sound(
        (np.sin(harmonics * phase + harmonics**2) * np.where(harmonics % 1, 0.35, 1) / (1 + harmonics)).sum(0)
    )


def _fading(seconds: float, decay_s: float) -> tuple[Array, Array]:
    time = np.arange(int(seconds * _RATE)) / _RATE
    return time, np.exp(-time / decay_s) * np.minimum(1, np.minimum(time, seconds - time) / 0.004)


def engine_note(speed: float, throttle: int) -> float:
    """A position among the notes. It climbs through each gear and drops at the change."""
    top = next((top for top in _GEAR_TOPS_M_PER_S if speed < top), speed)
    return min(12 * math.log2(1 + 2.5 * speed / top + 0.025 * throttle), len(_NOTES) - 1.001)


class Speakers:
    def __init__(self, volume: float) -> None:
        self._volume, self._bumps, self._headline = volume, 0, ""
        try:
            if volume:
                with _hushed():
                    pygame.mixer.init(_RATE, -16, 1, 512, allowedchanges=0)
        except (pygame.error, NotImplementedError):
            self._volume = 0
        if not self._volume:
            return
        pygame.mixer.set_reserved(4)
        self._notes = [_engine(hertz) for hertz in _NOTES]
        time, fade = _fading(0.35, 0.07)
        rattle = np.convolve(np.random.default_rng(0).normal(size=len(time)), np.ones(8) / 8, "same")
        self._bump = _sound((1.5 * rattle + np.sin(math.tau * 70 * time * (1 - time))) * fade)
        time, fade = _fading(0.3, 0.25)
        self._beeps = [_sound(np.sin(math.tau * hertz * time) * fade) for hertz in (440, 880)]

    def _play(self, sound: pygame.mixer.Sound, loudness: float) -> None:
        sound.set_volume(loudness * self._volume)
        sound.play()

    def _hum(self, seat: int, note: float, loudness: float) -> None:
        """The mixer cannot bend a pitch, so two channels fade between neighbouring notes."""
        for index in (int(note), int(note) + 1):
            channel = pygame.mixer.Channel(2 * seat + index % 2)
            if channel.get_sound() is not self._notes[index]:
                channel.play(self._notes[index], -1, fade_ms=0)
            channel.set_volume(loudness * self._volume * math.sqrt(1 - abs(note - index)))

    def follow(self, view: View | None) -> None:
        """None is silence."""
        if not self._volume:
            return
        if view is None or not view.moving or not view.state.standings:
            for number in range(4):
                pygame.mixer.Channel(number).stop()
        else:
            cars = view.state.cars
            apart_m = math.hypot(cars[0].x - cars[1].x, cars[0].y - cars[1].y)
            for seat, car in enumerate(cars):
                throttle, near = (
                    int(view.state.controls[-1, seat, 0]),
                    1 if seat in view.seats else 0.7 / (1 + apart_m / 10),
                )
                self._hum(seat, engine_note(car.speed, throttle), near * (0.16 + 0.014 * throttle))
            if view.bump[0] > self._bumps:
                self._play(self._bump, 0.3 + 0.7 * view.bump[1])
        headline = view.headline if view else ""
        if headline != self._headline and (headline.isdigit() or headline == "GO!"):
            self._play(self._beeps[headline == "GO!"], 0.4)
        self._bumps, self._headline = view.bump[0] if view else 0, headline
