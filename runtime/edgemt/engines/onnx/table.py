"""Rows of a vocabulary-sized matrix, read from the weights file as they are needed.

A memory map would do, but the kernel maps whole runs of pages around each row, and soon the
entire table counts as the process's memory.
"""

import os
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.base import Floats, Ids
from edgemt.engines.onnx.layout import Stored


class WeightsFile:
    def __init__(self, path: Path) -> None:
        self._file = path.open("rb", buffering=0)
        self._seeking = threading.Lock()
        # Not at exit, when a daemon thread may still be reading.
        weakref.finalize(self, self._file.close).atexit = False

    def read(self, offsets: list[int], size: int) -> bytes:
        """`size` bytes from each offset, joined."""
        if hasattr(os, "pread"):  # Forked processes share a file's position, so avoid using it.
            descriptor = self._file.fileno()
            return b"".join([os.pread(descriptor, size, offset) for offset in offsets])
        parts = []
        with self._seeking:
            for offset in offsets:
                self._file.seek(offset)
                parts.append(self._file.read(size))
        return b"".join(parts)


class Table:
    def __init__(self, file: WeightsFile, stored: Stored) -> None:
        self._file = file
        self._stored = stored
        self._row_bytes = stored.width * np.dtype(stored.dtype).itemsize
        self.scales = self._per_row(stored.scales_offset)
        self.biases = self._per_row(stored.biases_offset)

    def stored_rows(self, ids: Ids) -> NDArray[Any]:
        """[len(ids), width], in the precision of the file."""
        offsets = (ids * self._row_bytes + self._stored.offset).tolist()
        data = self._file.read(offsets, self._row_bytes)
        return np.frombuffer(data, self._stored.dtype).reshape(len(ids), -1)

    def embed(self, ids: Ids) -> Floats:
        """float32 rows, [*ids.shape, width]."""
        flat = ids.ravel()
        rows = self.stored_rows(flat)
        if self.scales is not None:
            rows = rows * self.scales[flat, None]
        return rows.reshape(*ids.shape, -1)

    def _per_row(self, offset: int | None) -> Floats | None:
        if offset is None:
            return None
        return np.frombuffer(self._file.read([offset], 4 * self._stored.rows), np.float32)
