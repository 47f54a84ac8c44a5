"""Synthetic parallel text: a model writes the side that is missing."""
