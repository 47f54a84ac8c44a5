"""A system is something to measure: a worker, and what that worker must know."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from edgemt.bundle import Bundle
from edgemt.engines import ENGINES
from edgemt.errors import BundleError
from edgemt_bench.report import distinct

# A system's module in `workers`.
Kind = Literal["bundle", "original", "stock_ct2", "stock_generator", "optimum_onnx"]


@dataclass(frozen=True, slots=True, kw_only=True)
class System:
    name: str
    kind: Kind
    job: Mapping[str, Any]
    details: Mapping[str, str]
    disk_bytes: int
    python: str = sys.executable
    adapters: Sequence[str] = ()
    # Whether it is a language model.
    reads_prompts: bool = False


def bundle_systems(bundles: Sequence[Bundle], engine: str | None) -> list[System]:
    """One for each engine that a bundle holds, or for `engine` alone."""
    systems = []
    labels = distinct([bundle.path.resolve().name for bundle in bundles])
    for label, bundle in zip(labels, bundles, strict=True):
        manifest = bundle.manifest
        if engine and engine not in manifest.engines:
            raise BundleError(
                f"{bundle.path} has no {engine!r} engine. Leave --engine out, "
                f"or export it with --engine all."
            )
        for name in [engine] if engine else manifest.engines:
            others = tuple(f"{other}/" for other in ENGINES if other != name)
            needed = (file for file in manifest.checksums if not file.startswith(others))
            systems.append(
                System(
                    name=f"{label}/{name}",
                    kind="bundle",
                    job={"folder": str(bundle.path), "engine": name},
                    details={"model": manifest.origin, "weights": manifest.engines[name]},
                    disk_bytes=total_bytes(bundle.path / file for file in needed),
                    adapters=tuple(manifest.adapters) if name == "onnx" else (),
                    reads_prompts=bool(bundle.conventions.causal),
                )
            )
    return systems


def total_bytes(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())
