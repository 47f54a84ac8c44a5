"""Shares an engine's threads among all who call it."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

_POLL_SECONDS = 0.02

Job = TypeVar("Job")


class Cores:
    """A semaphore that serves in order of arrival, so a long call cannot starve a short one."""

    def __init__(self, count: int) -> None:
        self.count = self.idle = count
        self._waiting: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    @contextmanager
    def one(self, poll: Callable[[], None]) -> Iterator[None]:
        """Waits for a core, unless `poll` raises."""
        turn = threading.Event()
        try:
            with self._lock:
                self._waiting.append(turn)
                self._serve()
            while not turn.wait(_POLL_SECONDS):
                poll()
            poll()
            yield
        finally:
            with self._lock:
                if turn.is_set():
                    self.idle += 1
                    self._serve()
                elif turn in self._waiting:
                    self._waiting.remove(turn)

    def _serve(self) -> None:
        if self.idle and self._waiting:
            self.idle -= 1
            self._waiting.popleft().set()


def spread(run: Callable[[Job], None], jobs: Sequence[Job], threads: int) -> None:
    """Runs the jobs on this thread and some more, and raises the first error.

    The executor of concurrent.futures would refuse a thread that outlives the main one.
    """
    waiting = iter(list(jobs))
    errors: list[BaseException] = []

    def work() -> None:
        try:
            while not errors and (job := next(waiting, None)) is not None:
                run(job)
        except BaseException as error:  # noqa: BLE001  (raised again below)
            errors.append(error)

    helpers = [threading.Thread(target=work) for _ in range(min(threads, len(jobs)) - 1)]
    for helper in helpers:
        helper.start()
    work()
    for helper in helpers:
        helper.join()
    if errors:
        try:
            raise errors[0]
        finally:
            errors.clear()  # Or its traceback would keep the model alive, in a cycle.
