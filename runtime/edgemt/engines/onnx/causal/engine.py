"""Joins a decoder-only network to the search."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgemt.engines.base import Floats, Forced, Hypothesis, Ids, Request, Search
from edgemt.engines.onnx.causal.continuing import Continuing
from edgemt.engines.onnx.causal.drafting import Drafting
from edgemt.engines.onnx.causal.prefixes import Prefixes
from edgemt.engines.onnx.causal.reading import empty_cache, read
from edgemt.engines.onnx.engine import OnnxEngine
from edgemt.engines.prompts import checked_prompt
from edgemt.engines.search import find_paths
from edgemt.tokenizer import Conventions

_BATCH_CACHE_BYTES = 128 << 20


class CausalEngine(OnnxEngine):
    def __init__(self, folder: Path, conventions: Conventions, threads: int) -> None:
        super().__init__(folder, conventions, threads)
        self.prefixes = Prefixes()
        slot = empty_cache(self.network, 1, 1)[:, :, :, 0]
        self.batch_tokens = min(_BATCH_CACHE_BYTES // slot.nbytes, 2 * self.batch_tokens)

    def kind(self, request: Request) -> tuple[int, ...]:
        return ()

    def generate_batch(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        prompts = [checked_prompt(it.key, it.max_tokens, self.conventions) for it in requests]
        model = (
            Drafting(self.network, self.prefixes, prompts[0], requests[0].max_tokens, search)
            if len(prompts) * search.beam == 1
            else Continuing(self.network, self.prefixes, prompts, search)
        )
        paths = find_paths(model, requests, self.conventions.end, search)
        return [
            self.hypothesis(
                path.ids,
                path.log_prob,
                model.alignment(row, path.beams)[:, : len(prompt)] if search.align else None,
                search.ends,
            )
            for row, (prompt, path) in enumerate(zip(prompts, paths, strict=True))
        ]

    def score_pair(self, pair: Forced, adapter: str | None = None) -> Floats:
        tokens = np.array(pair.target) % self.network.layout.output.rows
        log_probs: Floats = self.distributions(pair, adapter)[np.arange(len(tokens)), tokens]
        return log_probs

    def distributions(self, pair: Forced, adapter: str | None = None) -> Floats:
        prompt = checked_prompt(pair.source, len(pair.target), self.conventions)
        ids = np.append(prompt, pair.target)[:-1]
        arrays = list(empty_cache(self.network, 1, len(ids)))
        runs = read(self.network, Search(adapter=adapter), arrays, ids)
        states = np.concatenate([states[0] for states, _ in runs])
        return self.network.output.log_probs(states[len(prompt) - 1 :])

    def embedding_rows(self, ids: Ids) -> Floats:
        return self.network.target_embedding.embed(ids)
