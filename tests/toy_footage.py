"""A toy game's logs and videos: a car weaves round a hilly loop, and a camera that lags it pans over a panorama."""

import math
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
from scipy import ndimage, signal

HEADINGS = ("time", "x", "y", "z", "yaw", "pitch", "roll", "throttle", "brake", "steer")
FINE_HZ = 200
ROWS, COLUMNS = 96, 128


def _height(x, y):
    return 3 * np.sin(x / 40) + 2 * np.cos(y / 30)


@cache
def _race(seed, seconds):
    rng = np.random.default_rng(seed)
    times = np.arange(seconds * FINE_HZ) / FINE_HZ

    def wander(blur_s):
        noise = ndimage.gaussian_filter1d(rng.normal(size=len(times)), blur_s * FINE_HZ)
        return noise / noise.std()

    round_the_loop = np.cumsum(0.3 + 0.03 * wander(0.6)) / FINE_HZ
    radius = 80 + 12 * np.cos(3 * round_the_loop) + wander(1.0) + 0.05 * wander(0.25)
    x, y = radius * np.cos(round_the_loop), radius * np.sin(round_the_loop)
    velocity = np.gradient(x + 1j * y, times)
    yaw = np.unwrap(np.angle(velocity))
    speed = abs(velocity)
    gaining = np.gradient(speed, times)

    def rise(towards):
        return np.arctan(_height(x + np.cos(towards), y + np.sin(towards)) - _height(x, y))

    pitch = rise(yaw) + 0.003 * gaining
    pedal = np.clip(0.2 + gaining / gaining.std() / 1.5, -1, 1)
    steer = -np.gradient(yaw, times) / speed
    controls = np.maximum(pedal, 0), np.maximum(-pedal, 0), steer / abs(steer).max()
    return np.stack([times, x + 300, y - 50, _height(x, y), yaw, pitch, rise(yaw + math.pi / 2), *controls], axis=1)


def race(seed=0, seconds=40, rate=20):
    """The rows of a plain log."""
    return _race(seed, seconds)[:: FINE_HZ // rate].copy()


def write_log(path, rows, headings=HEADINGS, separator=",", decimal=".", encoding="utf-8", title=""):
    lines = [separator.join(f"{value:.6f}".replace(".", decimal) for value in row) for row in rows]
    path.write_text(title + "\n".join([separator.join(headings), *lines]) + "\n", encoding)
    return path


def camera_yaws(seed, seconds, times, lag_s=0.2):
    rows = _race(seed, seconds)
    kept = math.exp(-1 / FINE_HZ / lag_s) if lag_s else 0
    return np.interp(times, rows[:, 0], signal.lfilter([1 - kept], [1, -kept], rows[:, 4] - rows[0, 4]))


@cache
def _panorama():
    noise = np.random.default_rng(0).integers(40, 220, (ROWS // 6, 140, 3), np.uint8)
    scene = cv2.resize(noise, (840, ROWS), interpolation=cv2.INTER_CUBIC)
    scene[:16] = (120, 170, 240)  # a clear sky, over a level horizon
    return scene


def view(yaw):
    slide = np.array([[1, 0, 130 * yaw], [0, 1, 0]], float)
    picture = cv2.warpAffine(_panorama(), slide, (COLUMNS, ROWS), borderMode=cv2.BORDER_WRAP)
    picture[52:88, 38:90] = (200, 30, 30)  # the player's car, fixed to the camera
    picture[58:66, 46:82] = 20
    return picture


def write_video(path, pictures, times=None, codec="mpeg4", prepare=None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=20)
        stream.height, stream.width = pictures[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        stream.codec_context.qmax = 2
        if prepare:
            prepare(stream)
        for picture, time in zip(pictures, np.arange(len(pictures)) / 20 if times is None else times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts, frame.time_base = round(1000 * time), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
