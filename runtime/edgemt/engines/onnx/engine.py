"""Joins the network to the search."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgemt.engines.base import Engine, Floats, Forced, Hypothesis, Request, Search
from edgemt.engines.onnx.decoding import Decoding
from edgemt.engines.onnx.network import Network
from edgemt.engines.search import find_paths
from edgemt.tokenizer import Conventions


class OnnxEngine(Engine):
    can_adapt = True
    can_sample = True

    def __init__(self, folder: Path, conventions: Conventions, threads: int) -> None:
        super().__init__(conventions, threads)
        self.network = Network(folder)

    def kind(self, request: Request) -> tuple[int, ...]:
        return (len(request.prefix),)

    def generate_batch(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        start, end = self.conventions.start, self.conventions.end
        forced = np.array([[start, *request.prefix] for request in requests])
        decoding = Decoding(self.network, [request.source for request in requests], forced, search)
        paths = find_paths(decoding, requests, end, search)
        return [
            self.hypothesis(
                path.ids,
                path.log_prob,
                decoding.alignment(row, path.beams)[:, : len(request.source)]
                if search.align
                else None,
            )
            for row, (request, path) in enumerate(zip(requests, paths, strict=True))
        ]

    def score_pair(self, pair: Forced, adapter: str | None = None) -> Floats:
        return self.distributions(pair, adapter)[np.arange(len(pair.target)), list(pair.target)]

    def distributions(self, pair: Forced, adapter: str | None = None) -> Floats:
        """Log-probabilities of every token at each place of the target, [target, vocabulary]."""
        forced = np.array([[self.conventions.start, *pair.target[:-1]]])
        decoding = Decoding(self.network, [pair.source], forced, Search(adapter=adapter))
        return self.network.output.log_probs(decoding.forced_states[0])
