"""What a decoder-only model expects around its text. Ids are the model's own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Chat:
    """A chat template, as the ids that it puts around the messages."""

    # Up to the first user message, if no system message is given. It may hold the model's own.
    opening: Sequence[int]
    # From the very start to a system message, and from there to the first user message.
    # None where the template takes no system message.
    before_system: Sequence[int] | None
    after_system: Sequence[int] | None
    # From the end of a user message to the start of the answer.
    to_assistant: Sequence[int]
    # From the end of an answer to the start of the next user message.
    to_user: Sequence[int]


@dataclass(frozen=True, slots=True, kw_only=True)
class Causal:
    # What plain text starts with. Often nothing.
    opening: Sequence[int]
    chat: Chat | None
    # The tokens that stand for no text.
    controls: Sequence[int]
    vocabulary_size: int

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Causal":
        return cls(**{**data, "chat": data["chat"] and Chat(**data["chat"])})

    def marked(self, ids: Iterable[int]) -> list[int]:
        """Ids whose embeddings a soft prompt may replace. Without one they act as plain ids."""
        return [token + self.vocabulary_size for token in ids]

    def unmarked(self, ids: Iterable[int]) -> list[int]:
        return [token % self.vocabulary_size for token in ids]
