"""How requests share the Translator, seen from a stand-in that ends a call when it is told to."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest

from edgemt import StoppedError
from edgemt.server.scheduler import Scheduler
from edgemt.text.outcome import Outcome

GERMAN, FRENCH = ("en", "de"), ("en", "fr")


class Stepped:
    def __init__(self, threads):
        self.threads, self.stops = threads, []
        self.may_end = threading.Semaphore(0)
        self._loop, self._calls = asyncio.get_running_loop(), asyncio.Queue()

    def translate_segments(self, segments, source, target, stop):
        texts = [text for (text,) in segments]
        self.stops.append(stop)
        self._loop.call_soon_threadsafe(self._calls.put_nowait, texts)
        assert self.may_end.acquire(timeout=60)
        if "boom" in texts:
            raise RuntimeError("boom")
        return [Outcome((f"{target}:{text}",), []) for text in texts]

    async def next_call(self):
        return await asyncio.wait_for(self._calls.get(), 60)


@asynccontextmanager
async def scheduling(threads=1):
    model = Stepped(threads)
    scheduler = Scheduler(model)

    async def translate(texts, pair):
        outcomes = await scheduler.translate(pair, [(text,) for text in texts])
        return [outcome.segment[0] for outcome in outcomes]

    try:
        yield model, lambda *texts, pair=GERMAN: asyncio.create_task(translate(texts, pair))
    finally:
        model.may_end.release(1000)
        await scheduler.close()


def in_a_loop(test):
    return lambda: asyncio.run(test())


@in_a_loop
async def test_what_arrives_meanwhile_is_batched_by_pair():
    async with scheduling() as (model, ask):
        ask("first")
        assert await model.next_call() == ["first"]
        later = [ask("a", "b"), ask("c", pair=FRENCH), ask("d")]
        model.may_end.release(3)
        assert await asyncio.gather(*later) == [["de:a", "de:b"], ["fr:c"], ["de:d"]]
        assert [await model.next_call(), await model.next_call()] == [["a", "b", "d"], ["c"]]


@in_a_loop
async def test_threads_take_even_shares():
    async with scheduling(threads=2) as (model, ask):
        asked = [ask(letter) for letter in "abcdef"]
        calls = [await model.next_call(), await model.next_call()]
        assert sorted(calls) == [["a", "b", "c"], ["d", "e", "f"]]
        model.may_end.release(2)
        await asyncio.gather(*asked)


@in_a_loop
async def test_a_failure_stays_with_its_request():
    async with scheduling() as (model, ask):
        asked = [ask(text) for text in ("a", "b", "boom", "c")]
        assert len(await model.next_call()) == 4
        model.may_end.release(1000)
        a, b, failure, c = await asyncio.gather(*asked, return_exceptions=True)
        assert (a, b, c, type(failure)) == (["de:a"], ["de:b"], ["de:c"], RuntimeError)


@in_a_loop
async def test_work_stops_once_nobody_wants_it():
    async def hang_up(task):
        task.cancel()
        await asyncio.wait([task])
        for _ in range(3):
            await asyncio.sleep(0)

    async with scheduling() as (model, ask):
        one, other = ask("a"), ask("b")
        await model.next_call()
        unwanted, wanted = ask("c"), ask("d")
        await hang_up(one)
        model.stops[0].check()
        await hang_up(unwanted)
        await hang_up(other)
        long = ask("x" * 3000)
        await model.next_call()
        await hang_up(long)
        for stop in model.stops:
            with pytest.raises(StoppedError):
                stop.check()
        model.may_end.release(3)
        assert (await wanted, await model.next_call()) == (["de:d"], ["d"])


@in_a_loop
async def test_a_long_request_makes_way_for_a_short_one():
    lines = [f"{number:099}." for number in range(200)]
    async with scheduling() as (model, ask):
        long = ask(*lines)
        assert len(await model.next_call()) == 50
        short = ask("a")
        assert await model.next_call() == ["a"]
        model.may_end.release(1000)
        assert len(await model.next_call()) == 10
        assert await short == ["de:a"]
        assert await long == [f"de:{line}" for line in lines]
