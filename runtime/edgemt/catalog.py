"""The catalogue: short names for models that are worth exporting."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    name: str
    hub_id: str
    languages: str
    licence: str
    # Of the int8 bundle, roughly.
    size_mb: int
    # Whether edgemt was run on these very weights, not only on a twin of their family.
    tested: bool = False


def entries() -> list[Entry]:
    here = Path(__file__).resolve().parent
    packaged = here / "catalog.toml"  # An editable install reads the checkout's own file.
    path = packaged if packaged.is_file() else here.parents[1] / "models" / "catalog.toml"
    table = tomllib.loads(path.read_text("utf-8"))
    return [Entry(name=name, **fields) for name, fields in table.items()]


def find_entry(name: str) -> Entry | None:
    """By short name or hub id, in any letter case."""
    for entry in entries():
        if name.lower() in (known.lower() for known in (entry.name, entry.hub_id)):
            return entry
    return None


def is_noncommercial(licence: str) -> bool:
    return "nc" in licence.lower().split("-")
