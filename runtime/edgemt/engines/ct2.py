"""The CTranslate2 engine. Its vocabulary spells each id as a number."""

import ctypes
import os
import weakref
from collections.abc import Sequence
from pathlib import Path

import ctranslate2
import numpy as np

from edgemt.engines.base import Engine, Floats, Forced, Hypothesis, Request, Search
from edgemt.errors import EdgemtError, StoppedError
from edgemt.lifetime import FORK_REMEDY
from edgemt.tokenizer import Conventions


class Ct2Engine(Engine):
    def __init__(self, folder: Path, conventions: Conventions, threads: int) -> None:
        super().__init__(conventions, threads)
        # One thread inside each worker: OpenMP's pools deadlock at exit, and after a fork.
        self._own = ctranslate2.Translator(str(folder), inter_threads=threads, intra_threads=1)
        _engines.add(self)

    @property
    def _model(self) -> ctranslate2.Translator:
        if self._own is None:
            raise EdgemtError(
                f"The ct2 engine was loaded before a fork, which its threads do not survive. "
                f"Make the Translator in the child, or use the onnx engine. {FORK_REMEDY}"
            )
        return self._own

    def abandon(self) -> None:
        """Leaks the model, since its destructor would wait for threads that are gone."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._own))
        self._own = None

    def generate_batch(self, requests: Sequence[Request], search: Search) -> list[Hypothesis]:
        forced = len(requests[0].prefix)
        results = self._model.translate_batch(
            [_spelt(request.source) for request in requests],
            [_spelt(request.prefix) for request in requests] if forced else None,
            beam_size=search.beam,
            suppress_sequences=[_spelt([token]) for token in search.banned] or None,
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=forced + requests[0].max_tokens,
            return_end_token=True,
            return_scores=True,
            return_attention=search.align,
            # Only its greedy search calls back. A beam search stops after the batch.
            callback=(lambda _: _is_stopped(search)) if search.stop and search.beam == 1 else None,
        )
        search.poll()
        return [
            self.hypothesis(
                [int(token) for token in result.hypotheses[0][forced:]],
                result.scores[0] * len(result.hypotheses[0]),  # Its scores are per token.
                np.array(result.attention[0][forced:], np.float32) if search.align else None,
            )
            for result in results
        ]

    def score_pair(self, pair: Forced) -> Floats:
        # CTranslate2 adds an end token and scores it. A second one could pass the last position.
        target = pair.target[:-1] if pair.target[-1] == self.conventions.end else pair.target
        (result,) = self._model.score_batch(
            [_spelt(pair.source)], [_spelt(target)], max_input_length=0
        )
        return np.array(result.log_probs[: len(pair.target)], np.float32)


_engines: weakref.WeakSet[Ct2Engine] = weakref.WeakSet()


def _after_fork() -> None:
    for engine in _engines:
        engine.abandon()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _is_stopped(search: Search) -> bool:
    try:
        search.poll()
    except StoppedError:
        return True
    return False


def _spelt(ids: Sequence[int]) -> list[str]:
    return [str(token) for token in ids]
