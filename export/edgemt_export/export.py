"""One export from start to end: read, check, write, rename."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from edgemt.bundle import Bundle
from edgemt.catalog import find_entry, is_noncommercial
from edgemt.checks import Checks
from edgemt.console import note
from edgemt.files import replacing, require_utf8
from edgemt.languages import ANY
from edgemt.store import refuse_replacing, store_path
from edgemt_export.adapters.add import CT2_LIMIT
from edgemt_export.adapters.folders import Base, Trained, fingerprint, read_adapters
from edgemt_export.adapters.install import install
from edgemt_export.adapters.kinds import refuse_misfit
from edgemt_export.causal.reference import CausalReference
from edgemt_export.checked import WRITERS, Job, check_precision
from edgemt_export.checkpoints.locate import Checkpoint, locate, locate_base, unmergeable_config
from edgemt_export.checkpoints.routes import Pair, learnt_pair
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.errors import ExportError
from edgemt_export.fidelity import compare_with_original
from edgemt_export.finishing import finish
from edgemt_export.int4.calibration import calibration_for
from edgemt_export.reference import Reference
from edgemt_export.samples import choose_samples, read_texts
from edgemt_export.trimming import narrow, trim_checked

_AS_THE_FILES_SAY = Pair()
# The name of a bottleneck adapter or soft prompt that is exported by itself.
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

    `adapters`, folders by name, stay beside the model. So does a `model` that cannot be merged.
    """
    check_precision(engines, int4)
    output = output or store_path() / _store_name(str(model))
    require_utf8(output.resolve())
    refuse_replacing(output)
    marker = unmergeable_config(Path(model))
    own = Path(model) if marker else None
    kept = _read_adapters(adapters or {}, own, engines)
    checkpoint = locate_base(Path(model), marker) if marker else locate(str(model), to_export=True)
    _refuse_misfits(checkpoint, engines, languages, kept)
    if is_noncommercial(checkpoint.licence):
        note(f"Licence: {checkpoint.licence}. This model is for non-commercial use only.")
    pair = learnt_pair(checkpoint, pair)
    tokenizer = read_tokenizer(replace(checkpoint, adapter=own) if own else checkpoint, pair)
    tokenizer = narrow(tokenizer, languages)
    texts = read_texts(sample)
    samples = choose_samples(tokenizer.conventions.routes, texts)
    weights = read_model(checkpoint)
    base = Base(checkpoint.origin, fingerprint(weights), checkpoint)
    base.check(kept.values())

    with replacing(output) as folder:
        scratch = folder / "scratch"
        measured = CausalReference if checkpoint.family.is_causal else Reference
        reference = measured(weights, tokenizer, samples, scratch)
        del weights  # Trimming can then free the full tables.
        if int8 and isinstance(reference, CausalReference):
            weights = reference.smoothed_model()
            del reference  # Its activations take as much memory as the weights.
            reference = CausalReference(weights, tokenizer, samples, scratch / "smoothed")
        compared = compare_with_original(
            checkpoint, tokenizer.conventions, samples, reference.sentences
        )
        note(f"Original: {compared}")
        if languages:
            reference, tokenizer = trim_checked(
                reference, tokenizer, languages, texts, scratch / "trimmed"
            )
        calibration = calibration_for(tokenizer, samples, texts) if int4 else None
        job = Job(reference.tuned_model(), tokenizer.conventions, reference, int8, calibration)
        precisions = _write_engines(job, engines, folder)
        del job, reference  # Windows cannot delete files that are open.
        shutil.rmtree(scratch)
        finish(folder, checkpoint, tokenizer, precisions, base.fingerprint)
        if kept:
            install(Bundle.open(folder), kept)
    return Bundle.open(output)


def _refuse_misfits(
    checkpoint: Checkpoint,
    engines: Sequence[str],
    languages: Sequence[str],
    adapters: Mapping[str, Trained],
) -> None:
    """What the model's family rules out, before any work is done."""
    family, origin = checkpoint.family, checkpoint.origin
    for adapter in adapters.values():
        refuse_misfit(adapter.kind, adapter.folder, family)
    if family.is_causal and "ct2" in engines:
        raise ExportError(
            f"{origin} is a decoder-only model, which edgemt runs only on ONNX Runtime. "
            f"Export it with --engine onnx."
        )
    if family.is_causal and languages:
        raise ExportError(
            f"--languages cannot trim the vocabulary of a decoder-only model such as {origin}. "
            f"Leave it out. --from and --to keep a single pair."
        )


def _write_engines(job: Job, engines: Sequence[str], folder: Path) -> dict[str, str]:
    """Also saves the check sentences. Gives each engine's precision."""
    written = {}
    for name in engines:
        written[name] = result = WRITERS[name](job, folder / name)
        note(f"{name} {result.precision}: {result.summary}")
    gaps = {name: result.gap for name, result in written.items()}
    Checks(job.reference.sentences, gaps).save(folder)
    return {name: result.precision for name, result in written.items()}


def _read_adapters(
    folders: Mapping[str, Path], own: Path | None, engines: Sequence[str]
) -> dict[str, Trained]:
    if (own or folders) and "ct2" in engines:
        raise ExportError(f"{CT2_LIMIT} Export with --engine onnx.")
    if own and _DEFAULT in folders:
        raise ExportError(f"The name {_DEFAULT} goes to {own}. Give the other adapter another.")
    adapters = read_adapters({_DEFAULT: own, **folders} if own else folders)
    if own and not adapters[_DEFAULT].targets:
        adapters[_DEFAULT] = replace(adapters[_DEFAULT], targets=[ANY])
    return adapters


def _store_name(model: str) -> str:
    entry = None if Path(model).is_dir() else find_entry(model)
    return entry.name if entry else Path(model).resolve().name
