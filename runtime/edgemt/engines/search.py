"""Greedy search, beam search and sampling, over any model that can be stepped."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.base import GREEDY, Floats, Ids, Request, Search
from edgemt.sampling import Sampling

Poll = Callable[[], None]
# The token that ends a path, or all those that do.
End = int | Ids


class Stepper(Protocol):
    """Sentences being decoded side by side, each with one or more beams."""

    def best(self, count: int) -> tuple[Ids, Floats]:
        """The likeliest next tokens and their log-probabilities, [sentences, beams, count]."""

    def advance(self, tokens: Ids, parents: Ids | None = None) -> None:
        """Continues the beams `parents` with `tokens`, both [sentences, beams]."""

    def keep(self, rows: Ids) -> None:
        """Drops every sentence but `rows`, which move into this order."""


@dataclass(frozen=True, slots=True)
class Path:
    """An output, with its end token if it has one, and the beam that gave each token."""

    ids: list[int]
    beams: list[int]
    log_prob: float


def find_paths(model: Stepper, requests: Sequence[Request], end: int, search: Search) -> list[Path]:
    limits = [request.max_tokens for request in requests]
    ends = np.array([end, *search.ends]) if search.ends else end
    if search.sampling:
        keys = [request.key for request in requests]
        return sample(model, limits, ends, search.sampling, keys, search.poll)
    if search.beam > 1:
        return beam(model, limits, ends, search.beam, search.poll)
    return greedy(model, limits, ends, search.poll)


def greedy(model: Stepper, limits: Sequence[int], end: End, poll: Poll = GREEDY.poll) -> list[Path]:
    limit = np.asarray(limits)
    ids = np.zeros((len(limit), limit.max()), np.int64)
    log_probs = np.zeros(len(limit))
    lengths = np.zeros(len(limit), np.int64)
    live = np.arange(len(limit))
    for step in range(limit.max()):
        poll()
        best, scores = model.best(1)
        tokens = best[:, 0, 0]
        ids[live, step] = tokens
        log_probs[live] += scores[:, 0, 0]
        done = _is_end(tokens, end) | (limit == step + 1)
        if done.any():
            lengths[live[done]] = step + 1
            if done.all():
                break
            rows = _fill_gaps(done)
            model.keep(rows)
            live, limit, tokens = live[rows], limit[rows], tokens[rows]
        model.advance(tokens[:, None])
    return [
        Path(row[:length].tolist(), [0] * length, log_prob)
        for row, length, log_prob in zip(ids, lengths.tolist(), log_probs.tolist(), strict=True)
    ]


def sample(
    model: Stepper,
    limits: Sequence[int],
    end: End,
    sampling: Sampling,
    keys: Sequence[Sequence[int]],
    poll: Poll = GREEDY.poll,
) -> list[Path]:
    """A random path for each sentence, which its key and the seed decide."""
    return greedy(_Sampler(model, sampling, sampling.draws(keys, max(limits))), limits, end, poll)


@dataclass(slots=True)
class _Sampler:
    """Passes a drawn token off as the best one."""

    model: Stepper
    sampling: Sampling
    draws: NDArray[np.float64]

    def best(self, count: int) -> tuple[Ids, Floats]:
        ids, log_probs = self.model.best(self.sampling.top_k)
        ranks = self.sampling.ranks(log_probs[:, 0], self.draws[:, 0])[:, None, None]
        return np.take_along_axis(ids, ranks, 2), np.take_along_axis(log_probs, ranks, 2)

    def advance(self, tokens: Ids, parents: Ids | None = None) -> None:
        self.model.advance(tokens)
        self.draws = self.draws[:, 1:]

    def keep(self, rows: Ids) -> None:
        self.model.keep(rows)
        self.draws = self.draws[rows]


def beam(
    model: Stepper, limits: Sequence[int], end: End, width: int, poll: Poll = GREEDY.poll
) -> list[Path]:
    """The best path by log-probability per token.

    A sentence is done once `width` paths have ended and none that goes on looks better. Without
    the second rule, a few hopeless early endings could cut a good translation short.
    """
    limit = np.asarray(limits)
    live = np.arange(len(limit))
    ended: list[list[Path]] = [[] for _ in limits]
    scores = np.zeros((len(limit), 1), np.float32)
    history = np.zeros((len(limit), 1, 0, 2), np.int64)  # [sentences, beams, steps, id and beam]
    for step in range(limit.max()):
        poll()
        count = width + 1  # One of a beam's candidates may be the end token.
        best, log_probs = model.best(count)
        rows = np.arange(len(live))[:, None]
        totals = (scores[:, :, None] + log_probs).reshape(len(live), -1)
        order = np.argsort(-totals, axis=1, kind="stable")[:, : 2 * width]
        totals, parents = totals[rows, order], order // count
        tokens = best.reshape(len(live), -1)[rows, order]
        latest = np.stack([tokens, parents], axis=-1)[:, :, None]
        history = np.concatenate([history[rows, parents], latest], axis=2)

        ends = _is_end(tokens, end) | (limit == step + 1)[:, None]
        for row, rank in np.argwhere(ends[:, :width]).tolist():
            ids, beams = history[row, rank].T.tolist()
            ended[live[row]].append(Path(ids, beams, float(totals[row, rank])))
        totals[ends] = -np.inf
        hopes = (totals.max(axis=1) / (step + 1)).tolist()
        done = np.array(
            [
                len(paths) >= width and max(map(_per_token, paths)) >= hope
                for paths, hope in zip(map(ended.__getitem__, live), hopes, strict=True)
            ]
        )
        if done.all():
            break
        rows = _fill_gaps(done)[:, None]
        if done.any():
            model.keep(rows[:, 0])
            live, limit = live[rows[:, 0]], limit[rows[:, 0]]
        going = np.argsort(-totals[rows[:, 0]], axis=1, kind="stable")[:, :width]
        scores, history = totals[rows, going], history[rows, going]
        model.advance(tokens[rows, going], parents[rows, going])
    return [max(paths, key=_per_token) for paths in ended]


def _is_end(tokens: Ids, end: End) -> NDArray[np.bool_]:
    return np.isin(tokens, end) if isinstance(end, np.ndarray) else np.equal(tokens, end)


def _per_token(path: Path) -> float:
    return path.log_prob / len(path.ids)


def _fill_gaps(done: NDArray[np.bool_]) -> Ids:
    """The rows that go on. The last ones take the places of finished ones, which copies least."""
    going = np.flatnonzero(~done)
    rows = np.arange(len(going))
    rows[done[: len(going)]] = going[going >= len(going)]
    return rows
