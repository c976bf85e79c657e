"""The record of a match: every seat's inputs and each confirmed tick's checksum, packed tight."""

from array import array


class Ledger:
    """Tick t's inputs turn state t - 1 into state t. Tick 0 has a checksum and no inputs."""

    def __init__(self, seats: int, input_size: int, start_checksum: int) -> None:
        self.input_size = input_size
        self.inputs = [bytearray() for _ in range(seats)]
        self.checksums = array("Q", [start_checksum])
        self.agreed = 0  # the last tick that will never change
        self.patches: dict[int, bytes] = {}  # of a Followable's recent confirmed ticks
        self.origin: tuple[int, bytes] | None = None  # a snapshot's tick and state: there are no patches before it

    @property
    def confirmed(self) -> int:
        """The last tick that was simulated from real inputs only."""
        return len(self.checksums) - 1

    @property
    def complete(self) -> int:
        """The last tick that has every seat's input."""
        return min(map(len, self.inputs)) // self.input_size

    def count(self, seat: int) -> int:
        return len(self.inputs[seat]) // self.input_size

    def span(self, seat: int, after: int, through: int) -> bytes:
        return bytes(self.inputs[seat][after * self.input_size : through * self.input_size])

    def extend(self, seat: int, after: int, data: bytes) -> None:
        """Take the new part of the inputs that follow tick `after`. What is known already stands; a gap is ignored."""
        known = (self.count(seat) - after) * self.input_size
        if known >= 0:
            self.inputs[seat] += data[known:]

    def at(self, tick: int) -> tuple[bytes, ...]:
        """Each seat's input, predicted to be unchanged where it has not arrived."""
        size = self.input_size
        return tuple(bytes(known[(tick - 1) * size : tick * size] or known[-size:] or size) for known in self.inputs)
