"""A Translator for asyncio."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, Unpack

from edgemt.options import Options
from edgemt.stop import Stop
from edgemt.store import Location
from edgemt.translation import Translation
from edgemt.translator import Translator

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class AsyncTranslator:
    """Runs `translator` on the loop's worker threads. Cancelling a task stops its work."""

    translator: Translator

    async def translate(
        self,
        text: str,
        source: str | None = None,
        target: str | None = None,
        *,
        raw: bool = False,
        **options: Unpack[Options],
    ) -> Translation:
        return await _call(self.translator.translate, options, text, source, target, raw=raw)

    async def translate_batch(
        self,
        texts: Iterable[str],
        source: str | None = None,
        target: str | None = None,
        *,
        raw: bool = False,
        **options: Unpack[Options],
    ) -> list[Translation]:
        return await _call(self.translator.translate_batch, options, texts, source, target, raw=raw)

    async def translate_file(
        self,
        path: Location,
        output: Location,
        source: str | None = None,
        target: str | None = None,
        **options: Unpack[Options],
    ) -> list[str]:
        return await _call(self.translator.translate_file, options, path, output, source, target)

    async def stream(
        self,
        text: str,
        source: str | None = None,
        target: str | None = None,
        **options: Unpack[Options],
    ) -> AsyncIterator[Translation]:
        with _stopping(options) as own:
            pieces = await asyncio.to_thread(self.translator.stream, text, source, target, **own)
            while piece := await asyncio.to_thread(next, pieces, None):
                yield piece


async def _call(method: Callable[..., Result], options: Options, *args: Any, **more: Any) -> Result:
    with _stopping(options) as own:
        return await asyncio.to_thread(method, *args, **more, **own)


@contextmanager
def _stopping(options: Options) -> Iterator[Options]:
    """With a Stop of its own, since the caller's may serve other calls too."""
    stop = Stop(within=options.get("stop"))
    try:
        yield options | {"stop": stop}
    finally:
        stop.cancel()
