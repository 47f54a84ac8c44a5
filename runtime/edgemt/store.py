"""The user's model store: the folder where bundles go unless told otherwise."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from edgemt.bundle import MANIFEST, Bundle
from edgemt.errors import BundleError, InputError

Location = str | os.PathLike[str]


def store_path() -> Path:
    if chosen := os.environ.get("EDGEMT_STORE"):
        return Path(chosen)
    import platformdirs  # Late: most runs name their bundle.

    return platformdirs.user_data_path("edgemt", appauthor=False) / "models"


def stored_paths() -> list[Path]:
    """Hidden folders are exports that have not finished."""
    return sorted(manifest.parent for manifest in store_path().glob(f"[!.]*/{MANIFEST}"))


def open_bundle(name: Location) -> Bundle:
    """A bundle by its folder, or by its name in the store."""
    path = Path(name)
    if not path.exists() and len(path.parts) == 1 and (store_path() / path).is_dir():
        path = store_path() / path
    return Bundle.open(path)


def open_bundles(names: Location | Sequence[Location] | None, engine: str | None) -> list[Bundle]:
    """Those that are named or else the store's, preferring the ones that have `engine`."""
    paths = [names] if isinstance(names, str | os.PathLike) else names or stored_paths()
    if not paths:
        raise BundleError(
            f"The model store {store_path()} is empty. Name a bundle (-m FOLDER), or export "
            f"one into the store: edgemt-export t5-small --int8"
        )
    bundles = [open_bundle(path) for path in paths]
    if engine and not names:
        return [bundle for bundle in bundles if engine in bundle.manifest.engines] or bundles
    return bundles


def refuse_replacing(folder: Path) -> None:
    """A new bundle may take the place of an older one, but never of the user's own files."""
    if not folder.exists():
        return
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != ".DS_Store")
    names, listed = (file.relative_to(folder).as_posix() for file in files), _listed(folder)
    if not folder.is_dir() or any(name not in listed for name in names):
        raise InputError(
            f"{folder} exists and holds something other than a bundle, so it is not replaced. "
            f"Give another folder with -o."
        )


def _listed(folder: Path) -> set[str]:
    """Lenient, so that a bundle of another format version can be replaced too."""
    try:
        return {MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["checksums"]}
    except (OSError, ValueError, KeyError, TypeError):
        return set()
