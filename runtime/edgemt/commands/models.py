"""edgemt models"""

import argparse

from edgemt import console
from edgemt.errors import BundleError
from edgemt.routes import describe
from edgemt.store import open_bundle, store_path, stored_paths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> None:
    print(f"In the store, {store_path()}:\n{_stored()}\n")
    print(f"To export, with edgemt-export NAME --int8:\n{_catalogued()}")


def _stored() -> str:
    rows = [["name", "languages", "licence", "MB", "engines", "adapters"]]
    for path in stored_paths():
        try:
            bundle = open_bundle(path)
            pairs, manifest = describe(bundle.routes, most=6), bundle.manifest
        except BundleError as error:
            console.note(f"warning: {error}")
            continue
        engines = ", ".join(" ".join(engine) for engine in manifest.engines.items())
        size = f"{bundle.size_bytes / 1e6:.0f}"
        rows.append(
            [path.name, pairs, manifest.licence, size, engines, ", ".join(manifest.adapters)]
        )
    return console.table(rows) if rows[1:] else "(none)"


def _catalogued() -> str:
    from edgemt.catalog import entries

    rows = [["name", "languages", "licence", "MB", "run on real weights", "hub id"]]
    for entry in entries():
        tested = "yes" if entry.tested else "no"
        rows.append(
            [entry.name, entry.languages, entry.licence, str(entry.size_mb), tested, entry.hub_id]
        )
    return console.table(rows)
