"""What is the same in every world that races by `rules` and makes its picture as `latents` lays out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xxhash

from ...backends.network import Backend
from ...backends.programs import ON_THE_CPU
from ...system.fixed import ONE, Bytes, Floats, to_float
from ..bundle import Bundle
from ..checking import TravellingWorld
from ..in_force import InForce
from ..protocols import CarWorld, LatentWorld
from ..world import extreme_inputs
from .decoder import DECODER, Decoder
from .latent_state import L
from .latents import LATENT_SHAPE, pairs
from .rules import distance


class DiffusionWorld(CarWorld[L], LatentWorld[L], TravellingWorld[L]):
    array_files = (DECODER,)
    has_unseen_twin = True

    def __init__(self, bundle: Bundle, backend: Backend, compiled: bool = False) -> None:
        super().__init__(bundle, backend, compiled)
        self.decoder = Decoder(bundle.folder / DECODER, bundle.files.get(DECODER))

    @classmethod
    def unseen_twin(cls, bundle: Bundle) -> Self:
        def blank_pair(moment: object, seats: Sequence[int], memories: object) -> Bytes:
            return np.full((len(seats), *LATENT_SHAPE), 128, np.uint8)

        world: Any = cls(bundle, cls.program(bundle).numpy())
        world.draw_pair = blank_pair
        return world

    @property
    def screen_decoder(self) -> Decoder:
        """On the world's back end. A state's stays on the CPU, so that its `frame` is the same whatever that is."""
        return self.decoder if self.backend.name in ON_THE_CPU else replace(self.decoder, backend=self.backend.name)

    @cached_property
    def _lone(self) -> Backend | None:
        """None for a network of another build, or an engine that does not give the pair's bits."""
        from ...backends.lone import LoneBackend, has_one_trunk

        network = self.network(self.bundle)
        if not has_one_trunk(network):
            return None
        lone = LoneBackend(network)
        for inputs in extreme_inputs([port.shape for port in network.inputs]):
            for pair in inputs:
                pair[1] = 128
            if not np.array_equal(lone(*inputs), self.backend(*inputs)[:1]):
                return None
        return lone

    def runs_alone(self, views: int) -> bool:
        """Then `denoised` does not read the blank view."""
        return views == 1 and self.backend.name == "cpu" and self._lone is not None

    def denoised(self, inputs: Sequence[Bytes], views: int) -> Bytes:
        """The latents of a pair, or of a first view beside a blank one."""
        if self.runs_alone(views) and self._lone:
            return self._lone(*inputs)
        return self.backend(*inputs)[:views]

    def step_cost(self, seats: int) -> int:
        """The network runs once for each pair."""
        return len(pairs(seats))

    def decode(self, latent: Bytes, sharp: bool = False) -> Bytes:
        """One of `state.latents` as a uint8 (192, 256, 3) picture or, if sharp, (384, 512, 3)."""
        rows, columns, channels = LATENT_SHAPE
        latent = np.asarray(latent)
        if latent.shape != (channels, rows, columns) or latent.dtype != np.uint8:
            raise ValueError(f"a latent is uint8 {channels, rows, columns}, not {latent.dtype} {latent.shape}")
        return self.decoder(latent.transpose(1, 2, 0), sharp)

    def in_force(self, state: L) -> InForce:
        return state.field.in_force

    def ranking(self, state: L) -> tuple[int, ...]:
        return state.field.order

    def metres(self, state: L, seat: int) -> float:
        return distance(state.field.geometry, state.field.standings[seat]) / ONE

    def half_widths_m(self, state: L) -> Floats:
        return state.field.geometry.road / ONE

    def poses(self, state: L) -> Floats:
        return to_float(state.field.poses)

    def ticks_to_finish(self, state: L) -> int | None:
        return state.field.grace_ticks_left

    def untouchable(self, state: L, seat: int) -> bool:
        return state.field.untouchable[seat]

    def describe(self, state: L) -> dict[str, str]:
        field = state.field
        return {
            "cars": str(field.poses.tolist()),
            "standings": str(field.standings),
            "controls": str(field.controls.tolist()),
            "changes": str(field.in_force),
            "latents": xxhash.xxh3_64_hexdigest(state.cells.data),
            "past latents": xxhash.xxh3_64_hexdigest(b"".join(memory.data for memory in state.memories)),
        }
