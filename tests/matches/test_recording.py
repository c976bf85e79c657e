"""Release 0.2 reads replays of versions 1 and 2, and tells its user to update for any other."""

import pytest

from lockstep import Event, EventKind, Timeline, read_replay
from multiverse_p2p import Change, Conditions
from multiverse_p2p.matches.facts.choices import Choices
from multiverse_p2p.matches.facts.events import unheard
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.saved.recording import Recorder
from multiverse_p2p.worlds.changes import pack_changes
from multiverse_p2p.worlds.loading import race_in


@pytest.mark.parametrize(
    ("event", "version"),
    [
        (Event(1, EventKind.AWAY, 1), 2),
        (Event(1, EventKind.INPUT, data=pack_changes([Conditions("rain")])), 2),
        (Event(1, EventKind.SLOW, 1), 4),
        (Event(1, EventKind.INPUT, data=pack_changes([Change("grip", 0.5)])), 4),
    ],
)
def test_only_a_replay_that_the_release_would_misread_is_closed_to_it(tour, tmp_path, event, version):
    timeline = Timeline(race_in(tour), Choices(laps=1, seats=2).terms(1, 0))
    recorder = Recorder(tour, tmp_path / "race.mvr", unheard)
    recorder.begin(timeline, ["Ada", "Bo"])
    for seat in range(2):
        timeline.ledger.fill(seat, 1, bytes(timeline.ledger.input_size))
    timeline.ledger.seal(1, [event])
    timeline.simulate(1, 1)
    timeline.agree(1)
    recorder.finish(timeline, MatchReport())
    assert (tmp_path / "race.mvr").read_bytes()[:10] == b"LOCKSTEP" + bytes([version, 0])
    assert read_replay(tmp_path / "race.mvr").events == {1: [event]}
