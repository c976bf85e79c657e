"""A frame without loss, given the one before: the change, with red and blue taken relative to green."""

import zlib

import numpy as np

from ...system.fixed import SEATS, Bytes
from ..circuit.camera import FRAME_SHAPE, HEIGHT, WIDTH

_VIEWS = (SEATS, 3, HEIGHT, WIDTH)


def encode_frame(before: Bytes, frame: Bytes) -> bytes:
    change = (frame - before).reshape(_VIEWS)
    change[:, ::2] -= change[:, 1:2]
    packer = zlib.compressobj(strategy=zlib.Z_RLE)  # camera noise has short runs and no long matches
    return packer.compress(change.tobytes()) + packer.flush()


def decode_frame(before: Bytes, data: bytes) -> Bytes:
    unpacker = zlib.decompressobj()
    try:
        raw = unpacker.decompress(data, before.size + 1)
    except zlib.error as error:
        raise ValueError(f"a damaged frame: {error}") from error
    if len(raw) != before.size or not unpacker.eof:
        raise ValueError("a frame of the wrong size")
    change = np.frombuffer(raw, np.uint8).reshape(_VIEWS).copy()
    change[:, ::2] += change[:, 1:2]
    return before + change.reshape(FRAME_SHAPE)
