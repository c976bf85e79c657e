"""Step versions side by side, and what a caller may ask of a world."""

from dataclasses import replace

import pytest
import toy_world
from processes import DEMO

from multiverse_p2p import Controls, load_world, make_bot
from multiverse_p2p.worlds.loading import race_in
from multiverse_p2p.worlds.registry import REGISTRY


def test_replays_of_two_step_versions_verify_and_an_unknown_version_says_to_update(ring, run, tmp_path, monkeypatch):
    replay = tmp_path / "ring.mvr"
    status, raced, _ = run("--solo", "--headless", "--world", "ring", "--laps", 1, "--record", replay)
    assert status == 0 and "wins after 58 ticks" in raced
    assert "Verified: all 58 checksums" in run("verify", replay)[1]
    assert "checksum 5d6ab3632aaead97\nVerified" in run("verify", DEMO)[1]
    monkeypatch.delitem(REGISTRY, toy_world.STEP)
    for words in (("verify", replay), ("--solo", "--headless", "--world", "ring")):
        status, _, err = run(*words)
        assert (status, err.count("\n")) == (1, 1) and "step version 2" in err and "update Multiverse P2P" in err


def test_the_identity_hashes_the_manifests_step_version(world):
    assert world.bundle.identity == "2dd8a95cefd4b5e1" != replace(world.bundle, step_version=2).identity


def test_a_race_refuses_a_state_with_other_seats(ring):
    state = ring.start(seats=4)
    assert race_in(ring, 4).load(ring.save(state)) == state
    with pytest.raises(ValueError, match="4 seats"):
        race_in(ring, 3).load(ring.save(state))


@pytest.mark.parametrize(
    ("asked", "cause"),
    [({"seats": 4}, "has 2 seats"), ({"track": "any"}, "track"), ({"conditions": "rain"}, "weather")],
)
def test_what_a_world_cannot_do_is_named(world, asked, cause):
    with pytest.raises(ValueError, match=cause):
        world.start(**asked)


def test_predict_gives_the_steps_cars_and_runs_no_network(world):
    blind = load_world("circuit", "cpu")
    blind.backend = None
    stepped = predicted = world.start(1)
    bot = make_bot(world, seat=1, strength="hard", seed=0)
    for _ in range(40):
        controls = [Controls(6), bot(stepped)]
        stepped = world.step(stepped, controls)
        predicted = blind.predict(predicted, controls)
    assert (predicted.tick, predicted.cars) == (40, stepped.cars)
    assert world.ranking(predicted) == (1, 0) and world.metres(predicted, 1) > world.metres(predicted, 0)
