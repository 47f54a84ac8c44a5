from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Translation:
    text: str
    # What remains doubtful, and what the caller may not expect, such as a pivot language.
    warnings: list[str]
    # From 0 to 1: the model's mean probability per token, halved where the review has doubts.
    confidence: float
    source: str
    target: str
    output_tokens: int
