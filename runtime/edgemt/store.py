"""The user's model store: the folder where bundles go unless told otherwise."""

import os
from pathlib import Path

from edgemt.bundle import MANIFEST, Bundle


def store_path() -> Path:
    if chosen := os.environ.get("EDGEMT_STORE"):
        return Path(chosen)
    import platformdirs  # Late: most runs name their bundle.

    return platformdirs.user_data_path("edgemt", appauthor=False) / "models"


def stored_paths() -> list[Path]:
    """Hidden folders are exports that have not finished."""
    return sorted(manifest.parent for manifest in store_path().glob(f"[!.]*/{MANIFEST}"))


def open_bundle(name: str | os.PathLike[str]) -> Bundle:
    """A bundle by its folder, or by its name in the store."""
    path = Path(name)
    if not path.exists() and len(path.parts) == 1 and (store_path() / path).is_dir():
        path = store_path() / path
    return Bundle.open(path)
