"""Reads a checkpoint's tokenizer files: which piece has which id, and how text is cut."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

from edgemt_export.checkpoints.language_codes import M2M_CODES, MBART_CODES, NLLB_CODES
from edgemt_export.checkpoints.locate import read_json
from edgemt_export.errors import ExportError

_MODEL_FILES = ("source.spm", "sentencepiece.bpe.model", "spiece.model", "model.SRC")
_TARGET_MODEL_FILES = ("target.spm", "model.TGT")
# What a family's tokenizer cannot do without.
_NEEDED = {
    "marian": ("vocab.json",),
    "M2M100Tokenizer": ("vocab.json",),
    "IndicTrans": ("dict.SRC.json", "dict.TGT.json", "model.TGT"),
}
_FAIRSEQ_SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
_Piece = ModelProto.SentencePiece


@dataclass(frozen=True, slots=True, kw_only=True)
class Vocabulary:
    # SentencePiece models. Only Marian and IndicTrans2 have a second one.
    source_model: Any
    target_model: Any
    source_ids: Mapping[str, int]
    target_ids: Mapping[str, int]
    # Tokens that stand for no text.
    controls: frozenset[str]
    config: Mapping[str, Any]


def read_vocabulary(folder: Path, model_type: str) -> Vocabulary:
    config = read_json(folder / "tokenizer_config.json")
    fast = read_json(folder / "tokenizer.json")
    model_file = _first_file(folder, _MODEL_FILES)
    if model_file is None and not fast:
        raise ExportError(
            f"{folder} has no tokenizer: none of {', '.join(_MODEL_FILES)} or tokenizer.json. "
            f"Save the tokenizer beside the model, with save_pretrained."
        )
    for name in _NEEDED.get(model_type) or _NEEDED.get(str(config.get("tokenizer_class")), ()):
        if not (folder / name).is_file():
            raise ExportError(f"{folder} has no {name}. Copy it from the original checkpoint.")
    model = _parse(model_file) if model_file else _rebuild(fast, folder)
    added = _added_tokens(folder, config, fast)
    listed = _listed_ids(folder, "vocab.json", "dict.SRC.json")
    ids = listed or _fast_ids(fast) or _implied_ids(model, model_type)
    if model_type == "m2m_100" and (folder / "vocab.json").is_file():
        ids = _m2m_codes(len(ids)) | ids
    ids |= {token["content"]: token["id"] for token in added}

    known = {piece.piece for piece in model.pieces}
    for token in added:  # Words that a fine-tune added to the vocabulary.
        if not token.get("special", True) and token["content"] not in known:
            model.pieces.add(piece=token["content"], type=_Piece.USER_DEFINED)
            known.add(token["content"])
    specials = {token["content"] for token in added if token.get("special", True)}
    target_file = _first_file(folder, _TARGET_MODEL_FILES)
    return Vocabulary(
        source_model=model,
        target_model=_parse(target_file) if target_file else model,
        source_ids=ids,
        target_ids=_listed_ids(folder, "target_vocab.json", "dict.TGT.json") or ids,
        controls=frozenset({*specials, *_FAIRSEQ_SPECIALS, "<mask>"}),
        config=config,
    )


def _first_file(folder: Path, names: Sequence[str]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _listed_ids(folder: Path, *names: str) -> dict[str, int]:
    return read_json(file) if (file := _first_file(folder, names)) else {}


def _parse(file: Path) -> Any:
    try:
        SentencePieceProcessor().load_from_serialized_proto(file.read_bytes())
    except RuntimeError as error:
        raise ExportError(f"{file} is no SentencePiece model. Fetch it again.") from error
    return ModelProto.FromString(file.read_bytes())


def _added_tokens(
    folder: Path, config: Mapping[str, Any], fast: Mapping[str, Any]
) -> list[dict[str, Any]]:
    plain = read_json(folder / "added_tokens.json")
    described = config.get("added_tokens_decoder", {})
    by_id = {row: {"content": content} for content, row in plain.items()}
    by_id |= {int(row): token for row, token in described.items()}
    by_id |= {token["id"]: token for token in fast.get("added_tokens", ())}
    return [token | {"id": row} for row, token in by_id.items()]


def _fast_ids(fast: Mapping[str, Any]) -> dict[str, int]:
    vocab = fast.get("model", {}).get("vocab", {})
    return vocab if isinstance(vocab, dict) else {item[0]: row for row, item in enumerate(vocab)}


def _implied_ids(model: Any, model_type: str) -> dict[str, int]:
    """T5 uses SentencePiece's ids. fairseq puts four tokens in place of its first three."""
    pieces = [piece.piece for piece in model.pieces]
    codes = {"mbart": MBART_CODES, "m2m_100": NLLB_CODES}.get(model_type)
    if codes:
        pieces = [*_FAIRSEQ_SPECIALS, *pieces[3:], *codes, "<mask>"]
    return {piece: row for row, piece in enumerate(pieces)}


def _m2m_codes(first: int) -> dict[str, int]:
    return {f"__{code}__": first + index for index, code in enumerate(M2M_CODES)}


def _rebuild(fast: Mapping[str, Any], folder: Path) -> Any:
    """A SentencePiece model from tokenizer.json, which is all that transformers 5 saves."""
    stored, model = fast["model"], ModelProto()
    if stored["type"] == "Unigram":
        scored = stored["vocab"]
    elif stored["type"] == "BPE" and "Metaspace" in str(fast["pre_tokenizer"]):
        model.trainer_spec.model_type = TrainerSpec.BPE
        scored = [(piece, -row) for piece, row in stored["vocab"].items()]  # In merge order.
    else:
        raise ExportError(f"{folder}/tokenizer.json does not describe a SentencePiece tokenizer.")
    specials = {token["content"] for token in fast["added_tokens"] if token["special"]}
    model.trainer_spec.byte_fallback = falls_back = bool(stored.get("byte_fallback"))
    bytes_ = {f"<0x{byte:02X}>" for byte in range(256)} if falls_back else set()
    kinds = dict.fromkeys(bytes_, _Piece.BYTE) | dict.fromkeys(specials, _Piece.CONTROL)
    kinds["<unk>"] = _Piece.UNKNOWN
    for piece, score in dict(scored).items():
        model.pieces.add(piece=piece, score=score, type=kinds.get(piece, _Piece.NORMAL))
    normalizer = fast.get("normalizer") or {}
    for step in normalizer.get("normalizers", [normalizer]):
        if step.get("precompiled_charsmap"):
            model.normalizer_spec.precompiled_charsmap = base64.b64decode(
                step["precompiled_charsmap"]
            )
    return model
