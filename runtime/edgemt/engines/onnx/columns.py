"""Which token each column of the logits stands for."""

from collections.abc import Sequence

import numpy as np

from edgemt.engines.base import Floats, Ids
from edgemt.engines.onnx.layout import LANES, SIGNED_STEP, round_up, shortlisted
from edgemt.engines.onnx.session import Arrays
from edgemt.engines.onnx.table import Table


class Columns:
    """The whole vocabulary, in its own order."""

    def __init__(self, banned: Sequence[int]) -> None:
        self.banned = list(banned)
        # What the graphs need beside the states.
        self.inputs: Arrays = {}

    def graph(self, name: str) -> str:
        return name

    def tokens(self, rows: int | Ids, beams: int, columns: Ids) -> Ids:
        """The ids for `columns` of the logits' `rows`."""
        return columns

    def keep(self, sentences: Ids) -> None:
        """Follows the search as it drops finished sentences."""


class Shortlisted(Columns):
    """The model's shortlist, then the other tokens of each sentence's source, for it to copy."""

    def __init__(
        self, listed: Ids, table: Table, sources: Sequence[Sequence[int]], banned: Sequence[int]
    ) -> None:
        assert table.scales is not None
        is_known = np.zeros(len(table.scales), np.bool_)
        is_known[list(banned)] = True
        super().__init__(is_known[listed].nonzero()[0].tolist())
        is_known[listed] = True
        own = [sorted({token for token in source if not is_known[token]}) for source in sources]
        slots = round_up(max(1, *map(len, own)), LANES)
        copies = np.array([[*tokens, *[0] * (slots - len(tokens))] for tokens in own])
        is_used = np.arange(slots) < np.array([[len(tokens)] for tokens in own])
        biases = np.float32(0) if table.biases is None else table.biases[copies]
        weights: Floats = table.stored_rows(copies.ravel()).astype(np.float32)
        self._ids = np.hstack([np.tile(listed, (len(own), 1)), copies])
        self._sentences = np.arange(len(own))
        self.inputs = {
            "copies": weights.reshape(*copies.shape, -1),
            "copy_scales": (table.scales[copies] * SIGNED_STEP)[:, None],
            "copy_biases": np.where(is_used, biases, np.float32(-np.inf))[:, None],
        }

    def graph(self, name: str) -> str:
        return shortlisted(name)

    def tokens(self, rows: int | Ids, beams: int, columns: Ids) -> Ids:
        ids: Ids = self._ids[self._sentences[rows // beams], columns]
        return ids

    def keep(self, sentences: Ids) -> None:
        self._sentences = self._sentences[sentences]
        self.inputs = {name: array[sentences] for name, array in self.inputs.items()}
