import shutil
import signal

import pytest

from edgemt_export.cli import main


@pytest.fixture
def copy_twin(twin, tmp_path):
    return lambda family: shutil.copytree(twin(family), tmp_path / family)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs edgemt-export, with the store at tmp_path/store. Gives its status and its messages."""
    monkeypatch.setenv("EDGEMT_STORE", str(tmp_path / "store"))
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # pytest keeps its own handlers.

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, capsys.readouterr().err

    return run


@pytest.fixture
def refusal(command, tmp_path):
    """The one line with which edgemt-export refuses these arguments."""

    def run(*arguments):
        status, messages = command(*arguments)
        (line,) = messages.splitlines()
        assert status == 2 and line.startswith("edgemt-export: ")
        assert not list(tmp_path.glob("store/*"))
        return line

    return run
