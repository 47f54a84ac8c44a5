"""Translating files: each format finds its text, and keeps everything around it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import PurePath

from edgemt.errors import InputError
from edgemt.formats.job import Job, malformed
from edgemt.segments import TranslateSegments

MAX_DOCUMENT_BYTES = 100_000_000


@dataclass(frozen=True, slots=True)
class Format:
    """`module` is imported on first use, and has `rewrite(data: bytes, job: Job) -> bytes`."""

    name: str
    module: str
    max_bytes: int = 10_000_000


FORMATS: Mapping[str, Format] = {
    ".srt": Format("SRT", "subtitles"),
    ".vtt": Format("WebVTT", "subtitles"),
    **dict.fromkeys((".po", ".pot"), Format("PO", "po")),
    **dict.fromkeys((".xlf", ".xliff"), Format("XLIFF", "xliff")),
    **dict.fromkeys((".json", ".arb"), Format("JSON", "string_table")),
    **dict.fromkeys((".html", ".htm", ".xhtml"), Format("HTML", "webpage")),
    **dict.fromkeys((".md", ".markdown"), Format("Markdown", "markdown")),
    ".docx": Format("DOCX", "docx", MAX_DOCUMENT_BYTES),
}


def translate_document(
    data: bytes, name: str, translate: TranslateSegments, source: str | None, target: str
) -> bytes:
    """The file `data` in the language `target`. The suffix of `name` gives the format.

    Calls `translate` once at most. If that changes no segment, `data` comes back as it is.
    """
    job = Job(name, source, target)
    if job.suffix not in FORMATS:
        raise InputError(
            f"{name}: edgemt does not know the file type {PurePath(name).suffix!r}. "
            f"Use one of these: {', '.join(FORMATS)}."
        )
    kind = FORMATS[job.suffix]
    if len(data) > kind.max_bytes:
        raise InputError(
            f"{name} is larger than {kind.max_bytes // 10**6} MB, the limit for {kind.name} files. "
            "Split it into smaller files."
        )
    # Python's HTML parser raises ValueError on a number of thousands of digits.
    if found := re.search(rb"&#\d{1000}", data):
        line = data.count(b"\n", 0, found.start()) + 1
        raise malformed(name, line, "this &#number; is too long to be a character. Remove it.")
    rewrite = import_module(f"{__name__}.{kind.module}").rewrite
    rewrite(data, job)
    return rewrite(data, job) if job.answer(translate) else data
