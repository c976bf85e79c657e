"""Bytes to arrays and to text."""

import contextlib
import io

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from multiverse_p2p.system.files import NPZ_ERRORS, read_npz
from multiverse_p2p.system.text import decode


def test_an_npz_with_any_bit_flipped_gives_its_arrays_or_a_known_error():
    arrays = {"a": [1, 2, 3], "b": [0.5]}
    np.savez_compressed(file := io.BytesIO(), **arrays)
    data = file.getvalue()
    for bit in range(8 * len(data)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        with contextlib.suppress(*NPZ_ERRORS):
            assert {name: array.tolist() for name, array in read_npz(bytes(damaged)).items()} == arrays, bit


@given(st.text("a=\n\xc3\xa9\x81’я\u0301日😀", max_size=20), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))  # noqa: RUF001
def test_unicode_is_never_taken_for_anything_else(text, encoding):
    decoded = decode(text.encode(encoding))
    assert decoded.text == text and decoded.is_unicode


@given(st.binary(max_size=12))
def test_any_other_bytes_can_be_written_back(data):
    decoded = decode(data)
    assert decoded.is_unicode or decoded.text.encode(decoded.encoding) == data
