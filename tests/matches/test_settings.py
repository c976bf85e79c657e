"""The settings file, as people type it and as their editors save it."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import SOLO

from lockstep import plain, plain_name
from multiverse_p2p import MultiverseError
from multiverse_p2p.matches.setup.settings import Settings, offer_template, read_settings, settings_path, template

TYPED = "name = Zoë\nbot = hard\nvolume = 35\nfull screen = yes\nsecond throttle = i\n"
MEANT = {"name": "Zoë", "bot": "hard", "volume": 35, "full screen": True, "second throttle": "i", "brake": "place s"}


@pytest.mark.parametrize(
    "data",
    [
        TYPED.encode(),
        TYPED.replace("\n", "\r\n").encode("utf-8-sig"),
        TYPED.replace("\n", "\r").encode("utf-16"),
        TYPED.replace("ë", "e\u0308").encode(),
        TYPED.replace("hard", "\uff48\uff41\uff52\uff44").encode(),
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
        assert plain(settings["name"]) == settings["name"] and 0 <= settings["volume"] <= 100


def test_a_race_takes_its_name_and_bot_from_the_file_or_stops_at_its_mistake(run, world, monkeypatch):
    settings_path().parent.mkdir()
    settings_path().write_text("name = Ada\nbot = easy\n")
    monkeypatch.setattr(type(world), "step", type(world).predict)  # the same cars, with no picture
    monkeypatch.setattr(type(world), "fault", lambda self: None)
    assert "Ada wins" in run(*SOLO, "--laps", 1)[1]
    assert "Blue bot wins" in run(*SOLO, "--laps", 1, "--bot", "hard")[1]
    settings_path().write_text("name = Ada\ncolour = red\n")
    status, _, err = run(*SOLO)
    assert (status, err.count("\n")) == (1, 1) and "line 2" in err


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("name =   # note", "name", ""),
        ("name = ; to do", "name", ""),
        ("volume =\t## later", "volume", 60),
        ("name = #1 fan  # note", "name", "#1 fan"),
        ("name = C# dev", "name", "C# dev"),
        ("brake = ;", "brake", ";"),
        ("brake = # ; the key beside Enter", "brake", "#"),
    ],
)
def test_a_comment_is_no_value_and_a_value_is_no_comment(line, key, value):
    assert Settings(line)[key] == value


NAMES = [
    "Иван",
    "علی\u200cرضا",  # noqa: RUF001
    "ශ්\u200dරියානි",
    "श्रीनिवास रामानुजन्",
    "ธนวัฒน์ ศิริพงษ์พันธุ์",
    "葛\U000e0100飾 北斎",
    "👩\u200d🚀\U0001fae8",
    "Ã©",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_not_mangled_whatever_its_script(tmp_path, name, encoding):
    (tmp_path / "s.ini").write_text(f"name = {name}\n", encoding)
    settings = read_settings(tmp_path / "s.ini")
    assert settings["name"] == name and not settings.notice


@given(st.text("ae\u0301\u200d\u202e\x1b\n😀\U000e0100 ", max_size=80))
def test_any_name_is_short_safe_and_settled_after_one_tidying(text):
    name = plain_name(text)
    assert name == plain_name(name) and len(name.encode()) <= 128 and not set(name) & set("\n\x1b\u202e")


@pytest.mark.parametrize(("name", "encoding"), [("Иван", "cp1251"), ("佐々木", "shift_jis"), ("Zoë", "cp1252")])
def test_a_file_that_is_not_unicode_gets_a_notice_and_keeps_its_bytes(run, ring, name, encoding):
    line = f"name = {name}\n".encode(encoding)
    settings_path().write_bytes(line)
    status, _, err = run(*SOLO, "--world", "ring", "--ticks", 1)
    assert (status, err.count("\n")) == (0, 1) and "save it as UTF-8" in err
    settings = read_settings()
    settings.change({"volume": "5"})
    assert settings_path().read_bytes() == line + b"volume = 5\n"
    with pytest.raises(MultiverseError, match="as UTF-8"):
        settings.change({"second name": "李"})
    settings.change({"name": name})
    assert read_settings()["name"] == name and not settings.notice


@given(st.text("a #;'=", max_size=8) | st.text('a #;"=', max_size=8))
def test_what_the_page_saves_is_read_back_and_the_lines_comment_stays(tmp_path, name):
    (tmp_path / "s.ini").write_text("name = Ada  # me\n")
    read_settings(tmp_path / "s.ini").change({"name": name})
    assert read_settings(tmp_path / "s.ini")["name"] == plain_name(name)
    assert (tmp_path / "s.ini").read_text().endswith("  # me\n")
