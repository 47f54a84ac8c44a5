"""What every engine takes and gives, and the batching and threading that they share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.batching import plan_batches
from edgemt.engines.cores import Cores, spread
from edgemt.errors import InputError
from edgemt.lifetime import calls
from edgemt.sampling import Sampling
from edgemt.stop import Stop
from edgemt.tokenizer import Conventions

Floats = NDArray[np.float32]
Ids = NDArray[np.int64]


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    # Empty for a decoder-only model, whose whole prompt is the prefix.
    source: Sequence[int]
    # Forced at the start of the output. The hypothesis and the limit leave it out.
    prefix: Sequence[int] = ()
    max_tokens: int

    @property
    def key(self) -> Sequence[int]:
        """What seeds its sample, so that the rest of its batch does not matter."""
        return *self.source, *self.prefix


@dataclass(frozen=True, slots=True, kw_only=True)
class Search:
    beam: int = 1
    banned: Sequence[int] = ()
    # For a decoder-only model: further ids that end an output, and stay in it.
    ends: Sequence[int] = ()
    align: bool = False
    # A rare request, such as a retry: not worth loading more weights to speed it up.
    is_occasional: bool = False
    adapter: str | None = None
    sampling: Sampling | None = None
    stop: Stop | None = None

    def poll(self) -> None:
        """Raises if the work is no longer wanted. Engines call it at every decoding step."""
        calls.poll()
        if self.stop:
            self.stop.check()


GREEDY = Search()


@dataclass(frozen=True, slots=True, kw_only=True)
class Hypothesis:
    """`ids` has no end token, but `log_prob` counts it where the model gave one."""

    ids: Sequence[int]
    log_prob: float
    ended_by: Literal["end_token", "stop_token", "limit"]
    # Attention of each output token over the source or prompt, [len(ids), its length].
    alignment: Floats | None = None

    @property
    def tokens(self) -> int:
        """How many tokens `log_prob` counts."""
        return len(self.ids) + (self.ended_by == "end_token")


@dataclass(frozen=True, slots=True)
class Forced:
    """A source or prompt with a given output, which includes its prefix and its end token."""

    source: Sequence[int]
    target: Sequence[int]


class Engine(ABC):
    """Safe to share between threads: at most `workers` batches run at a time, whoever asks."""

    batch_tokens = 2048
    can_adapt = False
    can_sample = False

    def __init__(self, conventions: Conventions, workers: int) -> None:
        self.conventions = conventions
        self._cores = Cores(workers)

    def generate(self, requests: Sequence[Request], search: Search = GREEDY) -> list[Hypothesis]:
        """The best output for each request, in the order given."""
        self._refuse_unsupported(search)
        batches = plan_batches(
            [len(request.source or request.prefix) for request in requests],
            kinds=[self.kind(request) for request in requests],
            max_tokens=self.batch_tokens // search.beam,
            workers=max(1, self._cores.idle),
        )
        found: dict[int, Hypothesis] = {}

        def run(batch: Sequence[int]) -> None:
            with self._cores.one(search.poll):
                hypotheses = self.generate_batch([requests[index] for index in batch], search)
            found.update(zip(batch, hypotheses, strict=True))

        spread(run, batches, self._cores.count)
        return [found[index] for index in range(len(requests))]

    def score(self, pairs: Sequence[Forced]) -> list[Floats]:
        """The log-probability of each target token."""
        with self._cores.one(calls.poll):
            return [self.score_pair(pair) for pair in pairs]

    def embed(self, sequences: Sequence[Sequence[int]]) -> Floats:
        """The mean of each sequence's input embeddings, [sequences, width]. Zeros for no ids.

        Compare only those of one engine: an int8 bundle may hold its table centred and rescaled.
        """
        flat = np.fromiter(chain([0], *sequences), np.int64)
        tokens, places = np.unique(flat, return_inverse=True)
        rows = self.embedding_rows(tokens)
        means = np.empty((len(sequences), rows.shape[1]), np.float32)
        lengths = np.array([len(ids) for ids in sequences], np.int64)
        starts = 1 + np.cumsum(lengths) - lengths
        for length in np.unique(lengths).tolist():  # Equal lengths are summed a token at a time.
            equal = np.flatnonzero(lengths == length)
            total = np.zeros((len(equal), rows.shape[1]), np.float32)
            for offset in range(length):
                total += rows[places[starts[equal] + offset]]
            means[equal] = total / max(length, 1)
        return means

    def embedding_rows(self, ids: Ids) -> Floats:
        raise InputError("Only the engine of a decoder-only model gives embeddings.")

    def kind(self, request: Request) -> tuple[int, ...]:
        """What the requests of one batch must have in common."""
        return len(request.prefix), -request.max_tokens

    @abstractmethod
    def generate_batch(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        """Decodes requests together. They are of one kind, and sorted by length."""

    @abstractmethod
    def score_pair(self, pair: Forced) -> Floats: ...

    def hypothesis(
        self,
        ids: Sequence[int],
        log_prob: float,
        alignment: Floats | None = None,
        ends: Sequence[int] = (),
    ) -> Hypothesis:
        """Wraps generated ids, which may or may not close with the end token."""
        ended = bool(ids) and ids[-1] == self.conventions.end
        stopped = bool(ids) and ids[-1] in ends
        length = len(ids) - ended
        return Hypothesis(
            ids=ids[:length],
            log_prob=log_prob,
            ended_by="end_token" if ended else "stop_token" if stopped else "limit",
            alignment=None if alignment is None else alignment[:length],
        )

    def _refuse_unsupported(self, search: Search) -> None:
        if search.adapter and not self.can_adapt:
            raise InputError(
                f"This engine cannot apply the adapter {search.adapter!r}. Use the onnx engine, "
                f"export the adapter merged into its base, or ask for the adapter 'base'."
            )
        if search.sampling and not self.can_sample:
            raise InputError("This engine cannot sample repeatably. Use the onnx engine.")
