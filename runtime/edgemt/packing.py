"""A bundle as one file: a ZIP archive of its manifest and the files that the manifest lists."""

import os
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from edgemt.bundle import MANIFEST, Bundle
from edgemt.errors import BundleError, InputError
from edgemt.files import replacing
from edgemt.limits import MAX_INSTALL_FILES, MAX_INSTALL_MB, MAX_MANIFEST_MB
from edgemt.store import refuse_replacing

SUFFIX = ".edgemt"

# A name that means the same on every system: no drive, no device, and no dots to climb by.
_PLAIN_NAME = re.compile(
    r'(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))[^\x00-\x1f\\:*?"<>|]+(?<![. ])', re.IGNORECASE
)
# The other methods can take any amount of memory to unpack a single block.
_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
_ENCRYPTED = 1
_MAX_PATH_CHARACTERS = 200
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    UnicodeError,
    RecursionError,
)


def pack(bundle: Bundle, output: Path) -> None:
    """Weights hardly compress, so they are stored. The same bundle always gives the same bytes."""
    names = [MANIFEST, *sorted(bundle.manifest.checksums)]
    _check_names(names, bundle.path)
    bundle.verify()
    if output.is_dir() or output.resolve().is_relative_to(bundle.path.resolve()):
        raise InputError(f"{output} is a folder, or lies in the bundle. Name another file with -o.")
    with replacing(output) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name in names:
            file, entry = bundle.path / name, zipfile.ZipInfo(name)
            entry.file_size, entry.external_attr = file.stat().st_size, (stat.S_IFREG | 0o644) << 16
            with file.open("rb") as source, archive.open(entry, "w") as sink:
                shutil.copyfileobj(source, sink)


def install(file: Path, folder: Path, max_mb: int = MAX_INSTALL_MB) -> Bundle:
    """Unpacks beside `folder` and verifies. Only then does it replace a bundle that is there."""
    refuse_replacing(folder)
    try:
        with zipfile.ZipFile(file) as archive:
            _check_entries(archive.infolist(), file)
            _check_sizes(archive, file, max_mb)
            with replacing(folder) as draft:
                for entry in archive.infolist():
                    _extract(archive, entry, draft / entry.filename)
                _verify(draft, archive.namelist(), file)
    except _DAMAGE as error:
        raise _refusal(file, f"it is damaged, or no packed bundle ({error})") from None
    return Bundle.open(folder)


def _check_names(names: Collection[str], holder: Path) -> None:
    for name in names:
        if len(name) > _MAX_PATH_CHARACTERS:
            raise _refusal(holder, f"a path is longer than {_MAX_PATH_CHARACTERS} characters")
        if not all(map(_PLAIN_NAME.fullmatch, name.split("/"))):
            raise _refusal(holder, f"the path {name!r} could lead out of the bundle")
    files = {PurePosixPath(name.casefold()) for name in names}
    if len(files) < len(names) or any(not files.isdisjoint(file.parents) for file in files):
        raise _refusal(holder, "two of its files have the same name")


def _check_entries(entries: Collection[zipfile.ZipInfo], file: Path) -> None:
    if len(entries) > MAX_INSTALL_FILES:
        raise _refusal(file, f"it holds more than {MAX_INSTALL_FILES:,} files")
    for entry in entries:
        if entry.is_dir() or stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
            raise _refusal(file, f"{entry.filename!r} is a link, or otherwise no plain file")
        if entry.header_offset < 0:
            raise zipfile.BadZipFile("its directory points outside it")
        if entry.compress_type not in _METHODS or entry.flag_bits & _ENCRYPTED:
            raise _refusal(file, f"{entry.filename!r} is encrypted, or compressed in an odd way")
    names = [entry.filename for entry in entries]
    _check_names(names, file)
    if MANIFEST not in names:
        raise _refusal(file, f"it has no {MANIFEST}")


def _check_sizes(archive: zipfile.ZipFile, file: Path, max_mb: int) -> None:
    """The stated sizes can be trusted, since zipfile never gives more of an entry than that."""
    size_mb = sum(entry.file_size for entry in archive.infolist()) / 1e6
    if size_mb > max_mb:
        raise InputError(
            f"{file} unpacks to {size_mb:,.1f} MB, past the limit of {max_mb:,} MB. "
            f"If you expect that, raise --max-mb."
        )
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_MB * 1e6:
        raise _refusal(file, f"its manifest is larger than {MAX_MANIFEST_MB} MB")


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(entry) as source, path.open("xb") as sink:
        shutil.copyfileobj(source, sink)
        sink.flush()
        os.fsync(sink.fileno())  # Small devices lose power, and the old bundle is about to go.


def _verify(draft: Path, names: Collection[str], file: Path) -> None:
    try:
        bundle = Bundle.open(draft)
        if strays := {MANIFEST, *bundle.manifest.checksums}.symmetric_difference(names):
            raise _refusal(file, f"it and its manifest disagree about {min(strays)!r}")
        bundle.verify()
    except BundleError as error:  # The draft's name would mean nothing to the user.
        raise BundleError(str(error).replace(str(draft), str(file))) from None


def _refusal(holder: Path, reason: str) -> BundleError:
    return BundleError(f"{holder} is refused: {reason}. Make it again, or get a new copy.")
