"""Sizes past which edgemt refuses, or changes how it works."""

MAX_BEAM = 32
MAX_TOP_K = 1000
# One line or one call's text. Files of any length are read line by line.
MAX_TEXT_CHARACTERS = 10_000_000
# Of a packed bundle. The largest models in the catalogue fit, in int8.
MAX_INSTALL_MB = 4000
MAX_INSTALL_FILES = 10_000
MAX_MANIFEST_MB = 5


def output_limit(source_tokens: int, most: int) -> int:
    """Room for any honest translation. Few distinct values, as some engines batch by it."""
    return min(most, max(32, 1 << (5 * source_tokens // 2 + 8).bit_length()))
