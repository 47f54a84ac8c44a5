"""Runs a file or stream through a Translator: plain text line for line, other formats whole."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, asdict, dataclass, field
from pathlib import Path
from typing import BinaryIO

from edgemt.errors import InputError
from edgemt.files import replacing
from edgemt.formats import FORMATS, translate_document
from edgemt.lines import line_batches
from edgemt.options import Options
from edgemt.prompting.document import Document
from edgemt.segments import Segment
from edgemt.translation import Translation
from edgemt.translator import AUTO, Translator

# Enough sentences for sorting by length to pay, and few enough for memory to stay flat. Someone
# who watches the progress gets smaller batches, so that it moves every few seconds.
_BATCH_SENTENCES, _WATCHED_BATCH_SENTENCES = 1024, 256
_SENTENCE_BYTES = 128
# Read as lines of text, these would come out looking translated, and broken.
_UNSUPPORTED = {".csv", ".doc", ".epub", ".odt", ".pdf", ".pptx", ".rtf", ".tmx", ".xlsx", ".xml"}
_UNSUPPORTED |= {".ass", ".properties", ".resx", ".strings", ".toml", ".ts", ".yaml", ".yml"}


@dataclass
class FileJob:
    translator: Translator
    source: str | None
    target: str | None
    _: KW_ONLY
    warn: Callable[[str], None]
    options: Options = field(default_factory=Options)
    raw: bool = False
    # Each line's result as a JSON object, in place of its text.
    as_json: bool = False
    # Told the work done and, where known, the work in all.
    progress: Callable[[int, int | None], None] | None = None

    def run(self, path: Path | None, output: Path | None) -> None:
        """None stands for standard input or output. Its content is one document."""
        self.options = self.options | {"document": self.options.get("document") or Document()}
        if path is None:
            if sys.stdin is None:
                raise InputError("Standard input is closed. Give text, or -i FILE.")
            with open_output(output) as sink:
                # Unbuffered: Python cannot exit while a thread waits inside its stdin object.
                self._lines(lambda size: os.read(sys.stdin.fileno(), size), "stdin", None, sink)
            return
        if path.suffix.lower() in _UNSUPPORTED:
            raise InputError(
                f"{path}: edgemt does not know the structure of {path.suffix} files. "
                f"It translates plain text and {', '.join(FORMATS)}."
            )
        refuse_overwriting(output, path)
        with path.open("rb", buffering=0) as file, open_output(output) as sink:
            if format_ := FORMATS.get(path.suffix.lower()):
                sink.write(self._document(_head(file.read, format_.max_bytes + 1), str(path)))
            else:
                self._lines(file.read, path, path.stat().st_size if path.is_file() else None, sink)

    def translate(self, texts: Sequence[str], source: str | None) -> list[Translation]:
        return self.translator.translate_batch(
            texts, source, self.target, raw=self.raw, **self.options
        )

    def spell(self, result: Translation) -> str:
        return json.dumps(asdict(result), ensure_ascii=False) if self.as_json else result.text

    @property
    def _batch(self) -> int:
        return _WATCHED_BATCH_SENTENCES if self.progress else _BATCH_SENTENCES

    def _report(self, done: int, total: int | None) -> None:
        if self.progress:
            self.progress(done, total)

    def _lines(
        self, read: Callable[[int], bytes], name: object, size: int | None, sink: BinaryIO
    ) -> None:
        done = number = 0
        source, told = self.source, [] if self.source == AUTO else self._tell_route(self.source)
        self._report(0, size)
        for lines in line_batches(read, name, self._batch * _SENTENCE_BYTES, live=size is None):
            if source == AUTO and size is not None:  # A file has one language, a stream may not.
                source = self._pair(lines)[0]
                told = self._tell_route(source)
            texts = [line.rstrip("\r\n") for line in lines]
            results = self.translate(texts, source)
            for line, text, result in zip(lines, texts, results, strict=True):
                number += 1
                ending = "\n" if self.as_json else line[len(text) :]
                sink.write((self.spell(result) + ending).encode())
                done += len(line.encode())
                for warning in result.warnings:
                    if warning not in told:
                        self.warn(f"line {number}: {warning}")
            sink.flush()
            self._report(done, size)

    def _document(self, data: bytes, name: str) -> bytes:
        if self.raw or self.as_json:
            raise InputError(f"{name} has markup, and --raw and --json are for plain text only.")
        source, target = self._pair(self._texts(data, name) if self.source == AUTO else ())
        self._tell_route(source)

        def translate(segments: Sequence[Segment]) -> list[Segment]:
            translated: list[Segment] = []
            while part := segments[len(translated) : len(translated) + self._batch]:
                self._report(len(translated), len(segments))
                for outcome in self.translator.translate_segments(
                    part, source, target, **self.options
                ):
                    translated.append(outcome.segment)
                    for warning in outcome.warnings:
                        self.warn(warning)
            return translated

        return translate_document(data, name, translate, source, target)

    def _texts(self, data: bytes, name: str) -> list[str]:
        """The document's text without its markup, which would mislead language detection."""
        texts: list[str] = []

        def collect(segments: Sequence[Segment]) -> list[Segment]:
            texts.extend(part for segment in segments for part in segment if isinstance(part, str))
            return list(segments)

        translate_document(data, name, collect, None, self._pair(())[1])
        return texts

    def _tell_route(self, source: str | None) -> list[str]:
        """Says once what every result would repeat, such as the use of a pivot."""
        notes = self.translator.translate("", source, self.target, **self.options).warnings
        for note in notes:
            self.warn(note)
        return notes

    def _pair(self, texts: Iterable[str]) -> tuple[str, str]:
        return self.translator.pair(self.source, self.target, " ".join(texts))


def _head(read: Callable[[int], bytes], most: int) -> bytes:
    data = b""
    while len(data) < most and (block := read(most - len(data))):
        data += block
    return data


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    if path is None:
        yield sys.stdout.buffer
    elif path.is_dir():
        raise InputError(f"{path} is a folder. Name the output file.")
    else:
        with replacing(path) as draft, draft.open("wb") as sink:
            yield sink


def refuse_overwriting(output: Path | None, *inputs: Path | None) -> None:
    if output and output.is_file() and any(path and output.samefile(path) for path in inputs):
        raise InputError(f"{output} is an input too, and would be lost. Name another output.")
