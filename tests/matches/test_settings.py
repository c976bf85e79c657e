"""The settings file, as people type it and as their editors save it."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import SOLO

from multiverse_p2p import MultiverseError
from multiverse_p2p.matches.settings import Settings, offer_template, read_settings, settings_path, template

TYPED = "name = Zoë\nbot = hard\nvolume = 35\nfull screen = yes\nsecond throttle = i\n"
MEANT = {"name": "Zoë", "bot": "hard", "volume": 35, "full screen": True, "second throttle": "i", "brake": "s"}


@pytest.mark.parametrize(
    "data",
    [
        TYPED.encode(),
        TYPED.replace("\n", "\r\n").encode("utf-8-sig"),
        TYPED.replace("\n", "\r").encode("utf-16"),
        TYPED.replace("ë", "e\u0308").encode(),
        TYPED.rstrip().encode("cp1252"),
        "\t NAME\t=  Zoë \n\n Bot=HARD\n VOLUME : 35 %\nFull_Screen=On\n  Second-Throttle\xa0=\xa0I  \n".encode(),
        '[player]\nname = "Zoë"  # me\n; note\nbot = hard ; for now\n'.encode()
        + b"volume=35.0\nfullscreen=TRUE\nsecond  throttle=i",
    ],
)
def test_every_way_of_writing_it_means_the_same(tmp_path, data):
    (tmp_path / "s.ini").write_bytes(data)
    settings = read_settings(tmp_path / "s.ini")
    assert {key: settings[key] for key in MEANT} == MEANT


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("volum = 3", "there is no setting 'volum'; did you mean 'volume'"),
        ("volume = loud", "'volume' must be a whole number from 0 to 100, not 'loud'"),
        ("bot = godlike", "'bot' must be one of easy, medium, hard"),
        ("full screen", "'full screen' is not of the form key = value"),
        ("NAME = again", "'name' is already set on line 2"),
        ("\x1b[2J = 1", r"there is no setting '\?\[2J'"),
    ],
)
def test_a_mistake_names_its_line(line, cause):
    with pytest.raises(MultiverseError, match=rf"settings\.ini, line 4: {cause}"):
        Settings(f"# mine\r\nname = A\r\n\r\n{line}\r\n")


def test_the_template_has_the_defaults_and_never_replaces_a_file():
    offer_template()
    _, *lines = settings_path().read_text().splitlines()
    uncommented = Settings("\n".join(line.removeprefix("# ") for line in lines))
    assert uncommented._values == read_settings()._values == Settings()._values and len(uncommented._lines) > 20
    settings_path().write_text("name = Mine")
    offer_template()
    assert read_settings()["name"] == "Mine"


@given(st.integers(0, len(template())), st.binary(max_size=30), st.text("=:#;\"' \n\r09%a", max_size=12))
def test_any_bytes_are_settings_or_one_message(tmp_path, at, junk, punctuation):
    text = template().replace("\n# ", "\n").encode()
    (tmp_path / "s.ini").write_bytes(text[:at] + punctuation.encode() + junk + text[at:])
    with contextlib.suppress(MultiverseError):
        settings = read_settings(tmp_path / "s.ini")
        assert settings["name"].isprintable() and 0 <= settings["volume"] <= 100


def test_a_race_takes_its_name_and_bot_from_the_file_or_stops_at_its_mistake(run, tmp_path):
    settings_path().parent.mkdir()
    settings_path().write_text("name = Ada\nbot = easy\n")
    assert "Ada wins" in run(*SOLO, "--laps", 1)[1]
    assert "Hard bot wins" in run(*SOLO, "--laps", 1, "--bot", "hard")[1]
    settings_path().write_text("name = Ada\ncolour = red\n")
    status, _, err = run(*SOLO)
    assert (status, err.count("\n")) == (1, 1) and "line 2" in err
