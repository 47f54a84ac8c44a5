"""Translates the short requests that wait for one pair together, in one lane for each thread.

A free lane starts at once, so batches form only from what arrives while all are busy. Lanes run
out of step, which keeps every core at work while one batch ends on its longest sentence.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from edgemt.segments import Segment
from edgemt.server.parts import characters
from edgemt.stop import Stop
from edgemt.text.outcome import Outcome

Pair = tuple[str, str]
Translate = Callable[[Pair, Sequence[Segment], Stop], Awaitable[list[Outcome]]]

_BATCH_CHARACTERS = 8000  # About 64 sentences of news.
# How long a lane waits for the clients that it has just answered, as a share of their batch's time.
_LINGER, _MAX_LINGER_SECONDS = 0.05, 0.15


@dataclass(frozen=True, slots=True, eq=False)
class _Job:
    pair: Pair
    segments: Sequence[Segment]
    size: int
    answer: asyncio.Future[list[Outcome]]


class Batcher:
    def __init__(self, translate: Translate, lanes: int) -> None:
        self._translate = translate
        self._waiting: dict[_Job, None] = {}  # An ordered set.
        self._unanswered = self._arrivals = 0
        self._arrived = asyncio.Event()
        self._lanes = [asyncio.create_task(self._lane()) for _ in range(lanes)]

    async def close(self) -> None:
        for lane in self._lanes:
            lane.cancel()
        await asyncio.wait(self._lanes)

    async def translate(self, pair: Pair, segments: Sequence[Segment]) -> list[Outcome]:
        """Cancelling this ends the work, unless others in its batch still want theirs."""
        job = _Job(pair, segments, characters(segments), asyncio.Future())
        self._waiting[job] = None
        self._unanswered += 1
        self._arrivals += 1
        self._arrived.set()
        try:
            return await job.answer
        finally:
            self._waiting.pop(job, None)
            self._unanswered -= 1

    async def _lane(self) -> None:
        while True:
            await self._until(lambda: bool(self._waiting))
            batch, started = self._take(), time.monotonic()
            await self._answer(batch)
            await self._linger(len(batch), time.monotonic() - started)

    def _take(self) -> list[_Job]:
        """The oldest jobs of one pair. Lanes take even shares, as two of 16 outrun 31 and 1."""
        share, room = math.ceil(self._unanswered / len(self._lanes)), _BATCH_CHARACTERS
        batch: list[_Job] = []
        for job in self._waiting:
            if len(batch) == share or room <= 0:
                break
            if not batch or job.pair == batch[0].pair:
                batch.append(job)
                room -= job.size
        for job in batch:
            del self._waiting[job]
        return batch

    async def _answer(self, batch: Sequence[_Job]) -> None:
        """A batch that fails is halved, until the job at fault is alone."""
        if not (jobs := [job for job in batch if not job.answer.done()]):
            return
        stop = Stop()
        settled = asyncio.gather(*(job.answer for job in jobs), return_exceptions=True)
        settled.add_done_callback(lambda _: stop.cancel())
        work = self._translate(jobs[0].pair, [own for job in jobs for own in job.segments], stop)
        (result,) = await asyncio.gather(work, return_exceptions=True)
        if not isinstance(result, BaseException):
            outcomes = iter(result)
            for job in jobs:
                own = [next(outcomes) for _ in job.segments]
                if not job.answer.done():
                    job.answer.set_result(own)
        elif len(jobs) > 1:
            await self._answer(jobs[: len(jobs) // 2])
            await self._answer(jobs[len(jobs) // 2 :])
        elif not jobs[0].answer.done():
            jobs[0].answer.set_exception(result)

    async def _linger(self, answered: int, seconds: float) -> None:
        """Busy clients come straight back. Without a pause, the first would have a batch alone."""
        expected = self._arrivals + answered
        with suppress(TimeoutError):
            async with asyncio.timeout(min(_LINGER * seconds, _MAX_LINGER_SECONDS)):
                await self._until(lambda: self._arrivals >= expected)

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            self._arrived.clear()
            await self._arrived.wait()
