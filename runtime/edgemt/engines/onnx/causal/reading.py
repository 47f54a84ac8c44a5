"""Reads prompts into a cache.

A token's slot is its position, and no row's sums depend on its neighbours. So a token gets the
same bits wherever the run that reads it begins, and reusing a prefix changes no output.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from edgemt.engines.base import Floats, Ids, Search
from edgemt.engines.onnx.cache import as_mask
from edgemt.engines.onnx.causal.prefixes import Prefixes
from edgemt.engines.onnx.causal.step import Step
from edgemt.engines.onnx.layout import LANES, round_up
from edgemt.engines.onnx.network import Network

# Making more room copies the whole cache, but attention reads every slot, used or not.
STEPS_AHEAD = 48
# Enough rows for the matrix kernels, few enough for the attention scores to stay in the cache.
_TOKENS_AT_ONCE = 128

# The states of a run's tokens and, if the search asks for it, their attention: [1, tokens, ...].
Run = tuple[Floats, Floats | None]


def empty_cache(network: Network, sentences: int, slots: int) -> Floats:
    """[keys and values of each layer, sentences, heads, slots, head width]"""
    layout = network.layout
    shape = sentences, layout.decoder_heads, round_up(slots, LANES), layout.decoder_head_width
    return np.zeros((2 * layout.decoder_layers, *shape), np.float32)


def causal_mask(positions: Ids, slots: int) -> Floats:
    """Each token sees itself and those before it."""
    return as_mask(np.arange(slots) > positions[..., None])


def read_prompt(
    network: Network, search: Search, prefixes: Prefixes, prompt: Ids, cached: Floats
) -> Run:
    """Fills one sentence's cache, and gives the run of its last token."""
    # That token is read in any case, since its state chooses the first of the output.
    known = prefixes.recall(search.adapter, prompt[:-1], cached[:, 0])
    *_, (states, attention) = read(network, search, list(cached), prompt, known, last_only=True)
    prefixes.remember(search.adapter, prompt, cached[:, 0])
    return states, None if attention is None else attention[:, -1:]


def read(
    network: Network,
    search: Search,
    arrays: Sequence[Floats],
    ids: Ids,
    known: int = 0,
    last_only: bool = False,
) -> Iterator[Run]:
    """The runs over one sentence's `ids`, past the `known` ones."""
    runs = -(-(len(ids) - known) // _TOKENS_AT_ONCE)
    for positions in np.array_split(np.arange(known, len(ids)), runs):
        search.poll()
        mask = causal_mask(positions[None], arrays[0].shape[2])
        step = Step(network, search, arrays, positions[:1], mask, last_only)
        yield step.run(ids[None, positions], positions), step.attention
