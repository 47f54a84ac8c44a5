"""What a caller may choose about prompts. Every command imports this, so it stays light."""

from dataclasses import dataclass, fields, replace

from edgemt.errors import InputError

MEMORY_SELECTORS = ("bm25", "coverage", "nearest", "random")
DOCUMENT_SELECTORS = ("window", "document")
SELECTORS = MEMORY_SELECTORS + DOCUMENT_SELECTORS
TEMPLATES = ("plain", "chat")

# The defaults. docs/language-models.md has the measurements behind them.
MEMORY_SELECTOR, DOCUMENT_SELECTOR = "bm25", "window"
EXAMPLES, MAX_EXAMPLES = 5, 64
INSTRUCTION = True
# For a model that has no chat template, and for training a soft prompt.
TEMPLATE = "plain"


@dataclass(frozen=True, slots=True, kw_only=True)
class Prompting:
    """How a language model is asked. What is None is left to edgemt."""

    selector: str | None = None
    # The most that a prompt holds.
    examples: int | None = None
    template: str | None = None
    instruction: bool | None = None

    def __post_init__(self) -> None:
        _check_choice("selector", self.selector, SELECTORS)
        _check_choice("template", self.template, TEMPLATES)
        if self.examples not in (None, *range(MAX_EXAMPLES + 1)):
            raise InputError(f"A prompt takes 0 to {MAX_EXAMPLES} examples, not {self.examples!r}.")
        if self.instruction not in (None, True, False):
            raise InputError(f"instruction must be True or False, not {self.instruction!r}.")
        if self.selector and self.examples == 0:
            raise InputError("A selector has no effect with 0 examples. Leave out one of the two.")

    @property
    def given(self) -> list[str]:
        """The names of the options that are set."""
        return [field.name for field in fields(self) if getattr(self, field.name) is not None]

    def require_language_model(self, has_language_model: bool) -> None:
        if self.given and not has_language_model:
            raise InputError(
                f"The option {self.given[0]!r} is for a language model's prompts, and a dedicated "
                f"model translates here. Leave it out, or name only a language model (-m)."
            )

    def require_memory(self, has_memory: bool) -> None:
        if self.selector in MEMORY_SELECTORS and not has_memory:
            raise InputError(
                f"The selector {self.selector!r} needs a memory with translated pairs of these "
                f"languages. Give one (--memory), or use the selector 'window'."
            )

    def over(self, defaults: "Prompting") -> "Prompting":
        """These options, and `defaults` for the rest."""
        own = {name: getattr(self, name) for name in self.given}
        if self.examples == 0:
            own["selector"] = None
        elif self.selector and defaults.examples == 0:
            own["examples"] = self.examples
        return replace(defaults, **own)


def _check_choice(name: str, choice: str | None, known: tuple[str, ...]) -> None:
    if choice is not None and choice not in known:
        raise InputError(f"There is no {name} {choice!r}. Use one of these: {', '.join(known)}.")


UNSET = Prompting()
