"""Engines turn token ids into token ids. Everything about text happens above them."""

from pathlib import Path
from typing import TYPE_CHECKING

from edgemt.bundle import Bundle
from edgemt.engines.base import Engine
from edgemt.errors import BundleError, needs_extra
from edgemt.files import require_utf8
from edgemt.tokenizer import Conventions

if TYPE_CHECKING:
    from edgemt.engines.onnx.engine import OnnxEngine

ENGINES = ("onnx", "ct2")


def open_engine(bundle: Bundle, name: str | None, conventions: Conventions, threads: int) -> Engine:
    """Verifies and loads one of the bundle's engines, by default its first."""
    held = list(bundle.manifest.engines)
    name = name or held[0]
    if name not in held:
        raise BundleError(
            f"The bundle {bundle.path} has no {name!r} engine, only {' and '.join(held)}. "
            f"The engines are {' and '.join(ENGINES)}; edgemt-export --engine all writes both."
        )
    require_utf8(bundle.path)
    bundle.verify(f"{name}/")
    return load_engine(name, bundle.path / name, conventions, threads)


def load_engine(name: str, folder: Path, conventions: Conventions, threads: int) -> Engine:
    if name == "ct2":
        with needs_extra("ct2"):
            from edgemt.engines.ct2 import Ct2Engine
        return Ct2Engine(folder, conventions, threads)
    return load_onnx(folder, conventions, threads)


def load_onnx(folder: Path, conventions: Conventions, threads: int) -> "OnnxEngine":
    if conventions.causal:
        from edgemt.engines.onnx.causal.engine import CausalEngine

        return CausalEngine(folder, conventions, threads)
    from edgemt.engines.onnx.engine import OnnxEngine

    return OnnxEngine(folder, conventions, threads)
