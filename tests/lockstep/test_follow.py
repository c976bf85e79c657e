"""Follow mode and a lowered tick rate, on the simulated network."""

import random

import pytest
from network import HOST, Network, Weather, assert_true_to_inputs, begin, ended, gather, pair, setup
from toy import Floaty, flip_once

from lockstep import Ending, Flag, Guest, ReplayWriter, Spectator, Terms, Timeline, read_replay
from lockstep.protocol import codec, wire


def saved(path, timeline):
    ReplayWriter(path.open("wb"), timeline.simulation, timeline.terms, {}).close(timeline.ledger, {})
    return read_replay(path)


def patches_sent(network):
    return sum(isinstance(codec.decode(data), wire.Patch) for data in network.log)


def test_like_machines_exchange_inputs_only_even_across_a_repair():
    network = Network()
    host, guest = pair(network, 200, setup(Floaty(), tamper=flip_once(50)), setup(Floaty()))
    assert network.run(20, ended(host, guest))
    assert (host.session.repair.repairs, host.session.follow_mode, patches_sent(network)) == (1, False, 0)
    assert_true_to_inputs(host.session.timeline, guest.session.timeline)


@pytest.mark.parametrize(("signature", "since", "desyncs"), [("other", 1, 0), ("", 70, 2)])
def test_unlike_machines_follow_the_host_at_full_speed(signature, since, desyncs):
    network = Network(weather=Weather(delay=0.04))
    host, guest = pair(network, 300, setup(Floaty()), setup(Floaty(5, since), signature=signature))
    leads = []
    assert network.run(
        11.5,
        lambda: (
            (guest.session and leads.append(guest.session.timeline.head - guest.session.ledger.confirmed))
            or ended(host, guest)()
        ),
    )
    assert host.session.follow_mode and guest.session.follow_mode and host.session.repair.desyncs == desyncs
    assert sorted(leads)[len(leads) // 2] >= 1, "the guest predicts ahead of the host's ticks"
    assert 300 - since <= patches_sent(network) <= 310 - since
    assert_true_to_inputs(host.session.timeline, guest.session.timeline)
    for peer in (host, guest):
        peer.session.wish(Flag.REMATCH, True)
    assert network.run(5, lambda: guest.session.match == 1 and guest.session.ledger.agreed > 80)
    assert guest.session.repair.desyncs == 0


@pytest.mark.parametrize("seed", range(30))
def test_in_any_weather_everyone_ends_on_the_hosts_ticks(seed, tmp_path):
    rng = random.Random(seed)
    outages = [(start, start + rng.choice((0.2, 3))) for start in (rng.uniform(0, 6) for _ in range(rng.randrange(3)))]
    weather = Weather(rng.uniform(0, 0.15), rng.choice((0, 0.1)), rng.choice((0, 0.05, 0.3)), 0.1, 0.05, outages)
    network, since, jittery = Network(seed, weather), rng.randrange(1, 100), rng.random() < 0.5
    ours = setup(Floaty(0, since, jittery))
    theirs = setup(Floaty(1 << 40, since), signature=rng.choice(("", "other")), step_s=rng.choice((0.002, 0.02)))
    host, guest = pair(network, 150, ours, theirs, seed)
    network.run(rng.uniform(0, 4))
    watcher = network.add(b"watcher", Spectator(setup(Floaty(2 << 40))))
    if seed % 3 == 0 and guest.session and host.session.ledger.count(1) < 140:
        del network.nodes[b"guest"]
        guest = network.add(b"guest again", Guest(theirs, guest.token))
    assert network.run(200, ended(host, guest, watcher)), "hang"
    assert {host.session.ending, guest.session.ending, watcher.ending} == {Ending.FINISHED}
    for timeline in (host.session.timeline, guest.session.timeline, watcher.timeline):
        assert timeline.ledger.checksums[:151] == host.session.ledger.checksums[:151]
        assert list(saved(tmp_path / "r", timeline).states(Floaty(3 << 40)))[-1] == host.session.timeline.agreed_state
    if not jittery:
        assert_true_to_inputs(host.session.timeline)


def test_only_the_unlike_guest_follows_and_its_replay_survives_an_absence(tmp_path):
    network = Network()
    games = {0: setup(Floaty()), 1: setup(Floaty()), 2: setup(Floaty(5), signature="other")}
    host, like, unlike = gather(network, 3, 400, setups=games)
    begin(network, host, like, unlike)
    network.node(unlike).weather = Weather(outages=[(4, 10)])
    assert network.run(30, ended(host, like, unlike))
    assert [peer.match.follow_mode for peer in (host, like, unlike)] == [True, False, True]
    assert not unlike.match.absent and len(unlike.match.events) == 2
    assert_true_to_inputs(host.match.timeline, like.match.timeline, unlike.match.timeline)
    assert list(saved(tmp_path / "r", unlike.match.timeline).states(Floaty(9)))[-1] == host.match.timeline.agreed_state


class Bulky(Floaty):
    def __init__(self, size, machine=0):
        super().__init__(machine)
        self.padding = random.Random(size).randbytes(size)

    def patch(self, before, after):
        return self.padding + super().patch(before, after)

    def patched(self, before, inputs, patch):
        assert patch[:-8] == self.padding
        return super().patched(before, inputs, patch[-8:])


def bulky_pair(network, size, ticks):
    return pair(network, ticks, setup(Bulky(size)), setup(Bulky(size, 5), signature="other"))


@pytest.mark.parametrize(("size", "mbit_per_s", "ticks"), [(40_000, 1, 30), (300_000, 20, 60), (100_000, 100, 150)])
def test_the_rate_follows_the_link_and_nothing_is_sent_twice(size, mbit_per_s, ticks):
    network = Network(weather=Weather(delay=0.02, bits_per_s=mbit_per_s * 1e6), keep_log=False)
    host, guest = bulky_pair(network, size, ticks)
    silences_s = []

    def over():
        silences_s.extend(peer.match.silence_s(network.now) for peer in (host, guest) if peer.match)
        return ended(host, guest)()

    assert network.run(1.2 + 1.1 * ticks * max(8 * size / (mbit_per_s * 1e6), 1 / 30), over)
    assert network.nodes[HOST].sent < 1.05 * size * ticks and max(silences_s) < host.match.interrupted_s
    assert_true_to_inputs(host.session.timeline, guest.session.timeline)


@pytest.mark.parametrize(("size", "ticks", "loss"), [(50_000, 20, 0.2), (1_100_000, 3, 0.01)])
def test_large_patches_survive_bad_weather_and_a_replay(size, ticks, loss, tmp_path):
    network = Network(weather=Weather(0.03, 0.02, loss, 0.1, 0.02, [(1, 3)]), keep_log=False)
    host, guest = bulky_pair(network, size, ticks)
    assert network.run(100, ended(host, guest)) and guest.session.ending == Ending.FINISHED
    states = saved(tmp_path / "r", guest.session.timeline).states(Bulky(size, 9))
    assert list(states)[-1] == host.session.timeline.agreed_state


def test_old_patches_make_room_for_large_ones(monkeypatch):
    monkeypatch.setattr("lockstep.core.timeline._PATCH_BYTES_KEPT", 100 * 1000)
    timeline = Timeline(Bulky(992), Terms())
    for _ in range(150):
        timeline.advance([b"ab", b"cd"])
    assert sorted(timeline.ledger.patches) == list(range(51, 151))


def test_patches_that_cannot_be_read_end_the_match():
    class Garbled(Floaty):
        def patch(self, before, after):
            return b"x"

    network = Network()
    host, guest = pair(network, 300, setup(Garbled(), signature="a"), setup(Floaty(5)))
    assert network.run(30, ended(host, guest))
    assert host.session.ending == guest.session.ending == Ending.DESYNC


@pytest.mark.parametrize(("step_s", "rate"), [(0.02, 30), (0.1, 8), (0.7, 1)])
def test_the_slower_machine_sets_the_rate_and_it_is_kept(step_s, rate):
    network = Network()
    host, guest = pair(network, 20 * rate, setup(adapts_rate=True), setup(step_s=step_s))
    network.nodes[b"guest"].step_s, network.nodes[HOST].restlessness = step_s, 0.1
    assert network.run(26, ended(host, guest)) and network.now > 19
    assert host.session.timeline.tick_rate == guest.session.timeline.tick_rate == rate
    assert_true_to_inputs(host.session.timeline, guest.session.timeline)


def test_names_cross_as_plain_text():
    network = Network()
    host, guest = pair(network, 30, setup(name=" Ada\n\x1b[2J\u202e "), setup(name="B" * 99_999))
    watcher = network.add(b"watcher", Spectator(setup()))
    assert network.run(9, ended(host, guest, watcher))
    assert host.session.names == guest.session.names == watcher.names == ("Ada ?[2J", "B" * 16)
