"""One export from start to end: read, check, write, rename."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from edgemt.bundle import MANIFEST, TOKENIZER, Bundle, Manifest, checksum
from edgemt.catalog import find_entry, is_noncommercial
from edgemt.checks import Checks
from edgemt.console import note
from edgemt.files import replacing
from edgemt.store import store_path
from edgemt.tokenizer import Tokenizer
from edgemt_export.adapters.add import CT2_LIMIT
from edgemt_export.adapters.folders import Base, Trained, fingerprint, read_adapters
from edgemt_export.adapters.install import NOTICE, install
from edgemt_export.checked import WRITERS, Job, Written, check_precision
from edgemt_export.checkpoints.locate import (
    BOTTLENECK_CONFIG,
    UNKNOWN_LICENCE,
    Checkpoint,
    card_field,
    locate,
    locate_base,
    read_json,
)
from edgemt_export.checkpoints.routes import Pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.errors import ExportError
from edgemt_export.fidelity import compare_with_original
from edgemt_export.int4.calibration import calibration_for
from edgemt_export.reference import Reference
from edgemt_export.samples import choose_samples, read_texts
from edgemt_export.trimming import narrow, trim_checked

_AS_THE_FILES_SAY = Pair()
# The name of a bottleneck adapter that is exported by itself.
_DEFAULT = "default"


def export(
    model: str | Path,
    output: Path | None = None,
    *,
    int8: bool = True,
    int4: bool = False,
    engines: Sequence[str] = ("onnx",),
    pair: Pair = _AS_THE_FILES_SAY,
    languages: Sequence[str] = (),
    sample: Path | Sequence[Path] | None = None,
    adapters: Mapping[str, Path] | None = None,
) -> Bundle:
    """Exports a hub id, catalogue name or folder. Without `output` it goes into the store.

    `adapters`, folders by name, stay beside the model. So does a `model` that is a bottleneck.
    """
    check_precision(engines, int4)
    output = output or store_path() / _store_name(str(model))
    check_replaceable(output)
    own = Path(model) if Path(model, BOTTLENECK_CONFIG).is_file() else None
    kept = _read_adapters(adapters or {}, own, engines)
    checkpoint = locate_base(own, BOTTLENECK_CONFIG) if own else locate(str(model))
    if is_noncommercial(checkpoint.licence):
        note(f"Licence: {checkpoint.licence}. This model is for non-commercial use only.")
    tokenizer = read_tokenizer(replace(checkpoint, adapter=own) if own else checkpoint, pair)
    tokenizer = narrow(tokenizer, languages)
    routes, texts = tokenizer.conventions.routes, read_texts(sample)
    samples = choose_samples(routes, texts)
    if own and not kept[_DEFAULT].targets:
        everywhere = [code for route in routes for code in route.targets]
        kept[_DEFAULT] = replace(kept[_DEFAULT], targets=everywhere)
    weights = read_model(checkpoint)
    base = Base(
        checkpoint.origin, fingerprint(weights), None if checkpoint.adapter else checkpoint.folder
    )
    base.check(kept.values())

    with replacing(output) as folder:
        scratch = folder / "scratch"
        reference = Reference(weights, tokenizer, samples, scratch)
        del weights  # Trimming can then free the full tables.
        compared = compare_with_original(
            checkpoint, tokenizer.conventions, samples, reference.sentences
        )
        note(f"Original: {compared}")
        if languages:
            reference, tokenizer = trim_checked(
                reference, tokenizer, languages, texts, scratch / "trimmed"
            )
        sentences = reference.sentences
        calibration = calibration_for(tokenizer, samples, texts) if int4 else None
        job = Job(reference.tuned_model(), tokenizer.conventions, reference, int8, calibration)
        written = {}
        for name in engines:
            written[name] = result = WRITERS[name](job, folder / name)
            note(f"{name} {result.precision}: {result.summary}")
        del job, reference  # Windows cannot delete files that are open.
        shutil.rmtree(scratch)
        Checks(sentences, {name: result.gap for name, result in written.items()}).save(folder)
        _finish(folder, checkpoint, tokenizer, written, base.fingerprint)
        if kept:
            install(Bundle.open(folder), kept)
    return Bundle.open(output)


def _read_adapters(
    folders: Mapping[str, Path], own: Path | None, engines: Sequence[str]
) -> dict[str, Trained]:
    if (own or folders) and "ct2" in engines:
        raise ExportError(f"{CT2_LIMIT} Export with --engine onnx.")
    if own and _DEFAULT in folders:
        raise ExportError(f"The name {_DEFAULT} goes to {own}. Give the other adapter another.")
    return read_adapters({_DEFAULT: own, **folders} if own else folders)


def _store_name(model: str) -> str:
    entry = None if Path(model).is_dir() else find_entry(model)
    return entry.name if entry else Path(model).resolve().name


def check_replaceable(output: Path) -> None:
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
    folder: Path,
    checkpoint: Checkpoint,
    tokenizer: Tokenizer,
    written: Mapping[str, Written],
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
        engines={name: result.precision for name, result in written.items()},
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
