"""One export from start to end: read, check, write, rename."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from edgemt.bundle import MANIFEST, TOKENIZER, Bundle, Manifest, checksum
from edgemt.catalog import find_entry, is_noncommercial
from edgemt.checks import Checks
from edgemt.console import note
from edgemt.files import replacing
from edgemt.store import store_path
from edgemt.tokenizer import Tokenizer
from edgemt_export.checked import WRITERS, Job, Written
from edgemt_export.checkpoints.locate import (
    UNKNOWN_LICENCE,
    Checkpoint,
    card_field,
    locate,
    read_json,
)
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.errors import ExportError
from edgemt_export.fidelity import compare_with_original
from edgemt_export.reference import Reference
from edgemt_export.samples import choose_samples

_AS_THE_FILES_SAY = Pair()


def export(
    model: str | Path,
    output: Path | None = None,
    *,
    int8: bool = True,
    engines: Sequence[str] = ("onnx",),
    pair: Pair = _AS_THE_FILES_SAY,
    sample: Path | None = None,
) -> Bundle:
    """Exports a hub id, catalogue name or folder. Without `output` it goes into the store."""
    output = output or store_path() / _store_name(str(model))
    _check_replaceable(output)
    checkpoint = locate(str(model))
    if is_noncommercial(checkpoint.licence):
        note(f"Licence: {checkpoint.licence}. This model is for non-commercial use only.")
    tokenizer = read_tokenizer(checkpoint, pair)
    samples = choose_samples(tokenizer.conventions.routes, sample)

    with replacing(output) as folder:
        scratch = folder / "scratch"
        reference = Reference(read_model(checkpoint), tokenizer, samples, scratch)
        sentences = reference.sentences
        compared = compare_with_original(checkpoint, tokenizer.conventions, samples, sentences)
        note(f"Original: {compared}")
        job = Job(reference.tuned_model(), tokenizer.conventions, reference, int8)
        written = {}
        for name in engines:
            written[name] = result = WRITERS[name](job, folder / name)
            note(f"{name} {result.precision}: {result.summary}")
        del job, reference  # Windows cannot delete files that are open.
        shutil.rmtree(scratch)
        Checks(sentences, {name: result.gap for name, result in written.items()}).save(folder)
        _finish(folder, checkpoint, tokenizer, written)
    return Bundle.open(output)


def _store_name(model: str) -> str:
    entry = None if Path(model).is_dir() else find_entry(model)
    return entry.name if entry else Path(model).resolve().name


def _check_replaceable(output: Path) -> None:
    if not output.exists() or (output.is_dir() and not any(output.iterdir())):
        return
    known = {MANIFEST, *read_json(output / MANIFEST).get("checksums", ())}
    found = (file for file in output.rglob("*") if file.is_file() and file.name != ".DS_Store")
    files = (file.relative_to(output) for file in found)
    if output.is_file() or len(known) == 1 or any(file.as_posix() not in known for file in files):
        raise ExportError(
            f"{output} exists and holds something other than a bundle, so it is not replaced. "
            f"Give another folder with -o."
        )


def _finish(
    folder: Path, checkpoint: Checkpoint, tokenizer: Tokenizer, written: Mapping[str, Written]
) -> None:
    tokenizer.save(folder / TOKENIZER)
    (folder / "NOTICE").write_text(_notice(checkpoint), "utf-8")
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    Manifest(
        family=checkpoint.family.name,
        origin=checkpoint.origin,
        licence=checkpoint.licence,
        languages=[
            {"sources": sorted(route.sources), "targets": sorted(route.targets)}
            for route in tokenizer.conventions.routes
        ],
        engines={name: result.precision for name, result in written.items()},
        checksums={file.relative_to(folder).as_posix(): checksum(file) for file in files},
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
