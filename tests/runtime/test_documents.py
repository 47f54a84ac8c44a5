import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.scripted import scramble, scripted

from edgemt import InputError, Translator
from edgemt.formats import FORMATS
from edgemt.lines import line_batches

SAVED = {
    "as is": lambda data: data,
    "bom and crlf": lambda data: (
        b"\xef\xbb\xbf" + data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    ),
}


def test_plain_text_is_line_for_line(tmp_path):
    (tmp_path / "in.txt").write_bytes("\ufeffOpen it.\r\n\r\n\tClose it. Go.\nEnd it".encode())
    assert scripted(scramble)[0].translate_file(tmp_path / "in.txt", tmp_path / "out.txt") == []
    expected = "\ufeffPqfo ju.\r\n\r\n\tDmptf ju. Hp.\nFoe ju"
    assert (tmp_path / "out.txt").read_bytes() == expected.encode()


def test_warnings_name_their_line(tmp_path):
    (tmp_path / "in.txt").write_text("\n\nClose the door.\n")
    warnings = scripted(lambda text: "")[0].translate_file(tmp_path / "in.txt", tmp_path / "out")
    assert warnings[0].startswith("line 3: ")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("in.txt", b"Fine.\n" * 30_000 + b"caf\xe9\n", "line 30001: not UTF-8"),
        ("in.txt", "Hello".encode("utf-16"), "UTF-8"),
        ("in.json", b'{"a": "b",\n"c"}', "line 2"),
        ("in.pdf", b"%PDF", "does not know"),
    ],
)
def test_a_bad_file_leaves_the_old_output(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    (tmp_path / "out").write_text("older")
    with pytest.raises(InputError, match=message):
        scripted(scramble)[0].translate_file(tmp_path / name, tmp_path / "out")
    assert (tmp_path / "out").read_text() == "older"
    assert {path.name for path in tmp_path.iterdir()} == {name, "out"}


def test_the_input_is_never_overwritten(tmp_path):
    (tmp_path / "in.txt").write_text("Open it.")
    with pytest.raises(InputError, match="would be lost"):
        scripted(scramble)[0].translate_file(tmp_path / "in.txt", tmp_path / "in.txt")


@settings(derandomize=True, deadline=None)
@given(st.text("aé北\n\r\u2028", max_size=40), st.integers(1, 7), st.booleans())
def test_lines_do_not_depend_on_how_bytes_arrive(text, size, live):
    stream = io.BytesIO(text.encode())
    batches = line_batches(stream.read, "stream", size, live)
    expected = [line.decode() for line in io.BytesIO(text.encode())]
    assert [line for batch in batches for line in batch] == expected


def real_files(shared):
    files = (shared / "data/formats").glob("*.en.*")
    return [file for file in sorted(files) if file.suffix in FORMATS]


@pytest.mark.parametrize("saved", SAVED)
def test_a_model_that_copies_gives_real_files_back(shared, tmp_path, saved):
    translator, _ = scripted(str)
    assert len(real_files(shared)) == 6
    for file in real_files(shared):
        data = SAVED[saved](file.read_bytes())
        (tmp_path / file.name).write_bytes(data)
        translator.translate_file(tmp_path / file.name, tmp_path / "out")
        assert (tmp_path / "out").read_bytes() == data, file.name


def test_the_real_model_translates_a_page_and_a_catalogue(t5_small, tmp_path):
    page = '<p title="The garden">Open the\n<a href="a.html">window</a>.</p><pre>the door</pre>'
    (tmp_path / "a.HTML").write_text(page)
    (tmp_path / "a.pot").write_text('#, c-format\nmsgid "Cannot open %s"\nmsgstr ""\n')
    translator = Translator(t5_small)
    translator.translate_file(tmp_path / "a.HTML", tmp_path / "de.html", "auto", "de")
    translator.translate_file(tmp_path / "a.pot", tmp_path / "de.po", "en", "de")
    assert (tmp_path / "de.html").read_text("utf-8") == (
        '<p title="Der Garten">Öffnen Sie das <a href="a.html">Fenster</a>.</p><pre>the door</pre>'
    )
    assert "öffne" in (tmp_path / "de.po").read_text("utf-8")
