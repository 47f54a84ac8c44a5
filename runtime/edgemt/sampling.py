"""Seeded top-k sampling. Every engine that samples takes its chances from here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edgemt.errors import InputError
from edgemt.limits import MAX_TOP_K


@dataclass(frozen=True, slots=True)
class Sampling:
    """Draws each token from the `top_k` likeliest. A higher `temperature` evens their chances."""

    seed: int
    temperature: float = 1.0
    top_k: int = 10

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int) or self.seed < 0:
            raise InputError(f"The seed must be a whole number of 0 or more, not {self.seed!r}.")
        if not 0 < self.temperature < math.inf:
            raise InputError(f"The temperature must be above 0, not {self.temperature}.")
        if not isinstance(self.top_k, int) or not 1 <= self.top_k <= MAX_TOP_K:
            raise InputError(f"top_k must be from 1 to {MAX_TOP_K}, not {self.top_k!r}.")

    def draws(self, keys: Sequence[Sequence[int]], steps: int) -> NDArray[np.float64]:
        """Numbers from 0 to 1, [keys, steps]. A row depends on the seed and its own key alone."""
        return np.array([np.random.default_rng([self.seed, *key]).random(steps) for key in keys])

    def ranks(
        self, log_probs: NDArray[np.float32], draws: NDArray[np.float64]
    ) -> NDArray[np.int64]:
        """The candidate that each row's draw falls on. `log_probs` has the likeliest first."""
        logits = (log_probs - log_probs[:, :1]).astype(np.float64) / self.temperature
        bounds = np.exp(logits).cumsum(axis=1)
        ranks: NDArray[np.int64] = (bounds < draws[:, None] * bounds[:, -1:]).sum(axis=1)
        return ranks
