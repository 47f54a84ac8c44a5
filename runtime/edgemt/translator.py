"""The public entry point: everything that translates goes through a Translator."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self, Unpack

from edgemt import languages
from edgemt.auto import translate_each, unchanged
from edgemt.engines.base import Engine
from edgemt.errors import EdgemtError, InputError
from edgemt.heap import trim_heap
from edgemt.lifetime import calls
from edgemt.limits import MAX_TEXT_CHARACTERS
from edgemt.loading import Model
from edgemt.models import Models
from edgemt.options import Options, as_search
from edgemt.pool import Pool
from edgemt.prompting.options import UNSET, Prompting
from edgemt.raw import translate_raw
from edgemt.segments import Segment
from edgemt.store import Location, open_bundles
from edgemt.text.inline import parse_inline, render
from edgemt.text.journey import Journey
from edgemt.text.outcome import Outcome
from edgemt.text.resources import Resources
from edgemt.tokenizer import Tokenizer
from edgemt.translation import Translation

AUTO = "auto"

_MAX_DEFAULT_THREADS = 8


class Translator:
    """Translates with one bundle, with several, or with those in the store. Threads may share it.

    `threads` bounds all computation. `glossary` is a CSV or TSV file of terms; `memory` is a TMX,
    TSV or PO file whose translations are reused, and from which a language model gets its examples.
    `adapter` and `prompting` serve the calls that name none.
    Bundles load on first use, and the least recently used go to stay within `max_loaded_mb`.
    """

    @calls.running()
    def __init__(
        self,
        bundles: Location | Sequence[Location] | None = None,
        *,
        engine: str | None = None,
        adapter: str | None = None,
        threads: int | None = None,
        glossary: Location | None = None,
        memory: Location | None = None,
        prompting: Prompting | None = None,
        max_loaded_mb: float | None = None,
    ) -> None:
        if threads is None:
            threads = min(os.cpu_count() or 1, _MAX_DEFAULT_THREADS)
        if threads < 1:
            raise InputError(f"threads must be 1 or more, not {threads}.")
        self.threads, self._resources = threads, Resources(glossary, memory)
        pool = Pool(max_loaded_mb)
        models = [
            Model.of_bundle(one, engine, threads, pool) for one in open_bundles(bundles, engine)
        ]
        self._set_up(Models(models), adapter, prompting)
        if bundles and len(models) == 1:
            models[0].load()

    @classmethod
    def of_engine(
        cls,
        tokenizer: Tokenizer,
        engine: Engine,
        adapters: Mapping[str, Sequence[str]] | None = None,
        *,
        memory: Location | None = None,
        prompting: Prompting | None = None,
    ) -> Self:
        """A Translator around an engine that is in no bundle, such as the original checkpoint."""
        self = cls.__new__(cls)
        self.threads, self._resources = 1, Resources(None, memory)
        routes, is_causal = tokenizer.conventions.routes, bool(tokenizer.conventions.causal)
        model = Model(routes, lambda: (tokenizer, engine), adapters or {}, is_causal=is_causal)
        self._set_up(Models([model]), None, prompting)
        return self

    def _set_up(self, models: Models, adapter: str | None, prompting: Prompting | None) -> None:
        self._models: Models | None = models
        self._adapter, self._prompting = adapter, prompting or UNSET
        models.check_adapter(adapter)
        self._prompting.require_language_model(models.has_causal)
        self._prompting.require_memory(self._resources.has_memory)

    def translate(
        self,
        text: str,
        source: str | None = None,
        target: str | None = None,
        *,
        raw: bool = False,
        **options: Unpack[Options],
    ) -> Translation:
        """Languages are BCP 47 codes, and `source` may be "auto".

        `raw` gives the bare model: no splitting, protection, review or retries.
        """
        return self.translate_batch([text], source, target, raw=raw, **options)[0]

    @calls.running()
    def translate_batch(
        self,
        texts: Iterable[str],
        source: str | None = None,
        target: str | None = None,
        *,
        raw: bool = False,
        **options: Unpack[Options],
    ) -> list[Translation]:
        """Like `translate` for each text, in the order given, and much faster."""
        texts = _checked(texts)
        if source == AUTO:
            sources, into = self._detect(texts, target, options)
            translate = partial(self.translate_batch, target=into, raw=raw, **options)
            return translate_each(texts, sources, into, translate)
        journey = self._journey(source, target, options)
        if raw:
            return translate_raw(texts, journey, self._resources)
        outcomes = journey.translate([parse_inline(text) for text in texts])
        return list(map(journey.result, outcomes))

    @calls.running()
    def stream(
        self,
        text: str,
        source: str | None = None,
        target: str | None = None,
        **options: Unpack[Options],
    ) -> Iterator[Translation]:
        """Translates a sentence each time it is asked. The texts join to what `translate` gives."""
        _checked([text])
        if source == AUTO:
            (source,), target = self._detect([text], target, options)
            if languages.match(target, [source]):
                return iter([unchanged(text, source, target)])
        return calls.each(self._journey(source, target, options).stream(parse_inline(text)))

    @calls.running()
    def translate_segments(
        self,
        segments: Sequence[Segment],
        source: str | None = None,
        target: str | None = None,
        **options: Unpack[Options],
    ) -> list[Outcome]:
        """For file formats: text with inline tags, which come back around the right words."""
        # A string without tags may still hold markup of its own, as in a PO or JSON file.
        bare = [all(isinstance(part, str) for part in segment) for segment in segments]
        outcomes = self._journey(source, target, options).translate(
            [
                parse_inline(render(segment)) if is_bare else segment
                for segment, is_bare in zip(segments, bare, strict=True)
            ]
        )
        return [
            replace(outcome, segment=(render(outcome.segment),)) if is_bare else outcome
            for outcome, is_bare in zip(outcomes, bare, strict=True)
        ]

    def translate_file(
        self,
        path: Location,
        output: Location,
        source: str | None = None,
        target: str | None = None,
        **options: Unpack[Options],
    ) -> list[str]:
        """Translates a file of the format that its suffix names, and returns the warnings.

        `output` appears whole or not at all.
        """
        from edgemt.documents import FileJob

        warnings: list[str] = []
        job = FileJob(self, source, target, options=options, warn=warnings.append)
        job.run(Path(path), Path(output))
        return warnings

    @calls.running()
    def pair(self, source: str | None, target: str | None, sample: str = "") -> tuple[str, str]:
        """The languages that a call would use. With "auto", the source is that of `sample`."""
        models = self._open_models()
        if source == AUTO:
            from edgemt.text.detect import detect

            source = detect(sample, models.sources)
        source, target = models.complete(source, target)
        models.legs(source, target)
        return source, target

    @calls.running()
    def reads_back(self, source: str | None, target: str | None) -> bool:
        """Whether a sentence's translation depends on those of the sentences before it."""
        return any(guide.reads_back for guide in self._journey(source, target, {}).guides if guide)

    def pairs(self) -> dict[str, list[str]]:
        """Each source language, or `*` for any, with its targets, also those through a pivot."""
        return self._open_models().pairs()

    def close(self) -> None:
        """Frees the models, once the calls in progress have ended."""
        self._models = None
        trim_heap()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open_models(self) -> Models:
        if (models := self._models) is None:
            raise EdgemtError("This Translator is closed. Make a new one.")
        return models

    def _journey(self, source: str | None, target: str | None, options: Options) -> Journey:
        search, models = as_search(options, self._adapter), self._open_models()
        search.poll()
        legs = models.legs(*models.complete(source, target), search.adapter)
        asked = options.get("prompting") or UNSET
        asked.require_language_model(any(leg.model.is_causal for leg in legs))
        prompting = asked.over(self._prompting)
        return Journey(legs, self._resources, search, prompting, options.get("document"))

    def _detect(
        self, texts: Sequence[str], target: str | None, options: Options
    ) -> tuple[list[str], str]:
        """The language of each text, and the target."""
        from edgemt.text.detect import detect

        search, models = as_search(options, self._adapter), self._open_models()
        target = models.complete(models.sources[0], target)[1]
        sources = []
        for text in texts:
            search.poll()
            sources.append(detect(text, [*models.sources, target]))
        return sources, target


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("translate_batch takes a list of texts. For one text, use translate.")
    texts = list(texts)
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"Text to translate must be a str, not {type(text).__name__}.")
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"A text of {len(text):,} characters is past the limit of "
                f"{MAX_TEXT_CHARACTERS:,}. Translate it in parts, or as a file."
            )
        try:
            text.encode()
        except UnicodeEncodeError:
            raise InputError("The text is not valid Unicode. Pass it in as UTF-8.") from None
    return texts
