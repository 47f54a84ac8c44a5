"""Hooks in transformers' search: they ban tokens, draw samples, and note log-probabilities.

`output_scores` would keep every step's whole logits, and so distort peak memory.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import transformers

from edgemt.engines.base import Request, Search


class PathRecorder(transformers.LogitsProcessor):
    """For one path a sentence. What it notes stays on the device until the search is over."""

    def __init__(self, search: Search, requests: Sequence[Request]) -> None:
        self._search = search
        self._steps: list[torch.Tensor] = []
        if search.sampling:
            keys = [request.key for request in requests]
            self._draws = search.sampling.draws(keys, requests[0].max_tokens)

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        scores = _allowed(scores, self._search)
        if sampling := self._search.sampling:
            # The greedy search is left only the drawn token, so that all engines draw alike.
            top, tokens = scores.topk(min(sampling.top_k, scores.shape[1]))
            ranks = sampling.ranks(top.cpu().numpy(), self._draws[:, len(self._steps)])
            drawn = tokens.gather(1, torch.from_numpy(ranks).to(tokens.device)[:, None])
            scores = torch.full_like(scores, -torch.inf).scatter_(1, drawn, scores.gather(1, drawn))
        self._steps.append(scores.amax(1))
        return scores

    def log_prob(self, sentence: int, ids: Sequence[int]) -> float:
        return sum(self._by_sentence[sentence][: len(ids)])

    @cached_property
    def _by_sentence(self) -> list[list[float]]:
        return torch.stack(self._steps, 1).tolist()


class BeamRecorder(transformers.LogitsProcessor):
    """Notes the likeliest tokens after each prefix that the search looks at."""

    def __init__(self, search: Search, forced: int) -> None:
        self._search, self._forced = search, forced
        self._seen: dict[tuple[int, ...], dict[int, float]] = {}

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        scores, beam = _allowed(scores, self._search), self._search.beam
        values, tokens = (part.tolist() for part in scores.topk(2 * beam))
        for row, prefix in enumerate(input_ids[:, self._forced :].tolist()):
            self._seen[row // beam, *prefix] = dict(zip(tokens[row], values[row], strict=True))
        return scores

    def log_prob(self, sentence: int, ids: Sequence[int]) -> float:
        return sum(self._seen[sentence, *ids[:place]][token] for place, token in enumerate(ids))


def _allowed(scores: torch.Tensor, search: Search) -> torch.Tensor:
    search.poll()
    log_probs = scores.float().log_softmax(-1)
    log_probs[:, list(search.banned)] = -torch.inf
    return log_probs
