"""Records the sound of an untidy race, draws its spectrogram, and checks that each sound stands out when it is due.

    python tests/labs/spectrogram.py FOLDER [--world WORLD] [--speakers]

The sound is read back from an exported .mp4 or, with --speakers, from what SDL's mixer writes in real time.
"""

import argparse
import os
import sys
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
os.environ["SDL_VIDEODRIVER"] = "dummy"

import av
import numpy as np
import pygame

from multiverse_p2p import Conditions, Controls, load_world, make_bot
from multiverse_p2p.matches.facts.telemetry import Contacts
from multiverse_p2p.matches.facts.view import RaceView
from multiverse_p2p.ui.hearing import Ears
from multiverse_p2p.ui.sound import Speakers
from multiverse_p2p.ui.soundtrack import Soundtrack
from multiverse_p2p.ui.text import write
from multiverse_p2p.ui.video import FORMATS, write_video
from multiverse_p2p.ui.waves import RATE, Kind

TICK = RATE // 30
WINDOW = 1024
COUNTDOWN = [3] * 30 + [2] * 30 + [1] * 30
RAIN_TICKS = range(1500, 2100)
WIDE_TICKS = range(400, 445)  # it steers off the road, and into the wall
# Where each sound has its power, in Hz.
BANDS = {
    Kind.SQUEAL: (2700, 2900),  # its first overtone, which is above the engines
    Kind.KERB: (2000, 2400),
    Kind.GRASS: (3300, 3900),
    Kind.RAIN: (6000, 9000),
    Kind.LAP: (1150, 1200),
    Kind.RECORD: (1150, 1200),
    Kind.FINISH: (1030, 1070),
}
SIGNAL_TICKS = {Kind.LAP: range(1, 6), Kind.RECORD: range(1, 6), Kind.FINISH: range(13, 18)}


def race(world):
    """Three laps' views, from the countdown to the finish."""
    state = world.start(1, laps=3, seats=world.abilities.most_seats)
    bots = [make_bot(world, seat, "hard" if seat == 0 else "medium") for seat in range(state.seats)]
    contacts = Contacts(world)
    views = [RaceView(world, state, (0,), moving=True, countdown_s=second) for second in COUNTDOWN]
    after_finish = 0
    while after_finish < 50:
        controls = [bot(state) for bot in bots]
        if state.tick in WIDE_TICKS:
            controls[0] = Controls(10, 0, 5)
        sky = Conditions("rain" if state.tick in RAIN_TICKS else "clear") if world.abilities.conditions else None
        state = world.predict(state, controls, sky)
        contacts.hear([state], (0,))
        countdown_s = 0 if state.tick < 20 else None
        views.append(RaceView(world, state, (0,), moving=True, bumps=contacts.bumps, countdown_s=countdown_s))
        after_finish += bool(state.standings[0].finished)
    return [replace(view, record=state.standings[0].best_lap + 1) for view in views]


def exported(views, path):
    soundtrack = Soundtrack()

    def pictures():
        for view in views:
            soundtrack.hear(view)
            yield np.zeros((16, 16, 3), np.uint8)

    write_video(path, FORMATS[".mp4"], pictures(), soundtrack)
    with av.open(path) as video:
        return np.hstack([frame.to_ndarray() for frame in video.decode(audio=0)]).T


def from_the_mixer(views, path):
    """SDL's `disk` driver keeps its own time, so each tick waits for the file to be as long as it should."""
    os.environ.update(SDL_AUDIODRIVER="disk", SDL_DISKAUDIOFILE=str(path))
    speakers = Speakers(1)
    first = path.stat().st_size // 4
    for tick, view in enumerate(views):
        speakers.play(view)
        while path.stat().st_size // 4 < first + (tick + 1) * TICK:
            time.sleep(0.004)
    pygame.mixer.quit()
    return np.fromfile(path, np.int16).reshape(-1, 2)[first:] / 32768


def decibels(sound, ticks):
    """By tick and frequency."""
    padded = np.pad(sound.mean(1), (0, WINDOW + TICK))
    windows = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::TICK][:ticks]
    return 20 * np.log10(abs(np.fft.rfft(windows * np.hanning(WINDOW))) / WINDOW * 4 + 1e-6)


def amounts(views):
    """By kind and tick: how loud the mix says that it is."""
    ears = Ears()
    found = {kind: np.zeros(len(views) + 30) for kind in Kind}
    for tick, view in enumerate(views):
        for voice in ears.hear(view).values():
            for later in SIGNAL_TICKS.get(voice.sound.kind, [0]):
                found[voice.sound.kind][tick + later] += max(voice.left, voice.right)
    return {kind: amount[: len(views)] for kind, amount in found.items() if amount.any()}


def draw(levels, heard, path):
    rows = np.geomspace(40, RATE / 2, 520)[::-1] * WINDOW / RATE
    shade = np.clip((levels[:, rows.astype(int)] + 85) / 65, 0, 1)
    picture = pygame.surfarray.make_surface(255 * np.stack([shade**1.2, shade**2.4, np.sin(3 * shade) / 2], 2))
    sheet = pygame.Surface((1900, 540 + 22 * len(heard)))
    sheet.blit(pygame.transform.smoothscale(picture, (1820, 520)), (80, 0))
    for hertz in (100, 300, 1000, 3000, 10000):
        write(sheet, f"{hertz} Hz", 18, midleft=(2, np.argmin(abs(rows * RATE / WINDOW - hertz))))
    for line, (kind, amount) in enumerate(heard.items()):
        y = 548 + 22 * line
        write(sheet, kind.name.lower(), 18, bottomleft=(2, y))
        for tick in amount.nonzero()[0]:
            x = 80 + tick * 1820 // len(amount)
            pygame.draw.line(sheet, "white", (x, y), (x, y - 18 * amount[tick] / amount.max()))
    pygame.image.save(sheet, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--world", default="tour")
    parser.add_argument("--speakers", action="store_true")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    pygame.font.init()
    views = race(load_world(args.world, backend="cpu"))
    sound = (
        from_the_mixer(views, args.folder / "mixer.raw") if args.speakers else exported(views, args.folder / "race.mp4")
    )
    levels = decibels(sound, len(views))
    heard = amounts(views)
    draw(levels, heard, args.folder / "spectrogram.png")
    peak = abs(sound).max()
    print(f"{len(views) / 30:.0f} s; peak {peak:.2f} of full scale; RMS {20 * np.log10(sound.std()):.1f} dB")
    rises = []
    for kind in BANDS.keys() & heard.keys():
        low, high = (hertz * WINDOW // RATE for hertz in BANDS[kind])
        band = 10 * np.log10((10 ** (levels[:, low : high + 1] / 10)).sum(1))
        loud = heard[kind] > heard[kind].max() / 2
        rises.append(np.median(band[loud]) - np.median(band[heard[kind] == 0]))
        print(f"{kind.name.lower():8}{loud.sum():5} ticks, {rises[-1]:+.0f} dB in its band")
    assert peak < 0.99 and min(rises) > 6


if __name__ == "__main__":
    main()
