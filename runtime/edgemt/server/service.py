"""One request's way from its texts or its file to their translations. Knows nothing of HTTP."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from edgemt import languages
from edgemt.auto import unchanged
from edgemt.errors import LanguageError
from edgemt.segments import Segment
from edgemt.server.batcher import Pair
from edgemt.server.directory import Directory, Guess, long_code
from edgemt.server.parts import Parts, Splitter, characters
from edgemt.server.refusal import Budget
from edgemt.server.scheduler import Scheduler
from edgemt.text.outcome import Outcome
from edgemt.translator import AUTO, Translator

_MAX_WARNINGS = 100
_KNOWN_WAYS = 1000


@dataclass(frozen=True, slots=True)
class Result:
    data: bytes
    warnings: list[str]
    target: str
    detected: Guess | None


@dataclass(frozen=True, slots=True)
class _Way:
    pair: Pair
    # What holds for all the texts, such as the use of a pivot.
    notes: Sequence[str]
    # Whether each text must be translated in order, as a document.
    reads_back: bool


@dataclass(frozen=True, slots=True)
class _Plan:
    way: _Way
    texts: Sequence[Parts]
    detected: Guess | None

    @property
    def segments(self) -> list[Segment]:
        return [segment for text in self.texts for segment in text.segments]

    def results(self, outcomes: Sequence[Outcome]) -> list[Result]:
        rest, results = iter(outcomes), []
        for text in self.texts:
            own = list(islice(rest, len(text.segments)))
            doubts = (warning for outcome in own for warning in outcome.warnings)
            warnings = list(dict.fromkeys([*self.way.notes, *doubts]))
            if more := warnings[_MAX_WARNINGS:]:
                warnings[_MAX_WARNINGS:] = [f"There are {len(more):,} more warnings."]
            data = text.join([outcome.segment for outcome in own])
            results.append(Result(data, warnings, self.way.pair[1], self.detected))
        return results


class Service:
    def __init__(self, translator: Translator, queue_characters: int) -> None:
        self._translator = translator
        self.directory, self._scheduler = Directory(translator), Scheduler(translator)
        self._queue = Budget(queue_characters, "characters")
        # Parsing a large file takes long, so files stay out of the threads that texts use.
        self._file_threads = ThreadPoolExecutor(2)
        # Or, within a tight memory budget, each request that arrives would load its model again.
        self._way = lru_cache(_KNOWN_WAYS)(self._find_way)

    async def aclose(self) -> None:
        await self._scheduler.close()
        self._file_threads.shutdown(cancel_futures=True)

    async def translate_texts(
        self, texts: Sequence[Splitter], size: int, source: str, target: str
    ) -> list[Result]:
        with self._queue.holding(size):
            return await self._carry_out(await asyncio.to_thread(self._plan, texts, source, target))

    async def translate_file(self, file: Splitter, source: str, target: str) -> Result:
        loop = asyncio.get_running_loop()
        plan = await loop.run_in_executor(self._file_threads, self._plan, [file], source, target)
        with self._queue.holding(characters(plan.segments)):
            return (await self._carry_out(plan, self._file_threads))[0]

    async def detect(self, text: str) -> list[Guess]:
        with self._queue.holding(len(text)):
            return await asyncio.to_thread(self.directory.guesses, text)

    async def _carry_out(self, plan: _Plan, threads: Executor | None = None) -> list[Result]:
        pair = plan.way.pair
        if _is_same(*pair):
            outcomes = [Outcome(segment, []) for segment in plan.segments]
        elif plan.way.reads_back and any(len(text.segments) > 1 for text in plan.texts):
            outcomes = []
            for text in plan.texts:
                outcomes += await self._scheduler.translate_document(pair, text.segments)
        else:
            outcomes = await self._scheduler.translate(pair, plan.segments)
        return await asyncio.get_running_loop().run_in_executor(threads, plan.results, outcomes)

    def _plan(self, texts: Sequence[Splitter], source: str, target: str) -> _Plan:
        source, target, detected = long_code(source), long_code(target), None
        if not self.directory.has(target):
            raise LanguageError(f"No bundle here has the language {target}. See /languages.")
        if source == AUTO:
            words = " ".join(split(None, target).words for split in texts)
            detected = self.directory.source_of(words, target)
            source = detected.language
        way = self._way(source, target)
        return _Plan(way, [split(*way.pair) for split in texts], detected)

    def _find_way(self, source: str, target: str) -> _Way:
        """Translating nothing loads the model, and spells the pair one way, so batches form."""
        translate = unchanged if _is_same(source, target) else self._translator.translate
        empty = translate("", source, target)
        pair = empty.source, empty.target
        reads_back = not _is_same(*pair) and self._translator.reads_back(*pair)
        return _Way(pair, empty.warnings, reads_back)


def _is_same(source: str, target: str) -> bool:
    return languages.match(target, [source]) == source
