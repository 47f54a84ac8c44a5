import os
import sys

import pytest

from edgemt import InputError, Translator
from edgemt_export.export import export

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Others have no such names.")

LATIN_1 = os.fsdecode(b"mod\xe8le")


@pytest.mark.parametrize("engine", ["onnx", "ct2"])
def test_a_bundle_at_a_path_that_is_not_utf8_is_refused(twin_bundle, tmp_path, engine):
    (tmp_path / LATIN_1).symlink_to(twin_bundle("marian"))
    with pytest.raises(InputError, match="Rename that folder"):
        Translator(tmp_path / LATIN_1, engine=engine)


def test_none_is_exported_there(twin, tmp_path):
    with pytest.raises(InputError, match="Rename that folder"):
        export(twin("marian"), tmp_path / LATIN_1 / "bundle")
