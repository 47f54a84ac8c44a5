"""Offline machine translation: bundles and text in, translations out."""

from edgemt.errors import BundleError, EdgemtError, InputError, LanguageError, StoppedError
from edgemt.sampling import Sampling
from edgemt.stop import Stop
from edgemt.translation import Translation
from edgemt.translator import Translator

__all__ = [
    "BundleError",
    "EdgemtError",
    "InputError",
    "LanguageError",
    "Sampling",
    "Stop",
    "StoppedError",
    "Translation",
    "Translator",
]
