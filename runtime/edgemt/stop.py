"""Ends a call early: on request from another thread, or at a deadline."""

import math
import time

from edgemt.errors import InputError, StoppedError


class Stop:
    """Given to one or more calls, which raise StoppedError once it is cancelled or time is up.

    The `seconds` count from now. It also fires when the Stop that it lies `within` does.
    """

    def __init__(self, seconds: float | None = None, *, within: "Stop | None" = None) -> None:
        if seconds is not None and math.isnan(seconds):
            raise InputError("A deadline must be a number of seconds.")
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._within = within
        self._is_cancelled = False

    def cancel(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._is_cancelled = True

    def check(self) -> None:
        if self._is_cancelled:
            raise StoppedError("The translation was cancelled.")
        if time.monotonic() >= self._deadline:
            raise StoppedError("The translation did not finish by its deadline.")
        if self._within:
            self._within.check()
