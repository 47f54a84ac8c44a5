"""Checkpoints and bundles that are made once and shared. Copy one before you change it."""

import functools
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))  # For `tests.support`.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def twin(tmp_path_factory):
    """`twin(family)` is the folder of a tiny random checkpoint."""
    from tests.support.twins import make_twin

    return functools.cache(lambda family: make_twin(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="session")
def twin_bundle(twin, tmp_path_factory):
    """`twin_bundle(family)` is the folder of that twin's int8 bundle, with both engines."""
    return functools.cache(lambda family: _export(twin(family), tmp_path_factory, family))


@pytest.fixture(scope="session")
def t5_small(tmp_path_factory):
    """The folder of the real t5-small's int8 bundle, with both engines."""
    from tests.support.hub import fetch

    fetch("google-t5/t5-small")
    return _export("google-t5/t5-small", tmp_path_factory, "t5-small")


@pytest.fixture(scope="session")
def shared():
    """Corpora and real tokenizers, which are too large for the repository and lie beside it."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("There is no ../shared folder.")
    return folder


def _export(model, tmp_path_factory, name):
    from edgemt_export.export import export

    return export(model, tmp_path_factory.mktemp("bundle") / name, engines=("onnx", "ct2")).path
