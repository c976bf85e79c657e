"""The host's rules for an ending, as a table."""

import pytest

from lockstep import Ending, Outcome
from lockstep.protocol.match import endings
from lockstep.protocol.match.endings import Departure, Rival

LEFT, LOST, DESYNC = Ending.LEFT, Ending.LOST, Ending.DESYNC


@pytest.mark.parametrize(
    ("seats", "ending", "chosen", "in_touch", "last_rival", "outcome"),
    [
        (2, LEFT, True, True, True, Outcome(LEFT, 9, 1, 0)),
        (2, LEFT, True, False, True, Outcome(LEFT, 9, 1)),
        (2, LOST, False, False, True, Outcome(LOST, 9)),
        (3, LEFT, True, True, True, None),
        (3, LEFT, False, False, True, None),
        (3, LEFT, True, False, True, Outcome(LOST, 9)),
        (3, LOST, False, False, True, Outcome(LOST, 9)),
        (3, LOST, False, False, False, None),
    ],
)
def test_a_guest_departs(seats, ending, chosen, in_touch, last_rival, outcome):
    assert endings.after_departure(Departure(1, ending, chosen, in_touch, last_rival), seats, 9) == outcome


@pytest.mark.parametrize(
    ("seat", "present", "seats", "winner"),
    [(1, True, 2, 0), (1, False, 2, None), (None, True, 2, None), (0, True, 3, None)],
)
def test_the_host_leaves(seat, present, seats, winner):
    offered = endings.after_hosts_leaving(seat, present, seats, 9)
    assert [endings.hosts_forfeit(offered, rival) for rival in (Rival.UNHEARD, Rival.TOLD, Rival.GONE)] == [
        None,
        Outcome(LEFT, 9, seat, winner),
        Outcome(LEFT, 9, seat),
    ]


@pytest.mark.parametrize(
    ("playing", "at_fault", "seats", "ends"),
    [(True, True, 2, True), (True, True, 3, False), (True, False, 3, True), (False, False, 2, False)],
)
def test_repairs_run_out(playing, at_fault, seats, ends):
    assert endings.after_impasse(playing, at_fault, seats, 9) == (Outcome(DESYNC, 9) if ends else None)
