"""Generated tables: named arrays in one compressed file, which the C core reads in place.

Decompressed, a table is a little-endian u64 count, then for each array a 24-byte name padded with
NULs, a u32 offset and a u32 size in bytes. Arrays are aligned to 8 bytes.
"""

import os
import struct
import zlib

DATA_DIR = os.path.join(os.path.dirname(__file__), "data")
COUNT = struct.Struct("<Q")
ENTRY = struct.Struct("<24sII")


class Table:
    """One decompressed table."""

    def __init__(self, *path: str) -> None:
        with open(os.path.join(DATA_DIR, *path), "rb") as stream:
            self.blob = zlib.decompress(stream.read())
        (count,) = COUNT.unpack_from(self.blob)
        directory = self.blob[COUNT.size : COUNT.size + count * ENTRY.size]
        self._arrays = {
            name.rstrip(b"\0").decode(): slice(offset, offset + size)
            for name, offset, size in ENTRY.iter_unpack(directory)
        }

    def array(self, name: str) -> memoryview:
        """The bytes of one array."""
        return memoryview(self.blob)[self._arrays[name]]

    def strings(self, name: str) -> list[str]:
        """An array of text, one entry a line."""
        return str(self.array(name), "utf-8").split("\n")


def pack(arrays: dict[str, bytes]) -> bytes:
    """The uncompressed form of a table."""
    directory = bytearray(COUNT.pack(len(arrays)))
    start = COUNT.size + len(arrays) * ENTRY.size
    body = bytearray()
    for name, data in arrays.items():
        directory += ENTRY.pack(name.encode(), start + len(body), len(data))
        body += data + bytes(-len(data) % 8)
    return bytes(directory + body)
