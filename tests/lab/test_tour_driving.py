import numpy as np
import pytest
from tour_driving import driving, tensors

from multiverse_p2p.drivers.tour.bot import SKILLS, TourBot
from multiverse_p2p.lab.tour.driving import episodes, evaluation, laps
from multiverse_p2p.lab.tour.driving.situations import LESSONS, examples
from multiverse_p2p.system.fixed import ONE, to_float
from multiverse_p2p.tracks.built_in import built_in
from multiverse_p2p.worlds.parts.force_networks import ARGUMENTS, force
from multiverse_p2p.worlds.tour.driving import Driving

TRACK = built_in("Dust Bowl")


def errors(learned, name):
    """The median error of a network, as a share of its results' mean size."""
    arguments, wanted = examples(LESSONS[name], np.random.default_rng(7), 500)
    which = list(ARGUMENTS).index(name)
    given = np.array([force(learned.networks, which, row) for row in np.rint(arguments * ONE).astype(np.int64)]) / ONE
    return np.median(abs(given - wanted).sum(1)) / abs(wanted).sum(1).mean()


def silenced(name):
    return Driving({key: tensor * (f".{name}." not in key) for key, tensor in tensors().items()})


def test_an_episode_repeats_and_its_controls_lead_to_its_poses():
    track = built_in("Old Harbour")
    episode = episodes.drive(track, 4, 600, seed=3)
    assert (episode.poses.shape, episode.controls.shape) == ((600, 4, 6), (600, 4, 4))
    assert (episodes.drive(track, 4, 600, seed=3).poses == episode.poses).all()
    assert (episodes.drive(track, 4, 600, seed=3, rain=256).poses != episode.poses).any()
    gain = np.diff(np.linalg.norm(to_float(episode.poses)[..., 3:5], axis=-1), axis=0)
    pedals = episode.controls[1:, :, 0] - episode.controls[1:, :, 1]
    assert np.median(gain[pedals == 10]) > 0.1 and np.median(gain[pedals == -10]) < -0.3


@pytest.mark.parametrize("name", ARGUMENTS)
def test_the_shipped_networks_follow_the_reference(name):
    assert errors(driving(), name) < 0.02


def test_a_short_fit_learns_something_that_races():
    pytest.importorskip("torch")
    from multiverse_p2p.lab.tour.driving.fitting import SMOKE, fit_dynamics

    assert errors(Driving(fit_dynamics(SMOKE)), "tyres") < errors(silenced("tyres"), "tyres") / 2


def test_laps_match_the_reference_and_reward_braking():
    difference, never_lifting, rain = list(evaluation.lap_figures(driving(), [TRACK], 0).values())[1:]
    assert difference < 1 and never_lifting > 8 and rain > 3


def test_holding_up_is_hopeless_and_a_newcomer_beats_easy():
    easy = laps.flying_lap(driving(), TRACK, TourBot(0, SKILLS["easy"]).drive)
    assert laps.flying_lap(driving(), TRACK, laps.newcomer(TRACK)) < easy
    assert laps.flying_lap(driving(), TRACK, laps.holds_up) > 1.5 * easy


def test_ramming_harms_no_car_and_shows_up_a_missing_network():
    def faults(learned):
        figures = evaluation.ramming_figures(learned, 3, 0)
        return [figures[f"cars that {fault}"] for fault in ("went through a wall", "stayed inside another", "stuck")]

    assert faults(driving()) == [0, 0, 0]
    assert faults(silenced("wall"))[0] and faults(silenced("contact"))[1]
