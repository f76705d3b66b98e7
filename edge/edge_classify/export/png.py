"""Pictures as PNG, which the base install writes without an imaging library."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_INDEXED_COLOUR = 3


def indexed_png(pixels: NDArray[np.uint8], palette: NDArray[np.uint8]) -> bytes:
    """`pixels` (rows from the top, columns) are row numbers of `palette` (colours, RGB)."""
    height, width = pixels.shape
    unfiltered_rows = np.pad(pixels, ((0, 0), (1, 0)))
    return _SIGNATURE + b"".join(
        struct.pack(">I4s", len(body), kind) + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in [
            (b"IHDR", struct.pack(">IIBBxxx", width, height, 8, _INDEXED_COLOUR)),
            (b"PLTE", palette.tobytes()),
            (b"IDAT", zlib.compress(unfiltered_rows.tobytes(), level=1)),
            (b"IEND", b""),
        ]
    )
