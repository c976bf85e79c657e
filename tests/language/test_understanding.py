"""From typed lines to changes, with the shipped model."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labelled_lines import NAMES, results, shares_right
from processes import ROOT

from multiverse_p2p import Change, understand
from multiverse_p2p.language.amounts import FRACTION, PERCENT, TIME, TIMES, Amount, with_amounts
from multiverse_p2p.language.spelling import folded


def test_lines_that_it_never_saw_are_mostly_right_and_seldom_wrongly_obeyed():
    scored = list(results(Path(__file__).with_name("unseen.tsv")))
    shares = shares_right(scored)
    assert len(scored) >= 300 and shares.pop("en") >= 0.9
    assert len(shares) == 4 and min(shares.values()) >= 0.8
    assert sum(result.wrongly_obeyed for result in scored) <= 0.03 * len(scored)


def test_the_model_is_small_and_comes_with_its_licence():
    sizes = {path.name: path.stat().st_size for path in (ROOT / "weights" / "words").iterdir()}
    assert sizes.keys() == {"model.npz", "LICENSE", "NOTICE.md"} and sum(sizes.values()) < 5_000_000


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("for twenty-five seconds", TIME, 25),
        ("1,5 Minuten", TIME, 90),
        ("half a minute", TIME, 30),
        ("\uff11\uff10 s", TIME, 10),
        ("持续二十五秒", TIME, 25),
        ("two hundred percent", PERCENT, 2),
        ("百分之五十", PERCENT, 0.5),
        ("x1.5", TIMES, 1.5),
        ("trois fois", TIMES, 3),
        ("die Hälfte", FRACTION, 0.5),
    ],
)
def test_an_amount_is_read_as_people_write_it(text, mark, value):
    assert [part for part in with_amounts(folded(text)) if isinstance(part, Amount)] == [(mark, value)]


def test_names_are_the_seats_whatever_they_look_like():
    names = "Zoë", "a.*(b", "Blue bot", "小明"
    for seat, typed in enumerate(("ZOE", "a.*(b", "blue bot", "小明")):
        assert understand(f"give {typed} twice the power", names, 1) == (Change("power", 2, (seat,)),)
    assert understand("give the bots half the grip", names, bots=[2]) == (Change("grip", 0.5, (2,)),)
    assert understand("make it rain", ("Rain", "Bo")) == (Change("weather", "rain"),)


def test_a_car_that_is_not_there_changes_nothing_and_too_much_stops_at_the_limit():
    assert understand("give me twice the power", NAMES, None) == ()
    assert understand("give the pink car twice the power", NAMES[:2]) == ()
    assert understand("give Zorblax twice the power", NAMES) == ()
    assert understand("100x power for 999 minutes") == (Change("power", 3, seconds=3600),)
    assert understand("make it rain" + " please" * 20) == ()


PIECES = [
    "more",
    "grip",
    "rain",
    "no",
    "Bo",
    "me",
    "but",
    "and",
    ",",
    "0",
    "1e9",
    ".5",
    "%",
    "x",
    "seconds",
    "half",
    "二十",
    "秒",
    "百分之",
    "倍",
    "-",
    "<name>",
    "leader",
    "٣",
    "player 9",
]


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=9).map(" ".join), st.text(max_size=3))
def test_any_line_gives_changes_that_can_be_sent(line, name):
    assert all(Change.from_bytes(change.to_bytes()) == change for change in understand(line, (name, "Bo")))
