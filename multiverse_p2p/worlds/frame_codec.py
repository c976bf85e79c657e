"""A frame without loss, given the one before: the change, with red and blue taken relative to green."""

import zlib

import numpy as np

from ..system.fixed import Array, Bytes


def _bytes(frame: Array) -> Bytes:
    """A latent need not be of bytes."""
    return np.ascontiguousarray(frame).view(np.uint8)


def _colours(change: Bytes) -> Bytes:
    """A view of it as (views, RGB, pixels). What cannot be pictures has one colour, and no green."""
    return change.reshape(len(change) // 3, 3, -1) if len(change) % 3 == 0 else change.reshape(1, 1, -1)


def encode_frame(before: Array, frame: Array) -> bytes:
    change = _colours(_bytes(frame) - _bytes(before))
    if change.shape[1] == 3:
        change[:, ::2] -= change[:, 1:2]
    packer = zlib.compressobj(strategy=zlib.Z_RLE)  # camera noise has short runs and no long matches
    return packer.compress(change.tobytes()) + packer.flush()


def decode_frame(before: Array, data: bytes) -> Array:
    unpacker = zlib.decompressobj()
    try:
        raw = unpacker.decompress(data, before.nbytes + 1)
    except zlib.error as error:
        raise ValueError(f"a damaged frame: {error}") from error
    if len(raw) != before.nbytes or not unpacker.eof:
        raise ValueError("a frame of the wrong size")
    earlier = _bytes(before)
    change = _colours(np.frombuffer(raw, np.uint8).reshape(earlier.shape).copy())
    if change.shape[1] == 3:
        change[:, ::2] += change[:, 1:2]
    return (earlier + change.reshape(earlier.shape)).view(before.dtype)
