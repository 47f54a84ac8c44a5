"""Builds the runtime's Tokenizer from a checkpoint."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from edgemt.tokenizer import Conventions, Tokenizer
from edgemt_export.causal.tokenizer import read_causal_tokenizer
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.routes import Pair, read_routes, scripted_codes
from edgemt_export.checkpoints.vocabulary import Vocabulary, read_vocabulary
from edgemt_export.errors import ExportError, naming_what_lacks
from edgemt_export.indic.writings import writing_of

# T5 has no limit of its own. No family was trained on longer sentences.
_MAX_TOKENS = 512


def read_tokenizer(checkpoint: Checkpoint, pair: Pair) -> Tokenizer:
    with naming_what_lacks(checkpoint.origin):
        if checkpoint.family.is_causal:
            return read_causal_tokenizer(checkpoint, pair)
        return _read(checkpoint, pair)


def _read(checkpoint: Checkpoint, pair: Pair) -> Tokenizer:
    vocabulary = read_vocabulary(checkpoint.tokenizer_folder, checkpoint.family.name)
    source_rows, target_rows = map(checkpoint.vocabulary_size, ("encoder", "decoder"))
    conventions = _conventions(checkpoint, vocabulary)
    plain = build_tokenizer(vocabulary.source_model, vocabulary.source_ids, b"", conventions)
    routes = read_routes(checkpoint, vocabulary, plain.encode, pair)

    marks = [at for route in routes for at in (*route.sources.values(), *route.targets.values())]
    used = [vocabulary.source_ids.get(piece.piece, 0) for piece in vocabulary.source_model.pieces]
    highest = max(*used, *(row for at in marks for row in at.before + at.after + at.forced), 0)
    if highest >= source_rows:
        raise ExportError(
            f"The tokenizer of {checkpoint.origin} gives ids up to {highest}, but the model has "
            f"{source_rows} embeddings. Save the tokenizer that the model was trained with."
        )
    codes = {row for at in marks for row in at.forced}
    spellings = _spellings(vocabulary, target_rows, codes)
    conventions = replace(conventions, routes=routes)
    if checkpoint.family.name == "IndicTrans":
        codes_used = {code for route in routes for code in (*route.sources, *route.targets)}
        tokens = scripted_codes(vocabulary.source_ids)
        writings = {code: writing_of(tokens[code]) for code in sorted(codes_used)}
        conventions = replace(conventions, writings=writings)
    return build_tokenizer(vocabulary.source_model, vocabulary.source_ids, spellings, conventions)


def build_tokenizer(
    model: Any, ids: Mapping[str, int], spellings: bytes, conventions: Conventions
) -> Tokenizer:
    rows = [ids.get(piece.piece, conventions.source_unknown) for piece in model.pieces]
    return Tokenizer(model.SerializeToString(), np.array(rows, np.int32), spellings, conventions)


def _conventions(checkpoint: Checkpoint, vocabulary: Vocabulary) -> Conventions:
    source, target = vocabulary.source_ids, vocabulary.target_ids
    start, end = checkpoint.setting("decoder_start_token_id"), checkpoint.setting("eos_token_id")
    end = target["</s>"] if end is None else end[0] if isinstance(end, list) else end
    if start is None:  # What each family was trained with.
        start = end if checkpoint.family.name in ("m2m_100", "mbart") else target["<pad>"]
    banned = [ids[0] for ids in checkpoint.setting("bad_words_ids") or () if len(ids) == 1]
    positions = checkpoint.config.get("max_position_embeddings", _MAX_TOKENS)
    pieces = {piece.piece for piece in vocabulary.source_model.pieces}
    letters = set("".join(pieces))
    return Conventions(
        routes=[],
        source_end=source["</s>"],
        source_unknown=source["<unk>"],
        start=start,
        end=end,
        unknown=target["<unk>"],
        banned=banned,
        max_source_tokens=positions,
        max_target_tokens=min(positions, _MAX_TOKENS),
        foreign={piece: row for piece, row in source.items() if letters.isdisjoint(piece)},
        tidies=vocabulary.config.get(
            "clean_up_tokenization_spaces", checkpoint.family.positions == "relative"
        ),
    )


def _spellings(vocabulary: Vocabulary, rows: int, codes: set[int]) -> bytes:
    spellings = [b""] * rows
    for piece, row in vocabulary.target_ids.items():
        if row < rows and row not in codes and piece not in vocabulary.controls:
            byte = re.fullmatch(r"<0x([0-9A-F]{2})>", piece)
            spelt = bytes.fromhex(byte[1]) if byte else piece.replace("▁", " ").encode()
            spellings[row] = spelt.replace(b"\0", b"")
    return b"\0".join(spellings) + b"\0"
