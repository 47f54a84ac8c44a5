"""edgemt install"""

import argparse
from pathlib import Path

from edgemt import console
from edgemt.errors import InputError
from edgemt.limits import MAX_INSTALL_MB
from edgemt.store import store_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="made by edgemt pack")
    add("-o", "--output", type=Path, metavar="FOLDER", help="default: its name, in the store")
    add(
        "--max-mb",
        type=console.positive,
        default=MAX_INSTALL_MB,
        metavar="N",
        help="refuse a larger bundle (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> None:
    from edgemt.packing import install

    name = arguments.file.stem
    if not arguments.output and name[:1] in ("", "."):  # The store passes over hidden folders.
        raise InputError(f"{arguments.file} gives no name for the store. Name a folder with -o.")
    print(install(arguments.file, arguments.output or store_path() / name, arguments.max_mb).path)
