"""Keyboards and gamepads, by injected events and through SDL's own virtual gamepad."""

import ctypes
import random
from pathlib import Path
from types import SimpleNamespace

import pygame
import pytest
from pygame._sdl2 import controller

from multiverse_p2p import Controls, MultiverseError
from multiverse_p2p.matches.setup.settings import Settings
from multiverse_p2p.ui.devices import Devices, Human, list_gamepads


@pytest.fixture(autouse=True)
def display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
    pygame.display.init()
    yield
    controller.quit()
    pygame.joystick.quit()
    pygame.display.quit()


def player(seat=None, devices=None):
    devices = devices or Devices(Settings())
    human = Human(devices, seat)

    def after(kind=None, **fields):
        if kind:
            devices.handle(pygame.Event(kind, **fields))
        return human(None)

    return after


@pytest.mark.parametrize(("key", "way"), [(pygame.K_LEFT, -1), (pygame.K_d, 1)])
@pytest.mark.parametrize(("ticks", "levels"), [(5, (1, 2, 3, 4, 5, 5)), (10, (1, 1, 2, 2, 3, 3))])
def test_keyboard_steering_ramps_alike_both_ways_and_centres(key, way, ticks, levels):
    after = player(devices=Devices(Settings(f"steering ticks = {ticks}")))
    steering = [after(pygame.KEYDOWN, key=key).steer] + [after().steer for _ in range(5)]
    assert steering == [way * level for level in levels]
    assert after(pygame.KEYUP, key=key).steer == 0


def test_a_tap_between_ticks_counts_and_losing_focus_or_opening_the_menu_lets_go():
    devices = Devices(Settings())
    after = player(devices=devices)
    devices.handle(pygame.Event(pygame.KEYDOWN, key=pygame.K_r))
    assert after(pygame.KEYUP, key=pygame.K_r).respawn and not after().respawn
    assert after(pygame.KEYDOWN, key=pygame.K_UP).throttle == 10
    assert after(pygame.WINDOWFOCUSLOST) == Controls()
    devices.in_menu = True
    assert after(pygame.KEYDOWN, key=pygame.K_DOWN) == Controls()
    after(pygame.KEYDOWN, key=pygame.K_r)
    after(pygame.KEYUP, key=pygame.K_r)
    devices.in_menu = False
    assert after() == Controls(brake=10), "what is still held drives, and what was tapped in the menu does not"


def test_a_key_with_two_jobs_is_named_and_drives_one_car():
    devices = Devices(Settings("throttle = up\nsecond left = j"))
    orange, blue = player(0, devices), player(1, devices)
    assert (orange(pygame.KEYDOWN, key=pygame.K_UP), blue()) == (Controls(10), Controls())
    assert devices.clashes(2) == ["'up' has two jobs, 'throttle' and 'second throttle'; it does the first"]
    assert "'third left'" in devices.clashes(3)[1]


def test_four_players_each_have_keys_and_a_pad():
    devices = Devices(Settings())
    devices.players = 4
    humans = [Human(devices, seat) for seat in range(4)]
    for seat, (key, slot) in zip(
        (2, 3, 1, 0), ((pygame.K_i, 0), (pygame.K_KP8, 1), (pygame.K_UP, 2), (pygame.K_w, 3)), strict=True
    ):
        devices.handle(pygame.Event(pygame.KEYDOWN, key=key))
        devices.handle(pygame.Event(pygame.CONTROLLERBUTTONDOWN, instance_id=slot, button=pygame.CONTROLLER_BUTTON_X))
        assert humans[seat](None) == Controls(10, 10)
        assert sum(human(None) != Controls() for human in humans) == slot + 1


def test_a_wheel_with_no_mapping_is_named_and_drives_once_it_is_bound():
    controller.init()
    pygame.joystick.init()
    devices = Devices(
        Settings("wheel left = axis 0 from 0 to -1\nwheel throttle = axis 1 from 1 to -1\nwheel brake = button 2")
    )
    wheel, human = VirtualPad(), Human(devices, None)
    wheel.plug(kind=2)
    for axes in ((0, 32767), (-32768, -32768)):
        for axis, value in enumerate(axes):
            wheel.axis(axis, value)
        for event in pygame.event.get() + pygame.event.get():
            devices.handle(event)
    assert len(devices.wheels) == 1 and "no mapping" in list_gamepads()[0] and human(None) == Controls(10, 0, -5)
    wheel.unplug()
    for event in pygame.event.get():
        devices.handle(event)
    assert human(None) == Controls()


def test_separate_pedals_do_not_steer_and_two_of_one_name_are_told_apart():
    controller.init()
    devices = Devices(
        Settings(
            "wheel left = axis 0 from 0 to -1 on Virtual  Wheel\nwheel brake = button 2 on virtual wheel (2)\n"
            "wheel throttle = axis 0 from 1 to -1 on virtual wheel (2)"
        )
    )
    wheel, pedals, stranger = VirtualPad(), VirtualPad(), VirtualPad()

    def controls():
        for event in pygame.event.get() + pygame.event.get():
            devices.handle(event)
        return Human(devices, None)(None)

    for device in (wheel, pedals, stranger):
        device.plug(kind=2)
    pedals.axis(0, 32767)
    assert controls() == Controls() and devices.wheel_hints() == ["Virtual Wheel (3) can be bound under Settings"]
    pedals.axis(0, -32768)
    wheel.button(2)
    assert controls() == Controls(throttle=10)
    wheel.axis(0, -32768)
    pedals.button(2)
    assert controls() == Controls(10, 10, -5)
    stranger.unplug()
    pedals.unplug()
    assert controls() == Controls(steer=-5)
    wheel.unplug()


def test_only_the_seats_own_pad_rumbles_and_none_in_a_menu(monkeypatch):
    shakes = []

    def pad(index):
        joystick = SimpleNamespace(get_instance_id=lambda: index)
        return SimpleNamespace(as_joystick=lambda: joystick, rumble=lambda *how: shakes.append((index, *how)))

    monkeypatch.setattr(controller, "Controller", pad)
    devices = Devices(Settings())
    for index in range(2):
        devices.handle(pygame.Event(pygame.CONTROLLERDEVICEADDED, device_index=index))
    devices.rumble(0, 0.5, 0.25, 80)
    devices.in_menu = True
    devices.rumble(None, 1, 1, 80)
    assert shakes == [(1, 0.5, 0.25, 80), (0, 0, 0, 80), (1, 0, 0, 80)]


def test_bindings_come_from_the_settings_and_a_wrong_one_names_its_line():
    after = player(devices=Devices(Settings("Throttle = SPACE\nleft = Left Shift\npad brake = Left Shoulder")))
    assert after(pygame.KEYDOWN, key=pygame.K_w) == Controls()
    assert after(pygame.KEYDOWN, key=pygame.K_SPACE) == Controls(10)
    assert after(pygame.KEYDOWN, key=pygame.K_LSHIFT).steer == -1
    assert after(pygame.CONTROLLERBUTTONDOWN, instance_id=1, button=pygame.CONTROLLER_BUTTON_LEFTSHOULDER).brake == 10
    for line, kind in (("brake = the big one", "a key"), ("pad left = z", "a button")):
        with pytest.raises(MultiverseError, match=f"line 2: .* is not the name of {kind}"):
            Devices(Settings(f"\n{line}"))


def test_a_gamepad_is_analogue_steady_and_safe_to_unplug():
    after = player()

    def move(axis, position):
        return after(pygame.CONTROLLERAXISMOTION, instance_id=3, axis=axis, value=int(position * 32767))

    assert move(pygame.CONTROLLER_AXIS_LEFTX, 0.1) == Controls()
    assert move(pygame.CONTROLLER_AXIS_TRIGGERLEFT, 0.5) == Controls(), "an untouched trigger that reads 0"
    assert move(pygame.CONTROLLER_AXIS_TRIGGERRIGHT, 0.55).throttle == 5
    assert move(pygame.CONTROLLER_AXIS_LEFTX, -1).steer == -5
    assert len({move(pygame.CONTROLLER_AXIS_LEFTX, position).steer for position in (0.535, 0.555) * 3}) == 1
    assert after(pygame.CONTROLLERDEVICEREMOVED, instance_id=3) == Controls()
    assert move(pygame.CONTROLLER_AXIS_TRIGGERRIGHT, 1) == Controls(), "an event that was still in the queue"


def test_a_split_screen_gives_each_seat_its_own_keys_and_a_replugged_pad_its_own_seat():
    devices = Devices(Settings())
    orange, blue = player(0, devices), player(1, devices)
    assert blue(pygame.KEYDOWN, key=pygame.K_w) == Controls()
    assert orange(pygame.KEYDOWN, key=pygame.K_DOWN) == Controls(throttle=10)
    assert blue() == Controls(brake=10) and blue(pygame.WINDOWFOCUSLOST) == Controls()
    assert blue(pygame.CONTROLLERBUTTONDOWN, instance_id=1, button=pygame.CONTROLLER_BUTTON_A).throttle == 10
    assert orange(pygame.CONTROLLERBUTTONDOWN, instance_id=2, button=pygame.CONTROLLER_BUTTON_X) == Controls(brake=10)
    assert blue(pygame.CONTROLLERDEVICEREMOVED, instance_id=1) == Controls()
    assert blue(pygame.CONTROLLERBUTTONDOWN, instance_id=3, button=pygame.CONTROLLER_BUTTON_A) == Controls(10)


class VirtualPad:
    """Its axes read 0 until they are set, which for a trigger is half way."""

    def __init__(self):
        maps = Path("/proc/self/maps")
        libraries = (
            {line.split()[-1] for line in maps.read_text().splitlines() if "libSDL2-2" in line} if maps.exists() else ()
        )
        if not libraries:
            pytest.skip("needs Linux, to find the SDL that pygame loaded")
        self.sdl = ctypes.CDLL(min(libraries))
        self.sdl.SDL_JoystickOpen.restype = ctypes.c_void_p

    def plug(self, kind=1):
        """SDL's kinds: 1 is a gamepad, and 2 a wheel."""
        self.index = self.sdl.SDL_JoystickAttachVirtual(kind, 6, 15, 0)
        self.handle = ctypes.c_void_p(self.sdl.SDL_JoystickOpen(self.index))

    def unplug(self):
        self.sdl.SDL_JoystickClose(self.handle)
        self.sdl.SDL_JoystickDetachVirtual(self.index)

    def axis(self, number, value):
        self.sdl.SDL_JoystickSetVirtualAxis(self.handle, number, ctypes.c_int16(value))

    def button(self, number):
        self.sdl.SDL_JoystickSetVirtualButton(self.handle, number, 1)


def test_twenty_replugs_of_sdls_virtual_pad_leave_nothing_stuck(world):
    controller.init()
    devices, pad, rng, states = Devices(Settings()), VirtualPad(), random.Random(0), [world.start()]
    human = Human(devices, None)

    def tick():
        for event in pygame.event.get() + pygame.event.get():
            devices.handle(event)
        states.append(world.step(states[-1], [controls := human(states[-1]), Controls()]))
        return controls

    for _ in range(20):
        pad.plug()
        assert tick() == tick() == Controls()
        pad.axis(pygame.CONTROLLER_AXIS_LEFTX, -32768)
        assert tick() == Controls(steer=-5), "the triggers are still untouched"
        pad.axis(pygame.CONTROLLER_AXIS_TRIGGERRIGHT, 32767)
        pad.button(pygame.CONTROLLER_BUTTON_X)
        assert tick() == Controls(10, 10, -5)
        devices.rumble(None, 1.5, -1)
        pad.unplug()
        devices.rumble(None, 1, 1)  # before we have heard that it has gone
        if rng.random() < 0.5:  # in and out again between two frames
            pad.plug()
            pad.unplug()
        assert tick() == Controls()
