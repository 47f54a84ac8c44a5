"""Gives a model the tokens for languages that it lacks. Fine-tuning then teaches it those."""

import re
from collections.abc import Callable
from pathlib import Path

import transformers

from edgemt import languages
from edgemt.console import note
from edgemt.errors import InputError
from edgemt.routes import Route
from edgemt.text.alphabet import Alphabet
from edgemt.tokenizer import Tokenizer
from edgemt_export.checkpoints.locate import Checkpoint, locate, read_json
from edgemt_export.checkpoints.routes import LISTED_LANGUAGES, Pair, t5_prompts
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_export.checkpoints.vocabulary import Vocabulary, read_vocabulary
from edgemt_export.original import load_original
from edgemt_trainer.codec import require_encoder
from edgemt_trainer.folders import drafting
from edgemt_trainer.making.checkpoint import identity, next_command, t5_tasks
from edgemt_trainer.making.codes import Codes, read_codes
from edgemt_trainer.making.options import Extend
from edgemt_trainer.making.pieces import SPACE, further_pieces, processor_of
from edgemt_trainer.making.rows import plain_spellings, start_rows
from edgemt_trainer.making.text import sample_text
from edgemt_trainer.making.tokens import CONFIG, add_tokens, configure
from edgemt_trainer.saving import copy_tokenizer, write_card

_NOT_CJK_PUNCTUATION = re.compile("[^\u3001-\u303f]+")


def extend(options: Extend) -> str:
    """Returns the outcome in words."""
    require_encoder(checkpoint := locate(options.model))
    vocabulary = _extensible_vocabulary(checkpoint)
    tokenizer = read_tokenizer(checkpoint, Pair())
    codes = read_codes(checkpoint, vocabulary, tokenizer.conventions.routes)
    new_codes = codes.further(options.languages)
    related = codes.relatives(new_codes, options.relatives)
    sample = sample_text(
        options.train,
        options.languages,
        options.seed,
        pair=(options.source, options.languages[0]),
        normalize=_normalizer(tokenizer, vocabulary),
    )
    with drafting(options.output, identity(options, sample)) as folder:
        pieces = further_pieces(vocabulary, sample, options.pieces)
        _copy_tokenizer(checkpoint, folder)
        added = add_tokens(folder, vocabulary, pieces, list(new_codes.values()))
        ids = {**vocabulary.source_ids, **added}
        new_pieces = {piece: row for piece, row in added.items() if piece in pieces}
        starts = plain_spellings(vocabulary, new_pieces)
        starts |= {ids[code]: [ids[old] for old in olds] for code, olds in related.items()}

        model = load_original(checkpoint)
        start_rows(model, vocabulary, starts, options.seed)
        if checkpoint.family.name == "marian":
            _name_marian_languages(folder, tokenizer.conventions.routes[0], codes)
        elif checkpoint.family.positions != "relative":
            configure(folder, {LISTED_LANGUAGES: {**codes.tokens, **new_codes}})
        elif not codes.tokens:
            tasks = t5_tasks(t5_prompts(checkpoint, Pair()), options.source, options.languages)
            model.config.task_specific_params = tasks | (
                checkpoint.config.get("task_specific_params") or {}
            )
        model.save_pretrained(folder)
        write_card(checkpoint, folder, f"with tokens for {', '.join(options.languages)}")
    return (
        f"{options.output}: {checkpoint.origin} with {len(new_pieces):,} new pieces. New language "
        f"tokens: {', '.join(new_codes.values()) or 'none'}.\n"
        f"{next_command(options, options.languages, {})}"
    )


def _extensible_vocabulary(checkpoint: Checkpoint) -> Vocabulary:
    if checkpoint.adapter:
        raise InputError(f"{checkpoint.origin} is an adapter. Extend its base, then train anew.")
    vocabulary = read_vocabulary(checkpoint.folder, checkpoint.family.name)
    is_separate = checkpoint.config.get("share_encoder_decoder_embeddings") is False
    if is_separate or vocabulary.source_ids != vocabulary.target_ids:
        raise InputError(
            f"{checkpoint.origin} has a vocabulary for each side, and extend needs one for both. "
            f"Start from another model, or from edgemt-train create."
        )
    return vocabulary


def _normalizer(tokenizer: Tokenizer, vocabulary: Vocabulary) -> Callable[[str], str]:
    """Text as the model sees it.

    Curly quotes and dashes that it reads as plain ones stay so, since its old languages use them.
    """
    alphabet, processor = Alphabet(tokenizer), processor_of(vocabulary.target_model)

    def normalize(text: str) -> str:
        plain = _NOT_CJK_PUNCTUATION.sub(lambda found: alphabet.normalize(found[0]), text)
        return str(processor.normalize(plain)).replace(SPACE, " ")

    return normalize


def _copy_tokenizer(checkpoint: Checkpoint, folder: Path) -> None:
    """So that it loads without config.json, where old checkpoints name its class."""
    copy_tokenizer(checkpoint, folder)
    if "tokenizer_class" not in read_json(folder / CONFIG):
        loaded = transformers.AutoTokenizer.from_pretrained(
            checkpoint.folder, trust_remote_code=False
        )
        configure(folder, {"tokenizer_class": type(loaded).__name__})


def _name_marian_languages(folder: Path, route: Route, codes: Codes) -> None:
    """They may have been only in the base's name."""
    source = "+".join(route.sources).replace(languages.ANY, "mul")
    target = "mul" if codes.tokens else next(iter(route.targets))
    configure(folder, {"source_lang": source, "target_lang": target})
    if not codes.tokens:
        note("This Marian has no language tokens, so fine-tuning will replace its one pair.")
