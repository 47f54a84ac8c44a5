"""Text to ids for a decoder-only model, in the prompts that the runtime builds."""

from array import array

from edgemt.errors import InputError
from edgemt.formats.pairs import Pair
from edgemt.prompting.options import INSTRUCTION, TEMPLATE
from edgemt.prompting.prompts import Prompter
from edgemt.routes import Marks, find_direction
from edgemt.text.alphabet import Alphabet
from edgemt_export.checkpoints import routes
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.tokenizers import read_tokenizer
from edgemt_trainer.codec import Codec, Example
from edgemt_trainer.options import Training


class PromptCodec(Codec):
    """An example's source is a prompt without examples, and its target the answer."""

    def __init__(self, checkpoint: Checkpoint, source: str, target: str, options: Training) -> None:
        self.is_new, self.pair = False, routes.Pair(source=source, target=target)
        self.tokenizer = read_tokenizer(checkpoint, routes.Pair())
        if not find_direction(self.tokenizer.conventions.routes, source, target):
            self.tokenizer = read_tokenizer(checkpoint, self.pair)
        self.conventions = conventions = self.tokenizer.conventions
        direction = find_direction(conventions.routes, source, target)
        assert direction and conventions.causal
        self.direction, self.marks = direction, Marks()
        self._causal, self._alphabet = conventions.causal, Alphabet(self.tokenizer)
        self._is_soft = options.method == "soft-prompt"
        # A soft prompt records its template. Other methods learn the one that is used unasked.
        template = options.template or (TEMPLATE if self._is_soft else None)
        languages = direction.source, direction.target
        instruction = INSTRUCTION and not self._is_soft
        self.prompter = Prompter(self.tokenizer, *languages, template, instruction)
        # By token, the marked id that stands in its place in the target language's tag.
        self.tag = dict(zip(self.prompter.tag, self._causal.marked(self.prompter.tag), strict=True))

    @property
    def longest_side(self) -> int:
        """Both sides share one context."""
        return self.conventions.max_source_tokens // 2

    def encode(self, pair: Pair) -> Example:
        """Without a source, the tag alone leads into the text."""
        source, target = map(self._alphabet.normalize, pair)
        alone = [*self._causal.opening, *self._causal.marked(self.prompter.tag)]
        prompt = self.prompter.prompt(source) if pair[0] else alone
        return Example(
            array("i", prompt if self._is_soft else self._causal.unmarked(prompt)),
            array("i", self.prompter.answer(target)),
        )


def check_options(checkpoint: Checkpoint, options: Training) -> None:
    """Refuses what does not suit the kind of model."""
    family, origin = checkpoint.family, checkpoint.origin
    if not family.is_causal:
        if options.method == "soft-prompt":
            raise InputError(f"{origin} is no language model, and reads no prompt. Use lora.")
        return
    methods = ["soft-prompt", "full", *["lora"] * family.can_export]
    if options.method not in methods:
        raise InputError(
            f"{origin} is a decoder-only model of the type {family.name}, which the method "
            f"{options.method} cannot train. Use one of these: {', '.join(methods)}."
        )
    for name in ("losses", "prompt"):
        if getattr(options, name):
            raise InputError(f"{origin} is decoder-only, and takes no {name}. Leave that out.")
