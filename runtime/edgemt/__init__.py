"""Offline machine translation: bundles and text in, translations out."""

import importlib
from typing import TYPE_CHECKING

from edgemt.errors import BundleError, EdgemtError, InputError, LanguageError, StoppedError
from edgemt.prompting.document import Document
from edgemt.prompting.options import Prompting
from edgemt.stop import Stop
from edgemt.translation import Translation

if TYPE_CHECKING:
    from edgemt.aio import AsyncTranslator
    from edgemt.sampling import Sampling
    from edgemt.translator import Translator
else:
    # These bring numpy or asyncio with them, so they load when they are first named.
    _MODULES = {"AsyncTranslator": "aio", "Sampling": "sampling", "Translator": "translator"}

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'edgemt' has no attribute {name!r}")
        return getattr(importlib.import_module(f"edgemt.{_MODULES[name]}"), name)


__all__ = [
    "AsyncTranslator",
    "BundleError",
    "Document",
    "EdgemtError",
    "InputError",
    "LanguageError",
    "Prompting",
    "Sampling",
    "Stop",
    "StoppedError",
    "Translation",
    "Translator",
]
