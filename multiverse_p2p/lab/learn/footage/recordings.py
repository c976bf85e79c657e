"""A video with its log, and which files of a folder belong together."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ....system.errors import MultiverseError, cause
from ....system.files import is_file, is_folder
from ....system.fixed import Array
from ..drives import Drive
from .columns import Log

PLAYERS = 2
_LOG_SUFFIXES = (".csv", ".tsv", ".txt", ".log")  # of two with one name, the earlier is the log
# PyAV would open pictures, text and playlists as videos too.
_VIDEO_SUFFIX = re.compile(
    r"\.(mp4|m4v|mov|qt|mkv|webm|avi|wmv|asf|flv|f4v|ts|m2ts|mts|mpe?g|m2v|vob|og[vg]|3g[p2]|mxf|nut|y4m|gif|ivf|dv"
    r"|h?26[45]|hevc|mjpe?g|divx|rm|rmvb|bik|wtv)"
)
_PLAYER = re.compile(r"(.+)\.(\d)", re.ASCII)


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    race: str
    player: int
    video: Path
    seconds: float  # of the video
    drives: tuple[Drive, ...]
    given_offset_s: float | None = None
    # A recording whose log gives no poses has no drives, until it is located.
    controls: Log | None = None
    other_cars: Array | None = None  # bool, a coarse mask for each decoded frame
    is_held_out: bool = False  # it gives the scores, and nothing is learned from it


class Take(NamedTuple):
    """One player's files of one race."""

    name: str
    race: str
    player: int
    video: Path | None
    log: Path | None


def _files(folder: Path) -> list[Path]:
    if not is_folder(folder):
        problem = "is a file; give the folder that holds the videos and logs" if is_file(folder) else "does not exist"
        raise MultiverseError(f"{folder} {problem}")
    try:
        return sorted(path for path in folder.iterdir() if is_file(path) and not path.name.startswith((".", "~$")))
    except OSError as error:
        raise MultiverseError(f"cannot read {folder}: {cause(error)}") from error


def _key(path: Path) -> str:
    """NAME.mp4.csv is NAME.mp4's log too."""
    stem = Path(path.stem.casefold())
    return stem.stem if _VIDEO_SUFFIX.fullmatch(stem.suffix) else stem.name


def _by_key(paths: list[Path], notes: list[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        first = found.setdefault(_key(path), path)
        if first != path and first.suffix.lower() == path.suffix.lower():
            raise MultiverseError(f"{first.name} and {path.name} differ only in their letters' case; rename one")
        if first != path:
            notes.append(f"{path.name} is left out, since {first.name} has the same name")
    return found


def _numbers(keys: list[str]) -> dict[str, tuple[str, int]]:
    """Each name's race and player. Players may be counted from 0 or from 1."""
    marked = {key: (found[1], int(found[2])) for key in keys if (found := _PLAYER.fullmatch(key))}
    counted = {player for _, player in marked.values()}
    first = 1 if counted == {1, 2} else 0
    for key, (_, player) in marked.items():
        if player - first >= PLAYERS:
            raise MultiverseError(
                f"the name {key} makes it player {player}'s screen, and a world has two players: NAME.0 and NAME.1; "
                "if these are races of their own, name them without the dot"
            )
    numbers = {key: (race, player - first) for key, (race, player) in marked.items()}
    for key in keys:
        if key not in marked and any(race == key for race, _ in marked.values()):
            raise MultiverseError(f"there is a race called {key}, and also players' files called {key}.N; rename one")
        numbers.setdefault(key, (key, 0))
    return numbers


def takes_in(folder: Path, notes: list[str]) -> list[Take]:
    files = _files(folder)
    logs = _by_key([path for suffix in _LOG_SUFFIXES for path in files if path.suffix.lower() == suffix], notes)
    videos = _by_key([path for path in files if _VIDEO_SUFFIX.fullmatch(path.suffix.lower())], notes)
    # With no video of its name, a .txt or a .log is somebody's notes.
    logs = {key: path for key, path in logs.items() if key in videos or path.suffix.lower() in (".csv", ".tsv")}
    if not videos:
        raise MultiverseError(f"{folder} has no video in it, such as race1.mp4; the folders inside it are not searched")
    numbers = _numbers(sorted(videos.keys() | logs.keys()))
    return [
        Take((videos.get(key) or logs[key]).stem, race, player, videos.get(key), logs.get(key))
        for key, (race, player) in numbers.items()
    ]
