import gettext
import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from edgemt.formats import translate_document
from edgemt.formats.pairs import read_pairs
from edgemt.segments import Tag

SIGNS = {"open": "⟦", "close": "⟧", "object": "◆", "point": "·"}


class FakeTranslator:
    """Upper-cases text, or answers from a table in which signs stand for tags.

    In an answer, a digit after a sign picks that tag of the source; otherwise they come in order.
    """

    def __init__(self):
        self.answers = {}
        self.change = str.upper
        self.seen = []
        self.calls = 0

    def __call__(self, segments):
        self.calls += 1
        return [self._translate(segment) for segment in segments]

    def _translate(self, segment):
        shown = "".join(SIGNS[p.kind] if isinstance(p, Tag) else p for p in segment)
        self.seen.append(shown)
        if shown not in self.answers:
            return tuple(p if isinstance(p, Tag) else self.change(p) for p in segment)
        tags = [part for part in segment if isinstance(part, Tag)]
        unused, parts = iter(tags), []
        for word in re.split("([⟦⟧◆·][0-9]?)", self.answers[shown]):
            if word[:1] in SIGNS.values():
                parts.append(tags[int(word[1])] if word[1:] else next(unused))
            else:
                parts.append(word)
        return tuple(parts)

    def file(self, name, text, source="en", target="de"):
        return translate_document(text.encode(), name, self, source, target).decode()


@pytest.fixture(scope="session")
def new_fake():
    return FakeTranslator


@pytest.fixture
def fake():
    return FakeTranslator()


@pytest.fixture
def pairs_of(tmp_path):
    def read(name, content, source="en", target="de"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_pairs(path, source, target))

    return read


@pytest.fixture
def real_files():
    folder = Path(__file__).parents[4] / "shared" / "data" / "formats"
    if not folder.is_dir():
        pytest.skip("the real sample files are not here")
    return folder


@pytest.fixture
def msgfmt():
    """Checks a catalogue with GNU gettext, fuzzy messages too, and loads the result."""
    if not shutil.which("msgfmt"):
        pytest.skip("GNU gettext is not installed")

    def compile_catalogue(text):
        command = ["msgfmt", "--check", "--use-fuzzy", "-o", "-", "-"]
        done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return gettext.GNUTranslations(io.BytesIO(done.stdout))

    return compile_catalogue
