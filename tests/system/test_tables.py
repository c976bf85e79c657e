"""Tables of numbers, as spreadsheets and loggers write them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from multiverse_p2p.system.tables import Heading, TableError, read_table

LOG = """\
"Format"|"Logger CSV"
"Time"|"3:04 PM"
"Beacon Markers"|"61.5"|"122.25"

"Time"|"GPS_Speed (km/h)"|"Brake"
"s"|""|"%"

0.0|10.5|
# Lap 1: 00:01:01.5
0.5|1220.25|NaN
"Time"|"GPS_Speed (km/h)"|"Brake"
1.0|-3|40
Session end
"""


def has_brake(headings):
    return "brake" in [heading.name for heading in headings]


@settings(max_examples=30)
@given(
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_a_log_reads_the_same_however_it_is_saved(style, encoding, newline):
    text = "Séance\n" + LOG.replace(".", style[1]).replace("|", style[0])
    table = read_table(text.replace("\n", newline).encode(encoding), has_brake)
    assert table.headings[:2] == [Heading("Time", "time", "s"), Heading("GPS_Speed (km/h)", "gps speed", "km/h")]
    numbers = table.numbers([2, 1], gaps=True)
    np.testing.assert_equal(numbers.values, [[np.nan, 10.5], [np.nan, 1220.25], [40, -3]])
    assert numbers.lines.tolist() == [9, 11, 13]


def test_a_header_of_unknown_names_is_found_and_may_be_absent():
    assert [heading.name for heading in read_table(b"My log\na,B\n1,2\n").headings] == ["a", "b"]
    bare = read_table(b"My log\n1,2\n")
    assert bare.headings == [] and bare.numbers([0, 1]).values.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n", "no rows of numbers"),
        ("1,2\n3,\n", "line 2 should have a number in column 2"),
        ("1,2\n3,1e999\n", "line 2 should have a number in column 2"),
        ('1,2,"a\n3,4\n', "line 1 opens a quotation mark"),
        ("0;0,5\n1;1.200\n", "line 2 has 1.200, which may mean thousands"),
        ("1,2\0", "not text"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(TableError, match=cause):
        read_table(text.encode()).numbers([0, 1])
