"""The options of `edgemt serve`. Every command imports this, so the server itself loads late."""

import argparse
import os
import re

from edgemt import console
from edgemt.errors import InputError, needs_extra
from edgemt.server.settings import HOST_NAME, Settings

KEY_VARIABLE = "EDGEMT_API_KEY"

_DEFAULTS = Settings()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from edgemt.flags import add_translator_flags

    add_translator_flags(parser)
    add = parser.add_argument
    add("--host", default=_DEFAULTS.host, help="default: %(default)s, for this device only")
    add("--port", type=_port, default=_DEFAULTS.port, help="default: %(default)s; 0: any free one")
    add("--api-key", metavar="KEY", help=f"require it; other users cannot see ${KEY_VARIABLE}")
    for flag, kind, metavar, meaning in (
        ("--allow-host", _host, "NAME", "a name by which clients reach this server"),
        ("--allow-origin", _origin, "URL", "a site whose pages may call this server"),
    ):
        add(flag, type=kind, action="append", default=[], metavar=metavar, help=f"{meaning}, or *")
    for flag, default, meaning in (
        ("--max-characters", _DEFAULTS.max_characters, "of text in a request"),
        ("--max-file-mb", _DEFAULTS.max_file_bytes // 10**6, "in an upload"),
        ("--queue-characters", _DEFAULTS.queue_characters, "that may await translation"),
    ):
        text = f"the most {meaning} (default: {default:,})"
        add(flag, type=console.positive, default=default, metavar="N", help=text)


def run(arguments: argparse.Namespace) -> None:
    from edgemt.flags import open_translator

    settings = Settings(
        host=arguments.host,
        port=arguments.port,
        allowed_hosts=arguments.allow_host,
        allowed_origins=arguments.allow_origin,
        api_key=_api_key(arguments.api_key),
        max_characters=arguments.max_characters,
        max_file_bytes=arguments.max_file_mb * 10**6,
        queue_characters=arguments.queue_characters,
    )
    if not settings.host:  # The socket library would take it to mean every network.
        raise InputError("--host is empty. Name an address, or leave the option out.")
    with needs_extra("server"):
        from edgemt.server.serving import serve
    with open_translator(arguments) as translator:
        serve(translator, settings)


def _api_key(given: str | None) -> str | None:
    key = os.environ.get(KEY_VARIABLE) if given is None else given
    if key == "":
        raise InputError(
            f"The API key is empty. Give one, or leave out both --api-key and {KEY_VARIABLE}."
        )
    return key


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _host(text: str) -> str:
    if not re.fullmatch(rf"\*|{HOST_NAME}", text.lower()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a bare name such as pi.local")
    return text.lower()


def _origin(text: str) -> str:
    origin = text.lower().removesuffix("/")
    if not re.fullmatch(rf"\*|[a-z][a-z\d+.-]*://{HOST_NAME}(?::\d+)?", origin):
        raise argparse.ArgumentTypeError(f"{text!r} is not an origin such as https://example.org")
    return origin
