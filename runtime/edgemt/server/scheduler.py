"""Shares one Translator: short requests go in batches, and long ones take turns in slices.

The engine hands out its cores in order of arrival, so a batch waits for two slices at most.
"""

import asyncio
import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Unpack

from edgemt.options import Options
from edgemt.prompting.document import Document
from edgemt.segments import Segment
from edgemt.server.batcher import Batcher, Pair
from edgemt.server.parts import SHORT_CHARACTERS, characters
from edgemt.stop import Stop
from edgemt.text.outcome import Outcome
from edgemt.translator import Translator

# Characters for each thread. Large slices are faster, and small ones keep others waiting less.
_SLICE, _SLICE_IN_COMPANY = 5000, 1000
# How long after a short request another is expected.
_COMPANY_SECONDS = 30
_SLICES_AT_ONCE = 2


class Scheduler:
    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._threads = ThreadPoolExecutor(translator.threads + _SLICES_AT_ONCE)
        self._batcher = Batcher(self._call, lanes=translator.threads)
        self._slicing = asyncio.Semaphore(_SLICES_AT_ONCE)
        self._company_until = -math.inf

    async def close(self) -> None:
        await self._batcher.close()
        self._threads.shutdown(cancel_futures=True)

    async def translate(self, pair: Pair, segments: Sequence[Segment]) -> list[Outcome]:
        if characters(segments) > SHORT_CHARACTERS:
            return await self._in_slices(pair, segments)
        self._company_until = time.monotonic() + _COMPANY_SECONDS
        return await self._batcher.translate(pair, segments)

    async def translate_document(self, pair: Pair, segments: Sequence[Segment]) -> list[Outcome]:
        """In order and apart from all others, for a language model that reads back."""
        return await self._in_slices(pair, segments, document=Document())

    async def _in_slices(
        self, pair: Pair, segments: Sequence[Segment], **options: Unpack[Options]
    ) -> list[Outcome]:
        sizes = [characters([segment]) for segment in segments]
        left = list(reversed(range(len(segments))))
        if "document" not in options:
            left = sorted(range(len(segments)), key=sizes.__getitem__)  # Like lengths batch best.
        found: dict[int, Outcome] = {}
        while left:
            async with self._slicing:
                taken, room = [], self._slice_characters()
                while left and room > 0:
                    taken.append(left.pop())
                    room -= sizes[taken[-1]]
                part = [segments[index] for index in taken]
                outcomes = await self._call(pair, part, Stop(), **options)
            found.update(zip(taken, outcomes, strict=True))
        return [found[index] for index in range(len(segments))]

    def _slice_characters(self) -> int:
        in_company = time.monotonic() < self._company_until
        return self._translator.threads * (_SLICE_IN_COMPANY if in_company else _SLICE)

    async def _call(
        self, pair: Pair, segments: Sequence[Segment], until: Stop, **options: Unpack[Options]
    ) -> list[Outcome]:
        options["stop"] = until
        work = partial(self._translator.translate_segments, segments, *pair, **options)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            until.cancel()  # If this task was cancelled, the thread must hear of it.
