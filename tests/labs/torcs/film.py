"""Films two untidy drivers in TORCS, as a user would bring it: a video and a log for each player of each race.

    bash tests/labs/torcs/setup.sh
    xvfb-run -a -s "-screen 0 1024x1024x24" python tests/labs/torcs/film.py footage --races 0 10

Race N depends only on N and the options. A minute of two screens takes about 100 core-seconds.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
from driver import MODES, WALL_MODES, WILD_MODES, Driver
from game import PLAYERS, Car, Torcs
from PIL import Image, ImageDraw

CONTROLS = ["throttle", "brake", "steer"]
COLUMNS = {
    "full": ["time", "x", "y", "z", "yaw", "pitch", "roll", *CONTROLS],
    "controls": ["time", *CONTROLS],
    "none": [],
}


def log_row(time, car_to_world, controls):
    """Metres and radians, z up. Yaw is anticlockwise from x, pitch nose up, roll left side up, and steer rightwards."""
    forward, left, up, place = car_to_world[:3].T
    angles = np.arctan2(forward[1], forward[0]), np.arcsin(forward[2]), np.arctan2(left[2], up[2])
    throttle, brake, leftwards = controls
    return dict(zip(COLUMNS["full"], (time, *place, *angles, throttle, brake, -leftwards), strict=True))


def with_hud(frame, time, speed):
    image = Image.fromarray(frame)
    width, height = image.size
    pen = ImageDraw.Draw(image, "RGBA")
    pen.rectangle([0.78 * width, 0.85 * height, 0.98 * width, 0.97 * height], (0, 0, 0, 150))
    pen.text((0.8 * width, 0.88 * height), f"{abs(speed) * 3.6:.0f} km/h", "white", font_size=height / 20)
    pen.text((0.03 * width, 0.03 * height), f"TIME {time:05.2f}", "yellow", font_size=height / 16)
    return np.asarray(image)


def encoder(path, size, fps):
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{size[1]}x{size[0]}", "-r", str(fps), "-i", "-"]
    h264 = ["-threads", "1", "-preset", "veryfast", "-crf", "18", "-pix_fmt", "yuv420p"]
    return subprocess.Popen(["ffmpeg", "-v", "error", "-y", *raw, *h264, path], stdin=subprocess.PIPE)


def write_log(path, rows, columns):
    table = [[row[name] for name in columns] for row in rows]
    np.savetxt(path, table, "%.5f", ",", header=",".join(columns), comments="")


def film(race, options):
    rng = np.random.default_rng(race)
    start = rng.uniform(30, options.spread)
    stagger = rng.uniform(-14, 14)
    phase = rng.uniform(0, 2 * np.pi)
    modes = WALL_MODES if options.walls else WILD_MODES if options.wild else MODES
    stems = [options.out.absolute() / f"race{race}.{player}" for player in range(options.players)]
    videos = [encoder(f"{stem}.mp4", options.size, options.fps) for stem in stems]
    logs = [[] for _ in stems]
    truth = []
    with Torcs(options.track, options.cars, options.size, options.fps, start, stagger, fov=options.fov) as game:
        drivers = [Driver(game, player, rng, 1 / options.fps, phase, modes) for player in range(PLAYERS)]
        for number in range(int(options.seconds * options.fps)):
            time = number / options.fps
            seen = game.obs
            controls = np.float32([driver(seen["car"]) for driver in drivers])
            for player, video in enumerate(videos):
                frame = seen["frames"][player]
                if options.hud:
                    frame = with_hud(frame, time, Car(*seen["car"][player]).speed)
                if time >= options.late * (1 + player):
                    video.stdin.write(frame.tobytes())
                logs[player].append(log_row(time, seen["car_to_world"][player], controls[player]))
            truth.append({key: seen[key] for key in ("car", "car_to_world", "view", "proj")} | {"controls": controls})
            game.step(controls)
    for stem, video, log in zip(stems, videos, logs, strict=True):
        video.communicate()
        if video.returncode:
            raise RuntimeError(f"ffmpeg could not write {stem}.mp4")
        if COLUMNS[options.log]:
            write_log(f"{stem}.csv", log, COLUMNS[options.log])
    if options.truth:
        options.truth.mkdir(parents=True, exist_ok=True)
        arrays = {key: np.stack([row[key] for row in truth]) for key in truth[0]}
        np.savez_compressed(options.truth / f"race{race}.npz", centreline=game.centreline, **arrays)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("out", type=Path)
    add("--races", type=int, nargs=2, default=(0, 1), metavar=("FIRST", "END"))
    add("--seconds", type=float, default=90)
    add("--fps", type=int, default=20, help="it must divide 500")
    add("--size", type=int, nargs=2, default=(384, 512), metavar=("ROWS", "COLUMNS"))
    add("--track", default="road/g-track-1", help="or road/g-track-2, road/aalborg, road/ruudskogen, oval/e-track-5")
    add("--cars", nargs=2, default=("car1-trb1", "car7-trb1"))
    add("--spread", type=float, default=2000, help="the furthest start, in metres: 20 less than the lap at most")
    add("--fov", type=int, default=40, help="vertical degrees, 40 to 95")
    add("--players", type=int, choices=(1, 2), default=2, help="whose screens are kept; both cars race")
    add("--log", choices=COLUMNS, default="full")
    add("--wild", action="store_true", help="the drivers also spin, crash, lap flat out and drive the wrong way")
    add("--walls", action="store_true", help="each driver keeps to one verge, and scrapes and hits its wall")
    add("--hud", action="store_true", help="draw a clock and a speed over the picture")
    add("--late", type=float, default=0, help="seconds by which player 0's video starts late; player 1's, twice that")
    add("--truth", type=Path, help="a folder for the true cameras and states, which are for scoring only")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for race in range(*options.races):
        film(race, options)


if __name__ == "__main__":
    main()
