"""Reads a stream as batches of lines, in bounded memory, without waiting for a batch to fill."""

import queue
import threading
from collections.abc import Callable, Iterator

from edgemt.errors import InputError
from edgemt.files import decode
from edgemt.limits import MAX_TEXT_CHARACTERS


def line_batches(
    read: Callable[[int], bytes], name: object, batch_bytes: int, live: bool
) -> Iterator[list[str]]:
    """Lines with their line ends. From a `live` stream, a batch is whatever has arrived."""
    pending, line = bytearray(), 1
    for block in _arrivals(read, batch_bytes) if live else iter(lambda: read(batch_bytes), b""):
        cut = block.rfind(b"\n") + 1
        pending += block[:cut] if cut else block
        if b"\0" in block:
            raise InputError(f"{name} is not UTF-8 text: it holds zero bytes. Save it as UTF-8.")
        if len(pending) > 4 * MAX_TEXT_CHARACTERS:
            raise InputError(
                f"{name}, line {line}: past the limit of {MAX_TEXT_CHARACTERS:,} characters."
            )
        if cut:
            lines = [f"{text}\n" for text in decode(bytes(pending), name, line).split("\n")[:-1]]
            pending, line = bytearray(block[cut:]), line + len(lines)
            yield lines
    if pending:
        yield [decode(bytes(pending), name, line)]


def _arrivals(read: Callable[[int], bytes], batch_bytes: int) -> Iterator[bytes]:
    """A thread reads ahead: that is the one way to see what is waiting on every platform."""
    waiting: queue.Queue[bytes | Exception] = queue.Queue(32)

    def pump() -> None:
        try:
            while block := read(batch_bytes):
                waiting.put(block)
            waiting.put(b"")
        except Exception as error:  # noqa: BLE001  (raised again, in the thread that waits)
            waiting.put(error)

    threading.Thread(target=pump, daemon=True).start()
    arrived = b""
    while block := waiting.get():
        if isinstance(block, Exception):
            raise block
        arrived += block
        if waiting.empty() or len(arrived) >= batch_bytes:
            yield arrived
            arrived = b""
    yield arrived
