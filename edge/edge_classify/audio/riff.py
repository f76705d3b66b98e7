"""RIFF chunks, as recorders really write them."""

import os
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

_CHUNK_ID = re.compile(rb"[A-Za-z_][A-Za-z0-9_ ]{3}")
# A metadata chunk together with its first bytes, which audio will not imitate by chance.
_TRAILER = re.compile(
    rb"guan.{4}\s*GUANO|wamd.{4}\x00\x00\x02\x00\x00\x00|LIST.{4}INFO", flags=re.DOTALL
)
_TRAILER_SEARCH_BYTES = 1 << 15


@dataclass(frozen=True, slots=True)
class Chunk:
    id: bytes
    start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size


def read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def chunk_at(file: BinaryIO, offset: int) -> Chunk | None:
    """The chunk that starts here or one byte on: some writers pad odd sizes, and some do not."""
    head = read_at(file, offset, 9)
    for pad in (0, 1):
        if len(head) >= pad + 8 and _CHUNK_ID.match(head, pad):
            chunk_id, size = struct.unpack_from("<4sI", head, pad)
            return Chunk(chunk_id, offset + pad + 8, size)
    return None


def walk(file: BinaryIO, offset: int) -> Iterator[Chunk]:
    file_bytes = size_of(file)
    while offset < file_bytes and (chunk := chunk_at(file, offset)):
        yield chunk
        offset = chunk.end


def find_trailer(file: BinaryIO, audio_start: int) -> int | None:
    """Where the metadata after the audio begins, for files whose data size does not lead to it."""
    start = max(audio_start, size_of(file) - _TRAILER_SEARCH_BYTES)
    match = _TRAILER.search(read_at(file, start, _TRAILER_SEARCH_BYTES))
    return start + match.start() if match else None


def pack(chunk_id: bytes, body: bytes) -> bytes:
    return chunk_id + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)
