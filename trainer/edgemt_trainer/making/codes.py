"""The tokens by which a model tells its languages apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edgemt import languages
from edgemt.errors import InputError
from edgemt.routes import Route
from edgemt_export.checkpoints.locate import Checkpoint
from edgemt_export.checkpoints.vocabulary import Vocabulary
from edgemt_trainer.making.tokens import code_token

_FORMS = {"marian": ">>{}<<", "t5": "<2{}>", "mt5": "<2{}>"}


@dataclass(frozen=True, slots=True)
class Codes:
    # By language. Empty for a Marian of one pair, and for a T5 that reads prompts.
    tokens: Mapping[str, str]
    form: str

    def further(self, wanted: Sequence[str]) -> dict[str, str]:
        """A token for each of the languages that needs one and has none."""
        lacking = [code for code in wanted if not languages.match(code, self.tokens)]
        return {code: code_token(code, self.form) for code in lacking if self.tokens}

    def relatives(self, new: Mapping[str, str], related: Mapping[str, str]) -> dict[str, list[str]]:
        """For each new token, the old ones to start it from: the related language's, or all."""
        found = {token: sorted(set(self.tokens.values())) for token in new.values()}
        for code, relative in related.items():
            if code not in new:
                raise InputError(f"The model needs no new token for {code}. Leave out --related.")
            if not (known := languages.match(relative, self.tokens)):
                raise InputError(
                    f"The model has no token for {relative}. "
                    f"Relate {code} to one of: {', '.join(sorted(self.tokens))}."
                )
            found[new[code]] = [self.tokens[known]]
        return found


def read_codes(checkpoint: Checkpoint, vocabulary: Vocabulary, routes: Sequence[Route]) -> Codes:
    form = _FORMS.get(checkpoint.family.name, "__{}__")
    names = {row: token for token, row in vocabulary.source_ids.items()}
    if checkpoint.family.name not in _FORMS:  # Its sources: the targets may be narrowed to one.
        sources = routes[0].sources.items()
        return Codes({code: names[(at.before + at.after)[0]] for code, at in sources}, form)
    marked = {code: names[at.before[-1]] for code, at in routes[0].targets.items() if at.before}
    return Codes({code: at for code, at in marked.items() if at.startswith(form[:2])}, form)
