"""The best lap that a person has driven on this machine, for each world."""

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from ..system.files import data_folder, replacing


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
    sound = type(record.lap) is int and record.lap > 0 and isinstance(record.replay, str) and record.seat in (0, 1)
    return record if sound else None


def submit(identity: str, record: Record) -> bool:
    """Keeps it if it is the best so far, and says whether it was."""
    best, path = read_record(identity), _path(identity)
    if not record.lap or (best and best.lap <= record.lap):
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(json.dumps(asdict(record)).encode())
    except OSError as error:
        print(f"The best lap cannot be saved to {path}: {error.strerror}", file=sys.stderr, flush=True)
    return True
