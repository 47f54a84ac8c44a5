"""Adds tokens to a checkpoint's tokenizer files, for transformers and edgemt alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import transformers

from edgemt_export.checkpoints.locate import read_json
from edgemt_export.checkpoints.vocabulary import Vocabulary
from edgemt_trainer.folders import write_json
from edgemt_trainer.making.pieces import merges_of, with_pieces

CONFIG = "tokenizer_config.json"
_FAST = "tokenizer.json"
_FLAGS = dict.fromkeys(("lstrip", "rstrip", "normalized", "single_word"), False)


def code_token(language: str, form: str = "__{}__") -> str:
    return form.format(language.replace("-", "_"))


def configure(folder: Path, settings: Mapping[str, Any]) -> None:
    write_json(folder / CONFIG, read_json(folder / CONFIG) | dict(settings))


def add_tokens(
    folder: Path, vocabulary: Vocabulary, pieces: Mapping[str, float], codes: Sequence[str]
) -> dict[str, int]:
    """Returns the ids of the tokens that are new. No old id changes."""
    old = vocabulary.source_ids
    tokens = [token for token in (*codes, *pieces) if token not in old]
    ids = {token: row for row, token in enumerate(tokens, max(old.values()) + 1)}
    if (folder / "source.spm").is_file():
        write_json(folder / "vocab.json", {**old, **ids})
    elif (folder / "vocab.json").is_file():
        _add_to_m2m(folder, ids, codes)
    else:
        _add_to_fast(folder, ids, pieces)
    # MADLAD's codes are read as part of the text.
    whole = [code for code in codes if code in ids and code.startswith("<2")]
    for name in ("source.spm", "target.spm", "sentencepiece.bpe.model", "spiece.model"):
        if (folder / name).is_file():
            model = vocabulary.target_model if name == "target.spm" else vocabulary.source_model
            (folder / name).write_bytes(with_pieces(model, pieces, whole))
    return ids


def _add_to_m2m(folder: Path, ids: Mapping[str, int], codes: Sequence[str]) -> None:
    """Its language codes are counted from the end of vocab.json, which therefore cannot grow."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # Its own codes must be listed too, or they would be numbered after the new tokens.
    own = tokenizer.lang_token_to_id
    added = {row: token.__getstate__() for row, token in tokenizer.added_tokens_decoder.items()}
    for token, row in {**own, **ids}.items():
        added[row] = _FLAGS | {"content": token, "special": token in own or token in codes}
    settings: dict[str, Any] = {"added_tokens_decoder": dict(sorted(added.items()))}
    if not set(ids) <= set(codes):
        settings["split_special_tokens"] = True  # SentencePiece alone then cuts the text.
    configure(folder, settings)


def _add_to_fast(folder: Path, ids: Mapping[str, int], pieces: Mapping[str, float]) -> None:
    """Only tokenizer.json can put pieces after the language codes and sentinels."""
    config = read_json(folder / CONFIG)
    config.pop("tokenizer_file", None)  # Old checkpoints say here that they have none.
    write_json(folder / CONFIG, config)
    if not (folder / _FAST).is_file():
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        tokenizer.backend_tokenizer.save(str(folder / _FAST))
    fast = read_json(folder / _FAST)
    model, added = fast["model"], fast["added_tokens"]
    added += [
        _FLAGS | {"id": row, "content": token, "special": True}
        for token, row in ids.items()
        if token not in pieces
    ]
    # Added tokens are numbered from the end of the model's own, unless it holds them itself.
    rows = {token["content"]: token["id"] for token in added} | dict(ids)
    if isinstance(model["vocab"], dict):  # BPE. Old files do not name their type.
        model["vocab"] |= rows
        merges = [pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"]]
        model["merges"] = merges + [way for new in ids for way in merges_of(new, model["vocab"])]
    else:
        further = sorted((row, token) for token, row in rows.items() if row >= len(model["vocab"]))
        model["vocab"] += [[token, pieces.get(token, 0.0)] for _, token in further]
    write_json(folder / _FAST, fast)
