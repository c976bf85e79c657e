"""What a player is told of slow machines, and how often."""

import random

from lockstep import EventKind
from multiverse_p2p.matches.facts.room import Happening, bots_ticks
from multiverse_p2p.matches.facts.view import Pace
from multiverse_p2p.matches.loops.commentary import Commentary
from multiverse_p2p.ui import words


def slow(rate, name="Ada"):
    return Pace(rate, online=True, slowest=name)


def notices(paces):
    """Of a pace for each second. The window and the terminal must say the same."""
    printed, shown = [], []
    commentary = Commentary(None, lambda pace: printed.append(words.pace_notice(pace)))
    for second, pace in enumerate(paces):
        before = commentary.pace
        commentary.note_pace(pace, second)
        if commentary.pace != before:
            shown.append(words.pace_news(before, commentary.pace))
    assert shown == printed
    return printed


def test_slowness_is_told_when_it_begins_moves_changes_a_lot_and_ends():
    wavering = [slow(20), slow(17), slow(23), None, slow(9, "Bo")] * 6
    assert notices([None, *wavering, *[slow(20, "Bo")] * 10, *[slow(8, "Bo")] * 10, *[None] * 20]) == [
        "Ada's machine is too slow for 30 ticks a second, so the race runs at about 20",
        "Bo's machine is too slow for 30 ticks a second, so the race runs at about 20",
        "Bo's machine is too slow for 30 ticks a second, so the race runs at about 8",
        "The race is back at full speed",
    ]


def test_half_an_hour_on_busy_machines_has_under_one_notice_a_minute_and_ends_with_the_truth():
    rng = random.Random(1)
    paces = []
    while len(paces) < 1800:
        paces += [rng.choice([None, slow(rng.randint(4, 26), rng.choice(["Ada", "Bo"]))])] * rng.randint(2, 12)
    told = notices([*paces, *[None] * 65])
    assert len(told) < 30 and told[-1] == "The race is back at full speed"


def test_a_bot_that_drives_for_a_slow_machine_is_not_put_down_to_the_network():
    benched = Happening(100, EventKind.SLOW, "Ada", 1)
    assert words.happening_line(benched) == "Ada's machine is too slow for the race; a bot is driving"
    assert bots_ticks([benched, Happening(160, EventKind.BACK, "Ada", 1)], 1, 500) == 60
