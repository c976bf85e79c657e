"""The best lap that a person has driven on this machine, for each world."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ..system.files import data_folder, replacing
from .events import Announce, RecordNotWritten, unheard
from .names import SEAT_NAMES


@dataclass(frozen=True)
class Record:
    lap: int  # in subticks
    replay: str
    seat: int


def _path(identity: str) -> Path:
    return data_folder() / "records" / f"{identity}.json"


def read_record(identity: str) -> Record | None:
    """A file that cannot be read counts as no record; the replays still hold every lap."""
    try:
        record = Record(**json.loads(_path(identity).read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        return None
    timed = type(record.lap) is int and record.lap > 0
    placed = isinstance(record.replay, str) and record.seat in range(len(SEAT_NAMES))
    return record if timed and placed else None


def submit(identity: str, record: Record, announce: Announce = unheard) -> bool:
    """Keeps it if it is the best so far, and says whether it was."""
    best = read_record(identity)
    path = _path(identity)
    if not record.lap or (best and best.lap <= record.lap):
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(json.dumps(asdict(record)).encode())
    except OSError as error:
        announce(RecordNotWritten(path, error))
    return True
