"""What can be wrong with a track."""

from ..system.errors import MultiverseError


class TrackError(MultiverseError):
    """`place` is where the fault lies, in metres east and north, if it lies anywhere."""

    def __init__(self, message: str, place: tuple[float, float] | None = None) -> None:
        super().__init__(message)
        self.place = place
