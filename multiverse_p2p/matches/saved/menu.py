"""What the menu remembers from one launch to the next. It is a convenience, so whatever is amiss is forgotten."""

import contextlib
import json

from ...system.files import data_folder, read_at_most, replacing
from ...tracks.faults import TrackError
from ..facts.choices import Choices
from ..facts.playlist import Playlist, entry_of, track_of

_FILE = "menu.json"


def _memory() -> dict[str, str]:
    try:
        memory = dict(json.loads(read_at_most(data_folder() / _FILE)))
    except (OSError, ValueError, TypeError, RecursionError):
        return {}
    return {key: value for key, value in memory.items() if isinstance(value, str)}


def recalled(key: str) -> str:
    return _memory().get(key, "")


def remember(facts: dict[str, str]) -> None:
    memory = _memory()
    if memory | facts == memory:
        return
    with contextlib.suppress(OSError):
        data_folder().mkdir(parents=True, exist_ok=True)
        with replacing(data_folder() / _FILE) as file:
            file.write(json.dumps(memory | facts, indent=1).encode())


def remember_choices(world: str, choices: Choices) -> None:
    """`world` is an identity."""
    remember(
        {f"choices {world}": choices.to_note(), f"track {world}": entry_of(choices.track) if choices.track else ""}
    )


def recalled_choices(world: str) -> Choices | None:
    track = None
    with contextlib.suppress(TrackError):
        track = track_of(recalled(f"track {world}"))
    return Choices.from_note(recalled(f"choices {world}"), track)


def remember_playlist(playlist: Playlist) -> None:
    """Apart from the choices, so that it can be switched off and on again."""
    remember({"playlist": Choices(playlist=playlist).to_note()})


def recalled_playlist() -> Playlist:
    choices = Choices.from_note(recalled("playlist"), None)
    return choices.playlist if choices else ()
