"""Cleans a corpus: normalizes its text, and rejects the pairs that would teach errors."""
