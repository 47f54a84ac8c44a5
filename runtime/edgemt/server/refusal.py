"""Answers that are errors, and the budgets that refuse work when the server is full."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus


class Refusal(Exception):
    """The message goes to the client, and to nobody else."""

    def __init__(self, message: str, status: int = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(message)
        self.status = status


def too_large(what: str, limit: int, unit: str) -> Refusal:
    """LibreTranslate's clients expect 400 for this, not 413."""
    return Refusal(f"{what} is past the limit of {limit:,} {unit}. Send it in parts.")


@dataclass(slots=True)
class Budget:
    """Counts what the server holds for its clients. Only the event loop uses it."""

    capacity: int
    unit: str
    held: int = 0

    @contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        if amount > self.capacity:
            raise too_large("The request", self.capacity, self.unit)
        # The last tenth is kept for small amounts, so that large ones cannot lock them out.
        room = self.capacity * (1 if amount <= self.capacity / 100 else 0.9)
        if self.held and self.held + amount > room:
            raise Refusal("The server is full. Try again shortly.", HTTPStatus.TOO_MANY_REQUESTS)
        self.held += amount
        try:
            yield
        finally:
            self.held -= amount
