"""An untrained model of any shape, with a vocabulary learnt from the user's text."""

import string
from typing import Any

import transformers

from edgemt.console import note
from edgemt.errors import InputError
from edgemt_trainer.codec import default_prompt
from edgemt_trainer.folders import drafting
from edgemt_trainer.making.blank import blank_model, check_memory, write_tokenizer
from edgemt_trainer.making.checkpoint import identity, next_command
from edgemt_trainer.making.options import Create
from edgemt_trainer.making.pieces import OVERHEAD, SPACE, learn_model
from edgemt_trainer.making.text import Sample, sample_text

# Names, numbers and placeholders turn up in every language, whatever the corpus held.
_ALWAYS = frozenset(string.ascii_letters + string.digits + string.punctuation)
_T5_IDS = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}


def create(options: Create) -> str:
    """Returns the outcome in words."""
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    check_memory(options)
    pair = options.source, options.target
    sample = sample_text(options.train, options.all_languages, options.seed, pair=pair)
    characters = _characters(sample, options)
    with drafting(options.output, identity(options, sample)) as folder:
        pieces = _learn_vocabulary(sample, characters, options)
        model = blank_model(options, write_tokenizer(folder, pieces, options))
        if options.architecture == "marian":
            model.generation_config.bad_words_ids = [[model.config.pad_token_id]]
        model.save_pretrained(folder)
    return (
        f"{options.output}: an untrained {options.architecture} model of "
        f"{options.encoder_layers}+{options.decoder_layers} layers, with "
        f"{len(pieces.pieces):,} pieces and {model.num_parameters() / 1e6:.1f} million parameters."
        f"\n{next_command(options, options.all_languages[1:], _training_settings(options))}"
    )


def _characters(sample: Sample, options: Create) -> frozenset[str]:
    characters = sample.characters | _ALWAYS
    if options.architecture == "t5":
        prompts = (default_prompt(options.source, code) for code in options.all_languages)
        characters |= set("".join(prompts)) - {" "}
    if (least := len(characters) + len(options.tags) + OVERHEAD) > options.vocabulary:
        raise InputError(
            f"A vocabulary of {options.vocabulary:,} cannot hold every character of the text. "
            f"Give --vocabulary {least} or more."
        )
    return characters


def _learn_vocabulary(sample: Sample, characters: frozenset[str], options: Create) -> Any:
    note(f"Learning a vocabulary from {sum(map(len, sample.lines.values())):,} lines.")
    ids = _T5_IDS if options.architecture == "t5" else {}
    size = options.vocabulary - len(options.tags)
    model = learn_model(sample.balanced(), characters, size, **ids)
    # An ordinary piece with the best score, since tokenizers disagree on spaces at special ones.
    for tag in sorted({SPACE + tag for tag in options.tags} - {at.piece for at in model.pieces}):
        model.pieces.add(piece=tag, score=0.0)
    if len(model.pieces) < options.vocabulary:
        note(f"The text fills only {len(model.pieces):,} of {options.vocabulary:,} pieces.")
    return model


def _training_settings(options: Create) -> dict[str, object]:
    """Narrower models bear higher rates. At the usual width of 512 this gives 5e-4."""
    rate = min(2e-3, 5e-4 * 512 / options.width)
    return {"learning-rate": f"{rate:.2g}", "label-smoothing": 0.1, "dropout": 0.1, "epochs": 20}
