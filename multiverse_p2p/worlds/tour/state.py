"""Everything that one tick of the tour hands to the next. States are immutable and share their memories."""

from dataclasses import dataclass
from functools import cached_property

import xxhash

from ...tracks.document import Track
from ..conditions import Conditions
from ..parts.decoder import Decoder
from ..parts.latent_state import LatentState, split_saved
from .field import Field, aim_of


@dataclass(frozen=True, eq=False)
class TourState(LatentState[Field]):
    @property
    def track(self) -> Track:
        return self.field.track

    @property
    def conditions(self) -> Conditions:
        """Those that the sky is under, or is changing towards."""
        return aim_of(self.field.conditions, self.field.in_force)

    @cached_property
    def _checksum(self) -> int:
        digest = xxhash.xxh3_64(self.field.bytes_without_track() + self.track.identity.encode())
        for array in (self.cells, *self.memories):
            digest.update(array.data)
        return digest.intdigest()

    def checksum(self) -> int:
        return self._checksum

    def to_bytes(self) -> bytes:
        return self.saved_pictures() + self.field.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes, decoder: Decoder) -> "TourState":
        """ValueError names what no race could have led to."""
        saved = split_saved(data)
        return cls(Field.from_bytes(saved.rest), saved.cells, saved.memories, decoder)
