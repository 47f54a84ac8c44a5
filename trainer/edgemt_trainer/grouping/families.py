"""The linguistic family of a language."""

import functools
import tomllib
from importlib import resources

from edgemt.languages import primary
from edgemt_export.checkpoints.language_codes import to_bcp47


def family_of(language: str) -> str | None:
    """Takes any usual spelling, such as `pt-BR`, `deu` or `zho_Hans`."""
    table = _families()
    return table.get(primary(language)) or table.get(primary(to_bcp47(language)))


@functools.cache
def _families() -> dict[str, str]:
    text = (resources.files("edgemt_trainer.grouping") / "families.toml").read_text("utf-8")
    return {code: name for name, codes in tomllib.loads(text).items() for code in codes.split()}
