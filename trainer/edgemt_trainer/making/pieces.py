"""Learns SentencePiece pieces from text."""

import copy
import io
import sys
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

from edgemt_export.checkpoints.vocabulary import Vocabulary
from edgemt_trainer.making.text import Sample

SPACE = "▁"
# The three special tokens and the space, which every model holds beside its characters.
OVERHEAD = 4
# Fixed, since the pieces depend on it.
_THREADS = 4
# The trainer marks unknown text with this, and refuses to learn it.
_RESERVED = {"▅"}


def learn_model(
    lines: Iterable[str], characters: Collection[str], size: int, **settings: Any
) -> Any:
    """A model of at most `size` pieces that holds each of `characters`.

    It normalizes only spaces. The usual NFKC could not write ², … or a Chinese comma.
    """
    written = io.BytesIO()
    spaces = (code for code in range(sys.maxunicode) if chr(code).isspace() and chr(code) != " ")
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder, "spaces.tsv")
        rules.write_text("".join(f"{code:X}\t20\n" for code in spaces), "ascii")
        SentencePieceTrainer.train(
            sentence_iterator=iter([*lines, *sorted(characters)]),
            model_writer=written,
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            required_chars="".join(sorted(set(characters) - _RESERVED)),
            normalization_rule_tsv=str(rules),
            num_threads=_THREADS,
            minloglevel=2,
            **settings,
        )
    model = ModelProto.FromString(written.getvalue())
    model.normalizer_spec.ClearField("normalization_rule_tsv")
    lowest = min(piece.score for piece in model.pieces)
    for character in sorted(set(characters) - {piece.piece for piece in model.pieces}):
        model.pieces.add(piece=character, score=lowest)
    return model


def further_pieces(vocabulary: Vocabulary, sample: Sample, most: int) -> dict[str, float]:
    """Pieces and their scores: the characters that `vocabulary` lacks, then `most` longer ones.

    Each longer one has a character that no old piece has, so other text is cut as before.
    """
    model, ids = vocabulary.target_model, vocabulary.target_ids
    is_bpe = model.trainer_spec.model_type == TrainerSpec.BPE
    known = {piece.piece for piece in model.pieces if piece.piece in ids}
    lowest = min(piece.score for piece in model.pieces)
    found = dict.fromkeys(sorted(sample.characters - known), lowest)
    unseen = sample.characters - set("".join(ids))
    words = (
        [word for word in line.split() if not unseen.isdisjoint(word)] for line in sample.balanced()
    )
    lines = [" ".join(own) for own in words if own]
    if not lines or not most:
        return found

    letters = set("".join(lines)) - {" ", "\0"}
    size = most + len(letters) + OVERHEAD
    learnt = learn_model(lines, letters, size, model_type="bpe" if is_bpe else "unigram")
    known, room = known | found.keys(), len(found) + most
    for rank, entry in enumerate(learnt.pieces, 1):
        piece = entry.piece
        if entry.type != entry.NORMAL or unseen.isdisjoint(piece):
            continue
        if len(piece) == 1 or (len(found) < room and (not is_bpe or merges_of(piece, known))):
            found[piece] = lowest - rank if is_bpe else entry.score  # New merges come last.
            known.add(piece)
    return found


def merges_of(piece: str, known: Collection[str]) -> list[list[str]]:
    """The ways in which BPE can join two known pieces into this one."""
    halves = ([piece[:cut], piece[cut:]] for cut in range(1, len(piece)))
    return [pair for pair in halves if all(half in known for half in pair)]


def with_pieces(model: Any, scores: Mapping[str, float], whole: Sequence[str] = ()) -> bytes:
    """The file of `model` with further pieces. Those in `whole` are never cut or joined."""
    grown = copy.deepcopy(model)
    present = {entry.piece for entry in model.pieces}
    for piece, score in scores.items():
        if piece not in present:
            grown.pieces.add(piece=piece, score=score)
    for piece in whole:
        grown.pieces.add(piece=piece, type=ModelProto.SentencePiece.USER_DEFINED)
    return bytes(grown.SerializeToString())


def processor_of(model: Any) -> Any:
    return SentencePieceProcessor(model_proto=model.SerializeToString())
