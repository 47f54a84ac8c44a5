import json
import shutil
import stat
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgemt import EdgemtError
from edgemt.bundle import Bundle
from edgemt.cli import main
from edgemt.packing import install, pack


@pytest.fixture(scope="module")
def packed(twin_bundle, tmp_path_factory):
    file = tmp_path_factory.mktemp("packed") / "mon modèle.edgemt"
    assert main(["pack", str(twin_bundle("marian")), "-o", str(file)]) == 0
    return file


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_a_bundle_arrives_whole_and_replaces_an_older_one(
    packed, twin_bundle, tmp_path, monkeypatch
):
    monkeypatch.setenv("EDGEMT_STORE", str(tmp_path / "store"))
    for _ in range(2):
        assert main(["install", str(packed)]) == 0
    assert contents(tmp_path / "store" / "mon modèle") == contents(twin_bundle("marian"))
    monkeypatch.chdir(tmp_path)
    assert main(["pack", "mon modèle"]) == 0
    assert (tmp_path / packed.name).read_bytes() == packed.read_bytes()


def entry(name, **fields):
    info = zipfile.ZipInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        *(
            ({name: b"x"}, "out of the bundle")
            for name in ("../up", "onnx/../../up", "/root", "C:up", "a/.. /b", "onnx/NUL.txt")
        ),
        ({entry("link", external_attr=stat.S_IFLNK << 16): b".."}, "is a link"),
        ({entry("odd", compress_type=zipfile.ZIP_BZIP2): b"x"}, "odd way"),
        ({entry("zeros", compress_type=zipfile.ZIP_DEFLATED): bytes(9 * 10**6)}, "limit of 8 MB"),
        ({"notice": b"x"}, "same name"),
        ({"NOTICE/inside": b"x"}, "same name"),
        ({"run.sh": b"x"}, "disagree about 'run.sh'"),
        ({"onnx/weights.bin": None}, "disagree about 'onnx/weights.bin'"),
        ({"onnx/weights.bin": b"x"}, "fails its checksum"),
        ({"manifest.json": None}, "no manifest.json"),
        ({"manifest.json": b"[]"}, "damaged"),
        ({"manifest.json": b"[" * 100_000}, "damaged"),
        ({"manifest.json": json.dumps({"format_version": 99})}, "Upgrade"),
    ],
)
def test_a_bad_file_changes_nothing(twin_bundle, tmp_path, capsys, changes, message):
    older = shutil.copytree(twin_bundle("marian"), tmp_path / "store" / "older")
    with zipfile.ZipFile(tmp_path / "bad.edgemt", "w") as archive:
        for name, data in (contents(older) | changes).items():
            if data is not None:
                archive.writestr(name, data)
    before = contents(tmp_path)
    assert main(["install", str(tmp_path / "bad.edgemt"), "-o", str(older), "--max-mb", "8"]) == 2
    error = capsys.readouterr().err
    assert message in error and "bad.edgemt" in error and ".partial" not in error
    assert contents(tmp_path) == before


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.integers(1, 1500), st.integers(0, 255), st.booleans())
def test_damage_gives_a_message_or_the_right_bundle(packed, tmp_path_factory, back, byte, cut):
    data, folder = bytearray(packed.read_bytes()), tmp_path_factory.mktemp("damaged")
    data[-back] = byte  # The archive's directory is at its end.
    (folder / "file").write_bytes(data[:-back] if cut else data)
    try:
        install(folder / "file", folder / "bundle").verify()
    except EdgemtError:
        assert [path.name for path in folder.iterdir()] == ["file"]


def test_the_users_own_files_are_never_replaced(packed, twin_bundle, tmp_path):
    bundle = shutil.copytree(twin_bundle("marian"), tmp_path / "bundle")
    (bundle / "notes.txt").write_text("mine")
    for target in (bundle, bundle / "notes.txt", tmp_path):
        with pytest.raises(EdgemtError, match="not replaced"):
            install(packed, target)
    for target in (tmp_path, bundle / "manifest.json"):
        with pytest.raises(EdgemtError, match="another file"):
            pack(Bundle.open(bundle), target)


def test_the_current_folder_is_not_replaced_under_the_user(packed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["install", str(packed), "-o", "."]) == 2
    assert "current folder" in capsys.readouterr().err and contents(tmp_path) == {}
