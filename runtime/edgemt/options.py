"""What a caller may choose for one call."""

from typing import TypedDict

from edgemt.engines.base import Search
from edgemt.errors import InputError
from edgemt.limits import MAX_BEAM
from edgemt.prompting.document import Document
from edgemt.prompting.options import Prompting
from edgemt.sampling import Sampling
from edgemt.stop import Stop


class Options(TypedDict, total=False):
    """The keywords that every translating method takes."""

    # 1, the default, is greedy.
    beam: int
    # An adapter's name, or "base" for none. By default the Translator's, or the target language's.
    adapter: str | None
    sampling: Sampling | None
    stop: Stop | None
    # For a language model. What `prompting` leaves unset is the Translator's.
    prompting: Prompting | None
    # Without one, each text is a document of its own.
    document: Document | None


def as_search(options: Options, default_adapter: str | None) -> Search:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"Unknown option {min(unknown)!r}.")
    beam, sampling = options.get("beam", 1), options.get("sampling")
    if not 1 <= beam <= MAX_BEAM:
        raise InputError(f"The beam must be from 1 to {MAX_BEAM}, not {beam}.")
    if sampling and beam > 1:
        raise InputError("Sampling follows one path. Leave out the beam, or the sampling.")
    adapter = options.get("adapter") or default_adapter
    return Search(beam=beam, adapter=adapter, sampling=sampling, stop=options.get("stop"))
