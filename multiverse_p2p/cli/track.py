"""`track`: a track's name, length and share code, and its file or its map."""

import dataclasses
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..tracks import library
from ..tracks.document import PER_METRE, Track
from ..tracks.loading import load_track


def _save_map(track: Track, path: Path) -> None:
    from ..ui.editor.chart import save_map  # only a map needs pygame

    save_map(track, path)


def run(args: Namespace, report: dict[str, Any]) -> None:
    track = load_track(args.track, args.seed, args.scale)
    width_dm = None if args.width is None else args.width * PER_METRE
    changes = {"name": args.name, "theme": args.theme, "width_dm": width_dm}
    track = dataclasses.replace(track, **{key: value for key, value in changes.items() if value is not None})
    laps = track.default_laps
    print(f"Name    {track.name}")
    print(f"Length  {track.length_m:.0f} m ({laps} lap{'s' * (laps > 1)} by default)")
    print(f"Road    {track.width_dm / PER_METRE:g} m wide, {track.theme}")
    print(f"Code    {track.code}")
    if args.out:
        save = _save_map if args.out.suffix.lower() == ".png" else library.save
        save(track, args.out)
        print(f"Saved   {args.out}")
    if args.keep:
        print(f"Kept    {library.keep(track)}")
