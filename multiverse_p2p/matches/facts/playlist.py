"""A queue of tracks, and the vote on which of them comes next."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from lockstep import Member

from ...tracks import codes
from ...tracks.built_in import BUILT_IN, built_in
from ...tracks.document import Track
from ...tracks.faults import TrackError

Playlist = tuple[Track, ...]
MOST_TRACKS = 12
_MOST_LETTERS = 6000  # of its entries together, which a room's notes must hold
_CANDIDATES = 3


def is_built_in(track: Track) -> bool:
    return track.name in BUILT_IN and built_in(track.name) == track


def entry_of(track: Track) -> str:
    return track.name if is_built_in(track) else track.code


@lru_cache(2 * MOST_TRACKS)
def track_of(entry: str) -> Track:
    """An entry may come from anyone, so it is never a file's name. Raises TrackError."""
    return built_in(entry) if entry in BUILT_IN else Track.from_bytes(codes.decode(entry))


def checked_playlist(tracks: Sequence[Track]) -> Playlist:
    if len(tracks) > MOST_TRACKS:
        raise TrackError(f"a playlist has at most {MOST_TRACKS} tracks")
    if (letters := sum(len(entry_of(track)) for track in tracks)) > _MOST_LETTERS:
        raise TrackError(f"a playlist's share codes may have {_MOST_LETTERS:,} characters, and these have {letters:,}")
    return tuple(track.checked() for track in tracks)


def built_in_from(first: Track | None) -> Playlist:
    """All of them, in their order."""
    start = BUILT_IN.index(first.name) if first and is_built_in(first) else 0
    return tuple(map(built_in, BUILT_IN[start:] + BUILT_IN[:start]))


def after_racing(playlist: Playlist, track: Track | None) -> Playlist:
    """That track goes to the back."""
    if track not in playlist:
        return playlist
    at = playlist.index(track)
    return (*playlist[:at], *playlist[at + 1 :], playlist[at])


class Candidate(NamedTuple):
    track: Track
    note: str  # a member's note is this while it votes for the track
    voters: tuple[int, ...]  # their ids


def ballot_of(playlist: Playlist, members: Iterable[Member], last_race: str) -> tuple[Candidate, ...]:
    """A vote names the race that it follows, so it lapses with the next."""
    present = [member for member in members if member.connected]
    ballot = []
    for track in list({track.identity: track for track in playlist}.values())[:_CANDIDATES]:
        note = f"{last_race[:10]} {track.identity}"
        ballot.append(Candidate(track, note, tuple(member.id for member in present if member.note == note)))
    return tuple(ballot)


def elected(ballot: Sequence[Candidate]) -> Track:
    """A tie goes to the earlier, which has waited longer."""
    return max(ballot, key=lambda candidate: len(candidate.voters)).track
