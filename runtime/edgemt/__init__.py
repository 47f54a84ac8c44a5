"""Offline machine translation: bundles and text in, translations out."""

from edgemt.errors import BundleError, EdgemtError, InputError, LanguageError
from edgemt.translation import Translation
from edgemt.translator import Translator

__all__ = [
    "BundleError",
    "EdgemtError",
    "InputError",
    "LanguageError",
    "Translation",
    "Translator",
]
