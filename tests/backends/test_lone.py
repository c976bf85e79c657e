from dataclasses import replace

import numpy as np

from multiverse_p2p.backends.lone import LoneBackend, has_one_trunk


def test_a_lone_view_has_the_bits_that_it_has_beside_a_blank_one(tour):
    inputs = tour.network_inputs(tour.start(seats=1))
    assert np.array_equal(LoneBackend(tour.network(tour.bundle))(*inputs), tour.backend(*inputs)[:1])
    assert tour._lone is not None


def test_a_network_that_reads_its_trunk_twice_runs_as_a_pair(tour):
    network = tour.network(tour.bundle)
    layers = [replace(one, inputs=(*one.inputs, "trunk2")) if one.name == "up2" else one for one in network.layers]
    assert has_one_trunk(network)
    assert not has_one_trunk(replace(network, layers=tuple(layers)))
