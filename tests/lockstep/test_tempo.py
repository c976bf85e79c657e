"""The tick rate follows the machines, on the simulated network."""

import mesh
import pytest
from network import Network, assert_true_to_inputs, begin, ended, gather, setup

from lockstep import EventKind
from lockstep.protocol.pacing import Meter


def racing(seats, ticks=900, **setups):
    network = Network()
    by_seat = {0: setup(name="p0", adapts_rate=True)} | {int(seat[1:]): made for seat, made in setups.items()}
    peers = gather(network, seats, ticks, setups=by_seat)
    for peer in peers:
        node = network.node(peer)
        node.is_metered = True
        node.step_s = 0.002
    begin(network, *peers)
    return network, peers


def rates(peers):
    return {peer.match.timeline.tick_rate for peer in peers}


def ticks_in(network, peer, seconds):
    before = peer.match.ledger.agreed
    network.run(seconds)
    return peer.match.ledger.agreed - before


def kinds(peer, seat):
    return [event.kind for event in peer.match.events if event.seat == seat]


def finish(network, peers):
    assert network.run(60, ended(*peers))
    assert {peer.match.outcome.ending.name for peer in peers} == {"FINISHED"}
    assert_true_to_inputs(*(peer.match.timeline for peer in peers))


def test_a_busy_moment_at_launch_is_forgotten_in_this_race_and_the_next():
    network, peers = racing(2, 200, p1=setup(step_s=0.9))
    assert rates(peers) == {1}
    assert network.run(10, lambda: rates(peers) == {30})
    finish(network, peers)
    begin(network, *peers)
    assert rates(peers) == {30}


def test_the_rate_falls_for_a_machine_that_slows_names_it_and_rises_again():
    network, peers = racing(3)
    network.run(3)
    network.node(peers[2]).step_s = 0.05
    network.run(6)
    assert max(rates(peers)) <= 18 and {peer.match.slowest_seat for peer in peers} == {2}
    assert 65 <= ticks_in(network, peers[0], 5) <= 90 and not peers[0].match.absent
    network.node(peers[2]).step_s = 0.002
    assert network.run(8, lambda: rates(peers) == {30})
    finish(network, peers)


def test_a_bot_drives_for_a_machine_that_is_far_too_slow_until_it_recovers():
    network, peers = racing(3)
    network.run(3)
    network.node(peers[1]).step_s = 0.15
    assert network.run(15, lambda: peers[1].match.benched and rates(peers) == {30})
    network.run(1)
    assert ticks_in(network, peers[0], 5) >= 145 and peers[2].match.absent == {1}
    assert kinds(peers[2], 1) == [EventKind.SLOW]
    network.node(peers[1]).step_s = 0.002
    assert network.run(10, lambda: not (peers[0].match.absent or peers[1].match.recovering or peers[1].match.benched))
    finish(network, peers)


@pytest.mark.parametrize("going", ["leave", "kill"])
def test_a_benched_machine_is_passed_over_as_heir_and_stays_benched_until_it_recovers(going):
    network = mesh.Mesh()
    setups = {place: setup(name=f"p{place}", adapts_rate=True) for place in range(4)}
    host, *guests = mesh.gather(network, 4, ticks=800, setups=setups)
    slow, heir, other = guests
    for peer in (host, *guests):
        network.node(peer).is_metered = True
        network.node(peer).step_s = 0.002
    mesh.begin(network, host, *guests)
    network.run(2)
    network.node(slow).step_s = 0.15
    assert network.run(15, lambda: slow.match.benched and rates(guests) == {30})
    network.run(1)
    getattr(network, going)(host)
    assert network.run(6, lambda: all(len(peer.match.eras) > 1 for peer in guests)) and heir.host
    assert not network.run(5, lambda: rates(guests) != {30} or not slow.match.benched)
    assert ticks_in(network, heir, 2) >= 57 and kinds(other, 1) == [EventKind.SLOW]
    network.node(slow).step_s = 0.002
    assert network.run(10, lambda: kinds(other, 1) == [EventKind.SLOW, EventKind.BACK])
    assert network.run(60, ended(*guests))
    mesh.assert_nothing_unsaid([peer.match for peer in guests])


def test_a_duel_slows_down_and_benches_nobody():
    network, peers = racing(2, 200)
    network.node(peers[1]).step_s = 0.15
    network.run(12)
    assert rates(peers) == {5} and not peers[0].match.absent
    finish(network, peers)


def test_the_meter_counts_time_lost_to_other_programs_but_not_one_freeze():
    def cost_s(late_s):
        meter = Meter(1.0)
        for frame in range(15):
            due = frame / 10
            meter.worked(due, due + late_s(frame), due + late_s(frame) + 0.005, steps=1)
        return round(meter.step_s, 4)

    assert cost_s(lambda frame: 0.015) == cost_s(lambda frame: 0.4 * (frame == 14)) == 0.005
    assert cost_s(lambda frame: 0.08) == 0.065
