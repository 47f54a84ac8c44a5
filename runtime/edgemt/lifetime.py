"""Knows which calls are in progress, so that neither fork nor exit catches one halfway.

After a fork, the locks that other threads held stay locked for good. And Python ends a daemon
thread by unwinding it, which aborts the process if the thread is inside an engine's C++.
"""

import atexit
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from edgemt.errors import EdgemtError

FORK_REMEDY = "Start child processes with multiprocessing's 'spawn' method."
# A batch of CTranslate2 cannot be interrupted, but exit must not depend on it.
_EXIT_WAIT_SECONDS = 30

Step = TypeVar("Step")


class _Calls:
    def __init__(self) -> None:
        self._running: set[object] = set()
        self._was_forked_busy = self._is_exiting = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Goes around whatever loads or runs a model, also as a decorator."""
        if self._was_forked_busy:
            raise EdgemtError(f"This process was forked during a translation. {FORK_REMEDY}")
        call = object()
        try:
            self._running.add(call)
            self.poll()
            yield
        finally:
            self._running.discard(call)

    def each(self, steps: Iterator[Step]) -> Iterator[Step]:
        """For a stream, which is in progress only while it makes its next step."""
        while True:
            with self.running():
                step = next(steps, None)
            if step is None:
                return
            yield step

    def poll(self) -> None:
        """Ends a daemon thread's call at exit. A thread dies of SystemExit without a word."""
        if self._is_exiting and threading.current_thread().daemon:
            raise SystemExit

    def after_fork(self) -> None:
        self._was_forked_busy |= bool(self._running)
        self._running.clear()

    def at_exit(self) -> None:
        self._is_exiting = True
        deadline = time.monotonic() + _EXIT_WAIT_SECONDS
        while self._running and time.monotonic() < deadline:
            time.sleep(0.005)


calls = _Calls()
atexit.register(calls.at_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=calls.after_fork)
