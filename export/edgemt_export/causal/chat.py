"""Reads a chat template into plain ids, so that the runtime runs no template."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from edgemt.causal import Chat
from edgemt.errors import needs_extra

_MESSAGE = "EDGEMT-MESSAGE"


def read_chat(
    folder: Path, config: Mapping[str, Any], encode: Callable[[str], Sequence[int]]
) -> Chat | None:
    """None where there is no template, or one that does more than put fixed text around turns.

    `encode` reads the names of control tokens as those tokens.
    """
    file = folder / "chat_template.jinja"
    template = file.read_text("utf-8") if file.is_file() else config.get("chat_template")
    if isinstance(template, list):
        template = {it["name"]: it["template"] for it in template}.get("default")
    if not template or not (gaps := _gaps(template, config, ["user", "assistant", "user"])):
        return None
    opening, _, to_user, to_assistant = gaps
    with_system = _gaps(template, config, ["system", "user"])
    return Chat(
        opening=encode(opening),
        before_system=encode(with_system[0]) if with_system else None,
        after_system=encode(with_system[1]) if with_system else None,
        to_assistant=encode(to_assistant),
        to_user=encode(to_user),
    )


def token_name(config: Mapping[str, Any], key: str) -> str:
    """tokenizer_config.json holds a special token as its name, or as an object."""
    value = config.get(key) or ""
    return str(value["content"] if isinstance(value, dict) else value)


def _gaps(template: str, config: Mapping[str, Any], roles: Sequence[str]) -> list[str] | None:
    """The text before, between and after messages in these roles, up to the next answer."""
    with needs_extra("export"):
        from jinja2.sandbox import ImmutableSandboxedEnvironment
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    try:
        text = environment.from_string(template).render(
            messages=[{"role": role, "content": _MESSAGE} for role in roles],
            add_generation_prompt=True,
            **{key: token_name(config, key) for key in config if re.fullmatch(r"..._token", key)},
        )
    except Exception:  # noqa: BLE001  (a template may refuse these roles in any way)
        return None
    gaps = text.split(_MESSAGE)
    return gaps if len(gaps) == len(roles) + 1 else None
