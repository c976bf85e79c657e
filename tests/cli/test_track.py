"""The `track` command."""

import pygame
import pytest

from multiverse_p2p import load_track


def test_it_prints_a_code_and_saves_the_same_track(run, tmp_path):
    out = tmp_path / "new folder" / "a.toml"
    status, printed, _ = run("track", "dust-bowl", "--scale", 2, "--theme", "City", "--name", "Big", "--out", out)
    track = load_track(out)
    assert status == 0 and (track.name, track.theme) == ("Big", "city")
    assert track.length_m == pytest.approx(2 * load_track("Dust Bowl").length_m, rel=0.001)
    assert {"Big", f"{track.length_m:.0f}", track.code} <= set(printed.split())


def test_a_kept_track_is_known_by_name(run):
    assert run("track", "random", "--seed", 3, "--name", "Mine", "--keep")[0] == 0
    assert load_track("mine").identity == load_track("random", seed=3).identity


def test_the_map_shows_the_road_round_the_infield(run, tmp_path):
    assert run("track", "Dust Bowl", "--out", tmp_path / "map.PNG")[0] == 0
    column = pygame.surfarray.array3d(pygame.image.load(tmp_path / "map.PNG"))[500]
    asphalt = abs(column.astype(int) - (58, 60, 68)).max(axis=1) < 4
    assert (asphalt[1:] > asphalt[:-1]).sum() == 2


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["nowhere"], 1, "there is no track 'nowhere'"),
        (["mirage", "--scale", "0.01"], 1, "this one is 20 m"),
        (["mirage", "--scale", "nan"], 2, "positive number"),
        (["mirage", "--out", "a.jpg"], 2, ".toml or .png"),
    ],
)
def test_a_fault_is_one_line(run, words, status, cause):
    result = run("track", *words)
    assert result[:2] == (status, "") and cause in result[2] and result[2].count("\n") == 1
