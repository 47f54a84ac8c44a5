"""A run's folder belongs to one command, and to one process at a time."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from edgemt.bundle import checksum
from edgemt.errors import InputError
from edgemt.files import replacing
from edgemt_export.checkpoints.locate import read_json
from edgemt_trainer.schema import key_of

COMMAND = "command.json"
REPORT = "report.json"
# What only a run in progress needs.
WORK = "unfinished"
_WEIGHTS = (".safetensors", ".bin")


@contextmanager
def claimed(folder: Path, identity: Mapping[str, Any]) -> Iterator[None]:
    """Takes a new or empty folder, or one that the same command left."""
    identity = json.loads(json.dumps(identity, default=str))
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*")))
    if not is_free and not (folder / COMMAND).is_file():
        raise InputError(f"{folder} exists and is no run of edgemt-train. Give another -o.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process works in {folder}. Wait, or give another -o.") from None
    with lock:
        earlier = read_json(folder / COMMAND) or identity
        if changed := [key for key in earlier | identity if earlier.get(key) != identity.get(key)]:
            raise InputError(
                f"{folder} holds the run of another command, which differs in "
                f"{', '.join(map(key_of, changed[:5]))}. Repeat that command to resume it, "
                f"give another -o, or delete the folder."
            )
        write_json(folder / COMMAND, identity)
        yield


@contextmanager
def drafting(folder: Path, identity: Mapping[str, Any]) -> Iterator[Path]:
    """Yields a folder to write a checkpoint in. `folder` is none until all of it is there."""
    draft = folder / WORK
    with claimed(folder, identity):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        yield draft
        for file in sorted(draft.iterdir(), key=lambda file: file.name == "config.json"):
            file.replace(folder / file.name)
        draft.rmdir()


def weight_checksums(folder: Path) -> list[str]:
    """They change when a model is trained anew under the same name. Empty for a hub id."""
    return [checksum(file) for file in sorted(folder.glob("*")) if file.suffix in _WEIGHTS]


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=1, ensure_ascii=False, default=str), "utf-8")
