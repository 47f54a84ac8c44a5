"""edgemt pack"""

import argparse
from pathlib import Path

from edgemt.store import open_bundle


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", help="a folder, or a name in the store")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: NAME.edgemt")


def run(arguments: argparse.Namespace) -> None:
    from edgemt.packing import SUFFIX, pack

    bundle = open_bundle(arguments.bundle)
    output = arguments.output or Path(bundle.path.resolve().name + SUFFIX)
    pack(bundle, output)
    print(output)
