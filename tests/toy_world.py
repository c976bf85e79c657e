"""A second step version of the kind "guided": the ring, with an integer network and files."""

from dataclasses import replace

import numpy as np
from toy_ring import SIZE, Ring

from multiverse_p2p.backends.network import Network, Port
from multiverse_p2p.worlds.bundle import Bundle, save_bundle
from multiverse_p2p.worlds.loading import class_of, program_of

STEP = ("guided", 2)
CODE = "toy_world:RingWorld"


class RingWorld(Ring):
    @classmethod
    def network(cls, bundle):
        return Network((Port("past", SIZE, 3, channels_first=True),), bundle.layers(), output_channels_first=True)

    def network_inputs(self, state):
        return [state.frame[:3]]

    def next_view(self, state):
        return self.backend(*self.network_inputs(state)).tobytes()


def write_ring(folder, step=STEP, **about):
    """The step must be registered."""
    tensors = {
        "network.only.weight": 2 * np.random.default_rng(0).integers(-9, 9, (3, 3, 3, 3), np.int8),
        "network.only.bias": np.ones(3, np.int32),
        "network.only.shift": np.full(3, 5, np.int8),
    }
    wiring = [{"name": "only", "inputs": ["past"], "stride": 1, "relu": False}]
    bundle = Bundle("ring", tensors, wiring, kind=step[0], step_version=step[1], **about)
    save_bundle(replace(bundle, signature=class_of(bundle)(bundle, program_of(bundle).numpy()).signature()), folder, {})
    return folder
