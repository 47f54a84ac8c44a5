"""Adds adapters to a finished bundle."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from edgemt.bundle import Bundle
from edgemt.console import note
from edgemt.files import replacing, require_utf8
from edgemt_export.adapters.folders import Base, read_adapters
from edgemt_export.adapters.install import install
from edgemt_export.errors import ExportError

CT2_LIMIT = "CTranslate2 takes merged LoRA only, and no bottleneck adapter or any beside the base."


def add_adapters(bundle: Bundle, folders: Mapping[str, Path], output: Path) -> Bundle:
    """Works on a copy, which then becomes `output`. That may be the bundle itself."""
    manifest = bundle.manifest
    if not folders:
        raise ExportError(f"{bundle.path} is a bundle already. To add to it: --adapter NAME=PATH")
    if "onnx" not in manifest.engines:
        raise ExportError(f"{CT2_LIMIT} Export {manifest.origin} with --engine onnx.")
    if manifest.fingerprint is None:
        raise ExportError(
            f"{bundle.path} is from an older edgemt, which left no place for adapters. "
            f"Export {manifest.origin} again, with --adapter."
        )
    if bundle.path.resolve() in output.resolve().parents:
        raise ExportError(f"{output} is inside the bundle. Give another folder with -o.")
    require_utf8(output.resolve())
    adapters = read_adapters(folders)
    bundle.verify()
    Base(manifest.origin, manifest.fingerprint).check(adapters.values())
    with replacing(output) as draft:
        shutil.copytree(bundle.path, draft)
        install(Bundle.open(draft), adapters)
    for name in sorted(adapters.keys() & manifest.adapters.keys()):
        note(f"The earlier adapter {name} was replaced.")
    if "ct2" in manifest.engines:
        note(f"Only the bundle's onnx engine runs adapters. {CT2_LIMIT}")
    return Bundle.open(output)
