"""Handing inflated blocks to local workers through memory, on Linux.

Through the pool's pipe, loading 570 MB of gzipped X v1.1 with two workers took 14% more CPU time.
"""

import os
from dataclasses import replace

from geoloc.files.blocks import BLOCK_BYTES, Block, Span


class Spool:
    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted and hasattr(os, "memfd_create")
        self._files: dict[str, int] = {}
        self._free: list[str] = []

    def put(self, block: Block) -> Block:
        if not (self._wanted and isinstance(block.data, bytes) and len(block.data) > BLOCK_BYTES // 4):
            return block
        if not self._free:
            descriptor = os.memfd_create("geoloc")
            self._free.append(f"/proc/{os.getpid()}/fd/{descriptor}")
            self._files[self._free[0]] = descriptor
        path = self._free.pop()
        with open(self._files[path], "r+b", closefd=False) as file:
            file.seek(0)
            file.write(block.data)
        return replace(block, data=Span(path, 0, len(block.data)))

    def release(self, block: Block) -> None:
        if isinstance(block.data, Span) and block.data.path in self._files:
            self._free.append(block.data.path)

    def close(self) -> None:
        for descriptor in self._files.values():
            os.close(descriptor)
