"""The step still gives the released bits. A failure here means that players' replays no longer verify."""

import pytest
from tour_golden import DRIVES, checksums, released


@pytest.mark.parametrize("name", DRIVES)
def test_a_drive_gives_the_checksums_of_the_release(tour, name):
    controls, wanted = released(name)
    assert max(wanted) == len(controls)
    for (tick, found), expected in zip(checksums(tour, DRIVES[name], controls, wanted), wanted.values(), strict=True):
        assert found == expected, f"the bits of {name} differ by tick {tick}"
