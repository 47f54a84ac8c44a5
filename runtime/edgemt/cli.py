"""The edgemt command."""

import argparse
from collections.abc import Sequence

from edgemt import console


def main(argv: Sequence[str] | None = None) -> int:
    try:
        parser = _parser()
    except KeyboardInterrupt:  # Its imports take a second on a small device.
        return console.INTERRUPTED
    return console.run(parser, lambda arguments: arguments.run(arguments), argv)


def _parser() -> argparse.ArgumentParser:
    from edgemt.commands import check, install, models, pack, translate
    from edgemt.server import command as serve

    parser = argparse.ArgumentParser(prog="edgemt", description="Translates on this device.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module, summary in (
        ("translate", translate, "translate text, a file or standard input"),
        ("serve", serve, "answer LibreTranslate's HTTP API, and serve a page"),
        ("models", models, "list the store and the catalogue"),
        ("check", check, "verify a bundle, and try it on this processor"),
        ("pack", pack, "make a bundle one file, to copy to a device"),
        ("install", install, "verify a packed bundle, and unpack it into the store"),
    ):
        command = commands.add_parser(name, help=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
