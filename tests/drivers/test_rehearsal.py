from unittest import mock

import pytest

from multiverse_p2p.drivers import rehearsal
from multiverse_p2p.system.errors import WorldError


@pytest.mark.parametrize(("cores", "parts"), [(1, []), (2, [("cars", "bots")]), (8, [("cars",), ("bots",)])])
def test_other_cores_share_a_first_launch_and_no_later_one(tour, monkeypatch, tmp_path, cores, parts):
    workers = mock.Mock()
    monkeypatch.setattr(rehearsal, "cache_path", lambda *_: tmp_path / "note")
    monkeypatch.setattr(rehearsal, "usable_cores", lambda: cores)
    monkeypatch.setattr(rehearsal, "_start", workers)
    for _ in range(2):
        rehearsal.rehearse(tour.bundle)
        assert [call.args[1] for call in workers.call_args_list] == parts
    assert workers.return_value.kill.call_count == len(parts)


def test_a_damaged_decoder_stops_no_first_launch(tour, monkeypatch, tmp_path):
    monkeypatch.setattr(rehearsal, "cache_path", lambda *_: tmp_path / "note")
    monkeypatch.setattr(rehearsal, "usable_cores", lambda: 2)
    monkeypatch.setattr(rehearsal, "_start", mock.Mock())
    decode = mock.Mock(side_effect=WorldError("damaged"))
    monkeypatch.setattr(type(tour.decoder), "__call__", decode)
    rehearsal.rehearse(tour.bundle)
    assert decode.called and rehearsal.recall(tmp_path / "note")


@pytest.mark.parametrize("part", ["cars", "bots"])
def test_a_worker_never_draws_the_picture(tour, monkeypatch, part):
    monkeypatch.setattr(type(tour.sampler), "inputs", mock.Mock(side_effect=AssertionError("it drew")))
    advance = mock.Mock(wraps=tour.driving.advance)
    monkeypatch.setattr(type(tour.driving), "advance", advance)
    rehearsal._play_parts(str(tour.bundle.folder), part)
    assert advance.called == (part == "cars")
