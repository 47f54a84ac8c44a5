"""The reference for a decoder-only model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgemt.causal_tokenizer import CausalTokenizer
from edgemt.engines.base import Floats, Search
from edgemt_export.causal.smoothing import smooth
from edgemt_export.model import Model
from edgemt_export.reference import Reference

_ALIGNMENT_HEADS = 4


class CausalReference(Reference):
    def smoothed_model(self) -> Model:
        return smooth(self.model, lambda name: np.concatenate(self._seen[f"input:{name}"]))

    def tuned_model(self) -> Model:
        layers = range(self.model.stacks["decoder"].layers)
        scores = np.array([self._copying(self._seen[f"attention:{layer}"]) for layer in layers])
        best = np.argsort(-scores, axis=None, kind="stable")[:_ALIGNMENT_HEADS].tolist()
        heads = [divmod(index, scores.shape[1]) for index in best]
        return replace(self.model, alignment_heads=heads)

    def _search(self) -> Search:
        assert isinstance(self._tokenizer, CausalTokenizer)
        return Search(ends=self._tokenizer.line_ends)

    def _copying(self, runs: Sequence[Floats]) -> Floats:
        """How much each head of a layer attends to a token of the source while it is copied."""
        tokens = (seen for run in runs for seen in run[0].swapaxes(0, 1))  # Each [heads, slots].
        total = np.zeros(runs[0].shape[1], np.float32)
        for sentence in self.sentences:
            source = sentence.source_ids
            following = [*source, *sentence.target_ids][1:]
            for place, (token, seen) in enumerate(zip(following, tokens, strict=False), start=1):
                if place >= len(source) and source.count(token) == 1:
                    total += seen[:, source.index(token)]
        return total
