"""The public entry point: everything that translates goes through a Translator."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self, Unpack

from edgemt.engines.base import Engine
from edgemt.errors import BundleError, EdgemtError, InputError
from edgemt.limits import MAX_TEXT_CHARACTERS
from edgemt.models import Model, Models
from edgemt.options import Options, as_search
from edgemt.raw import translate_raw
from edgemt.segments import Segment
from edgemt.store import open_bundle, store_path, stored_paths
from edgemt.text.inline import parse_inline, render
from edgemt.text.journey import Journey
from edgemt.text.pipeline import Outcome
from edgemt.text.resources import Resources
from edgemt.tokenizer import Tokenizer
from edgemt.translation import Translation

Location = str | os.PathLike[str]
AUTO = "auto"

_MAX_DEFAULT_THREADS = 8


class Translator:
    """Translates with one bundle, with several, or with those in the store. Threads may share it.

    `threads` bounds all computation. `glossary` is a CSV or TSV file of terms; `memory` is a TMX,
    TSV or PO file whose translations are reused. `adapter` serves the calls that name none.
    """

    def __init__(
        self,
        bundles: Location | Sequence[Location] | None = None,
        *,
        engine: str | None = None,
        adapter: str | None = None,
        threads: int | None = None,
        glossary: Location | None = None,
        memory: Location | None = None,
    ) -> None:
        if threads is None:
            threads = min(os.cpu_count() or 1, _MAX_DEFAULT_THREADS)
        if threads < 1:
            raise InputError(f"threads must be 1 or more, not {threads}.")
        self._resources = Resources(glossary, memory)
        paths = [bundles] if isinstance(bundles, str | os.PathLike) else bundles or stored_paths()
        if not paths:
            raise BundleError(
                f"The model store {store_path()} is empty. Name a bundle (-m FOLDER), or export "
                f"one into the store: edgemt-export t5-small --int8"
            )
        opened = [open_bundle(path) for path in paths]
        if engine and not bundles:
            opened = [bundle for bundle in opened if engine in bundle.manifest.engines] or opened
        models = [Model.of_bundle(bundle, engine, threads) for bundle in opened]
        self._models: Models | None = Models(models)
        self._models.check_adapter(adapter)
        self._adapter = adapter
        if bundles and len(models) == 1:
            models[0].load()

    @classmethod
    def of_engine(cls, tokenizer: Tokenizer, engine: Engine) -> Self:
        """A Translator around an engine that is in no bundle, such as the original checkpoint."""
        self = cls.__new__(cls)
        self._resources = Resources(None, None)
        self._adapter = None
        self._models = Models([Model(tokenizer.conventions.routes, lambda: (tokenizer, engine))])
        return self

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
            return self._translate_detecting(texts, target, raw, options)
        journey = self._journey(source, target, options)
        if raw:
            if self._resources.are_given:
                raise InputError("The bare model (raw) cannot use a glossary or a memory.")
            return translate_raw(texts, journey)
        outcomes = journey.translate([parse_inline(text) for text in texts])
        return [
            Translation(
                text=render(outcome.segment),
                warnings=journey.notes + outcome.warnings,
                confidence=outcome.confidence,
                source=journey.source,
                target=journey.target,
                output_tokens=outcome.tokens,
            )
            for outcome in outcomes
        ]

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

    def pair(self, source: str | None, target: str | None, sample: str = "") -> tuple[str, str]:
        """The languages that a call would use. With "auto", the source is that of `sample`."""
        models = self._open_models()
        if source == AUTO:
            from edgemt.text.detect import detect

            source = detect(sample, models.sources)
        source, target = models.complete(source, target)
        models.legs(source, target)
        return source, target

    def close(self) -> None:
        """Frees the models, once the calls in progress have ended."""
        self._models = None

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
        return Journey(legs, self._resources, search)

    def _translate_detecting(
        self, texts: Sequence[str], target: str | None, raw: bool, options: Options
    ) -> list[Translation]:
        from edgemt.auto import translate_detecting

        models = self._open_models()
        target = models.complete(models.sources[0], target)[1]
        return translate_detecting(
            texts,
            models.sources,
            target,
            lambda group, source: self.translate_batch(group, source, target, raw=raw, **options),
        )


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
