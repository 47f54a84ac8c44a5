"""The output layer: from decoder states to the likeliest next tokens."""

import platform
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgemt.engines.base import Floats, Ids
from edgemt.engines.onnx.layout import OUTPUT, SCREEN, Layout
from edgemt.engines.onnx.session import Session
from edgemt.engines.onnx.table import Table

# With few rows the time goes into reading weights, and the 4-bit screen has half as many bytes.
_MAX_SCREENED_ROWS = 3
_MAX_LOGITS = 1 << 22


class OutputLayer:
    """Loads each of its two graphs on first use, since many programs need only one."""

    def __init__(self, folder: Path, layout: Layout, table: Table) -> None:
        self._folder = folder
        self._table = table
        self._max_rows = max(16, _MAX_LOGITS // layout.output.rows)
        self._screens = layout.has_screen and _has_fast_4bit_kernel()
        self._sessions: dict[str, Session] = {}
        self._loading = threading.Lock()

    def log_probs(self, states: Floats) -> Floats:
        """The whole next-token distribution, [len(states), vocabulary]."""
        return self._session(OUTPUT).run({"states": states})["log_probs"]

    def best(self, states: Floats, count: int, banned: Sequence[int]) -> tuple[Ids, Floats]:
        """The `count` likeliest tokens and their log-probabilities, [len(states), count]."""
        if self._screens and count == 1 and len(states) <= _MAX_SCREENED_ROWS:
            return self._screen(states, banned)
        ids = np.empty((len(states), count), np.int64)
        scores = np.empty((len(states), count), np.float32)
        for first in range(0, len(states), self._max_rows):
            part = slice(first, first + self._max_rows)
            log_probs = self.log_probs(states[part])
            rows = np.arange(len(log_probs))
            log_probs[:, banned] = -np.inf
            for rank in range(count):  # A few vectorized argmax passes beat one partition.
                ids[part, rank] = top = log_probs.argmax(axis=1)
                scores[part, rank] = log_probs[rows, top]
                log_probs[rows, top] = -np.inf
        return ids, scores

    def _screen(self, states: Floats, banned: Sequence[int]) -> tuple[Ids, Floats]:
        """Estimates every logit from 4-bit weights, then redoes the close ones in int8.

        The second pass is the full graph's arithmetic, so both choose the same token.
        """
        screened = self._session(SCREEN).run({"states": states})
        ids = np.empty((len(states), 1), np.int64)
        scores = np.empty((len(states), 1), np.float32)
        table = self._table
        assert table.scales is not None
        for row, probs in enumerate(screened["probs"]):
            probs[banned] = -1
            top = probs.argmax()
            close = np.flatnonzero(probs >= probs[top] * screened["closeness"][row])
            products = np.einsum(
                "vd,d->v", table.stored_rows(close), screened["rounded"][row], dtype=np.int32
            )
            logits = products.astype(np.float32) * table.scales[close] * screened["step"][row]
            if table.biases is not None:
                logits += table.biases[close]
            winner = logits.argmax()
            ids[row] = close[winner]
            # The close tokens share among them the probability that the screen gave them.
            share = np.exp(logits - logits[winner]).sum()
            scores[row] = np.log(max(probs[close].sum(), 1e-30) / share)
        return ids, scores

    def _session(self, graph: str) -> Session:
        with self._loading:
            if graph not in self._sessions:
                self._sessions[graph] = Session(self._folder / graph)
            return self._sessions[graph]


def _has_fast_4bit_kernel() -> bool:
    """On ARM, onnxruntime multiplies 4-bit weights as integers only with the dot product."""
    if platform.machine().lower() not in ("aarch64", "arm64"):
        return True
    simd = np.show_config(mode="dicts")["SIMD Extensions"]
    return "ASIMDDP" in [*simd["baseline"], *simd.get("found", ())]
