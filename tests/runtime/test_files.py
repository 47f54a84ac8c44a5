import pytest

from edgemt.files import read_lines


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("last", [True, False])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_kind_of_line_end_gives_the_same_lines(tmp_path, mark, end, last):
    lines = ["One.", "", "Two\u2028é."]
    (tmp_path / "text").write_bytes((mark + end.join(lines) + end * last).encode())
    assert read_lines(tmp_path / "text") == lines


def test_a_stray_carriage_return_ends_no_line(tmp_path):
    (tmp_path / "text").write_bytes(b"One\rline.\nTwo.\n")
    assert read_lines(tmp_path / "text") == ["One\rline.", "Two."]
