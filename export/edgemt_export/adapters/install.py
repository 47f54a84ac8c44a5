"""Puts adapters into a bundle that is still a draft."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from edgemt import languages
from edgemt.bundle import AdapterEntry, Bundle, Manifest, checksum
from edgemt.catalog import is_noncommercial
from edgemt.checks import Checks
from edgemt.console import note
from edgemt.engines import load_onnx
from edgemt.engines.onnx.adapter_checks import record_checks
from edgemt.engines.onnx.adapters import Adapter
from edgemt.engines.onnx.layout import LAYOUT, Layout, adapted, adapter_file
from edgemt_export.adapters.branch import input_name, site_of, splice
from edgemt_export.adapters.folders import LANGUAGES, Trained
from edgemt_export.adapters.kinds import KINDS, refuse_misfit
from edgemt_export.checkpoints.locate import card_field
from edgemt_export.errors import ExportError
from edgemt_export.families import family_of
from edgemt_export.finishing import NOTICE
from edgemt_export.onnx_writer.sites import Sites


def install(draft: Bundle, adapters: Mapping[str, Trained]) -> None:
    """An adapter takes the place of any that has its name."""
    folder, manifest = draft.path / "onnx", draft.manifest
    sites = Sites.load(folder)
    entries = _entries(manifest, adapters)
    for name, trained in adapters.items():
        adapter = _as_inputs(trained, sites, manifest)
        adapter.save(folder, name, halved=manifest.engines["onnx"] != "float32")
    replace(Layout.load(folder), adapters=list(entries)).save(folder)
    graphs = [] if draft.conventions.causal else _write_graphs(folder, sites, entries)
    engine = load_onnx(folder, draft.conventions, threads=1)
    sentences = Checks.load(draft).sentences
    written = [draft.path / NOTICE, folder / LAYOUT, *graphs]
    for name in adapters:
        record_checks(engine, folder, name, sentences)
        files = sorted(folder.glob(adapter_file(folder, name, "*").name))
        written += files
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        targets = entries[name].targets
        use = f"unasked for {len(targets)} of the target languages" if targets else "by name"
        note(f"Adapter {name}: {entries[name].kind}, {megabytes:.1f} MB, used {use}")
    licence = _credit(draft, adapters)
    changed = {file.relative_to(draft.path).as_posix(): checksum(file) for file in written}
    checksums = {**manifest.checksums, **changed}
    replace(manifest, adapters=entries, licence=licence, checksums=checksums).save(draft.path)


def _entries(manifest: Manifest, adapters: Mapping[str, Trained]) -> dict[str, AdapterEntry]:
    entries = {name: entry for name, entry in manifest.adapters.items() if name not in adapters}
    offered = {code for route in manifest.languages for code in route["targets"]}
    for name, trained in adapters.items():
        asked = offered if languages.ANY in trained.targets else trained.targets
        targets = {own for code in asked if (own := languages.match(code, offered))}
        if trained.targets and not targets:
            raise ExportError(
                f"The adapter {trained.folder} is for {', '.join(trained.targets)}, which this "
                f"bundle does not translate into. Export the base with those languages."
            )
        for other, entry in entries.items():
            if other.lower() == name.lower():  # Their files would be the same on some systems.
                raise ExportError(f"The names {other} and {name} differ only in case. Change one.")
            if shared := targets.intersection(entry.targets):
                raise ExportError(
                    f"The adapters {other} and {name} are both for {min(shared)}, and the runtime "
                    f"can pick only one. Take that language out of {trained.folder / LANGUAGES}."
                )
        entries[name] = AdapterEntry(trained.kind, sorted(targets), trained.template)
    return entries


def _as_inputs(trained: Trained, sites: Sites, manifest: Manifest) -> Adapter:
    family = family_of(manifest.family, manifest.origin)
    refuse_misfit(trained.kind, trained.folder, family)
    try:
        placed = KINDS[trained.kind].place(trained.arrays, sites, family)
    except KeyError as error:
        raise ExportError(
            f"The adapter {trained.folder} does not fit the layers of {manifest.origin}, at "
            f"{error.args[0]}. Use an adapter that was trained on this base's layers."
        ) from error
    return Adapter(
        {
            graph: {
                input_name(site, part): array
                for site in own
                for part, array in placed.get(site, {}).items()
            }
            for graph, own in sites.graphs.items()
        }
    )


def _write_graphs(folder: Path, sites: Sites, entries: Mapping[str, AdapterEntry]) -> list[Path]:
    """Only the sites that some adapter uses get a branch."""
    used = [
        (Adapter.load(folder, name), KINDS[entry.kind].build) for name, entry in entries.items()
    ]
    for graph, own in sites.graphs.items():
        builders = {
            site_of(name): build for it, build in used if build for name in it.inputs[graph]
        }
        splice(folder / graph, own, builders)
    return [folder / adapted(graph) for graph in sites.graphs]


def _credit(draft: Bundle, adapters: Mapping[str, Trained]) -> str:
    """Names the adapters in the NOTICE, and gives the licence that now governs the bundle."""
    licence = draft.manifest.licence
    lines = (draft.path / NOTICE).read_text("utf-8").splitlines()
    for name, trained in adapters.items():
        own = card_field(trained.folder, "license")
        start = f"The adapter {name} "
        lines = [line for line in lines if not line.startswith(start)]
        lines.append(f"{start}is the work of its authors. Licence: {own or 'none stated'}.")
        if own and is_noncommercial(own) and not is_noncommercial(licence):
            note(f"Licence: {own}. The adapter {name} is for non-commercial use only.")
            licence = own
    (draft.path / NOTICE).write_text("\n".join(lines) + "\n", "utf-8")
    return licence
