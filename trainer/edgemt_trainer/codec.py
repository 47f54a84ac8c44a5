"""Text to ids for one language pair, through the runtime's own normalization and tokenizer."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgemt.console import note
from edgemt.errors import InputError
from edgemt.formats.languages import locale_of
from edgemt.formats.pairs import Pair
from edgemt.routes import find_direction
from edgemt.text.alphabet import Alphabet
from edgemt_export.checkpoints import routes
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.tokenizers import build_tokenizer, read_tokenizer
from edgemt_export.checkpoints.vocabulary import read_vocabulary
from edgemt_export.errors import ExportError


@dataclass(frozen=True, slots=True)
class Example:
    source: Sequence[int]
    # With any forced language code, and the end token.
    target: Sequence[int]


class Codec:
    def __init__(
        self, checkpoint: Checkpoint, source: str, target: str, prompt: str | None = None
    ) -> None:
        require_encoder(checkpoint)
        takes_prompt = checkpoint.family.positions == "relative"
        if prompt is not None and not takes_prompt:
            raise InputError(f"{checkpoint.origin} is no T5 and takes no prompt. Leave it out.")
        # Whether an export would not find this pair, or this prompt, in the base's files.
        self.is_new = prompt is not None or not _has_pair(checkpoint, source, target)
        if self.is_new and takes_prompt and prompt is None:
            prompt = default_prompt(source, target)
        self.pair = routes.Pair(source=source, target=target, prompt=prompt)
        self.tokenizer = read_tokenizer(checkpoint, self.pair)
        self.conventions = conventions = self.tokenizer.conventions
        direction = find_direction(conventions.routes, source, target)
        if direction is None:
            raise InputError(f"{checkpoint.origin} has no codes for {source} to {target}.")
        self.direction, self.marks = direction, direction.marks
        self.tokenizer = self.tokenizer.between(direction.source, direction.target)

        vocabulary = read_vocabulary(checkpoint.tokenizer_folder, checkpoint.family.name)
        self._writer = build_tokenizer(
            vocabulary.target_model,
            vocabulary.target_ids,
            b"",
            replace(conventions, source_unknown=conventions.unknown, foreign={}),
        ).between(direction.target, direction.target)
        self._alphabets = Alphabet(self.tokenizer), Alphabet(self._writer)

    @property
    def longest_side(self) -> int:
        return min(self.conventions.max_source_tokens, self.conventions.max_target_tokens)

    def encode(self, pair: Pair) -> Example:
        source = self.tokenizer.encode(self._alphabets[0].normalize(pair[0]))
        target = self._writer.encode(self._alphabets[1].normalize(pair[1]))
        return Example(
            array("i", self.tokenizer.frame(source, self.marks)),
            array("i", (*self.marks.forced, *target, self.conventions.end)),
        )

    def encode_fitting(
        self, pairs: Sequence[Pair], max_tokens: int, role: str
    ) -> list[tuple[Pair, Example]]:
        """Leaves out the pairs with a side that is too long, and says how many."""
        conventions, limit = self.conventions, min(max_tokens, self.longest_side)
        kept = [
            (pair, example)
            for pair, example in zip(pairs, map(self.encode, pairs), strict=True)
            if max(len(example.source), len(example.target)) <= limit
        ]
        if not kept:
            raise InputError(
                f"Every {role} pair is longer than {limit} tokens. "
                f"Give one sentence a line, or raise --max-tokens."
            )
        if len(kept) < len(pairs):
            note(
                f"{len(pairs) - len(kept):,} of {len(pairs):,} {role} pairs are longer than "
                f"{limit} tokens, and are left out."
            )
        if lossy := sum(conventions.unknown in example.target for _, example in kept):
            note(f"{lossy:,} of {len(kept):,} {role} targets have characters the model lacks.")
        return kept


def require_encoder(checkpoint: Checkpoint) -> None:
    if checkpoint.family.is_causal:
        raise InputError(
            f"{checkpoint.origin} is a decoder-only model, and this needs one with an encoder. "
            f"To adapt it, use edgemt-train finetune; to learn from its output, synthesize."
        )


def default_prompt(source: str, target: str) -> str:
    """How a T5 is asked for a pair that it has no prompt for."""
    return f"translate {_english_name(source)} to {_english_name(target)}: "


def _has_pair(checkpoint: Checkpoint, source: str, target: str) -> bool:
    try:
        known = read_tokenizer(checkpoint, routes.Pair()).conventions.routes
    except ExportError:  # A Marian that names no languages. Any other fault comes up again.
        return False
    return find_direction(known, source, target) is not None


def _english_name(code: str) -> str:
    locale = locale_of(code)
    return (locale.get_language_name("en") if locale else None) or code
