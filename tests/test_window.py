"""Devices and drawing, and a real window with real key presses."""

import os
import shutil
import struct
import subprocess

import pygame
import pytest
from multiverse_p2p.client.devices import Devices, Human
from processes import Launch, wait_for

from lockstep import read_replay
from multiverse_p2p import Controls
from multiverse_p2p.client import hud
from multiverse_p2p.client.match import View


def player(seat=None, devices=None):
    devices = devices or Devices()
    human = Human(devices, seat)

    def after(kind=None, **fields):
        if kind:
            devices.handle(pygame.Event(kind, **fields))
        return human(None)

    return after


@pytest.mark.parametrize(("key", "way"), [(pygame.K_LEFT, -1), (pygame.K_d, 1)])
def test_keyboard_steering_ramps_and_centres(key, way):
    after = player()
    steering = [after(pygame.KEYDOWN, key=key).steer] + [after().steer for _ in range(5)]
    assert steering == [way * level for level in (1, 2, 3, 4, 5, 5)]
    assert after(pygame.KEYUP, key=key).steer == 0


def test_a_tap_between_ticks_counts_and_losing_focus_lets_go():
    devices = Devices()
    after = player(devices=devices)
    devices.handle(pygame.Event(pygame.KEYDOWN, key=pygame.K_r))
    assert after(pygame.KEYUP, key=pygame.K_r).respawn and not after().respawn
    assert after(pygame.KEYDOWN, key=pygame.K_UP).throttle == 10
    assert after(pygame.WINDOWFOCUSLOST) == Controls()


def test_a_gamepad_is_analogue_steady_and_safe_to_unplug():
    after = player()

    def move(axis, position):
        return after(pygame.CONTROLLERAXISMOTION, instance_id=3, axis=axis, value=int(position * 32767))

    assert move(pygame.CONTROLLER_AXIS_LEFTX, 0.1) == Controls()
    assert move(pygame.CONTROLLER_AXIS_TRIGGERRIGHT, 0.55).throttle == 5
    assert move(pygame.CONTROLLER_AXIS_LEFTX, -1).steer == -5
    assert len({move(pygame.CONTROLLER_AXIS_LEFTX, position).steer for position in (0.535, 0.555) * 3}) == 1
    assert after(pygame.CONTROLLERDEVICEREMOVED, instance_id=3) == Controls()


def test_a_split_screen_gives_each_seat_its_own_keys():
    devices = Devices()
    orange, blue = player(0, devices), player(1, devices)
    assert blue(pygame.KEYDOWN, key=pygame.K_w) == Controls()
    assert orange(pygame.KEYDOWN, key=pygame.K_DOWN) == Controls(throttle=10)
    assert blue() == Controls(brake=10)


@pytest.mark.parametrize("size", [(896, 672), (300, 900), (1281, 333), (20, 20), (1, 1)])
def test_each_seat_sees_its_own_car_at_any_window_size(world, size):
    pygame.font.init()
    screen, state = pygame.Surface(size), world.start()
    for seats in ((0,), (1,), (0, 1)):
        hud.draw(screen, world.track, View(state, seats), "", False)
        picture = pygame.Rect(0, 0, 64 * len(seats), 48).fit(screen.get_rect())
        for column, seat in enumerate(seats if min(size) > 100 else ()):
            x = picture.left + picture.width * (column + 0.5) / len(seats)
            red, _, blue, _ = screen.get_at((int(x), int(picture.top + picture.height * 0.87)))
            assert (red > blue) == (seat == 0)
        hud.draw(
            screen, world.track, View(state, seats, "Blue wins", ("x " * 99,), state, network="ping"), "hint", True
        )


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
def test_real_keys_drive_a_real_window(tmp_path):
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "900x700x24"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        env = os.environ | {"DISPLAY": f":{int(server.stdout.readline())}", "SDL_VIDEODRIVER": "x11"}
        solo = Launch(tmp_path, "solo", "--solo", env=env)
        try:
            solo.reach(15)
            subprocess.run(
                ["xdotool", "mousemove", "400", "300", "keydown", "Up", "keydown", "Left"], env=env, check=True
            )

            def driven():
                inputs = struct.iter_unpack("<2s6x", read_replay(solo.replay).records)
                return Controls(10, 0, -5).to_bytes() in (data for (data,) in inputs)

            wait_for(driven, "the keys to reach the replay", 30)
            subprocess.run(["xdotool", "keyup", "Up", "keyup", "Left", "key", "Escape", "Escape"], env=env, check=True)
            assert solo.finish()["end_reason"] == "left"
        finally:
            solo.kill()
            server.terminate()
