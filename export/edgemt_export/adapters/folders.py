"""Adapters as training leaves them, and whether they were made for a given base."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from edgemt.console import note
from edgemt.models import BASE
from edgemt_export.adapters.branch import Arrays
from edgemt_export.adapters.kinds import KINDS, kind_of
from edgemt_export.checkpoints.locate import BASE_NAME, Checkpoint, locate_base, read_json
from edgemt_export.checkpoints.weights import read_model
from edgemt_export.errors import ExportError
from edgemt_export.model import Model

LANGUAGES = "languages.json"
_BASE = "base.json"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Trained:
    folder: Path
    kind: str
    arrays: Arrays
    # The target languages for which the runtime picks it. `*` stands for all.
    targets: Sequence[str]
    # For a soft prompt: the template that it was trained in.
    template: str | None = None


def read_adapters(folders: Mapping[str, Path]) -> dict[str, Trained]:
    for name in folders:
        if not _NAME.fullmatch(name) or name == BASE:
            raise ExportError(
                f"{name!r} cannot name an adapter. Use up to 64 of A-Z, a-z, 0-9, - and _, "
                f"starting with a letter or digit. {BASE!r} is taken: it asks for no adapter."
            )
    return {name: _read(Path(folder)) for name, folder in folders.items()}


def fingerprint(model: Model) -> str:
    """The same for the same weights, whichever way their files hold them."""
    digest = xxhash.xxh3_128()
    for name in sorted(model.matrices):
        digest.update(np.ascontiguousarray(model.matrices[name].weight).data)
    for name in sorted(model.norms):
        digest.update(model.norms[name].gain.tobytes())
    return digest.hexdigest()


def record_base(folder: Path) -> None:
    """Notes the fingerprint of an adapter's base, which may later move or change."""
    base = locate_base(folder, KINDS[kind_of(folder)].config)
    (folder / _BASE).write_text(json.dumps({"fingerprint": fingerprint(read_model(base))}), "utf-8")


class Base:
    """The model that adapters are to join. `source` is its checkpoint, where that is at hand."""

    def __init__(self, origin: str, fingerprint: str, source: Checkpoint | None = None) -> None:
        self._origin, self.fingerprint = origin, fingerprint
        self._known = {_place(source): fingerprint} if source else {}

    def check(self, adapters: Iterable[Trained]) -> None:
        for adapter in adapters:
            self._check(adapter)

    def _check(self, adapter: Trained) -> None:
        named = str(read_json(adapter.folder / KINDS[adapter.kind].config).get(BASE_NAME))
        found = read_json(adapter.folder / _BASE).get("fingerprint") or self._find(adapter, named)
        if found != self.fingerprint:
            raise ExportError(
                f"The adapter {adapter.folder} was made for another base: the weights that it was "
                f"trained on ({named}) are not those of {self._origin}. Export it with its own."
            )

    def _find(self, adapter: Trained, named: str) -> str:
        try:
            base = locate_base(adapter.folder, KINDS[adapter.kind].config)
        except ExportError:
            if self._origin not in (named, Path(named).name):
                raise
            note(f"Warning: {named} is not at hand, so {adapter.folder} is matched by name only.")
            return self.fingerprint
        if _place(base) not in self._known:
            self._known[_place(base)] = fingerprint(read_model(base))
        return self._known[_place(base)]


def _place(checkpoint: Checkpoint) -> Path:
    return (checkpoint.adapter or checkpoint.folder).resolve()


def _read(folder: Path) -> Trained:
    kind = kind_of(folder)
    config = read_json(folder / KINDS[kind].config)
    own = [config["target"]] if "target" in config else []
    targets = read_json(folder / LANGUAGES).get("targets", own)
    if not isinstance(targets, list) or not all(isinstance(code, str) for code in targets):
        raise ExportError(f'{folder / LANGUAGES} must look like this: {{"targets": ["de", "nl"]}}')
    if not (arrays := KINDS[kind].read(folder)):
        raise ExportError(f"The adapter {folder} holds no weights. Save it again.")
    template = config.get("template")
    return Trained(folder=folder, kind=kind, arrays=arrays, targets=targets, template=template)
