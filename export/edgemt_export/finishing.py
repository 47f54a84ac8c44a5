"""The last files of a bundle, which describe the rest."""

from collections.abc import Mapping
from pathlib import Path

from edgemt.bundle import TOKENIZER, Manifest, checksum
from edgemt.catalog import is_noncommercial
from edgemt.tokenizer import Tokenizer
from edgemt_export.checkpoints.locate import UNKNOWN_LICENCE, Checkpoint, card_field

NOTICE = "NOTICE"


def finish(
    folder: Path,
    checkpoint: Checkpoint,
    tokenizer: Tokenizer,
    precisions: Mapping[str, str],
    fingerprint: str,
) -> None:
    tokenizer.save(folder / TOKENIZER)
    (folder / NOTICE).write_text(_notice(checkpoint), "utf-8")
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    Manifest(
        family=checkpoint.family.name,
        origin=checkpoint.origin,
        licence=checkpoint.licence,
        languages=[
            {"sources": sorted(route.sources), "targets": sorted(route.targets)}
            for route in tokenizer.conventions.routes
        ],
        engines=precisions,
        checksums={file.relative_to(folder).as_posix(): checksum(file) for file in files},
        fingerprint=fingerprint,
    ).save(folder)


def _notice(checkpoint: Checkpoint) -> str:
    terms = "Its terms apply to this bundle too."
    if checkpoint.licence == UNKNOWN_LICENCE:
        terms = "The checkpoint names none. Find out its terms before you pass this bundle on."
    elif is_noncommercial(checkpoint.licence):
        terms = "This bundle is for non-commercial use only."
    base = card_field(checkpoint.folder, "base_model")
    model = f"{checkpoint.origin}, made from {base}" if base else checkpoint.origin
    return (
        f"This bundle holds the model {model}, the work of its authors.\n"
        f"edgemt changed the format of its weights, and may have rounded them.\n"
        f"Licence: {checkpoint.licence}. {terms}\n"
    )
