"""`track`: a track's name, length and share code, and its file or its map."""

import dataclasses
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..system.files import check_writable, replacing
from ..tracks import library
from ..tracks.document import PER_METRE, Track
from ..tracks.formats import toml
from ..tracks.loading import load_track
from .outputs import make_room


def _content(track: Track, suffix: str) -> bytes:
    if suffix.lower() != ".png":
        return toml.write(track)
    from ..ui.editor.chart import map_png  # only a map needs pygame

    return map_png(track)


def _save(content: bytes, path: Path) -> None:
    check_writable(path, "the track")
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return
    with replacing(path) as file:
        file.write(content)
        file.flush()
        make_room(path)


def run(args: Namespace, report: dict[str, Any]) -> None:
    track = load_track(args.track, args.seed, args.scale)
    width_dm = None if args.width is None else args.width * PER_METRE
    changes = {"name": args.name, "theme": args.theme, "width_dm": width_dm}
    track = dataclasses.replace(track, **{key: value for key, value in changes.items() if value is not None})
    laps = track.default_laps
    print(f"Name    {track.name}")
    print(f"Length  {track.length_m:.0f} m ({laps} lap{'s' * (laps > 1)} by default)")
    print(f"Road    {track.width_dm / PER_METRE:g} m wide, {track.theme}")
    for note in track.notes:
        print(f"Import  {note}")
    print(f"Code    {track.code}")
    if args.out:
        _save(_content(track, args.out.suffix), args.out)
        print(f"Saved   {args.out}")
    if args.keep:
        print(f"Kept    {library.keep(track)}")
