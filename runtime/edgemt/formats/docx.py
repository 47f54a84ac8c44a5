"""Word documents: unpacks the parts that hold text, and copies the rest."""

import io
import re
import zipfile
import zlib

from edgemt.errors import InputError
from edgemt.formats.docx_text import PartTranslator
from edgemt.formats.job import Job
from edgemt.formats.xml_tree import Document

MAX_UNPACKED_BYTES = 300_000_000
MAX_TEXT_BYTES = 30_000_000
MAX_PARTS = 10_000

_TEXT_PART = re.compile(r"word/(document|header|footer|footnotes|endnotes|comments)\d*\.xml")


def rewrite(data: bytes, job: Job) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            _check(archive.infolist(), job.name)
            translations = {}
            for part in archive.infolist():
                if _TEXT_PART.fullmatch(part.filename):
                    document = Document(_read(archive, part), f"{job.name} ({part.filename})")
                    translation = PartTranslator(document, job).translate().encode()
                    if translation != document.data:
                        translations[part.filename] = translation
            return _repack(archive, translations) if translations else data
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{job.name} cannot be read as a DOCX file ({error}). "
            "Save it again from Word as .docx, without a password."
        ) from None


def _check(parts: list[zipfile.ZipInfo], name: str) -> None:
    if not any(part.filename.startswith("word/document") for part in parts):
        raise zipfile.BadZipFile("it has no word/document.xml")
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise zipfile.BadZipFile("it uses a compression that Word does not")
    text_bytes = sum(part.file_size for part in parts if _TEXT_PART.fullmatch(part.filename))
    if (
        len(parts) > MAX_PARTS
        or text_bytes > MAX_TEXT_BYTES
        or sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES
    ):
        raise InputError(
            f"{name} is too large unpacked. The limits are {MAX_PARTS:,} parts, "
            f"{MAX_TEXT_BYTES // 10**6} MB of text parts and {MAX_UNPACKED_BYTES // 10**6} MB "
            "in all. Split it into smaller documents."
        )


def _read(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bytes:
    with archive.open(part) as stream:
        return stream.read(part.file_size)  # Bounded, even if the stated size is a lie.


def _repack(archive: zipfile.ZipFile, replacements: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as output:
        for part in archive.infolist():
            content = replacements.get(part.filename) or _read(archive, part)
            output.writestr(
                zipfile.ZipInfo(part.filename, part.date_time), content, part.compress_type
            )
    return packed.getvalue()
