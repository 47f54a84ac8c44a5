"""The output layer: from decoder states to the likeliest next tokens."""

import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgemt.engines.base import Floats, Ids, Search
from edgemt.engines.onnx.columns import Columns, Shortlisted
from edgemt.engines.onnx.layout import OUTPUT, SCREEN, SHORTLIST, SIGNED_STEP, Layout
from edgemt.engines.onnx.session import Session
from edgemt.engines.onnx.table import Table

# With few rows the time goes into reading weights, and the 2-bit screen has a quarter of the bytes.
_MAX_SCREENED_ROWS = 4
_MAX_OCCASIONAL_ROWS = 32
# Tokens within this many standard errors of the screen's best are looked at again.
_MARGIN = 4.5
_MAX_LOGITS = 1 << 21

# Takes states, [sentences, beams, width]. Gives ids and log-probabilities, [rows, count].
Chooser = Callable[[Floats, int, Columns], tuple[Ids, Floats]]


class OutputLayer:
    """Loads each of its graphs on first use, since many programs need only one."""

    def __init__(self, folder: Path, layout: Layout, table: Table) -> None:
        self._folder = folder
        self._table = table
        self._max_rows = max(64, _MAX_LOGITS // layout.output.rows)
        self._screens = layout.has_screen and _has_2_bit_kernel()
        self._listed: Ids | None = None
        if layout.has_shortlist:
            self._listed = np.fromfile(folder / SHORTLIST, "<i4")
        self._sessions: dict[str, Session] = {}
        self._loading = threading.Lock()

    def log_probs(self, states: Floats) -> Floats:
        """The whole next-token distribution, [len(states), vocabulary]."""
        return self._session(OUTPUT).run({"states": states})["log_probs"]

    def columns(self, sources: Sequence[Sequence[int]], search: Search) -> Columns:
        """A second attempt, or an adapter, may need a token that the shortlist lacks."""
        if self._listed is None or search.is_occasional or search.adapter:
            return Columns(search.banned)
        return Shortlisted(self._listed, self._table, sources, search.banned)

    def chooser(self, sentences: int, search: Search) -> Chooser:
        """Finds the `count` likeliest tokens that are not banned, with their log-probabilities.

        Both ways choose the same tokens, but the screen only estimates the softmax's sum. That
        would sway a beam search, so only an occasional one uses it. A sample never does, as it
        must be the same in any batch.
        """
        if search.sampling:
            suits = False
        elif search.is_occasional:
            suits = sentences * search.beam <= _MAX_OCCASIONAL_ROWS
        else:
            suits = search.beam == 1 and sentences <= _MAX_SCREENED_ROWS
        return self._screen if self._screens and suits else self._compute

    def _compute(self, states: Floats, count: int, columns: Columns) -> tuple[Ids, Floats]:
        beams, states = states.shape[1], states.reshape(-1, states.shape[2])
        session = self._session(columns.graph(OUTPUT))
        best = np.empty((len(states), count), np.int64)
        scores = np.empty((len(states), count), np.float32)
        at_once = len(states) if columns.inputs else self._max_rows
        for first in range(0, len(states), at_once):
            part = slice(first, first + at_once)
            log_probs = session.run({"states": states[part], **columns.inputs})["log_probs"]
            rows = np.arange(len(log_probs))
            log_probs[:, columns.banned] = -np.inf
            for rank in range(count):  # A few vectorized argmax passes beat one partition.
                best[part, rank] = top = log_probs.argmax(axis=1)
                scores[part, rank] = log_probs[rows, top]
                log_probs[rows, top] = -np.inf
        return columns.tokens(np.arange(len(states))[:, None], beams, best), scores

    def _screen(self, states: Floats, count: int, columns: Columns) -> tuple[Ids, Floats]:
        """Estimates every logit from 2-bit weights, then redoes the close ones in int8."""
        beams, states = states.shape[1], states.reshape(-1, states.shape[2])
        screened = self._session(columns.graph(SCREEN)).run({"states": states, **columns.inputs})
        ids = np.empty((len(states), count), np.int64)
        scores = np.empty((len(states), count), np.float32)
        for row, probs in enumerate(screened["probs"]):
            for column in columns.banned:
                probs[column] = -1
            top = probs.argmax()
            best = probs.item(top)
            last = best if count == 1 else np.partition(probs, -count).item(-count)
            error = screened["error"].item(row)
            floor = last * math.exp(-_MARGIN * error)
            if count == 1 and 1 - best < floor:  # No other token can be close.
                ids[row], scores[row] = columns.tokens(row, beams, top), math.log(best)
                continue
            close = (probs >= floor).nonzero()[0]
            tokens = columns.tokens(row, beams, close)
            logits = self._logits(tokens, screened["rounded"][row], screened["largest"][row])
            order = (-logits).argsort(kind="stable")[:count]
            peak = logits.item(order[0])
            logits -= peak
            # The other tokens count as the screen saw them.
            rest = max(1 - probs[close].sum().item(), 0) / max(best, 1e-30)
            rest *= math.exp(min(screened["logits"].item(row, top) - peak, 50))
            ids[row] = tokens[order]
            scores[row] = logits[order] - math.log(np.exp(logits).sum().item() + rest)
        return ids, scores

    def _logits(self, tokens: Ids, rounded: NDArray[np.int32], largest: Floats) -> Floats:
        """The full graph's arithmetic, step for step, so that both choose the same token."""
        table = self._table
        assert table.scales is not None
        sums = (table.stored_rows(tokens) @ rounded).astype(np.float32)
        logits: Floats = sums * (table.scales[tokens] * SIGNED_STEP) * largest
        return logits if table.biases is None else logits + table.biases[tokens]

    def _session(self, graph: str) -> Session:
        with self._loading:
            if graph not in self._sessions:
                self._sessions[graph] = Session(self._folder / graph)
            return self._sessions[graph]


def _has_2_bit_kernel() -> bool:
    """Without AVX2 or ARM's dot product, onnxruntime would unpack to float32 on every call."""
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    features = {*simd.get("baseline", ()), *simd.get("found", ())}
    return not features.isdisjoint({"AVX2", "X86_V3", "ASIMDDP"})
