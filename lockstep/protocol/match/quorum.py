"""Whose word a host needs in order to go on."""

from collections.abc import Set


class Quorum:
    """A host that can have no heir needs nobody's. `succession.Electorate` is that of one that can."""

    present = True  # enough of them are being heard

    def is_met_by(self, guests: Set[int]) -> bool:
        return True
