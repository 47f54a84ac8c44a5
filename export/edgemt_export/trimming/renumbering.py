"""Drops rows from a model and its tokenizer, and numbers the rest anew, in the same order."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from edgemt.engines.base import Floats
from edgemt.routes import Marks, Route
from edgemt.tokenizer import Conventions, Tokenizer
from edgemt_export.model import Matrix, Model, is_table
from edgemt_export.trimming.rows import Rows


def trim(model: Model, tokenizer: Tokenizer, rows: Rows) -> tuple[Model, Tokenizer]:
    """`model` is in float32. The logits of the tokens that stay are as they were."""
    return _trimmed_model(model, rows), _trimmed_tokenizer(tokenizer, rows)


def renumbered_marks(marks: Marks, rows: Rows) -> Marks:
    return replace(
        marks,
        before=_new_ids(marks.before, rows.source),
        after=_new_ids(marks.after, rows.source),
        forced=_new_ids(marks.forced, rows.target),
    )


def _trimmed_model(model: Model, rows: Rows) -> Model:
    shortened: dict[int, Floats] = {}  # Tied tables stay tied.
    matrices = dict(model.matrices)
    for name in filter(is_table, model.matrices):
        table, stays = matrices[name], rows.source if name == "encoder.embedding" else rows.target
        if id(table.weight) not in shortened:
            shortened[id(table.weight)] = table.weight[stays]
        bias = None if table.bias is None else table.bias[stays]
        matrices[name] = Matrix(weight=shortened[id(table.weight)], bias=bias)
    listed = (token for token in model.shortlist if rows.target[token])
    return replace(model, matrices=matrices, shortlist=_new_ids(listed, rows.target))


def _trimmed_tokenizer(tokenizer: Tokenizer, rows: Rows) -> Tokenizer:
    """Dropped pieces leave the SentencePiece model too, so it spells their words from others."""
    model, ids = ModelProto.FromString(tokenizer.source_model), tokenizer.source_ids
    is_control = [piece.type == piece.CONTROL for piece in model.pieces]
    ids = np.where(is_control, tokenizer.conventions.source_unknown, ids)
    stays = rows.source[ids]
    pieces = [piece for piece, kept in zip(model.pieces, stays, strict=True) if kept]
    trimmed = ModelProto(trainer_spec=model.trainer_spec, normalizer_spec=model.normalizer_spec)
    trimmed.pieces.extend(pieces)
    return Tokenizer(
        trimmed.SerializeToString(),
        np.array(_new_ids(ids[stays], rows.source), np.int32),
        b"\0".join(tokenizer.spell(np.flatnonzero(rows.target).tolist())) + b"\0",
        _renumbered_conventions(tokenizer.conventions, rows),
    )


def _renumbered_conventions(old: Conventions, rows: Rows) -> Conventions:
    def side(marks: Mapping[str, Marks]) -> dict[str, Marks]:
        return {code: renumbered_marks(at, rows) for code, at in marks.items()}

    source_end, source_unknown = _new_ids([old.source_end, old.source_unknown], rows.source)
    start, end, unknown = _new_ids([old.start, old.end, old.unknown], rows.target)
    foreign = {piece: row for piece, row in old.foreign.items() if rows.source[row]}
    return replace(
        old,
        routes=[Route(side(route.sources), side(route.targets)) for route in old.routes],
        source_end=source_end,
        source_unknown=source_unknown,
        start=start,
        end=end,
        unknown=unknown,
        banned=list(_new_ids(old.banned, rows.target)),
        foreign=dict(zip(foreign, _new_ids(foreign.values(), rows.source), strict=True)),
    )


def _new_ids(ids: Iterable[int], stays: NDArray[np.bool_]) -> tuple[int, ...]:
    old = np.fromiter(ids, np.intp)
    assert stays[old].all()
    return tuple((np.cumsum(stays)[old] - 1).tolist())
